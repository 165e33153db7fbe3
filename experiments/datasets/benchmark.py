"""What is known of a benchmark graph."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass, replace

import pandas as pd

from experiments.datasets.files import Source
from experiments.splits.dataset import Protocol
from linkprob.graph import Graph


@dataclass(frozen=True)
class Benchmark:
    about: str
    makers: str
    graph_sources: tuple[Source, ...]
    parse: Callable[..., Graph]
    protocol: Protocol
    stands_in_for: str | None = None  # the TCOP paper's own data set, which we do not have
    test_sources: tuple[Source, ...] = ()  # where the test pairs are given
    parse_test: Callable[..., pd.DataFrame] | None = None

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.graph_sources + self.test_sources

    @property
    def split(self) -> str | None:
        return "test" if self.test_sources else self.protocol.split

    def read(self) -> tuple[Graph, Protocol]:
        graph = self.parse(*(source.fetch() for source in self.graph_sources))
        if self.parse_test is None:
            return graph, self.protocol
        test = self.parse_test(*(source.fetch() for source in self.test_sources))
        return graph, replace(self.protocol, split="test", test=test)


def github(folder: str, name: str, sha256: str, kept_in: str = "") -> Source:
    """`kept_in` is the file's folder within $LINKPROB_DATA or the cache."""
    return Source(posixpath.join(kept_in, name), f"https://raw.githubusercontent.com/{folder}/{name}", sha256)
