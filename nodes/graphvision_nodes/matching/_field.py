"""Gibbs sampling of the field over objects.

The log-probability of a set of objects is the sum of their prior log-odds and of the gain of each
term whose owner is in the set and whose claimants are not. A pair (starts, members) lists, for
each site, the terms that it owns, the terms that it claims, or its rivals.
"""

# numba keeps the state of np.random for each thread.
# ruff: noqa: NPY002

from typing import TypeAlias

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import inlined, kernel

Lists: TypeAlias = tuple[Array, Array]
Terms: TypeAlias = tuple[Array, Array, Array]


@inlined
def _log_odds(site: int, terms: Terms, owned: Lists, claimed: Lists, state: Lists) -> float:
    """The conditional log odds of one site, given all the others."""
    log_priors, gains, owners = terms
    present, claimants = state
    total: float = log_priors[site]
    for k in range(owned[0][site], owned[0][site + 1]):
        term = owned[1][k]
        total += gains[term] * (claimants[term] == 0)
    for k in range(claimed[0][site], claimed[0][site + 1]):
        term = claimed[1][k]
        total -= gains[term] * present[owners[term]] * (claimants[term] == present[site])
    return total


@inlined
def _flip(site: int, claimed: Lists, state: Lists) -> None:
    present, claimants = state
    change = 1 - 2 * present[site]
    present[site] += change
    for k in range(claimed[0][site], claimed[0][site + 1]):
        claimants[claimed[1][k]] += change


@kernel
def sample(
    terms: Terms, owned: Lists, claimed: Lists, rivals: Lists, order: Array, sweeps: int, seed: int
) -> Array:
    """Each site's mean conditional probability, after a burn-in of a tenth of `sweeps`."""
    np.random.seed(seed)
    present = np.zeros(len(order), np.int32)
    state = present, np.zeros(len(terms[1]), np.int32)
    marginals = np.zeros(len(order))
    for sweep in range(-(sweeps // 10), sweeps):
        for site in order:
            odds = _log_odds(site, terms, owned, claimed, state)
            probability = 1 / (1 + np.exp(-odds))
            if sweep >= 0:
                marginals[site] += probability
            if (np.random.random() < probability) != present[site]:
                _flip(site, claimed, state)
            # Two rival explanations of the same edges are seldom both present or both absent, so
            # single flips would never get from one to the other. Propose a swap.
            first, count = rivals[0][site], rivals[0][site + 1] - rivals[0][site]
            rival = rivals[1][first + int(np.random.random() * count)] if count else site
            if present[rival] != present[site]:
                _flip(site, claimed, state)
                lead = odds - _log_odds(rival, terms, owned, claimed, state)
                # Barker's rule. With Metropolis's, equal rivals would swap at every turn.
                chance = 1 / (1 + np.exp(-lead if present[site] else lead))
                taken = np.random.random() < chance
                _flip(rival if taken else site, claimed, state)
    for site in order:
        marginals[site] /= sweeps
    return marginals
