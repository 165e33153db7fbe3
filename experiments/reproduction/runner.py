"""`reproduce`: build the named tables and figures, and write them out."""

import time
from collections.abc import Mapping
from typing import Any

from experiments.predictors.registry import as_predictors
from experiments.reproduction import field, latent_paper, tcop_paper
from experiments.reproduction.report import write_report, write_result
from experiments.reproduction.spec import Result
from experiments.reproduction.study import Study
from linkprob.errors import require_choice
from linkprob.io.output import PathLike, make_folder

BUILDERS = {
    "lfm-table": latent_paper.auc_table,
    "lfm-protocols": latent_paper.other_protocols,
    "lfm-figure-1": latent_paper.figure_1,
    "lfm-figure-2": latent_paper.figure_2,
    "tcop-table": tcop_paper.measures_table,
    "tcop-curves": tcop_paper.curves,
    "tcop-supervised": tcop_paper.supervised,
    "tcop-long-term": tcop_paper.long_term,
    "tcop-appendix-b": tcop_paper.appendix_b,
    "tcop-claims": tcop_paper.claims,
    "side-by-side": tcop_paper.side_by_side,
    "field": field.field,
}


def reproduce(
    name: str = "all",
    out: PathLike = "results",
    *,
    quick: bool = False,
    models: list[str] | Mapping[str, Any] | None = None,
    seed: int = 0,
) -> dict[str, Result]:
    """Rebuild one table or figure, or all. Each `Result` holds its `tables`, `figures` and their `data`.

    `models` adds rows of your own. Finished runs are cached in `out`, so an interrupted call goes on.
    """
    require_choice("table or figure", name, ["all", *BUILDERS])
    extra = dict(models) if isinstance(models, Mapping) else {model: model for model in models or ()}
    if extra:
        as_predictors(extra)
    study, began, results = Study(make_folder(out), quick, seed, extra), time.monotonic(), {}
    for key in BUILDERS if name == "all" else [name]:
        results[key] = BUILDERS[key](study, study.specs[key])
        write_result(results[key], study.out, quick)
    write_report(results, study, time.monotonic() - began)
    return results
