"""A split that is given: the whole graph is for training, and a table holds the test pairs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from experiments.splits.dataset import Dataset, Protocol
from experiments.splits.queries import asking, with_queries
from experiments.splits.task import GLOBAL, Task
from linkprob.compiled import Array
from linkprob.errors import InputError, naming
from linkprob.graph import contains
from linkprob.io.cells import numbers_in, refuse_rows
from linkprob.io.graph_files import read_test_pairs


def given_task(data: Dataset, seed: int) -> Task:
    """A `value` is 1, 0, or empty for a pair that is neither asked about nor a rival.

    Rows of the same `query` are one link and its rivals. Without any 0, each link is ranked among all candidates.
    """
    test = data.protocol.test
    rows = read_test_pairs(test, has_relations=len(data.relations) > 1)
    with naming("the test pairs" if isinstance(test, pd.DataFrame) else test):
        cells, values = _cells(data, rows), numbers_in(rows["value"], "write 1 for a link and 0 for none")
        refuse_rows(
            ~(np.isin(values, (0, 1)) | np.isnan(values)), rows["value"], "{} is not 1 (link) or 0 (no link)"
        )
        if not (values == 1).any():
            raise InputError("no row has the value 1, so there is no link to find")
        keys, is_linked = data.space.keys(*cells.T), data.outcomes(cells) == 1
        links = np.sort(keys[values == 1])
        if "query" not in rows:
            refuse_rows(
                (values == 0) & contains(links, keys), rows["source"], "this pair is listed as a link too"
            )
        refuse_rows(
            (values == 0) & is_linked,
            rows["source"],
            f"this pair has the value 0, but is a link in {data.name}",
        )
        task = _task(data, cells[~np.isnan(values)], links, leaked=cells[is_linked & (values == 1)])
        if "query" in rows:
            if data.protocol.candidates is not None:
                raise InputError("the queries bring their own rivals; leave out --candidates")
            return _with_given_queries(task, rows, cells, values)
    if data.protocol.candidates is None and not task.labels.all():
        return task
    return with_queries(task, data.protocol.candidates or "all", seed, unasked=cells[np.isnan(values)])


def _cells(data: Dataset, rows: pd.DataFrame) -> Array:
    pairs = rows[[role for role in ("source", "target", "relation") if role in rows]]
    try:
        return data.cells(pairs)
    except InputError:
        for number, pair in zip(rows.index, pairs.to_numpy(dtype=object)):
            try:
                data.cells([pair])
            except InputError as error:
                hint = "; a table given with --nodes adds nodes without links" * (
                    "unknown node" in str(error)
                )
                raise InputError(f"row {number}: {error}{hint}") from None
        raise


def _task(data: Dataset, asked: Array, links: Array, leaked: Array) -> Task:
    keys = np.unique(data.space.keys(*asked.T))
    train = data.without_links(leaked) if len(leaked) else data
    protocol = Protocol(split="time" if data.is_forecast else "links", period=data.period)
    labels = contains(links, keys)
    counts = {"nodes": data.num_nodes, "training links": len(train.links), "test links": int(labels.sum())}
    return Task(
        replace(train, protocol=protocol),
        data.space.cells_of(keys),
        labels,
        np.ones(len(keys)),
        {GLOBAL: np.ones(len(keys), bool)},
        counts,
        stands_for_all=False,
        note=f"test links that are in {data.name} too, left out of training: {len(leaked):,}"
        if len(leaked)
        else None,
    )


def _with_given_queries(task: Task, rows: pd.DataFrame, cells: Array, values: Array) -> Task:
    query = pd.factorize(rows["query"], use_na_sentinel=False)[0]
    refuse_rows(
        np.bincount(query, values == 1)[query] != 1, rows["query"], "the query {} needs exactly one link"
    )
    order = np.argsort(query, kind="stable")
    cells, values = cells[order], values[order]
    return asking(
        task, cells[values == 1], cells[values == 0], np.bincount(query[order], values == 0).astype(int)
    )
