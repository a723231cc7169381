"""A table of what each region measures."""

import numpy as np

from graphvision import Array, Image, InputError, LabelMap, ProbabilityMap, Table, node
from graphvision_nodes.ops.borders import mean_by


@node
def measure_regions(
    regions: LabelMap, image: Image, probability: ProbabilityMap | None = None
) -> Table:
    """One row for each region, with lengths in the image's unit where it has one.

    Columns: `label`; `x` and `y`, the centroid; `area`; `perimeter`; `intensity`, the mean of the
    observed samples as stored; `probability`; `at_border`, whether the frame cuts it; `unit`.

    Args:
        probability: It is averaged over each region.
    """
    labels = regions.values
    if labels.shape != image.extent or labels.min() < 0:
        raise InputError("regions must be numbers from 0 up, on the same pixels as the image")
    height, width = image.pixel_size or (1.0, 1.0)
    y, x = np.nonzero(labels > 0)
    own = labels[y, x]
    names = np.unique(own[np.diff(own, prepend=0) != 0])  # one pixel of each run is enough to sort
    row = np.searchsorted(names, own)
    grey = image.grey(np.float64)[y, x]
    seen = np.isfinite(grey)
    frame = np.r_[labels[0], labels[-1], labels[:, 0], labels[:, -1]]
    columns = {
        "label": names,
        "x": mean_by(row, x, len(names)) * width,
        "y": mean_by(row, y, len(names)) * height,
        "area": np.bincount(row) * (height * width),
        "perimeter": np.bincount(row, _perimeter_shares(labels, y, x, height, width)),
        "intensity": mean_by(row[seen], grey[seen], len(names)),
    }
    if probability is not None:
        columns["probability"] = mean_by(row, probability.values[y, x], len(names))
    columns["at_border"] = np.isin(names, frame)
    columns["unit"] = np.full(len(names), (image.pixel_size and image.unit) or "px")
    return Table(columns, pixel_size=(height, width))


def _perimeter_shares(labels: Array, y: Array, x: Array, height: float, width: float) -> Array:
    """What each pixel adds to its region's perimeter, by Crofton's formula in four directions."""
    padded = np.pad(labels, 1)
    stride = padded.shape[1]
    flat, index = padded.ravel(), (y + 1) * stride + x + 1
    diagonal = np.arctan2(height, width)
    # The step along each family of lines, the angle that it stands for, and its length.
    lines = [
        (1, diagonal, width),
        (stride, np.pi / 2 - diagonal, height),
        (stride - 1, np.pi / 4, np.hypot(height, width)),
        (stride + 1, np.pi / 4, np.hypot(height, width)),
    ]
    own, shares = flat[index], np.zeros(len(index))
    for step, angle, length in lines:
        shares += (flat[index + step] != own) * (angle * height * width / length)
    return shares
