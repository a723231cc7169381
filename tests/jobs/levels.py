"""A table with a row for each pixel above 100, and the levels of the other inputs there."""

import numpy as np

from graphvision import Channels, Image, Table, node


@node
def levels(image: Image, signal: Channels | None = None, other: Image | None = None) -> Table:
    images = (signal.named("signal") if signal else {}) | ({"other": other} if other else {})
    y, x = np.nonzero(image.grey() > 100)
    where = {"x": x * (image.pixel_size or [1])[-1], "unit": np.full(len(x), str(image.unit))}
    return Table(where | {name: each.grey()[y, x] for name, each in images.items()})
