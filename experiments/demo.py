"""Both models on built-in data."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import networkx as nx
import pandas as pd

import tcop
from experiments.evaluation import evaluate
from experiments.generators import collaborations
from experiments.plots import plot_comparison
from linkprob.style import save_figure

Section = tuple[str, pd.DataFrame]
FEWEST_PARTNERS = (
    10  # of a main character. Their graph converges in seconds, and the whole novel's in a minute.
)


def run_demo(out: Path, seed: int) -> Iterator[Section]:
    """Yield titled tables as they become ready, and write the figures to `out`."""
    # A process compiles on one core, so each model gets its own.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        collaboration = pool.submit(_collaborations, out, seed)
        yield from _novel(out, seed)
        yield from collaboration.result()


def _novel(out: Path, seed: int) -> Iterator[Section]:
    import lfm  # here, so that the other process does not load torch
    from experiments.predictors.latent import LatentFeatures

    novel = nx.les_miserables_graph()  # Knuth's Stanford GraphBase
    main = novel.copy()  # the nodes of a subgraph would come in another order on each run
    main.remove_nodes_from(name for name, partners in novel.degree if partners < FEWEST_PARTNERS)
    fit = lfm.fit(main, seed=seed)
    yield (
        "Les Misérables' main characters: do the chains agree?",
        fit.diagnose().table.reset_index(names="quantity"),
    )
    yield "Characters who never meet, but by the latent feature model might", fit.top_links(5)
    save_figure(lfm.plot_features(fit), out / "lfm-features.png")
    save_figure(lfm.plot_probabilities(fit), out / "lfm-probabilities.png")
    models = {
        "lfm": LatentFeatures(warmup=300, draws=100, thin=5),
        "adamic-adar": "adamic-adar",
        "katz": "katz",
    }
    yield "The whole novel, with a fifth of the pairs hidden", evaluate(novel, models, repeats=3, seed=seed)


def _collaborations(out: Path, seed: int) -> list[Section]:
    papers = collaborations(seed=seed)
    table = evaluate(papers, ["tcop", "decayed-allocation", "time-score", "adamic-adar", "katz"], seed=seed)
    scorer = tcop.fit(papers)
    best = scorer.top_links(5)
    save_figure(plot_comparison(table), out / "tcop-comparison.png")
    save_figure(scorer.explain(*best.iloc[0, :2]).plot(), out / "tcop-explanation.png")
    return [
        ("A generated collaboration history: new links in its last year", table),
        ("Likeliest new collaborations by TCOP", best),
    ]
