"""A graph together with the way it is evaluated."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from linkprob.errors import InputError, require_choice, require_count, require_fraction
from linkprob.graph import Graph
from linkprob.times import parse_moment

SPLITS = ("cells", "pairs", "keep-connected", "links", "time", "stream", "test")
CANDIDATES = ("all", "hard")
HIDDEN_CELLS, HIDDEN_LINKS = 0.2, 0.1
DEFAULT_NEGATIVES = 300_000  # a split that marks its hidden cells as unknown scores them all instead
Moment = float | str | None


@dataclass(frozen=True, kw_only=True)
class Protocol:
    split: str | None = None  # left out: "time" if the graph has times, else "pairs"
    hidden: float | None = (
        None  # the share that a static split hides; left out, 0.2 of the cells or 0.1 of the links
    )
    test: Any = None  # for the split "test": a file or a DataFrame of pairs
    candidates: str | None = (
        None  # rank each test link among "all" those that share an end, or the "hard" ones
    )
    since: Moment = None
    until: Moment = None  # inclusive
    test_from: Moment = None  # left out: the start of the last period
    period: Moment = None
    test_max_authors: int | None = None  # pairs that only larger test papers link are left out
    negatives: int | None = None  # the most non-links scored in a stratum; left out, see `DEFAULT_NEGATIVES`

    def __post_init__(self) -> None:
        if self.split is not None:
            require_choice("split", self.split, SPLITS)
        if self.hidden is not None:
            require_fraction(hidden=self.hidden)
        if self.candidates is not None:
            require_choice("set of candidates", self.candidates, CANDIDATES)
        if self.split == "test" and self.test is None:
            raise InputError(
                "the split test needs the test pairs; pass them with --test FILE (test= in Python)"
            )
        if self.negatives is not None:
            require_count("negatives", self.negatives)
        if self.test_max_authors is not None:
            require_count("test_max_authors", self.test_max_authors, 2)


PROTOCOL_OPTIONS = [option.name for option in fields(Protocol)]


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Graph):
    name: str = "graph"
    protocol: Protocol = field(default_factory=Protocol)

    @classmethod
    def of(cls, graph: Graph, **given: Any) -> "Dataset":
        return cls(**{part.name: getattr(graph, part.name) for part in fields(graph)} | given)

    def following(self, **options: Any) -> "Dataset":
        """With these protocol options changed, and only the events between `since` and `until`."""
        options = {name: value for name, value in options.items() if value is not None}
        if "test" in options and options.setdefault("split", "test") != "test":
            raise InputError("the test pairs are given, so nothing is split; leave out --split")
        protocol = replace(self.protocol, **options)
        if protocol.split != "test":  # a benchmark's own test pairs are not for any predictor to see
            protocol = replace(protocol, test=None)
        data = replace(self, protocol=protocol)
        if self.time is None:
            moments = (protocol.since, protocol.until, protocol.test_from, protocol.period)
            if protocol.split in ("time", "stream") or any(moment is not None for moment in moments):
                raise InputError(
                    f"{self.name}: there are no times to cut by; name the time column with --time"
                )
            return data
        first = -np.inf if protocol.since is None else parse_moment(protocol.since, self.clock)
        last = np.inf if protocol.until is None else parse_moment(protocol.until, self.clock, end=True)
        outside = (self.time < first) | (self.time > last)
        if outside.all():
            raise InputError(
                f"{self.name}: no link lies between --since {protocol.since} and --until {protocol.until}"
            )
        if not outside.any():
            return data
        inside, loops = data.select(~outside).without_isolated(), self.loops
        if loops is not None:
            loops = loops[loops["time"].between(first, last) & loops["node"].isin(inside.nodes)]
        return replace(inside, loops=loops)

    @property
    def hidden_share(self) -> float:
        return self.protocol.hidden or (HIDDEN_LINKS if self.split == "links" else HIDDEN_CELLS)

    @property
    def period(self) -> Moment:
        return self.protocol.period

    @property
    def is_forecast(self) -> bool:
        """Whether what is asked lies after the graph in time."""
        return self.time is not None and self.split in ("time", "stream", "test")

    @property
    def split(self) -> str:
        return self.protocol.split or ("pairs" if self.time is None else "time")
