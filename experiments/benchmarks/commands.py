"""Wall time and peak memory of the command line, start-up included, once the code is compiled."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from experiments.benchmarks.harness import Row, in_new_process, peak_megabytes
from experiments.predictors.registry import NAMES


def time_command(*arguments: object) -> Row:
    return in_new_process(_as_only_child, [str(argument) for argument in arguments])


def _as_only_child(arguments: list[str]) -> Row:
    began = time.perf_counter()
    ended = subprocess.run(
        [sys.executable, "-m", "experiments", *arguments], capture_output=True, encoding="utf-8"
    )
    if ended.returncode:
        raise RuntimeError(f"linkprob {arguments} failed: {ended.stderr}")
    return {"seconds": time.perf_counter() - began, "peak MB": peak_megabytes(of_children=True)}


def write_graphs(folder: Path, nodes: int) -> None:
    """A small history, a large graph with five links a node, and one pair per node of it."""
    from experiments.generators import collaborations, heavy_tailed

    collaborations(150, 5).to_csv(folder / "small.csv", index=False)
    links = heavy_tailed(nodes, 5 * nodes)
    links.to_csv(folder / "large.csv", index=False)
    # A random link's source, and a random neighbour of its target: two steps apart.
    onward = links.sample(frac=1, random_state=0).drop_duplicates("source").set_index("source")["target"]
    pairs = links.assign(target=links["target"].map(onward)).dropna().astype(int).query("source != target")
    pairs[["source", "target"]].head(nodes).to_csv(folder / "pairs.csv", index=False)


def _best_links(folder: Path, nodes: int) -> Iterator[Row]:
    """On a graph and on one ten times as large. Neither model's exact list is within reach on the latter."""
    for size in (nodes, 10 * nodes):
        in_new_process(write_graphs, folder, size)
        for model in ("tcop", "supervised"):
            row = time_command(
                "predict", folder / "large.csv", "--model", model, "--top", 100, "--approximate"
            )
            yield {"command": f"predict, {size:,} nodes, {model}, approximate top 100"} | row


def run(quick: bool) -> Iterator[Row]:
    yield {"command": "--help"} | time_command("--help")
    with tempfile.TemporaryDirectory() as name:
        folder, nodes = Path(name), 10_000 if quick else 1_000_000
        yield from () if quick else _best_links(folder, 5_000)
        in_new_process(write_graphs, folder, nodes)
        for model in ["tcop"] if quick else NAMES:
            arguments = ("predict", folder / "small.csv", "--model", model)
            time_command(*arguments)
            yield {"command": f"predict, 150 papers, {model}"} | time_command(*arguments)
        large = ("predict", folder / "large.csv", "--model")
        for model in ("tcop", "adamic-adar"):
            label = f"predict, {5 * nodes:,} links, {model}"
            yield {"command": f"{label}, {nodes:,} pairs"} | time_command(
                *large, model, "--pairs", folder / "pairs.csv"
            )
        label = f"predict, {5 * nodes:,} links, tcop, approximate top 20"
        yield {"command": label} | time_command(*large, "tcop", "--approximate")
