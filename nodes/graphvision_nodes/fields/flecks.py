"""Removing the short pieces of curve that noise and corners leave."""

import numpy as np

from graphvision import Explanation, Mask, PositiveInt, node


def _reach(length: int) -> int:
    return length + length // 4


def _explain_fleck(curves: Mask, length: int, result: Mask) -> Explanation:
    if curves.values.item() and not result.values.item():
        return Explanation(f"Removed: fewer than {length} pixels of curve lie near it.")
    return Explanation("It stays as it was.")


@node(halo=_reach, explain=_explain_fleck)
def remove_flecks(curves: Mask, *, length: PositiveInt = 14) -> Mask:
    """Removes the pixels of thin curves that have few others near them.

    Args:
        curves: A mask of curves one pixel wide.
        length: A pixel is kept if at least this many curve pixels lie within 1.25 × `length` of it
            along both axes.
    """
    from graphvision_nodes.ops.filters import correlated

    box = [np.ones(2 * _reach(length) + 1)] * 2
    nearby = correlated(np.pad(curves.values, 1), box, "edge")[1:-1, 1:-1]
    return Mask(curves.values & (nearby >= length))
