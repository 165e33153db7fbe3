import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import experiments
import lfm
import tcop
from experiments.predictors.registry import NAMES

COMMAND = [sys.executable, "-m", "experiments"]
SHORT = ("--chains", 2, "--warmup", 30, "--draws", 20)
PAPERS = experiments.collaborations(120, 4)
OWN_MODELS = """
import pyro, pyro.distributions as dist, lfm

def features(context):
    return pyro.sample("pi", dist.Beta(1.0, 4.0).expand([context.num_features]).to_event(1))

latent = lfm.LatentFeatureModel(features=features, truncation=3)

class Lengths:
    def fit(self, train, seed):
        return self

    def score(self, pairs):
        return [len(u + v) for u, v in pairs]
"""


@pytest.fixture(autouse=True)
def files(cli):
    PAPERS.to_csv("papers.csv", index=False)
    nx.to_pandas_edgelist(nx.florentine_families_graph()).to_csv("families.csv", index=False)
    Path("own.py").write_text(OWN_MODELS)


def parse(text):
    return pd.read_csv(io.StringIO(text), converters={"score": float}, na_filter=False)


@pytest.mark.parametrize("model", [*NAMES, "own.py:latent", "own.py:Lengths"])
def test_predict_with_every_model(cli, model):
    status, out, _ = cli(
        "predict", "papers.csv", "--model", model, "--top", 7, *SHORT * ("lfm" in model or "latent" in model)
    )
    best, graph = parse(out), experiments.load(PAPERS).to_networkx()
    assert status == 0 and list(best) == ["source", "target", "score"] and len(best) == 7
    assert best["score"].is_monotonic_decreasing and not any(
        map(graph.has_edge, best["source"], best["target"])
    )


def test_pairs_keep_their_order_and_full_precision(cli):
    a, b, c, d = PAPERS["author"].unique()[:4]
    pairs = [(d, a), (b, c), (a, d), (d, a)]
    Path("pairs.csv").write_text("Target;Source\n" + "".join(f"{v};{u}\n" for u, v in pairs))
    assert cli("predict", "papers.csv", "--pairs", "pairs.csv", "--size", 4, "--out", "scores.csv")[0] == 0
    expected = tcop.fit(PAPERS, size=4).score(pairs)
    assert parse(Path("scores.csv").read_text()).to_numpy().tolist() == [
        [*pair, s] for pair, s in zip(pairs, expected)
    ]


def test_names_are_safe_in_spreadsheets_and_plots(cli):
    Path("odd.csv").write_text("source,target\n=1+1,$\\bad{$\n$\\bad{$,-5\n")
    out = cli("predict", "odd.csv", "--model", "tcop")[1]
    assert parse(out).iloc[0, :2].tolist() == [-5, "'=1+1"]
    Path("again.csv").write_text(out)
    assert cli("predict", "odd.csv", "--model", "tcop", "--pairs", "again.csv")[1] == out
    assert (
        "$\\bad{$" in cli("explain", "odd.csv", "--out", "why.png", "--", "=1+1", "-5")[1]
        and Path("why.png").exists()
    )


def test_evaluate_prints_what_python_returns(cli):
    arguments = ("evaluate", "papers.csv", "--model", "tcop", "--model", "own.py:Lengths")
    printed = pd.DataFrame(json.loads(cli(*arguments, "--json")[1])["results"])
    expected = experiments.evaluate(PAPERS, "tcop")["auroc"]
    assert np.allclose(printed.query("model == 'tcop'")["auroc"], expected)
    assert f"{expected[0]:.4f}" in cli(*arguments, "--plot", "plot.png")[1]


def test_fit_predict_diagnose_and_simulate(cli):
    nodes = pd.DataFrame({"node": list(nx.florentine_families_graph()), "wealth": range(15)})
    nodes.to_csv("nodes.csv", index=False)
    options = (
        "--nodes",
        "nodes.csv",
        "--node-covariate",
        "wealth",
        "--link",
        "probit",
        "--offsets",
        "--features",
        "covariates",
        *SHORT,
    )
    assert cli("fit", "families.csv", "--out", "fit.nc", *options)[0] == 0
    assert cli("predict", "fit.nc")[1] == cli("predict", "families.csv", *options)[1]
    assert (
        "The predictions" in cli("diagnose", "fit.nc")[1]
        and len(list(Path("fit-diagnosis").glob("*.png"))) == 5
    )
    for data in ("fit.nc", "families.csv"):
        assert set(parse(cli("simulate", data)[1])["source"]) <= set(nodes["node"])


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_resume_after_a_signal(cli, stop):
    stop = signal.Signals[stop]
    arguments = ["fit", "families.csv", "--chains", "1", "--warmup", "20000", "--draws", "50"]
    with subprocess.Popen(
        [*COMMAND, *arguments, "--out", "broken.nc"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        while not Path("broken.nc.checkpoint").exists() and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(stop)
    assert "resuming" in cli(*arguments, "--out", "broken.nc", "--resume")[2]
    cli(*arguments, "--out", "whole.nc")
    assert (lfm.load("broken.nc").draws["W"] == lfm.load("whole.nc").draws["W"]).all()


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("predict absent.csv --model tcop", "absent.csv: no such file"),
        ("predict papers.csv --model tcpo", "did you mean 'tcop'"),
        ("predict papers.csv --model own.py:absent", "defines no 'absent'"),
        ("predict papers.csv --node nobody", "unknown node 'nobody'"),
        ("predict papers.csv --pairs families.csv", "families.csv: unknown node"),
        ("predict papers.csv --time when", "no column 'when'"),
        ("predict papers.csv --out papers.csv", "is an input"),
        ("predict papers.csv --model own.py:Lengths --out own.py", "is an input"),
        ("predict papers.csv --model katz --size 4", "--size does not apply"),
        ("predict papers.csv --top 0", "at least 1"),
        ("predict papers.csv --pairs papers.csv --top 3", "leave out --top"),
        ("predict papers.csv --linked --approximate", "leave out --approximate"),
        ("predict papers.csv --model cop --half-life 2", "--half-life does not apply to cop"),
        ("predict papers.csv --model cop --weighting decay", "--weighting does not apply to cop"),
        ("explain papers.csv A1 A2 --weighting static --half-life 2", "tcop with --weighting static"),
        ("predict families.csv --model tcop --half-life 2", "has no times"),
        ("predict papers.csv --model katz --period 2", "leave out --period"),
        ("predict fit.nc --model lfm-sparse", "leave out --model"),
        ("predict fit.nc --since 2012", "leave out --since"),
        ("predict fit.nc --nodes families.csv", "leave out --nodes"),
        ("predict fit.nc --no-header", "leave out --no-header"),
        ("simulate fit.nc --link probit", "leave out --link"),
        ("simulate fit.nc --model lfm-sparse", "leave out --model"),
        ("fit families.csv --out fit.nc --device cuda", "leave out --device"),
        ("fit papers.csv --out fit.nc --period 2", "leave out --period"),
        ("evaluate papers.csv --model tcop --split pairs --horizons 1", "leave out --horizons"),
        ("evaluate papers.csv --model katz --split pairs --period 2", "leave out --period"),
        ("evaluate papers.csv --model katz --split pairs --test-max-authors 3", "--split time"),
        ("evaluate families.csv --model tcop --period 2", "no times"),
        ("evaluate papers.csv --model katz --test-from 2014 --horizons 2", "only 1 period"),
        ("reproduce --quick", "leave out --quick"),
        ("explain families.csv Medici Medici", "one node twice"),
        ("evaluate families.csv --model katz --split time", "no times"),
        ("evaluate papers.csv --model katz --test-from soon", "'soon'"),
        ("fit families.csv --out absent/fit.nc", "cannot write"),
        ("diagnose papers.csv", "not a saved fit"),
        ("reproduce table-9", "unknown table"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(cli, arguments, cause):
    status, out, messages = cli(*arguments.split())
    *earlier, error = messages.splitlines()
    assert (status, out) == (2, "") and cause in error
    assert len(earlier) <= 2  # what was read, and which model was chosen


def test_the_period_counts_under_a_static_split(cli):
    arguments = ["evaluate", "papers.csv", "--model", "time-score", "--split", "pairs", "--json"]
    yearly, slower = (json.loads(cli(*arguments, "--period", n)[1])["results"][0] for n in (1, 50))
    assert yearly["average_precision"] != slower["average_precision"]


def test_redirected_output_is_utf_8_in_any_locale():
    Path("polish.csv").write_text("source,target\nŁukasz,Ola\nOla,Zoë\n", encoding="utf-8")
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    ended = subprocess.run(
        [*COMMAND, "predict", "polish.csv", "--model", "jaccard"],
        capture_output=True,
        env=os.environ | locale,
    )
    assert ended.stdout.decode("utf-8") == "source,target,score\nZoë,Łukasz,1.0\n"


def test_help_imports_no_numerical_library():
    code = "import sys, experiments.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "pandas", "numba", "torch", "pgmpy"} & set(loaded)


def with_one_paper(authors, year):
    crowd = pd.DataFrame({"paper": -1, "author": [f"A{number}" for number in range(authors)], "time": year})
    return pd.concat([experiments.collaborations(1500, 4), crowd])


@pytest.mark.parametrize(
    "table, arguments, outcome",
    [
        (lambda: with_one_paper(3000, 2012), "predict --model tcop", "source,target,score"),
        (lambda: with_one_paper(3000, 2012), "predict --model lfm", "lfm-sparse"),
        (lambda: with_one_paper(3000, 2012), "predict --model katz", "--max-authors"),
        (lambda: with_one_paper(40_000, 2012), "predict --model tcop", "--max-authors"),
        (lambda: experiments.heavy_tailed(60_000, 120_000), "predict --model tcop --top 1000000000", "--top"),
        (lambda: experiments.heavy_tailed(60_000, 120_000), "predict --model rooted-pagerank", "--node"),
        (lambda: PAPERS, "predict --model tcop --size 40", "size <= 12"),
        (lambda: PAPERS, "predict --model lfm --draws 100000000", "--draws"),
    ],
)
def test_oversized_input_ends_within_4_gb(table, arguments, outcome):
    resource = pytest.importorskip("resource")
    table().to_csv("large.csv", index=False)
    ended = subprocess.run(
        [*COMMAND, *arguments.split(), "large.csv"], capture_output=True, text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30)),
    )  # fmt: skip
    assert (
        outcome in (ended.stdout if "score" in outcome else ended.stderr) and "Traceback" not in ended.stderr
    )


def test_a_cluster_gives_the_same_results(cli):
    distributed = pytest.importorskip("distributed")
    experiments.collaborations(1500, 4).to_csv("more.csv", index=False)
    commands = [
        ("predict", "papers.csv", "--model", "lfm", *SHORT),
        ("predict", "more.csv", "--model", "tcop"),
        ("evaluate", "families.csv", "--model", "irm", "--json"),
    ]

    def result(*arguments):
        status, out, _ = cli(*arguments)
        assert status == 0
        return [line for line in out.splitlines() if "seconds" not in line]

    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        for command in commands:
            before = client.run(lambda dask_worker: dask_worker.state.executed_count)
            assert result(*command, "--scheduler", cluster.scheduler_address) == result(*command)
            assert client.run(lambda dask_worker: dask_worker.state.executed_count) != before


def test_datasets_and_reproduce_list_their_names(cli):
    assert "hepth-cite" in cli("datasets")[1] and "tcop-claims" in cli("reproduce")[1]


def test_bench_reports_ratios(cli):
    status, out, _ = cli("bench", "measures", "--quick", "--out", "bench.csv")
    assert (
        status == 0 and "x networkx" in out and set(pd.read_csv("bench.csv")["measure"]) == set(tcop.MEASURES)
    )
