import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Parallel test workers would otherwise each start a thread per core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def benchmark_data():
    if "LINKPROB_DATA" not in os.environ:
        pytest.skip("set LINKPROB_DATA to a folder that holds the benchmark files")
    return Path(os.environ["LINKPROB_DATA"])


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the command in a scratch folder; return its exit status, output and messages."""
    from experiments.cli import main

    if "LINKPROB_DATA" in os.environ:
        monkeypatch.setenv("LINKPROB_DATA", str(Path(os.environ["LINKPROB_DATA"]).resolve()))
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run
