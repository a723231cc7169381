"""Neighbours become one region unless the evidence says that they are two."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.borders import renumbered, sums_by


class Seams(NamedTuple):
    """Pairs of neighbouring regions, the smaller first, with sums over each and over their seam."""

    pairs: Array  # (2, seams) labels
    smaller: Array  # (quantities, seams); the first quantity is the area
    larger: Array
    seam: Array  # (quantities, seams); the first quantity is the length


def agglomerate(
    regions: Array, pairs: Array, seams: Array, odds_of_two: Callable[[Seams], Array]
) -> Array:
    """Merge in rounds until the log odds of two regions are positive at every seam.

    Args:
        regions: (quantities, labels): sums over each region, its area first.
        pairs: (2, cracks): the labels on the two sides of each crack between regions.
        seams: (quantities, cracks): what each crack adds to its seam's sums.

    Returns:
        The new label of each old one, numbered without gaps.
    """
    count = regions.shape[1]
    new = np.arange(count)
    while pairs.size:
        low, high = np.sort(pairs, axis=0).astype(np.int64)
        keys, index = np.unique(low * count + high, return_inverse=True)
        seams = sums_by(index, seams, len(keys))
        pairs = np.array(np.divmod(keys, count))
        pairs = np.where(regions[0, pairs[0]] <= regions[0, pairs[1]], pairs, pairs[::-1])
        odds = odds_of_two(Seams(pairs, regions[:, pairs[0]], regions[:, pairs[1]], seams))
        weak = np.argsort(odds)[: np.count_nonzero(odds < 0)]
        if not len(weak):
            break
        # Each region joins its likeliest larger neighbour, but waits while others are joining it.
        joiner, joined = pairs[:, weak[np.unique(pairs[0, weak], return_index=True)[1]]]
        ready = ~np.isin(joiner, joined)
        moves = np.arange(count)
        moves[joiner[ready]] = joined[ready]
        new, regions, pairs = moves[new], sums_by(moves, regions, count), moves[pairs]
        apart = pairs[0] != pairs[1]
        pairs, seams = pairs[:, apart], seams[:, apart]
    return renumbered(new)
