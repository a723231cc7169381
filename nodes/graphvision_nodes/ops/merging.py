"""Merging neighbouring regions in rounds, from sums over the regions and over their seams."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.borders import sums_by
from graphvision_nodes.ops.compiling import kernel


class Round(NamedTuple):
    """One round of merging.

    Attributes:
        seam_of: For each seam that the round began with, its index once those between the same two
            regions were added up.
        standing: For each of those, whether it still parts two regions.
        region_of: The new index of each region.
    """

    seam_of: Array
    standing: Array
    region_of: Array


def merge_in_rounds(
    regions: Array, pairs: Array, seams: Array, choose: Callable[[Array, Array, Array], Array]
) -> Iterator[Round]:
    """Merge until no seam is left, or none is chosen.

    Args:
        regions: (regions, quantities): sums over each region, its area first.
        pairs: (2, cracks): the regions on the two sides of each crack.
        seams: (quantities, cracks): what each crack adds to its seam's sums.
        choose: Takes the present `regions`, `pairs` with the smaller region first, and `seams`.
            Returns the indices of the seams to merge across, the most urgent first.
    """
    regions, pairs = regions.copy(), pairs.astype(np.int64, copy=False)
    while pairs.size:
        count = len(regions)
        keys, seam_of = np.unique(pairs.min(0) * count + pairs.max(0), return_inverse=True)
        pairs, seams = np.array(np.divmod(keys, count)), sums_by(seam_of, seams, len(keys))
        area = regions[:, 0][pairs]
        pairs = np.ascontiguousarray(np.where(area[0] <= area[1], pairs, pairs[::-1]))
        chosen, into = choose(regions, pairs, seams), np.arange(count)
        if not len(chosen):
            return
        _join(pairs, chosen, regions, into)
        left = into == np.arange(count)
        region_of = (np.cumsum(left) - 1)[into]
        regions, pairs = regions[left], region_of[pairs]
        standing = pairs[0] != pairs[1]
        yield Round(seam_of, standing, region_of)
        pairs, seams = pairs[:, standing], seams[:, standing]


@kernel
def _join(pairs: Array, chosen: Array, sums: Array, into: Array) -> None:
    """Across each seam in turn, add the smaller region's `sums` to the larger's.

    A seam waits if its smaller region has changed or its larger is gone, as it was judged on them.
    """
    changed = np.zeros(len(into), np.bool_)
    for seam in chosen:
        smaller, larger = pairs[0, seam], pairs[1, seam]
        if not changed[smaller] and into[larger] == larger:
            changed[smaller] = changed[larger] = True
            into[smaller] = larger
            for quantity in range(sums.shape[1]):
                sums[larger, quantity] += sums[smaller, quantity]
