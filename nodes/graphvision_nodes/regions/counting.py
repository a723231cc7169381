"""Which region each point lies in, and how many each region holds."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphvision import Image, InputError, LabelMap, Table, node, read_blocks


class Counts(NamedTuple):
    points: Table
    counts: Table


@node(samples=True)
def count_in_regions(
    points: Table, image: Image, regions: LabelMap | None = None, measurements: Table | None = None
) -> Counts:
    """Adds the column `region` to points, and gives a row for each region with its `count`.

    Args:
        points: With `x` and `y`. One that lies in no region gets 0.
        image: What the points were found in. The regions must lie on its pixels.
        regions: 0 is the background. Without them the points stay as they are, and there are no
            counts.
        measurements: A row for each region, by `label`. The counts are added to these rows.
    """
    if regions is None:
        return Counts(points, Table({"label": np.empty(0, np.int32), "count": np.empty(0, int)}))
    if regions.extent != image.extent:
        raise InputError(
            f"the regions have the shape {regions.extent}, but the image {image.extent}"
        )
    y, x = (
        np.rint(points[name] / step).astype(int).clip(0, side - 1)
        for name, step, side in zip("yx", points.pixel_size, regions.extent, strict=True)
    )
    owners, present = np.zeros(len(points), np.int32), []
    for core, _, (part,) in read_blocks(regions):
        rows, columns = y - core.top, x - core.left
        inside = (rows >= 0) & (rows < core.height) & (columns >= 0) & (columns < core.width)
        owners[inside] = part.values[rows[inside], columns[inside]]
        present.append(np.unique(part.values))
    if measurements is None:
        measurements = Table({"label": np.setdiff1d(np.concatenate(present), [0])})
    ordered, labels = np.sort(owners), measurements["label"]
    count = np.searchsorted(ordered, labels, "right") - np.searchsorted(ordered, labels)
    return Counts(
        replace(points, columns={**points.columns, "region": owners}),
        replace(measurements, columns={"label": labels, "count": count, **measurements.columns}),
    )
