"""Whether a crest parts two regions: the evidence that no window is large enough to see."""

import numpy as np

from graphvision import Array, Evidence, node, parallel_map
from graphvision_nodes.ops.borders import cracks, sums_by
from graphvision_nodes.texture.appearance import Appearance
from graphvision_nodes.texture.crests import Crests, Cues

_MEASURES = (
    *("seam_log_odds", "seam_relief", "seam_length", "smaller_area", "larger_area"),
    *("texture_distance", "colour_distance", "clutter_less", "clutter_more"),
)
# Two orders of merging, which go wrong in different places: how much each measure delays a merge.
_DELAYS = {
    "outline": (1.0, 0, -0.1, 0.15, 0, 0.1, 0.1, 0, 0),
    "contents": (0.6, 0, -0.3, 0.5, 0, 0.4, 0.5, 0, 0),
}
_SHARE_A_ROUND = 0.25
_AREA, _CLUTTER, _COUNTS = 0, 1, slice(2, None)


def _basins(relief: Array) -> Array:
    from graphvision_nodes.texture._merging import drain

    sink = np.empty(relief.size, np.intp)
    drain(relief, sink)
    numbers = np.cumsum(sink == np.arange(relief.size)) - 1
    return np.reshape(numbers[sink], relief.shape)


def _region_sums(basins: Array, belief: Array, palettes: Array) -> Array:
    """For each basin: its area, the belief in boundaries inside it, and its palette histograms."""
    from graphvision_nodes.texture._palette import ENTRIES

    flat, count = basins.ravel(), basins.max() + 1
    bins = (basins[::2, ::2] * ENTRIES + palettes).reshape(len(palettes), -1)
    counts = [np.bincount(each, None, count * ENTRIES).reshape(count, -1) for each in bins]
    totals = np.bincount(flat), np.bincount(flat, belief.ravel())
    return np.column_stack([*totals, *counts]).astype(np.float32)


def _measures(regions: Array, pairs: Array, seams: Array) -> Array:
    """`_MEASURES`, for each seam."""
    from graphvision_nodes.texture._merging import overlaps

    counts = regions[:, _COUNTS].reshape(len(regions), 2, -1) + np.float32(0.02)
    overlap = np.empty((2, pairs.shape[1]), np.float32)
    overlaps(np.sqrt(counts / np.einsum("rpe->rp", counts)[..., None]), pairs, overlap)
    belief = (seams[1:] / seams[0]).clip(0.003, 0.99)
    clutter = (regions[:, _CLUTTER] / regions[:, _AREA] + 0.002)[pairs]
    rows = belief / (1 - belief), seams[0], regions[:, _AREA][pairs], 1.02 - overlap
    ratios = np.vstack([*rows, np.minimum(*clutter), np.maximum(*clutter)], dtype=np.float32)
    logs: Array = np.log(ratios)
    return logs


def _merge_all(regions: Array, pairs: Array, seams: Array, delay: Array) -> tuple[Array, Array]:
    """Merge the regions into one, in rounds, across the weakest seams first.

    Returns:
        The measures of every seam as it fell, and which of those each given seam was part of.
    """
    from graphvision_nodes.texture._merging import join

    regions = regions.copy()
    fallen, rounds = [], []
    while pairs.size:
        count = len(regions)
        keys, seam_of = np.unique(pairs.min(0) * count + pairs.max(0), return_inverse=True)
        pairs, seams = np.array(np.divmod(keys, count)), sums_by(seam_of, seams, len(keys))
        area = regions[:, _AREA][pairs]
        pairs = np.ascontiguousarray(np.where(area[0] <= area[1], pairs, pairs[::-1]))
        measures = _measures(regions, pairs, seams)
        order = np.argsort(np.einsum("m,ms->s", delay, measures))
        into = np.arange(count)
        join(pairs, order[: int(len(order) * _SHARE_A_ROUND) + 1], regions, into)
        left = into == np.arange(count)
        regions, pairs = regions[left], (np.cumsum(left) - 1)[into][pairs]
        standing = pairs[0] != pairs[1]
        fallen.append(measures[:, ~standing])
        rounds.append((seam_of, standing))
        pairs, seams = pairs[:, standing], seams[:, standing]

    # Backwards, each round's seams take the numbers of the later seams that they became part of.
    fate, first = np.empty(0, np.intp), sum(part.shape[1] for part in fallen)
    for seam_of, standing in reversed(rounds):
        first -= np.count_nonzero(~standing)
        numbers = np.cumsum(~standing) + (first - 1)
        numbers[standing] = fate
        fate = numbers[seam_of]
    return np.hstack([np.empty((len(delay), 0), np.float32), *fallen]), fate


@node
def enclosure_cues(evidence: Evidence, crests: Crests, appearance: Appearance) -> Cues:
    """The two largest regions that each crest parts: their seam, sizes and difference.

    The basins between crests merge until one is left. A stretch of crest is described by the two
    regions whose merging erased it, so a faint stretch shares in the evidence for a whole outline.
    """
    basins, belief = _basins(crests.relief), crests.painted(crests.probability(evidence))
    sides = np.array(cracks(basins))
    sides = sides[:, : sides.shape[1] // 2]
    # A watershed may run a pixel away from its crest.
    near = np.pad(belief, 1)
    near = np.maximum(np.maximum(near[:-2], near[2:]), near[1:-1])
    near = np.maximum(np.maximum(near[:, :-2], near[:, 2:]), near[:, 1:-1])
    relief = 1 / (1 + np.exp(-crests.relief.ravel()[sides].max(0).clip(-30)))
    seams = np.array([np.ones_like(relief), near.ravel()[sides].mean(0), relief])
    regions = _region_sums(basins, belief, appearance.palettes)
    pairs = basins.ravel()[sides]

    def describe(order: str) -> dict[str, Array]:
        measures, fate = _merge_all(regions, pairs, seams, np.array(_DELAYS[order], np.float32))
        latest = np.zeros(basins.size, np.intp)
        for side in sides:
            np.maximum.at(latest, side, fate + 1)
        latest = latest.reshape(basins.shape)[crests.y, crests.x]
        columns = dict(zip(_MEASURES, np.pad(measures, ((0, 0), (1, 0)))[:, latest], strict=True))
        columns["on_a_seam"] = (latest > 0).astype(np.float32)
        return {f"{order}/{name}": column for name, column in columns.items()}

    by_outline, by_contents = parallel_map(describe, _DELAYS)
    return Cues(by_outline | by_contents)
