"""Before any sampling: is the target the model's Pyro program? If not, the model is refused."""

from dataclasses import replace

import numpy as np

from lfm.compiled.likelihood_table import HOPELESS
from lfm.inference.target import Target
from lfm.model import LatentFeatureModel
from lfm.program import Program
from lfm.sites import Sites
from lfm.tracing import is_latent, log_densities, traced, values_of
from linkprob.errors import InputError, require_choice
from linkprob.graph import Graph
from linkprob.limits import MAX_DENSE_CELLS

POINTS, MOST_TRIES = 3, 30
CELLS_WORTH_CHECKING = 250_000  # past this, only a changed program has its links traced
PRIOR_ACCURACY = 1e-6  # relative; a user's constants may be in single precision


def checked_target(model: LatentFeatureModel, graph: Graph, num_features: int | None = None) -> Target:
    """The target, once its log joint has matched the Pyro trace, site by site, at a few draws from the prior."""
    program = Program.of(model, graph, num_features)
    _check_fixed_values(program)
    target, rng = Target(program), np.random.default_rng(1)  # 0 would draw `program.example` again
    cells = len(program.context.timeline or [0]) * len(graph.relations) * graph.num_nodes**2
    if program.overrides_call and cells > MAX_DENSE_CELLS:
        raise _refusal(program, "its own __call__ cannot be checked on a graph of this size")
    is_changed = program.overrides_call or type(model).parameters is not LatentFeatureModel.parameters
    with_links = cells <= (MAX_DENSE_CELLS if is_changed else CELLS_WORTH_CHECKING)
    if is_changed and not with_links:
        raise _refusal(program, "its own parameters() cannot be checked on a graph of this size")
    # Without the links, and with no Python prior whose sites could vary from draw to draw, one point tells all.
    points = POINTS if with_links or target.runs_python else 1
    claimed, checked = _composed_sites(program) if is_changed else program.example, 0
    for _ in range(MOST_TRIES):
        trace = program.trace(program.whole if with_links else program.parameters, rng)
        sites = values_of(trace, program.is_state)
        _require_known_sites(program, sites, claimed)
        ours, theirs = target.log_priors(sites), log_densities(trace)
        if with_links:
            ours["links"] = target.log_likelihood(program.as_state(sites))
            if not (ours["links"] > HOPELESS or theirs.get("links", 0) > HOPELESS):
                continue  # as under a Poisson mean of exp(40): both call it impossible, and that tells little
        _require_equal(target, theirs, ours)
        checked += 1
        if checked == points:
            return target
    if not checked:
        raise _refusal(program, f"the graph is impossible at each of {MOST_TRIES} draws from its prior")
    return target


def _check_fixed_values(program: Program) -> None:
    if not program.model.fixed:
        return
    free = Program(replace(program.model, fixed=None), program.graph)
    rng = np.random.default_rng(0)
    names = values_of(free.trace(free.parameters, rng), is_latent).keys() | {"W"}
    for name in program.model.fixed:
        require_choice("site to condition on", name, sorted(names))
    trace = program.trace(program.parameters, rng)
    for name in program.model.fixed:
        site = trace.nodes[name]
        if not site["fn"].support.check(site["value"]).all():
            raise InputError(f"the site {name!r} is conditioned on a value outside its prior's support")


def _composed_sites(program: Program) -> Sites:
    """Those of the components alone, whatever a subclass has made of them."""
    model, context, terms = program.model, program.context, program.terms

    def composed() -> None:
        LatentFeatureModel.parameters(model, context, terms)
        program.likelihood_sites()

    return values_of(traced(composed, np.random.default_rng(0)), program.is_state)


def _require_known_sites(program: Program, sites: Sites, claimed: Sites) -> None:
    """The kernels check no bounds, so shapes come first."""
    for name in sites.keys() - claimed.keys():
        raise _refusal(program, f"no move updates its site {name!r}")
    for name, value in claimed.items():
        if name not in sites or sites[name].shape != value.shape:
            raise _refusal(program, f"it lacks the site {name!r} of shape {value.shape}")


def _require_equal(target: Target, theirs: dict[str, float], ours: dict[str, float]) -> None:
    for name in theirs | ours:
        first, second = theirs.get(name, 0.0), ours.get(name, 0.0)
        accuracy = target.likelihood.accuracy if name == "links" else PRIOR_ACCURACY
        if not np.isclose(first, second, rtol=accuracy, atol=1e-3):
            raise _refusal(
                target.program,
                f"its site {name!r} has log density {first:.6g} in the Pyro program, and {second:.6g} in the sampler",
            )


def _refusal(program: Program, cause: str) -> InputError:
    return InputError(
        f"the model {type(program.model).__name__} cannot be sampled exactly: {cause}. Give priors through "
        "features=, weights=, intercept=, offsets=, coefficients= and likelihood=, or use Pyro's own inference"
    )
