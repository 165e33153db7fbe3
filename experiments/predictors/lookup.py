"""From a model's name, file or object to a predictor. Each model is imported only when it is asked for."""

import re
import runpy
import sys
from collections.abc import Callable, Mapping
from functools import partial
from inspect import unwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from linkprob.errors import InputError, require_choice
from tcop.catalogue import BUILT_IN_MEASURES

if TYPE_CHECKING:
    from linkprob.scoring import Fitted

Makers = Mapping[str, Callable[[], Any]]


class Predictor(Protocol):
    def fit(self, train: Any, seed: int) -> "Fitted":
        """`train` is a `linkprob.Graph`."""


def _latent_model(link: str) -> Any:
    from lfm.model import LatentFeatureModel

    return LatentFeatureModel(link=link)


def _block_model(name: str) -> Any:
    from experiments.baselines import blockmodels

    return getattr(blockmodels, name)()


def _edge_bank() -> Any:
    from experiments.baselines.edge_bank import EdgeBank

    return EdgeBank()


def _measure(name: str) -> Any:
    from experiments.predictors.measures import Measure

    return Measure(name)


# The models that are not built on other models.
BASE_MODELS: Makers = {
    "lfm": partial(_latent_model, "logit"),
    "lfm-sparse": partial(_latent_model, "sparse"),
    "irm": partial(_block_model, "IRM"),
    "mmsb": partial(_block_model, "MMSB"),
    "edgebank": _edge_bank,
    **{name: partial(_measure, name) for name in BUILT_IN_MEASURES},
}


def find_model(model: Any, makers: Makers) -> Any:
    if isinstance(model, str) and re.search(r"\.py(:|$)", model):
        model = from_file(model)
    elif isinstance(model, str):
        name = model.lower().replace("neighbors", "neighbours").replace("_", "-")
        require_choice("model", name, makers)
        model = makers[name]()
    return model() if isinstance(model, type) else model


def find_predictor(model: Any, makers: Makers) -> Predictor:
    model = find_model(model, makers)
    if "lfm.model" in sys.modules and isinstance(unwrap(model), sys.modules["lfm.model"].LatentFeatureModel):
        from experiments.predictors.latent import LatentFeatures

        return LatentFeatures(model)
    if not callable(getattr(model, "fit", None)):
        raise InputError(
            f"a {type(model).__name__} is neither a LatentFeatureModel nor a predictor with fit(train, seed)"
        )
    return cast(Predictor, model)


def from_file(reference: str) -> Any:
    """The object `name` in `file.py:name`."""
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py"):
        raise InputError(f"{reference}: name the model in the file, as in {reference}:model")
    if not Path(file).is_file():
        raise InputError(f"{file}: no such file")
    sys.path.append(str(Path(file).resolve().parent))  # for the file's own imports
    try:
        defined = runpy.run_path(file, run_name="linkprob_user_model")
    except Exception as error:
        raise InputError(f"{file}: running it failed with {type(error).__name__}: {error}") from None
    if name not in defined:
        raise InputError(f"{file}: it defines no {name!r}")
    return defined[name]
