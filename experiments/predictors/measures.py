"""TCOP and its peers as predictors."""

from typing import Any

import tcop
from linkprob.graph import Graph
from tcop.fitting import check_measure, fit_each_relation, uses_time


class Measure:
    """One of `tcop.MEASURES`, with options as for `tcop.fit`. Each relation is scored on its own links."""

    cores = 2

    def __init__(self, name: str = "tcop", **options: Any) -> None:
        self.name, self.options = name, options

    def uses_period(self, graph: Graph) -> bool:
        return uses_time(self.name, self.options)

    def check_graph(self, graph: Graph) -> None:
        check_measure(self.name, graph)

    def check_ranking(self, graph: Graph) -> None:
        """A measure's fit is quick, and its search refuses by itself what is out of reach."""

    def fit(self, train: Graph, seed: int = 0) -> Any:
        fit = tcop.fit if len(train.relations) == 1 else fit_each_relation
        return fit(train, self.name, **{"period": train.period} | self.options)
