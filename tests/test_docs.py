"""The manual's examples and the notebooks run as written."""

import doctest
import re
from pathlib import Path

import nbformat
import pytest
import typer
from nbclient import NotebookClient

import experiments
import lfm
import tcop
from experiments.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"```(?:{language})\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


class RoughNumbers(doctest.OutputChecker):
    """Other versions of the libraries give other draws, so the numbers need only be close."""

    NUMBER = re.compile(r"-?\d+\.?\d*")

    def check_output(self, want, got, optionflags):
        words = ["".join(self.NUMBER.sub("#", text).split()) for text in (want, got)]
        wanted, found = ([float(number) for number in self.NUMBER.findall(text)] for text in (want, got))
        decimals = max(map(len, re.findall(r"\.(\d+)", want)), default=0)
        return words[0] == words[1] and found == pytest.approx(
            wanted, rel=0.2 if decimals == 1 else 0, abs=1.5 * 0.1**decimals
        )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python|pycon")], ids=lambda page: page.name
)
def test_python_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    defined = {"__name__": "example"}
    for block in blocks(page, "python|pycon"):
        if block.startswith(">>>"):
            session = doctest.DocTestParser().get_doctest(block, defined, page.name, page.name, 0)
            assert (
                not doctest.DocTestRunner(RoughNumbers(), verbose=False)
                .run(session, clear_globs=False)
                .failed
            )
            defined |= session.globs
        else:
            exec(compile(block, page.name, "exec"), defined)
    assert {"lfm", "tcop", "linkprob", "experiments"} & defined.keys()


def test_documented_commands_and_options_exist():
    commands = typer.main.get_command(app).commands
    options = {
        name: {flag for p in command.params for flag in p.opts + p.secondary_opts}
        for name, command in commands.items()
    }
    for page in PAGES:
        for name, rest in re.findall(
            r"linkprob (\w+)(.*?)(?:#.*)?$", "".join(blocks(page, "sh")), re.MULTILINE
        ):
            assert set(re.findall(r"--[\w-]+", rest)) <= options[name]
        assert set(re.findall(r"`(--[\w-]+)", page.read_text(encoding="utf-8"))) <= set().union(
            *options.values()
        )


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)


@pytest.mark.parametrize("package", [lfm, tcop, experiments], ids=lambda package: package.__name__)
def test_the_reference_covers_every_public_name(package):
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [
        name for name in package.__all__ if getattr(package, name) is None or f"`{name}" not in reference
    ] == []


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_run_at_a_small_size(path, tmp_path, monkeypatch, request):
    if "paper" in path.stem:
        monkeypatch.setenv("LINKPROB_DATA", str(request.getfixturevalue("benchmark_data").resolve()))
    monkeypatch.setenv("LINKPROB_QUICK", "1")
    notebook = nbformat.read(path, as_version=4)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
