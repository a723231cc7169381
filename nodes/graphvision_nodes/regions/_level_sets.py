"""The tree of a surface's level sets, and the best choice among them.

Planes have a margin of one pixel whose height is NaN.
"""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import inlined, kernel


@inlined
def _crack(rise: float, gain: float, later: bool) -> float:
    """A crack joins the outline with its higher pixel, and leaves it with the lower."""
    lower = rise < 0 if later else rise <= 0
    return 0.0 if np.isnan(rise) else (gain if lower else -gain)


@kernel
def outline_changes(height: Array, gain: Array, changes: Array) -> None:
    """How an outline's evidence changes as each pixel joins its region.

    Args:
        gain: (2, H, W): what a crack gains from a pixel above or below it, and from one beside it.
        changes: (2, H, W): when pixels join from the highest down, and from the lowest up. Of two
            equal pixels, the later is the higher.
    """
    for y in range(height.shape[0] - 2):
        for x in range(height.shape[1] - 2):
            here, down, across = height[y + 1, x + 1], gain[0, y + 1, x + 1], gain[1, y + 1, x + 1]
            above, below = height[y, x + 1] - here, height[y + 2, x + 1] - here
            left, right = height[y + 1, x] - here, height[y + 1, x + 2] - here
            seen = (
                _crack(above, down + gain[0, y, x + 1], False)
                + _crack(below, down + gain[0, y + 2, x + 1], True)
                + _crack(left, across + gain[1, y + 1, x], False)
                + _crack(right, across + gain[1, y + 1, x + 2], True)
            )
            # Where nothing is seen, an outline loses whatever the slope.
            loss = 2 * abs(down) * (1.0 * np.isnan(above) + np.isnan(below))
            loss += 2 * abs(across) * (1.0 * np.isnan(left) + np.isnan(right))
            changes[0, y + 1, x + 1], changes[1, y + 1, x + 1] = seen - loss, -seen - loss


@inlined
def root(leader: Array, member: int) -> int:
    """Union-find's representative, with path halving."""
    while leader[member] != member:
        leader[member] = leader[leader[member]]
        member = leader[member]
    return member


@kernel
def best_level_sets(
    order: Array, changes: Array, frame: Array, width: int, cost: float, labels: Array
) -> None:
    """Label the disjoint components of level sets whose outlines gather most evidence.

    The components form a tree, so one pass finds the optimum: a component is worth its outline's
    evidence less `cost`, or what can be had inside it if that is more. A branch of the tree is a
    component from where it appears, or forms by a merger, until its next merger.

    Args:
        order: Flat indices of the pixels, in the order in which they join.
        changes: From `outline_changes`, in that order.
        frame: How many sides of each pixel lie on the frame, in that order.
        labels: Flat zeros, to be overwritten.
    """
    half_frame = len(labels) // width + width - 4
    branch_at, branch_of = np.zeros(len(labels), np.int32), np.empty(len(order), np.int32)
    size = len(order) + 1
    leader, parent = np.empty(size, np.int32), np.empty(size, np.int32)
    chosen, framed = np.empty(size, np.int32), np.empty(size, np.int32)
    outline, best = np.empty(size), np.empty(size)
    leader[0] = count = 0  # branch 0 is that of the pixels yet to join
    for rank in range(len(order)):
        pixel = order[rank]
        near = (
            root(leader, branch_at[pixel - width]),
            root(leader, branch_at[pixel - 1]),
            root(leader, branch_at[pixel + 1]),
            root(leader, branch_at[pixel + width]),
        )
        branch, merger = max(near), False
        for other in near:
            merger |= (other != 0) & (other != branch)
        if merger or not branch:
            branch = count = count + 1
            leader[branch], parent[branch], chosen[branch] = branch, 0, -1
            outline[branch] = best[branch] = framed[branch] = 0
            for other in near:
                if other and leader[other] != branch:
                    leader[other] = parent[other] = branch
                    outline[branch] += outline[other]
                    best[branch] += best[other]
                    framed[branch] += framed[other]
        branch_at[pixel] = branch_of[rank] = branch
        outline[branch] += changes[rank]
        framed[branch] += frame[rank]
        # What holds most of the frame is the background.
        if outline[branch] - cost > best[branch] and framed[branch] <= half_frame:
            best[branch], chosen[branch] = outline[branch] - cost, rank

    label, regions = leader, 0  # the leaders are no longer needed
    for branch in range(count, 0, -1):
        label[branch] = label[parent[branch]]
        if label[branch]:
            chosen[branch] = size
        elif chosen[branch] >= 0:
            label[branch] = regions = regions + 1
    for rank in range(len(order)):
        if rank <= chosen[branch_of[rank]]:
            labels[order[rank]] = label[branch_of[rank]]
