"""The model that `predict` uses when none is named. The benchmarks behind it are in docs/results/field.md."""

from linkprob.graph import Graph
from linkprob.limits import MAX_AUTHORS, MAX_DENSE_CELLS
from linkprob.periods import find_periods

FEWEST_LINKS = 500  # below this, supervised has too few examples
FEWEST_PERIODS = 3
MOST_SCORED_CELLS = 5_000_000  # by supervised: about a minute's work


def choose_model(graph: Graph, cells_to_score: int, linked: bool) -> tuple[str, str]:
    """Its name, and why. `linked` says that the pairs asked about are links already."""
    has_large_papers = graph.sizes.max(initial=0) > MAX_AUTHORS
    is_dense = len(graph.relations) * len(graph.space.sources) * len(graph.space.targets) <= MAX_DENSE_CELLS
    untimed = "lfm" if is_dense else "decayed-allocation"
    other = untimed if graph.time is None else "tcop"
    if len(graph.relations) > 1:
        return other, "the graph has several relations"
    if linked:
        return other, "the pairs are linked already"
    if has_large_papers or cells_to_score > MOST_SCORED_CELLS:
        return (
            other,
            "supervised, which is more accurate, would take too long; --approximate allows it a shortlist",
        )
    if len(graph.links) < FEWEST_LINKS:
        return other, "there are too few links for supervised to learn from"
    if graph.time is not None and len(find_periods(graph, graph.period).starts) < FEWEST_PERIODS:
        return other, "there are too few periods for supervised to learn from"
    return "supervised", "it is the most accurate on graphs of this kind and size"
