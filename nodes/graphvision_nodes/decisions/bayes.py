"""Bayes' rule, and maps read off its result."""

from graphvision import (
    Evidence,
    InputError,
    Labels,
    Orientation,
    Posterior,
    Prior,
    ProbabilityMap,
    label_indices,
    node,
)
from graphvision_nodes.labels import BOUNDARY, direction_vectors


def _check_prior(evidence: Labels, prior: Labels) -> None:
    if evidence != prior:
        raise InputError(
            f"the evidence has labels ({', '.join(evidence)}) but the prior ({', '.join(prior)})"
        )


@node(halo=0, labels="evidence", check=_check_prior)
def posterior(evidence: Evidence, prior: Prior | None = None) -> Posterior:
    """The probability of each label given the image, by Bayes' rule (eq. 2).

    Args:
        evidence: The likelihoods or label ratios from a model.
        prior: A prior to use in place of the one that the evidence carries.
    """
    from graphvision_nodes.decisions._bayes import normalised

    prior = prior or evidence.prior
    _check_prior(evidence.labels, prior.labels)
    return Posterior(evidence.labels, normalised(evidence.relative, prior.probabilities))


@node(
    halo=0, labels=lambda label: (label,), check=lambda belief, label: label_indices(belief, label)
)
def label_probability(belief: Posterior | Evidence, *, label: str = BOUNDARY) -> ProbabilityMap:
    """The probability of one label.

    Args:
        belief: A posterior, or evidence. Evidence is taken with its own prior, which is quicker
            than making the whole posterior.
        label: The label. It includes its refinements, so "boundary" means any orientation.
    """
    if isinstance(belief, Posterior):
        return ProbabilityMap(belief.of(label))
    from graphvision_nodes.decisions._bayes import share_of

    indices = label_indices(belief.labels, label)
    return ProbabilityMap(share_of(indices, belief.relative, belief.prior.probabilities))


@node(halo=0, check=lambda belief, label: direction_vectors(belief, label))
def orientation(belief: Posterior, *, label: str = BOUNDARY) -> Orientation:
    """The direction that a boundary at each pixel would have: the posterior's circular mean.

    Args:
        belief: A posterior over oriented labels, such as "boundary/45".
        label: The family of oriented labels.
    """
    from graphvision_nodes.ops.directions import mean_degrees

    return Orientation(mean_degrees(belief.probabilities, direction_vectors(belief.labels, label)))
