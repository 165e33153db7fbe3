import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import experiments
from experiments.datasets.files import Source
from experiments.datasets.parsers import author_keys
from linkprob import InputError

SIZES = {
    "nips234": (234, 598),
    "alyawarra": (104, 10_790 - 104),
    "nations": (14, 2_024),
    "condmat": (17_216, 55_269),
    "dblp": (9_814, 26_110),
}


@pytest.mark.parametrize("name", SIZES)
def test_published_sizes(name, benchmark_data):
    data = experiments.load(name)
    assert (data.num_nodes, len(data.links)) == SIZES[name]


def test_hepth_links_authors_who_wrote_or_cited(benchmark_data):
    assert experiments.load("hepth").to_networkx().has_edge("ITZYKSON C", "ZUBER J")
    cited = experiments.load("hepth-cite")
    assert cited.find_node.one("WITTEN E") in cited.links[:, 1:] and (cited.time.min(), cited.time.max()) == (
        1992,
        2002,
    )


def test_author_keys():
    field = "V.I.Shevchenko, A. Ni\\'{e}gawa (ITEP (Moscow), and Berlin)\n  and S. James Gates Jr."
    assert author_keys(field) == ["SHEVCHENKO V", "NIEGAWA A", "GATES S"]


def test_downloads_are_checked_and_cached(tmp_path, monkeypatch):
    (tmp_path / "graph.bin").write_bytes(b"links")
    monkeypatch.delenv("LINKPROB_DATA", raising=False)
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/graph.bin"
        with pytest.raises(InputError, match=r"graph\.bin.*checksum"):
            Source("graph.bin", url, "0" * 64).fetch()
        with pytest.raises(InputError, match="LINKPROB_DATA"):
            Source("other.bin", url + "x", "0" * 64).fetch()
        source = Source("graph.bin", url, hashlib.sha256(b"links").hexdigest())
        assert source.local() is None and source.fetch().read_bytes() == b"links"
        server.shutdown()
    assert source.fetch() == tmp_path / "cache" / "graph.bin"
