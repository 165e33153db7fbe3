"""Results on disk: CSV, Markdown, LaTeX, PNG, PDF, and one HTML report."""

import base64
import json
import platform
import re
from importlib.metadata import version
from pathlib import Path

import jinja2
import pandas as pd
from joblib import cpu_count

from experiments.datasets.catalogue import BENCHMARKS
from experiments.datasets.files import sha256
from experiments.reproduction.spec import Result
from experiments.reproduction.study import Study
from linkprob.io.output import make_folder, write_csv, write_text
from linkprob.style import COLOURS, save_figure

QUICK_NOTICE = "A quick run at a small size: do not report it"
PACKAGES = (
    "linkprob",
    "numpy",
    "numba",
    "scipy",
    "pandas",
    "scikit-learn",
    "torch",
    "pyro-ppl",
    "pgmpy",
    "arviz",
)


def _slug(title: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    return table.map(
        lambda cell: ("" if cell != cell else f"{cell:.4f}") if isinstance(cell, float) else str(cell)
    )


def _markdown(table: pd.DataFrame) -> str:
    escaped = _as_text(table).map(lambda cell: re.sub(r"([\\|<>*_`\[\]$])", r"\\\1", cell))
    return escaped.to_markdown(index=False, disable_numparse=True) + "\n"


def _latex(table: pd.DataFrame) -> str:
    style = (
        _as_text(table).style.format(escape="latex").format_index(escape="latex", axis=1).hide(axis="index")
    )
    text = style.to_latex(hrules=True)
    return text.replace("±", r"$\pm$").replace("<", r"\textless{}").replace(">", r"\textgreater{}")


def write_result(result: Result, out: Path, quick: bool) -> None:
    folder, spec = make_folder(out / result.spec.name), result.spec
    page = [f"## {spec.title}\n", spec.about.strip() + "\n"]
    if quick:
        page.insert(1, f"**{QUICK_NOTICE}**\n")
    if spec.guessed:
        page.append("Our guesses:\n\n" + "".join(f"- {guess}\n" for guess in spec.guessed))
    for title, table in result.tables.items():
        write_csv(folder / f"{_slug(title)}.csv", table)
        write_text(folder / f"{_slug(title)}.tex", _latex(table))
        page += [f"**{title}**\n", _markdown(table)]
    for name, figure in result.figures.items():
        if quick:
            figure.suptitle(f"{QUICK_NOTICE}\n{figure.get_suptitle()}".strip(), color=COLOURS[1])
        for suffix in ("png", "pdf"):
            save_figure(figure, folder / f"{name}.{suffix}")
        page.append(f"![{spec.title}]({name}.png)\n")
    for name, table in result.data.items():
        write_csv(folder / f"data-{name}.csv", table)
    write_text(folder / "README.md", "\n".join(page))


def write_report(results: dict[str, Result], study: Study, seconds: float) -> None:
    sources = {source.name: source for name in study.datasets for source in BENCHMARKS[name].sources}
    provenance = {
        "run": {
            "seed": study.seed,
            "quick": study.quick,
            "minutes": round(seconds / 60, 1),
            "cores": cpu_count(),
        },
        "versions": {"python": platform.python_version()}
        | {package: version(package) for package in PACKAGES},
        "data checksums (SHA-256)": {name: sha256(source.fetch()) for name, source in sources.items()},
    }
    write_text(study.out / "provenance.json", json.dumps(provenance, indent=1))
    sections = [
        {
            "spec": result.spec,
            "settings": json.dumps(study.settings(key)),
            "tables": {title: _as_text(table) for title, table in result.tables.items()},
            "images": [
                base64.b64encode((study.out / key / f"{name}.png").read_bytes()).decode()
                for name in result.figures
            ],
        }
        for key, result in results.items()
    ]
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = templates.get_template("report.html").render(
        sections=sections, provenance=provenance, quick=study.quick
    )
    write_text(study.out / "report.html", page)
