"""Results on standard output."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from linkprob.io.output import spreadsheet_safe, write_csv

if TYPE_CHECKING:
    import pandas as pd

OTHER_HEADINGS = {
    "log_likelihood": "log-lik",
    "weight_log_likelihood": "weight log-lik",
    "rmse": "RMSE",
    "balanced_accuracy": "bal. acc.",
    "relations_left_out": "left out",
    "seconds": "seconds",
}


def emit_csv(table: "pd.DataFrame", out: Path | None) -> None:
    if out is None:
        spreadsheet_safe(table).to_csv(sys.stdout, index=False, lineterminator="\n")
    else:
        write_csv(out, table)


def readable(table: "pd.DataFrame") -> str:
    """A table for the terminal; one from `evaluate` is cut down to its main columns."""
    from linkprob.metrics import EVERY_METRIC

    if "auroc_low" not in table:
        return table.to_string(index=False, float_format="{:.4g}".format, na_rep="")
    shown = table[["view", "model"]].assign(AUROC=table["auroc"])
    shown["95% interval"] = [
        _either("{:.4f} to {:.4f}", *ends) for ends in zip(table["auroc_low"], table["auroc_high"])
    ]
    if table["model"].nunique() > 1:
        differences = [
            _either("{:+.4f} ± {:.4f}", *pair) for pair in zip(table["auroc_diff"], table["auroc_diff_se"])
        ]
        shown["vs first ± se"] = [
            "" if model == table["model"][0] else text for model, text in zip(table["model"], differences)
        ]
    names = {"auroc_sd": "sd"} | {
        name: metric.heading for name, metric in EVERY_METRIC.items() if name != "auroc"
    }
    names |= OTHER_HEADINGS
    shown = shown.join(table[[name for name in names if name in table]].rename(columns=names))
    formats = {"seconds": "{:.1f}".format, "left out": "{:.1f}".format}
    text = shown.to_string(index=False, float_format="{:.4f}".format, na_rep="", formatters=formats)  # type: ignore[arg-type]
    counts = "; ".join(f"{name}: {count:,}" for name, count in table.attrs["counts"].items())
    return f"{counts}\n{text}"


def _either(pattern: str, first: float, second: float) -> str:
    return pattern.format(first, second) if second == second else ""
