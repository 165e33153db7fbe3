"""A sweep is a list of moves."""

from collections.abc import Sequence

from lfm.inference.moves.base import Move
from lfm.inference.moves.features import (
    swap_columns,
    update_entries,
    update_feature_prior,
    update_features_and_weights,
)
from lfm.inference.moves.weights import (
    has_own_update,
    update_coupled,
    update_likelihood_sites,
    update_term_priors,
    update_weight_prior,
    update_weights,
)
from lfm.inference.target import Target
from lfm.priors.base import Generator
from lfm.sites import Chain, Stats
from linkprob.parallel import stop_if_interrupted


def moves_for(target: Target) -> list[Move]:
    if "Z" in target.program.held:
        return [update_weights, *prior_moves(target)]
    if target.features.independent_rows:
        return [update_features_and_weights, *prior_moves(target)]
    return [update_entries, update_weights, *prior_moves(target)]


def prior_moves(target: Target) -> list[Move]:
    moves: list[Move] = []
    if not target.groups_of(target.weights) and target.weights not in target.coupled:
        moves.append(update_weight_prior)
    if any(map(has_own_update, target.terms)):
        moves.append(update_term_priors)
    if any(prior.has_sites for prior in target.coupled):
        moves.append(update_coupled)
    if target.own_sites.has_sites:
        moves.append(update_likelihood_sites)
    if target.exchangeable and not target.features.orders_columns:
        moves.append(swap_columns)
    return [*moves, update_feature_prior]


def sweep(chain: Chain, target: Target, rng: Generator, moves: Sequence[Move]) -> Stats:
    stop_if_interrupted()
    stats: Stats = {}
    for move in moves:
        stats |= move(chain, target, rng)
    return stats
