"""`load`: a benchmark, a file or a Python object as a `Dataset`."""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from experiments.splits.dataset import PROTOCOL_OPTIONS, Dataset
from linkprob.errors import InputError, log, naming, require_choice, require_count
from linkprob.io.convert import completed, convert
from linkprob.io.formats import format_of
from linkprob.io.formats.file import File
from linkprob.io.graph_files import read_graph, read_nodes
from linkprob.io.options import ReadOptions

READ_OPTIONS = [option.name for option in fields(ReadOptions)]


def load(
    data: Any,
    directed: bool | None = None,
    *,
    nodes: Any = None,
    max_authors: int | None = None,
    **options: Any,
) -> Dataset:
    """Read a benchmark graph by name or a file, or wrap a graph held in Python.

    An option that does not apply to the data is refused.

    Args:
        nodes: a table of node attributes, as a file or a DataFrame. For two modes it may be
            {"left": table, "right": table}.
        max_authors: drop papers with more authors than this.
        options: the fields of `Protocol` (such as `since` and `until`) and of `ReadOptions`
            (`bipartite`, `columns`, `ignore`, `header`, `date_order`, `author_separator`, `encoding`, `weighted`).
    """
    for name in options:
        require_choice("option", name, [*READ_OPTIONS, *PROTOCOL_OPTIONS])
    protocol = {name: options.pop(name) for name in PROTOCOL_OPTIONS if name in options}
    reading = ReadOptions(directed=directed, **options)
    node_data = _node_data(nodes, reading.encoding)
    node_files = list(filter(_is_path, nodes.values() if isinstance(nodes, Mapping) else [nodes]))
    if node_files and not is_text_file(data):  # then the encoding was meant for those alone
        reading = replace(reading, encoding=None)
    dataset = _read(data, reading)
    with naming(" and ".join(map(str, node_files)) or dataset.name):
        dataset = Dataset.of(completed(dataset, node_data))
    if max_authors is not None:
        require_count("max_authors", max_authors, 2)
        too_large = dataset.sizes > max_authors
        log.warning(f"papers with more than {max_authors} authors dropped: {too_large.sum():,}")
        dataset = dataset.select(~too_large)
    return dataset.following(**protocol)


def load_for(predictors: Mapping[str, Any], data: Any, **options: Any) -> Dataset:
    """`load`, with the weights as data if one of these predictors models them."""
    others = [name for name, predictor in predictors.items() if not getattr(predictor, "weighted", False)]
    dataset = load(data, **{"weighted": len(others) < len(predictors)} | options)
    if others and (dataset.weight < 0).any():
        raise InputError(f"{dataset.name}: some weights are below 0, which {others[0]} cannot use")
    return dataset


def is_text_file(data: Any) -> bool:
    if not _is_file(data):
        return False
    with naming(data):
        return "encoding" in format_of(File(Path(data), ReadOptions())).takes


def _is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def _is_file(data: Any) -> bool:
    return _is_path(data) and Path(data).exists() and not Path(data).is_dir()


def _node_data(nodes: Any, encoding: str | None) -> Any:
    if isinstance(nodes, Mapping):
        return {side: _node_data(table, encoding) for side, table in nodes.items()}
    return read_nodes(Path(nodes), encoding) if _is_path(nodes) else nodes


def _read(data: Any, options: ReadOptions) -> Dataset:
    if not _is_path(data):
        return Dataset.of(convert(data, options))
    if _is_file(data):
        graph = read_graph(Path(data), options)
        for note in graph.notes:
            log.warning(f"{data}: {note}")
        return Dataset.of(graph, name=str(data))
    from experiments.datasets.catalogue import BENCHMARKS  # its readers take a fifth of a second to import

    name = str(data).lower()
    if name not in BENCHMARKS:
        raise InputError(f"{data}: no such file, and not a benchmark graph ({', '.join(BENCHMARKS)})")
    graph, protocol = BENCHMARKS[name].read()
    return Dataset.of(convert(graph, options, f"the benchmark graph {name}"), name=name, protocol=protocol)
