"""Running a model's Pyro program, and reading its sites."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lfm.conditioning import Fixing
from lfm.context import Context
from lfm.likelihoods.base import Likelihood
from lfm.likelihoods.links import Link
from lfm.model import LatentFeatureModel
from lfm.sites import Dims, Sites
from lfm.terms.design import Terms
from lfm.tracing import is_deterministic, is_latent, traced, values_of
from linkprob.errors import InputError
from linkprob.graph import Graph

Generator = np.random.Generator
RESERVED = (
    "links",
    "log_lik",
    "num_features",
    "num_ones",
    "features_held",
    "chain",
    "draw",
    "node",
    "relation",
    "feature",
    "period",
    "curves",
    "cell_scale",
    "entry",
    "Z_levels",
)


@dataclass(frozen=True, eq=False)
class Program:
    """A model on one graph, at one truncation."""

    model: LatentFeatureModel  # with its truncation set
    graph: Graph

    @classmethod
    def of(cls, model: LatentFeatureModel, graph: Graph, num_features: int | None = None) -> "Program":
        count = (
            num_features
            or model.truncation
            or _fixed_columns(model, graph)
            or model.context(graph).num_features
        )
        return cls(replace(model, truncation=count), graph)

    @cached_property
    def context(self) -> Context:
        return self.model.context(self.graph)

    @cached_property
    def terms(self) -> Terms:
        return self.model.terms(self.graph)

    @property
    def has_fixed_columns(self) -> bool:
        return _fixed_columns(self.model, self.graph) is not None

    @cached_property
    def component(self) -> Likelihood:
        return self.model.component.on(self.context)

    @cached_property
    def link(self) -> Link:
        return self.component.link(self.context)

    @cached_property
    def _first_draw(self) -> tuple[Sites, frozenset[str]]:
        trace = self.trace(self.parameters, np.random.default_rng(0))
        held = (name for name, site in trace.nodes.items() if self.is_state(site) and site["is_observed"])
        return self._state_in(trace), frozenset(held)

    @property
    def example(self) -> Sites:
        """A seeded draw of a chain's state. It is shared, so it must not be changed."""
        return self._first_draw[0]

    @property
    def held(self) -> frozenset[str]:
        """The sites of a chain's state that are conditioned on, or deterministic."""
        return self._first_draw[1]

    def is_state(self, site: Any) -> bool:
        """Whether a chain holds this site's value."""
        named = site["name"] in (*(self.model.fixed or ()), "W", *self.component.dims(self.terms))
        return is_latent(site) or (site["type"] == "sample" and named)

    @property
    def overrides_call(self) -> bool:
        return type(self.model).__call__ is not LatentFeatureModel.__call__

    def parameters(self) -> None:
        """The program without its links, whose cost does not grow with the number of cells."""
        self.model.parameters(self.context, self.terms)
        self.likelihood_sites()

    def likelihood_sites(self) -> None:
        with Fixing(self.model.fixed):
            self.component.sample_own_sites(self.context)

    def whole(self) -> Any:
        return self.model(self.graph)

    def unobserved(self) -> Any:
        return self.model(self.graph, observe=False)

    @property
    def all_sites(self) -> Callable[[], Any]:
        """The cheapest part of the program that has every site but the links."""
        return self.whole if self.overrides_call else self.parameters

    def trace(self, part: Callable[[], Any], rng: Generator, given: Sites | None = None) -> Any:
        try:
            trace = traced(part, rng, given)
        except (InputError, MemoryError):
            raise
        except Exception as error:
            cause = error.__cause__ or error  # Pyro adds a table of shapes to the message
            if "Multiple sample sites" in str(cause):
                raise InputError(f"{cause}: the priors' sites need names of their own") from None
            name = type(self.model).__name__
            raise InputError(f"running the model {name} raised {type(cause).__name__}: {cause}") from error
        for name, site in trace.nodes.items():
            if (is_latent(site) or is_deterministic(site)) and (name in RESERVED[1:] or "/" in name):
                raise InputError(f"a prior cannot call a site {name!r}; rename it")
        return trace

    def as_state(self, sites: Sites) -> Sites:
        """In the sampler's form: Z and its like as int8, W masked and mirrored."""
        W = sites["W"] * self.model.free_weights(self.context)
        W = W if self.context.directed else W + np.triu(W, 1).swapaxes(-1, -2)
        return (
            sites
            | {name: sites[name].astype(np.int8) for name in ("Z", *self.component.feature_sites)}
            | {"W": W}
        )

    def prior_sites(self, rng: Generator) -> Sites:
        """One draw of a chain's whole state."""
        return self._state_in(self.trace(self.parameters, rng))

    def _state_in(self, trace: Any) -> Sites:
        sites = values_of(trace, self.is_state)
        if "links" in sites:
            raise InputError("a prior cannot call a site 'links'; rename it")
        return self.as_state(sites)

    def prior_draws(self, count: int, rng: Generator) -> Sites:
        """Along a leading axis, with the deterministic sites."""
        drawn = [self.prior_sites(rng) for _ in range(count)]
        return self.with_deterministic(
            {name: np.array([sites[name] for sites in drawn]) for name in drawn[0]}, 1
        )

    def with_deterministic(self, draws: Sites, axes: int) -> Sites:
        """Add the `pyro.deterministic` sites to draws that have this many leading axes."""
        shape, rng, rows = draws["Z"].shape[:axes], np.random.default_rng(0), []
        for index in np.ndindex(shape):
            given = {name: values[index] for name, values in draws.items()}
            derived = values_of(self.trace(self.all_sites, rng, given), is_deterministic)
            rows.append({name: value for name, value in derived.items() if name not in draws})
            if not rows[0]:
                return draws
        return draws | {
            name: np.array([row[name] for row in rows]).reshape(*shape, *first.shape)
            for name, first in rows[0].items()
        }

    def dims(self) -> Dims:
        """Each site's axes. A prior declares none, so it is run again with one more feature, node or relation."""
        if self.model.fixed:
            return Program(replace(self.model, fixed=None), self.graph).dims()
        declared = {"Z": ("node", "feature"), "W": ("relation", "feature", "other_feature")}
        declared |= self.component.dims(self.terms)
        shapes = _shapes(self.all_sites)
        dims = {name: [f"{name}_dim_{axis}" for axis in range(len(shape))] for name, shape in shapes.items()}
        for labels, size, larger in self._larger_programs():
            for name, grown in _shapes(larger).items():
                axes = [
                    axis
                    for axis, pair in enumerate(zip(shapes.get(name, ()), grown))
                    if pair == (size, size + 1)
                ]
                for axis, label in zip(axes, labels):
                    dims[name][axis] = label
        return {name: tuple(axes) for name, axes in dims.items()} | declared

    def _larger_programs(self) -> list[tuple[tuple[str, ...], int, Callable[[], Any]]]:
        model, context = self.model, self.context

        def priors(larger: Context) -> Callable[[], Any]:
            parts = (
                model.features,
                model.weight_prior,
                *model.term_priors.values(),
                self.component.sample_own_sites,
            )
            return lambda: [prior(larger) for prior in parts]

        def wider() -> Any:
            return Program.of(model, self.graph, context.num_features + 1).all_sites()

        rows = np.arange(-1, len(context.nodes))
        table = None if context.node_data is None else context.node_data.iloc[rows]
        more_nodes = replace(context, nodes=context.nodes[rows], node_data=table)
        more_relations = replace(context, relations=context.relations[np.arange(-1, len(context.relations))])
        return [
            (("feature", "other_feature"), context.num_features, wider),
            (("node",), len(context.nodes), priors(more_nodes)),
            (("relation",), len(context.relations), priors(more_relations)),
        ]


def _fixed_columns(model: LatentFeatureModel, graph: Graph) -> int | None:
    """The number of features, if a value that is conditioned on has an entry for each."""
    shapes = {name: shape for name, value in (model.fixed or {}).items() if (shape := np.shape(value))}
    dims = Program.of(replace(model, fixed=None), graph).dims() if shapes else {}
    for name, shape in shapes.items():
        for size, dim in zip(shape[::-1], dims.get(name, ())[::-1]):
            if dim in ("feature", "other_feature") and size > 1:
                return size
    return None


def _shapes(part: Callable[[], Any]) -> dict[str, tuple[int, ...]]:
    try:
        trace = traced(part, np.random.default_rng(0))
    except Exception:  # a prior may be written for one size alone; its axes then get no label
        return {}
    sites = values_of(trace, is_latent) | values_of(trace, is_deterministic)
    return {name: value.shape for name, value in sites.items()}
