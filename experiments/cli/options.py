"""Options that several commands share, each group declared once as a dataclass."""

import inspect
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from linkprob.errors import InputError, require_choice

if TYPE_CHECKING:
    from experiments.splits.dataset import Dataset
    from lfm.model import LatentFeatureModel

Data = Annotated[str, Argument(help="A file, or the name of a benchmark graph.", show_default=False)]
Seed = Annotated[int, Option(min=0, help="The source of all randomness.")]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass parameter as options, and hand the command the dataclass."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}
    flat = [p for name, p in own.items() if name not in groups]
    flat += [p for group in groups.values() for p in inspect.signature(group).parameters.values()]

    @wraps(command)
    def run(**given: Any) -> None:
        built = {
            name: group(**{f.name: given.pop(f.name) for f in fields(group)})
            for name, group in groups.items()
        }
        command(**given, **built)

    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run


def given(options: Any) -> dict[str, Any]:
    return {
        name: value for name, value in asdict(options).items() if value is not None and value is not False
    }


def typed(*groups: Any) -> dict[str, Any]:
    """The options of these groups that differ from their defaults, such as `--no-header`."""
    return {
        option.name: getattr(group, option.name)
        for group in groups
        for option in fields(group)
        if getattr(group, option.name) != option.default
    }


def refuse(why: str, **options: Any) -> None:
    """For options that would be ignored. None stands for one that was not given."""
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{why}; leave out --{'no-' * (value is False)}{name.replace('_', '-')}")


@dataclass(frozen=True)
class Scoring:
    weighting: Annotated[str | None, Option(help="TCOP: decay, time-score or static.")] = None
    half_life: Annotated[float | None, Option(help="TCOP: in periods. [default: chosen]")] = None
    gamma: Annotated[
        float | None, Option(help="TCOP: a paper of k authors weighs (k-1)^-gamma. [default: chosen]")
    ] = None
    size: Annotated[int | None, Option(help="TCOP: nodes in a neighbourhood. [default: 6]")] = None
    max_length: Annotated[int | None, Option(help="TCOP, Katz, Link-score: edges on a path.")] = None
    score: Annotated[str | None, Option(help="TCOP: joint or marginal-product.")] = None
    backend: Annotated[str | None, Option(help="TCOP: compiled or pgmpy.")] = None


FEATURE_PRIORS = {
    "ibp": "StickBreakingIBP",
    "power-law": "PowerLawIBP",
    "beta-bernoulli": "BetaBernoulli",
    "covariates": "CovariateFeatures",
}
WEIGHT_PRIORS = {
    "hierarchical": "HierarchicalWeights",
    "gaussian": "GaussianWeights",
    "laplace": "LaplaceWeights",
    "horseshoe": "HorseshoeWeights",
}


@dataclass(frozen=True)
class Modelling:
    link: Annotated[str | None, Option(help="lfm: logit, probit or sparse.")] = None
    likelihood: Annotated[
        str | None,
        Option(help="lfm: poisson, negative-binomial, gaussian or file.py:name, for the links' weights."),
    ] = None
    periods: Annotated[
        bool | None,
        Option(
            "--periods/--no-periods", help="lfm-sparse: follow a timed graph period by period. [default: on]"
        ),
    ] = None
    features: Annotated[str | None, Option(help=f"lfm: {', '.join(FEATURE_PRIORS)} or file.py:name.")] = None
    weights: Annotated[str | None, Option(help=f"lfm: {', '.join(WEIGHT_PRIORS)} or file.py:name.")] = None
    truncation: Annotated[int | None, Option(help="lfm: the most features. [default: chosen]")] = None
    offsets: Annotated[bool, Option("--offsets", help="lfm: sender and receiver offsets.")] = False
    main_effects: Annotated[
        bool | None,
        Option("--main-effects/--no-main-effects", help="lfm: [default: on, unless --weights is given]"),
    ] = None
    diagonal: Annotated[bool, Option("--diagonal", help="lfm: only shared features interact.")] = False
    node_covariate: Annotated[
        list[str] | None, Option(help="lfm: an attribute that shifts a node's links.")
    ] = None
    pair_covariate: Annotated[
        list[str] | None, Option(help="lfm: an attribute whose likeness shifts a link.")
    ] = None

    all_levels: Annotated[
        bool, Option("--all-levels", help="lfm: a coefficient for every value of a category.")
    ] = False

    @property
    def files(self) -> tuple[str | None, ...]:
        """Where code may come from."""
        return self.features, self.weights, self.likelihood

    def apply(self, model: "LatentFeatureModel") -> "LatentFeatureModel":
        import lfm
        from experiments.predictors.lookup import from_file

        changes = {name + "s" * name.endswith("covariate"): value for name, value in typed(self).items()}
        for part, classes in (("features", FEATURE_PRIORS), ("weights", WEIGHT_PRIORS)):
            if ".py" in changes.get(part, ""):
                changes[part] = from_file(changes[part])
            elif part in changes:
                require_choice(f"prior on the {part}", changes[part], classes)
                changes[part] = getattr(lfm, classes[changes[part]])()
        if ".py" in changes.get("likelihood", ""):
            changes["likelihood"] = from_file(changes["likelihood"])
        return replace(model, **changes)


@dataclass(frozen=True)
class Sampling:
    chains: Annotated[int | None, Option(help="lfm: [default: 4 or 8, by size]")] = None
    warmup: Annotated[int | None, Option(help="lfm: sweeps discarded. [default: until converged]")] = None
    draws: Annotated[int | None, Option(help="lfm: draws kept per chain. [default: by size]")] = None
    thin: Annotated[int | None, Option(help="lfm: sweeps per draw.")] = None
    budget: Annotated[float | None, Option(help="lfm: the most work, as a multiple of the default.")] = None


SCHEDULER_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    jobs: Annotated[int | None, Option(min=1, help="Cores to use. [default: all]")] = None
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None

    @contextmanager
    def active(self) -> Iterator[None]:
        if self.jobs:
            os.environ["LOKY_MAX_CPU_COUNT"] = str(self.jobs)  # what joblib takes "all cores" to mean
        if self.scheduler is None:
            yield
            return
        from joblib import parallel_config

        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: install linkprob with the extra 'cluster'") from None
        try:
            client = Client(self.scheduler, timeout=SCHEDULER_TIMEOUT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the scheduler {self.scheduler}: {error}") from None
        with client, parallel_config(backend="dask"):
            yield


def predictors(
    names: list[str], scoring: Scoring, modelling: Modelling, sampling: Sampling, **lfm_options: Any
) -> dict[str, Any]:
    """The named models, each with the options that apply to it. An option that applies to none is an error."""
    from experiments.predictors.measures import Measure
    from experiments.predictors.registry import as_predictors
    from tcop.fitting import effective_options

    models: dict[str, Any] = as_predictors(names)
    unused = set(given(scoring) | typed(modelling) | given(sampling))
    for name, model in models.items():
        if isinstance(model, Measure):
            options = effective_options(model.name, model.options | given(scoring))
            models[name] = Measure(model.name, **model.options | options)
            unused -= options.keys()
        elif hasattr(model, "with_options"):
            models[name] = model.with_options(modelling.apply(model.model), **given(sampling), **lfm_options)
            unused &= given(scoring).keys()
    if unused:
        weighting = f" with --weighting {scoring.weighting}" * ("weighting" in given(scoring).keys() - unused)
        raise InputError(f"--{min(unused).replace('_', '-')} does not apply to {', '.join(names)}{weighting}")
    return models


def check_periods(graph: "Dataset", modelling: Modelling, models: Iterable[Any]) -> None:
    """`models` are latent feature models, or predictors that may hold one."""
    components = [getattr(getattr(model, "model", model), "component", None) for model in models]
    if graph.time is None or not any(component and component.follows_time for component in components):
        refuse("only the sparse link on a timed graph has periods", periods=modelling.periods)


def check_time_options(
    graph: "Dataset", models: dict[str, Any], scoring: Scoring, period: str | None
) -> None:
    """Refuse those that the data or the models have no use for. A user's predictor may read the period."""
    if graph.time is None:
        refuse(f"{graph.name} has no times", half_life=scoring.half_life)
    if all(hasattr(model, "uses_period") and not model.uses_period(graph) for model in models.values()):
        refuse(f"time plays no part here for {', '.join(models)}", period=period)


def input_files(*references: object) -> list[str]:
    """The files behind arguments such as `graph.csv` and `model.py:name`."""
    return [
        path
        for text in map(str, filter(None, references))
        for path in (text, text.rpartition(":")[0])
        if path
    ]
