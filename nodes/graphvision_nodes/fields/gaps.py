"""Closing the gaps that thinning leaves at corners and junctions."""

from graphvision import Explanation, ProbabilityMap, node


def _explain_closing(ridge: ProbabilityMap, result: ProbabilityMap) -> Explanation:
    if result.values.item() > ridge.values.item():
        return Explanation("It closes a gap between the end of a curve and another curve.")
    return Explanation("It closes no gap, and keeps its probability.")


@node(halo=5, explain=_explain_closing)
def close_gaps(ridge: ProbabilityMap, probability: ProbabilityMap) -> ProbabilityMap:
    """Joins the end of a thin curve to a curve that lies one or two pixels further on.

    A curve's direction is undefined at a corner, so thinning across it drops a pixel or two there.
    The end is extended through the likeliest pixels, which take the lower probability of the two
    curves.

    Args:
        ridge: A probability on curves one pixel wide, as from `crest`.
        probability: The probability that a curve passes through each pixel, before thinning.
    """
    from graphvision_nodes.fields._gaps import closed

    return ProbabilityMap(closed(ridge.values, probability.values))
