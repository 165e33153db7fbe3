"""How many new links the next period will bring.

A classifier cannot tell: its chances add up over ever more pairs as a graph grows, and they follow ages whose
unit changes with the pace of the events. So the number is forecast from the past periods' numbers, and the
chances are shifted to add up to it.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats

from linkprob.compiled import Array
from linkprob.graph import Graph
from linkprob.timeline import Timeline
from tcop.tuning import LARGE_PAPER

WINDOW = 4  # a line is laid through so many periods' logarithms
TREND = 0.5  # the share of its slope that is expected again
USUAL_ERROR, USUAL_ERROR_WEIGHT = 0.22, 4  # of the logarithm, and for how many periods' errors that stands
RECENT_ERRORS = 3
COVERAGE = 0.9


class Volume(NamedTuple):
    """New links between nodes that have a link already, with a 90% interval."""

    expected: float
    low: float
    high: float


def new_links_by_period(graph: Graph) -> Array:
    """From the second period on. Papers so large that their pairs would outnumber all others are left out."""
    timeline = Timeline.of(graph, graph.period)
    assert timeline is not None
    periods, cells = timeline.links(graph.select(graph.paper_sizes <= LARGE_PAPER))
    is_first = np.diff(graph.space.keys(*cells.T), prepend=-1) != 0
    is_counted = is_first & (timeline.entry[cells[:, 1:]].max(axis=1) < periods)
    return np.bincount(periods[is_counted], minlength=len(timeline))[1:]


def _next_log(logs: Array) -> float:
    recent = logs[-WINDOW:]
    if len(recent) == 1:
        return float(recent[0])
    slope, latest = np.polyfit(np.arange(1 - len(recent), 1), recent, 1)
    return float(latest + TREND * slope)


def forecast(counts: Array) -> Volume:
    """The interval comes from the errors that the same rule made on the latest periods, and from Poisson noise."""
    logs = np.log(counts + 0.5)
    errors = np.array([logs[period] - _next_log(logs[:period]) for period in range(2, len(logs))])[
        -RECENT_ERRORS:
    ]
    variance = (USUAL_ERROR_WEIGHT * USUAL_ERROR**2 + errors @ errors) / (USUAL_ERROR_WEIGHT + len(errors))
    middle = _next_log(logs)
    reach = stats.norm.ppf((1 + COVERAGE) / 2) * np.sqrt(variance + np.exp(-middle))
    return Volume(*np.exp(middle + np.array([0, -reach, reach])).tolist())
