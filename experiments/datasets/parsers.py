"""Each benchmark's own file format."""

import gzip
import re
import tarfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat

from linkprob.graph import Graph
from linkprob.io.build import build_graph
from linkprob.io.matrices import labelled_table, matrix_table
from linkprob.io.options import ReadOptions
from linkprob.io.table import Table

HEPTH_RECORDS = 29_555
CITESEER_NODES = 3_327


def _from_rows(rows: pd.DataFrame, **declared: Any) -> Graph:
    return build_graph(Table(rows, **declared), ReadOptions())


def _from_matrix(matrix: Any, directed: bool | None = None) -> Graph:
    options = ReadOptions(directed=directed)
    return build_graph(matrix_table(matrix, options), options)


def nips234(path: Path) -> Graph:
    return _from_matrix(loadmat(path, spmatrix=False)["B"], directed=False)


def alyawarra(path: Path) -> Graph:
    data = loadmat(path, spmatrix=False)
    graph = _from_matrix(data["Rs"].transpose(2, 0, 1), directed=True)
    people = pd.DataFrame(data["features"][:, [3, 4, 8]], columns=["sex", "age", "section"])
    return replace(graph, node_data=people.astype({"sex": "category", "age": float, "section": "category"}))


def nations(path: Path) -> Graph:
    data = loadmat(path, spmatrix=False, simplify_cells=True)
    countries, relations, attributes = (
        np.array([str(name).strip() for name in data[key]])
        for key in ("countrynames", "relnnames", "attnames")
    )
    source, target, relation = np.nonzero(data["R"])
    table = pd.DataFrame(
        {"source": countries[source], "target": countries[target], "relation": relations[relation]}
    )
    graph = _from_rows(
        table.assign(value=data["R"][source, target, relation]),
        directed=True,
        nodes=countries,
        relations=relations,
    )
    return replace(graph, node_data=pd.DataFrame(data["A"], countries, attributes).loc[graph.nodes])


def drug_targets(interactions: Path) -> Graph:
    """Proteins are the rows, and so on the left; drugs are on the right."""
    options = ReadOptions()
    return build_graph(labelled_table(pd.read_csv(interactions, sep="\t", index_col=0), options), options)


def seal(path: Path) -> Graph:
    return _from_matrix(loadmat(path, spmatrix=False)["net"], directed=False)


def _columns(path: Path, *names: str) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", names=list(names))


def citeseer(train: Path) -> Graph:
    return _from_rows(_columns(train, "source", "target"), nodes=range(CITESEER_NODES), bipartite=False)


def hard_negatives(links: Path, negatives: Path) -> pd.DataFrame:
    pairs = np.concatenate(
        [_columns(links, "source", "target").to_numpy()[:, None], np.load(negatives)], axis=1
    )
    query, place = np.indices(pairs.shape[:2]).reshape(2, -1)
    return pd.DataFrame(pairs.reshape(-1, 2), columns=["source", "target"]).assign(
        value=1 * (place == 0), query=query
    )


def triples(path: Path) -> Graph:
    return _from_rows(_columns(path, "source", "relation", "target"), directed=True)


def test_triples(test: Path, validation: Path) -> pd.DataFrame:
    """The validation triples are true, so they are no rivals."""
    asked, others = (_columns(path, "source", "relation", "target") for path in (test, validation))
    return pd.concat([asked.assign(value=1), others.assign(value=np.nan)], ignore_index=True)


def stream(path: Path) -> Graph:
    rows = pd.read_csv(path, usecols=["u", "i", "ts"]).set_axis(["source", "target", "time"], axis=1)
    return _from_rows(rows, directed=True, bipartite=False)


def condmat(path: Path) -> Graph:
    with gzip.open(path, "rt", encoding="latin-1") as file:
        vertices, hyperedges = re.split(r"\*Hyperedges.*\n", file.read())
    names = dict(line.split(" ", 1) for line in vertices.splitlines()[1:])
    papers = [line.split() for line in hyperedges.splitlines()]
    years = pd.to_datetime([int(paper[0]) for paper in papers], unit="s").year
    graph = _from_rows(
        pd.DataFrame({"authors": [list(map(int, paper[3:-1])) for paper in papers], "time": years})
    )
    return replace(graph, labels=pd.Series([names[str(node)] for node in graph.nodes], graph.nodes))


def dblp(links: Path, authors: Path) -> Graph:
    """The file lists pairs, each paper's in a run of its own, from which the papers are put together again."""
    pairs = pd.read_csv(links, sep="\t", header=None).to_numpy().tolist()
    papers, start = [], 0
    while start < len(pairs):
        members = _longest_paper(pairs, start)
        papers.append((members, pairs[start][2]))
        start += len(members) * (len(members) - 1) // 2
    graph = _from_rows(pd.DataFrame(papers, columns=["authors", "time"]))
    names = dict(line.split("\t", 1) for line in authors.read_text(encoding="utf-8").splitlines())
    return replace(graph, labels=pd.Series([names.get(str(node), "") for node in graph.nodes], graph.nodes))


def _longest_paper(pairs: list[list[int]], start: int) -> list[int]:
    """The most authors whose pairs, in order, are the rows from `start` on."""
    first, _, year = pairs[start]
    end = start
    while end < len(pairs) and pairs[end][::2] == [first, year]:
        end += 1
    members = [first] + [row[1] for row in pairs[start:end]]
    while True:
        expected = [[a, b, year] for index, a in enumerate(members) for b in members[index + 1 :]]
        if pairs[start : start + len(expected)] == expected:
            return members
        members.pop()


def is_hepth_archive(path: Path) -> bool:
    """Copies of this archive differ in their other fields, so its records are counted instead of hashed."""
    try:
        with tarfile.open(path) as archive:
            return sum(name.endswith(".abs") for name in archive.getnames()) == HEPTH_RECORDS
    except (tarfile.TarError, EOFError, OSError):
        return False


def author_keys(field: str) -> list[str]:
    """Surname and first initial of each author in an arXiv Authors field."""
    field = re.sub(r"\\[`'^\"~=.]|\\[a-zA-Z](?=[ {]) ?|[\\{}]", "", " ".join(field.split()))
    count = 1
    while count:  # affiliations stand in brackets, which may be nested
        field, count = re.subn(r"\([^()]*\)", " ", field)
    keys = []
    for name in re.split(r",|;|&|\band\b", field.split("(")[0]):
        words = [
            word
            for word in re.findall(r"[A-Za-z][A-Za-z'-]*", name)
            if word.upper() not in ("JR", "II", "III")
        ]
        if len(words) > 1:
            keys.append(f"{words[-1]} {words[0][0]}".upper())
    return keys


def _hepth_papers(path: Path) -> pd.DataFrame:
    rows = []
    with tarfile.open(path) as archive:
        for member in archive:
            if member.name.endswith(".abs") and (file := archive.extractfile(member)):
                number = Path(member.name).stem
                field = re.search(
                    r"^Authors?:(.*(?:\n[ \t].*)*)", file.read().decode("latin-1"), re.MULTILINE
                )
                year = int(number[:2]) + (1900 if number[0] == "9" else 2000)
                rows.append((int(number), author_keys(field[1]) if field else [], year))
    return pd.DataFrame(rows, columns=["paper", "authors", "time"])


def hepth(path: Path) -> Graph:
    return _from_rows(_hepth_papers(path))


def hepth_cite(abstracts: Path, citations: Path) -> Graph:
    """A link from each citing author to each cited one, dated by the citing paper."""
    authors = _hepth_papers(abstracts).explode("authors").dropna().drop_duplicates()
    cites = pd.read_csv(citations, sep="\t", comment="#", names=["paper", "cited"])
    citing = authors.rename(columns={"authors": "source"})
    cited = authors.rename(columns={"authors": "target", "paper": "cited"}).drop(columns="time")
    links = cites.merge(citing).merge(cited).groupby(["source", "target", "time"]).size()
    return _from_rows(links.reset_index(name="weight"))
