"""One split of a graph: what a predictor sees, and what it is asked."""

from dataclasses import dataclass
from typing import NamedTuple

from experiments.splits.dataset import Dataset
from linkprob.compiled import Array
from linkprob.pairs import PairSpace
from linkprob.scoring import named_rows

GLOBAL = "global"
ALL = "all pairs"
NEAR = "distance 2"


def near_view(space: PairSpace) -> str:
    """`NEAR`, or its counterpart across two modes."""
    return f"distance {space.least_distance}"


class Queries(NamedTuple):
    """Each is a test link and its rivals, as places among the task's cells."""

    answers: Array
    rivals: Array  # of one query after another
    counts: Array  # of each one's rivals


class Stream(NamedTuple):
    whole: Dataset  # every event, the test's too
    learnt_until: float  # the training graph holds the events before this time
    times: Array  # for each cell
    batch: Array


@dataclass(frozen=True, eq=False)
class Task:
    train: Dataset
    cells: Array  # (n, 3): relation, source, target
    labels: Array
    weights: Array  # how many non-links each sampled one stands for; 1 for links
    views: dict[str, Array]  # masks of the cells that are ranked together
    counts: dict[str, int]
    visible_share: float = 1.0  # of the links, where training takes the hidden ones for non-links
    note: str | None = None  # for the user, where the split is not the usual one
    stands_for_all: bool = (
        True  # whether the weighted cells stand for all that could be asked, as a likelihood needs
    )
    values: Array | None = None  # the cells' weights, where the split hides whole cells
    queries: Queries | None = None
    stream: Stream | None = None

    @property
    def pairs(self) -> Array:
        """The cells by name: (n, 2), or (n, 3) with several relations."""
        return named_rows(self.train, self.cells)
