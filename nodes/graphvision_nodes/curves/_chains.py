"""From possible links between points to chains."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import kernel


@kernel
def chains(links: Array, order: Array, curve: Array, closed: Array) -> None:
    """Take each of `links`, rows of (from, to), whose ends are still free; then walk the chains.

    Fills `order` with the points in sequence, and `curve` and `closed` to match it.
    """
    after, before = np.full(len(order), -1), np.full(len(order), -1)
    for link in range(len(links)):
        start, end = links[link, 0], links[link, 1]
        if after[start] < 0 and before[end] < 0:
            after[start], before[end] = end, start
    done = np.zeros(len(order), np.bool_)
    count = number = 0
    for rings in range(2):  # whatever is left after the open chains is a ring
        for first in range(len(order)):
            if done[first] or (before[first] >= 0 and not rings):
                continue
            number += 1
            point = first
            while point >= 0 and not done[point]:
                order[count], curve[count], closed[count] = point, number, rings
                done[point] = True
                count += 1
                point = after[point]
