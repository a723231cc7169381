"""A model with no image, for the coin example of §5.4."""

from collections.abc import Sequence

import numpy as np

from graphvision import InputError, Labels, Likelihood, Prior, label_indices, node


def _check_draws(prior: Labels, sequences: Sequence[Sequence[str]]) -> None:
    if len(set(map(len, sequences))) != 1:
        raise InputError("give one or more sequences, all of one length")
    for sequence in sequences:
        for label in sequence:
            label_indices(prior, label)


@node(labels="prior", check=_check_draws)
def independent_draws(prior: Prior, *, sequences: list[list[str]]) -> Likelihood:
    """Likelihood of past draws for each label of the next, where all are drawn from the prior.

    Args:
        prior: The probability of each label in one draw.
        sequences: Runs of past draws. The result is one row, with a column for each run.
    """
    _check_draws(prior.labels, sequences)
    log_of = dict(zip(prior.labels, np.log(prior.probabilities), strict=True))
    row = [sum(log_of[label] for label in sequence) for sequence in sequences]
    logs = np.tile(row, (len(prior.labels), 1, 1))
    return Likelihood.from_log(logs, prior, support=len(sequences[0]), levels=len(prior.labels))
