"""What a table or figure is made of, and what building it gives."""

import tomllib
from dataclasses import dataclass, field
from importlib.resources import files
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Spec:
    name: str
    title: str
    order: int
    about: str
    settings: dict[str, Any] = field(default_factory=dict)
    quick: dict[str, Any] = field(default_factory=dict)  # what replaces settings under --quick
    published: dict[str, Any] = field(default_factory=dict)
    guessed: list[str] = field(default_factory=list)  # settings that the paper does not give


@dataclass
class Result:
    spec: Spec
    tables: "dict[str, pd.DataFrame]" = field(default_factory=dict)  # as shown
    figures: "dict[str, Figure]" = field(default_factory=dict)
    data: "dict[str, pd.DataFrame]" = field(default_factory=dict)  # the unrounded numbers behind both


def load_specs() -> dict[str, Spec]:
    specs = [
        Spec(file.name.removesuffix(".toml"), **tomllib.loads(file.read_text(encoding="utf-8")))
        for file in (files("experiments.reproduction") / "specs").iterdir()
        if file.name.endswith(".toml")
    ]
    return {spec.name: spec for spec in sorted(specs, key=lambda spec: spec.order)}
