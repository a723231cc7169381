"""From possible links between points to chains."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import kernel


@kernel
def chains(links: Array, entries: Array, curve: Array, closed: Array) -> None:
    """Accepts each of `links` whose two ends are still free, then walks the chains.

    Point p has a back end 2p and a front end 2p + 1. `entries` gets the end by which the walk
    enters each point in turn, and `curve` and `closed` are filled to match it.
    """
    partner = np.full(2 * len(entries), -1)
    for link in range(len(links)):
        first, second = links[link, 0], links[link, 1]
        if partner[first] < 0 and partner[second] < 0:
            partner[first], partner[second] = second, first
    done = np.zeros(len(entries), np.bool_)
    count = number = 0
    for rings in range(2):  # whatever is left after the open chains is a ring
        for start in range(len(partner)):
            if done[start // 2] or (partner[start] >= 0 and not rings):
                continue
            number += 1
            end = start
            while end >= 0 and not done[end // 2]:
                entries[count], curve[count], closed[count] = end, number, rings
                done[end // 2] = True
                count += 1
                end = partner[end ^ 1]
