"""A graph's cells in the two layouts that the dense kernels read."""

import numpy as np

from lfm.compiled.dense_cells import Cells
from lfm.compiled.dense_rows import Rows
from lfm.compiled.likelihood_table import Table
from lfm.compiled.numerics import padded
from lfm.terms.design import Terms
from linkprob.compiled import Array
from linkprob.pairs import PairSpace


def by_cell(signs: Array, space: PairSpace, terms: Terms, table: Table, is_logit: bool) -> Cells:
    first_target, nodes = space.targets.start, space.num_nodes
    lengths = np.array(space.sources) if space.symmetric else np.full(len(space.sources), len(space.targets))
    row_starts = np.append(0, np.cumsum(padded(lengths)))
    source, place = np.nonzero(np.arange(len(space.targets)) < lengths[:, None])

    def flatten(layers: Array) -> Array:
        flat = np.zeros((len(layers), row_starts[-1]), layers.dtype)
        if len(layers):
            flat[:, row_starts[source] + place] = layers[:, source, first_target + place]
        return flat

    design = terms.design[:, int(terms.intercept) :].tocoo()  # the intercept is part of the kernels' W
    kept = (design.row < space.sources.stop) | (design.row >= nodes + first_target)
    return Cells(
        signs=flatten(signs),
        row_starts=row_starts,
        first_target=first_target,
        pair_covariates=flatten(terms.pair_covariates),
        design_rows=design.row[kept].astype(np.int64),
        design_columns=design.col[kept].astype(np.int64),
        design_values=design.data[kept],
        table=table,
        logit=is_logit,
        symmetric=space.symmetric,
    )


def by_node(signs: Array, space: PairSpace, terms: Terms) -> Rows:
    # Each view is some nodes, their partners, and whether they see their outgoing cells (0), incoming (1) or both.
    if space.num_left is None:
        views = [(space.sources, space.targets, (0,) if space.symmetric else (0, 1))]
    else:
        views = [(space.sources, space.targets, (0,)), (space.targets, space.sources, (1,))]
    sides: list[tuple[int, ...]] = []
    seen_sides, spans = np.empty((2, space.num_nodes, 2), np.int64)
    rows, first_place = [], 0
    for nodes, partners, directions in views:
        first_side, blocks = len(sides), list[Array]()
        for relation in range(space.num_relations):
            for incoming in directions:
                place = first_place + len(blocks) * len(partners)
                sides.append((relation, incoming, partners.start, len(partners), place))
                cells = signs[relation].T if incoming else signs[relation]
                blocks.append(cells[nodes.start : nodes.stop, partners.start : partners.stop])
        width = len(blocks) * len(partners)
        rows += list(np.pad(np.hstack(blocks), ((0, 0), (0, padded(width) - width))))
        seen_sides[nodes], spans[nodes] = (first_side, len(sides)), (first_place, first_place + padded(width))
        first_place += padded(width)
    links = [first + np.flatnonzero(row > 0) for first, row in zip(spans[:, 0], rows)]
    return Rows(
        sides=np.array(sides),
        seen_sides=seen_sides,
        spans=spans,
        signs=np.concatenate(rows),
        sign_starts=np.cumsum([0, *map(len, rows)]),
        link_starts=np.cumsum([0, *map(len, links)]),
        link_places=np.concatenate(links).astype(np.uint32),
        pair_covariates=terms.pair_covariates,
    )
