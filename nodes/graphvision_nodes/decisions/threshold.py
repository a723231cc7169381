"""Decisions by a stated level."""

from graphvision import Map, Mask, node


@node(halo=0)
def above(strength: Map, *, level: float) -> Mask:
    """Marks the pixels whose value is greater than `level`.

    Args:
        strength: Any map, such as a detector's output or a count of votes.
        level: The threshold: a number, or a result of `matcher_threshold` or `detector_threshold`.
    """
    return Mask(strength.values > level)
