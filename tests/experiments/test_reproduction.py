import pandas as pd

import experiments
from experiments.reproduction.runner import BUILDERS
from experiments.reproduction.spec import load_specs


def test_every_spec_has_a_builder():
    assert list(load_specs()) == list(BUILDERS)


def test_a_quick_reproduction_writes_everything_and_resumes(benchmark_data, tmp_path, caplog):
    own = {"=<b>mine</b> 100%": "jaccard"}
    results = experiments.reproduce("all", tmp_path, quick=True, models=own)
    for name, result in results.items():
        suffixes = {path.suffix for path in (tmp_path / name).iterdir()}
        assert suffixes >= {".md", ".csv"} | ({".tex"} if result.tables else set()) | (
            {".png", ".pdf"} if result.figures else set()
        )
    report = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;mine" in report and "<b>" not in report
    assert all(
        text in report
        for text in ("(paper 0.9509)", "dblp (stand-in)", "tcop (our potentials)", "nips234.mat")
    )
    assert "'=<b>mine" in (tmp_path / "lfm-table" / "roc-auc.csv").read_text()
    assert r"100\%" in (tmp_path / "lfm-table" / "roc-auc.tex").read_text()

    caplog.clear()
    again = experiments.reproduce("lfm-table", tmp_path, quick=True, models=own)
    assert "running" not in caplog.text
    pd.testing.assert_frame_equal(again["lfm-table"].data["runs"], results["lfm-table"].data["runs"])
