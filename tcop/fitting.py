"""The measures by name, and `fit`."""

from collections.abc import Callable, Mapping
from functools import partial
from inspect import Parameter, signature
from pkgutil import resolve_name
from typing import Any

from linkprob.errors import InputError, require_choice
from linkprob.graph import Graph
from linkprob.io.convert import as_graph
from tcop.catalogue import BUILT_IN_MEASURES
from tcop.history import History
from tcop.relations import RelationScorers
from tcop.scorer import Scorer
from tcop.weighted import WeightedScorer

MEASURES: dict[str, Callable[..., Scorer]] = {
    name: resolve_name(place) for name, place in BUILT_IN_MEASURES.items()
}


def options_of(measure: str) -> list[str]:
    return [
        p.name for p in signature(MEASURES[measure]).parameters.values() if p.kind == Parameter.KEYWORD_ONLY
    ]


def effective_options(measure: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the measure takes, does not fix by its name, and is changed by."""
    taken = set(options_of(measure)) - _fixed_options(measure).keys()
    if not uses_time(measure, options):
        taken.discard("half_life")
    return {option: value for option, value in options.items() if option in taken}


def applies_to(measure: str, graph: Graph) -> bool:
    return not graph.bipartite or getattr(_class_of(measure), "has_two_mode_form", True)


def check_measure(measure: str, graph: Graph) -> None:
    require_choice("measure", measure, MEASURES)
    if not applies_to(measure, graph):
        raise InputError(
            f"{measure} needs common neighbours, which the pairs of a two-mode graph lack; "
            "resource-allocation and link-score have forms for two modes"
        )


def uses_time(measure: str, options: Mapping[str, Any]) -> bool:
    weighting = (dict(options) | _fixed_options(measure)).get("weighting")
    is_static = "weighting" in options_of(measure) and weighting == "static"
    return getattr(_class_of(measure), "uses_time", True) and not is_static


def _class_of(measure: str) -> Callable[..., Scorer]:
    return getattr(MEASURES[measure], "func", MEASURES[measure])  # behind a `partial`


def _fixed_options(measure: str) -> dict[str, Any]:
    return getattr(MEASURES[measure], "keywords", {})  # of a `partial`


def fit(links: Any, measure: str = "tcop", *, period: float | str | None = None, **options: Any) -> Any:
    """Prepare a measure to score the pairs of a graph; return its `Scorer`.

    Args:
        links: a table of links or of authorships, a networkx (multi)graph whose edges may have a "time",
            a matrix, or a `History`, which several measures can share. Relations are merged, and both
            directions of a pair score alike.
        measure: one of `MEASURES`.
        period: the unit of ages, in the times' own unit or as in "30D". Left out, it is found from the times.
        options: passed to the measure; see `TCOP` for its own.
    """
    require_choice("measure", measure, MEASURES)
    known = options_of(measure)
    for option in options.keys() - known:
        raise InputError(f"{measure} has no option {option!r}; it takes {', '.join(known) or 'none'}")
    if not isinstance(links, History):
        history = History(as_graph(links), period)
    elif period is None:
        history = links
    else:
        history = History(links.graph, period)
    check_measure(measure, history.graph)
    scorer = MEASURES[measure](history, **options)
    scorer.remake = partial(MEASURES[measure], **options | _chosen(scorer))
    return scorer


def _chosen(scorer: Scorer) -> dict[str, float]:
    return (
        {"half_life": scorer.half_life, "gamma": scorer.gamma} if isinstance(scorer, WeightedScorer) else {}
    )


def fit_each_relation(
    graph: Graph, measure: str = "tcop", *, period: float | str | None = None, **options: Any
) -> RelationScorers:
    """As `fit`, with the relations kept apart. They share one clock, and the settings that are chosen."""
    history = History(graph, period)
    options |= _chosen(fit(history, measure, **options))
    return RelationScorers(history, partial(fit, measure=measure, **options))
