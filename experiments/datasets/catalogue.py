"""The benchmark graphs by name, each with its makers and its protocol."""

import pandas as pd

from experiments.datasets import parsers
from experiments.datasets.benchmark import Benchmark, github
from experiments.datasets.field import FIELD
from experiments.datasets.files import Source
from experiments.splits.dataset import Protocol

_KEMP = "probcomp/hierarchical-irm/b84686071dc6c4e19a261c23422dbc16c279a718/examples/datasets"
_NARM = "ethanhezhao/NARM/91c4fa56e447d690e1cde556ae9414b83dc36b89/SymNARM/datasets"
_LPMADE = "rlichtenwalter/LPmade/ba322c344b6516ec60ead36c7988cecdede3fa6c/wd/condmat/src"
_DBLP = "kasisank/dblp-data-files/bf367fad52a029fca5fa1d64e09c1ad9a9a6298a/mappings"
_CITATIONS = "ajmaradiaga/dmsn-group15-citation-networks/189e1677bbd57382cf6dd6f8611456b5e2759aef/datasets"
_PYDTI = "stephenliu0423/PyDTI/96b132d86f5f45e0520b9edbec4a8b87e31db107/datasets"
_ABSTRACTS = Source(
    "cit-HepTh-abstracts.tar.gz",
    "https://snap.stanford.edu/data/cit-HepTh-abstracts.tar.gz",
    parsers.is_hepth_archive,
)

BENCHMARKS = {
    "nips234": Benchmark(
        "234 NIPS authors and their co-authorships",
        "Globerson et al. 2007; subset by Miller et al. 2009",
        (github(_NARM, "nips234.mat", "3d4aefd116209270516709d1913b93e7097895605a69527ba4c1ffbaf6f691c4"),),
        parsers.nips234,
        Protocol(split="keep-connected"),
    ),
    "alyawarra": Benchmark(
        "26 kinship terms among 104 people",
        "Denham; prepared by Kemp et al. 2006",
        (
            github(
                _KEMP, "alyawarradata.mat", "0e3b39e139291e4efd5e62faa55896ca96c70cd0c925da0d0a3b92d330883cb0"
            ),
        ),
        parsers.alyawarra,
        Protocol(split="cells"),
    ),
    "nations": Benchmark(
        "56 relations among 14 countries, with attributes",
        "Rummel; prepared by Kemp et al. 2006",
        (github(_KEMP, "dnations.mat", "c8317e39bdf831957a3b3748c8b9135ea44f4d5afad2f735e0d61bef9fd7f5ab"),),
        parsers.nations,
        Protocol(split="cells"),
    ),
    "condmat": Benchmark(
        "arXiv cond-mat co-authorships, 1995-2000",
        "arXiv; Lichtenwalter and Chawla 2011",
        (
            github(
                _LPMADE, "cond-mat.hg2.gz", "9a42c9a45180d79efc99a1bc66002801dd8da88a7398d8cf76b54739ef5621cf"
            ),
        ),
        parsers.condmat,
        Protocol(split="time", since=1995, until=2000),
    ),
    "dblp": Benchmark(
        "co-authorships at ten conferences, 1997-2006",
        "dblp",
        (
            github(_DBLP, "dblp_graph", "fc4a95a73fcc8edf787459266bbc8aebeaf65fcffbd9f6540a57116ef5be5511"),
            github(
                _DBLP, "dblp_authors_ids", "2554e7d8e2a68c0c26b51a563dcd49c7436d99089f4e46a93a7989c2799d0457"
            ),
        ),
        parsers.dblp,
        Protocol(split="time", since=1997, until=2006),
        stands_in_for="DBLP extract",
    ),
    "hepth": Benchmark(
        "arXiv hep-th co-authorships, 1992-2002",
        "KDD Cup 2003; SNAP",
        (_ABSTRACTS,),
        parsers.hepth,
        Protocol(split="time", since=1992, until=2002),
        stands_in_for="HiePh-collab",
    ),
    "hepth-cite": Benchmark(
        "who cites whom in arXiv hep-th, 1992-2002",
        "KDD Cup 2003; SNAP",
        (
            _ABSTRACTS,
            github(
                _CITATIONS,
                "cit-HepTh.txt.gz",
                "7df944b502bd7b687b0e7e94ba9b0a87f202693254558ae5f8ea45657697eb32",
            ),
        ),
        parsers.hepth_cite,
        Protocol(split="time", since=1992, until=2002),
        stands_in_for="HiePh-cite",
    ),
    "gpcr": Benchmark(
        "which of 95 G protein-coupled receptors 223 drugs act on",
        "Yamanishi et al. 2008",
        (
            github(
                _PYDTI,
                "gpcr_admat_dgc.txt",
                "49b2a8a0139dac3116399618bfefc9d1afcc276ce31b7de4e241d1b6e62ef8ab",
                "yamanishi",
            ),
        ),
        parsers.drug_targets,
        Protocol(split="cells", hidden=0.1),
    ),
    "nr": Benchmark(
        "which of 26 nuclear receptors 54 drugs act on",
        "Yamanishi et al. 2008",
        (
            github(
                _PYDTI,
                "nr_admat_dgc.txt",
                "74256ec88b415dbdb93735e93797955e82587f3154988e99787a4e604111963b",
                "yamanishi",
            ),
        ),
        parsers.drug_targets,
        Protocol(split="cells", hidden=0.1),
    ),
    **FIELD,
}


def list_datasets() -> pd.DataFrame:
    """The benchmark graphs, their origin, and whether their files are on disk."""
    rows = {
        name: {
            "about": benchmark.about
            + (f" (stand-in for {benchmark.stands_in_for})" if benchmark.stands_in_for else ""),
            "makers": benchmark.makers,
            "split": benchmark.split,
            "on_disk": all(source.local() for source in benchmark.sources),
        }
        for name, benchmark in BENCHMARKS.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("name")
