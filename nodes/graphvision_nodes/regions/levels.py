"""The regions of one level of a pyramid: comparing them with others, and enlarging them."""

import numpy as np

from graphvision import (
    Array,
    LabelMap,
    Posterior,
    ProbabilityMap,
    Region,
    Table,
    map_objects,
    read_blocks,
)
from graphvision_nodes.ops.strips import looked_up
from graphvision_nodes.preprocess.resampling import on_grid

_RIM = 3  # coarse pixels around a region that its enlarged outline depends on


def _described(window: Region, regions: LabelMap, probability: ProbabilityMap) -> Table:
    """A region's place is the middle of its middle run, which lies on it whatever its shape."""
    from graphvision_nodes.ops.runs import Runs

    runs = Runs(regions.values)
    middles = np.searchsorted(runs.length.cumsum(), runs.area.cumsum() - runs.area / 2)
    pixels = runs.start[middles] + runs.length[middles] // 2
    y, x = np.unravel_index(pixels, regions.extent)
    columns = {"area": runs.area, "probability": probability.values.take(pixels)}
    return Table({"label": runs.names, **columns, "y": y + window.top, "x": x + window.left})


class Level:
    """Regions whose pixels are `step` times as wide as the image's.

    Attributes:
        area: Of each label from 0 up, in the image's pixels. It is 0 for the background.
        probability: Of each label.
        places: (2, labels): the row and column of the image at which each lies.
    """

    def __init__(
        self, regions: LabelMap, probability: ProbabilityMap, belief: Posterior, step: int
    ) -> None:
        self.regions, self.belief, self.step = regions, belief, step
        table = map_objects(_described, regions, probability)
        columns = np.zeros((4, table["label"].max(initial=0) + 1))
        columns[:, table["label"]] = [table[name] for name in ("area", "probability", "y", "x")]
        self.area, self.probability = columns[0] * step**2, columns[1]
        self.places = columns[2:].astype(int) * step

    def _labels_at(self, places: Array) -> Array:
        last = np.subtract(self.regions.extent, 1)
        places = np.minimum((places.T + self.step // 2) // self.step, last)
        labels = np.zeros(len(places), int)
        for core, _, (part,) in read_blocks(self.regions):
            within = places - core.start
            is_here = ((within >= 0) & (within < core.shape)).all(1)
            labels[is_here] = part.values[*within[is_here].T]
        return labels

    def conflicts(self, other: "Level") -> Array:
        """(2, pairs): a label of each, for the regions of which one has its place on the other."""
        if not (self.area.any() and other.area.any()):
            return np.zeros((2, 0), int)
        ours, theirs = np.flatnonzero(self.area), np.flatnonzero(other.area)
        pairs = np.hstack([
            [ours, other._labels_at(self.places[:, ours])],
            [self._labels_at(other.places[:, theirs]), theirs],
        ])  # fmt: skip
        codes = np.unique(np.dot([len(other.area), 1], pairs[:, pairs.all(0)]))
        return np.array(np.divmod(codes, len(other.area)))

    def painted(self, numbers: Array, core: Region, onto: Array | None) -> Array:
        """A block with each label drawn as its number where `onto` is 0, or on a blank block.

        A coarse outline is drawn where the interpolated probability of an object is a half.
        """
        from graphvision_nodes.ops.filters import doubled
        from graphvision_nodes.ops.runs import Runs

        if self.step == 1:
            own = looked_up(numbers, self.regions.crop(core).values)
            return own if onto is None else np.where(onto, onto, own)
        onto = np.zeros(core.shape, np.int32) if onto is None else onto
        if not numbers.any():
            return onto
        window = on_grid(core, self.step).grown(2 * _RIM)
        labels, belief = self.regions.crop(window).values, self.belief.crop(window)
        sureness, runs = abs(2 * belief.of("object") - 1), Runs(labels * (numbers[labels] > 0))
        for label, first, last in zip(runs.names, *(each.T for each in runs.box), strict=True):
            near = Region.at(first.tolist(), (last + 1 - first).tolist(), labels.shape).grown(_RIM)
            lead = sureness[near.index] * np.where(labels[near.index] == label, 1, -1)
            for _ in range(self.step.bit_length() - 1):
                lead = doubled(lead, [2 * side for side in lead.shape])
            corner = self.step * np.array(near.placed_in(window).start) - core.start
            start, stop = np.clip([corner, corner + lead.shape], 0, core.shape)
            if (target := onto[*map(slice, start, stop)]).size:
                inside = lead[*map(slice, start - corner, stop - corner)] > 0
                target[inside & (target == 0)] = numbers[label]
        return onto
