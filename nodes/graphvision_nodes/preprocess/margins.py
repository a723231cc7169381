"""Margins of one value, as from registration, stitching or a figure."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from graphvision import Array, Image, Mask, Region, join_blocks, node, read_blocks
from graphvision_nodes.preprocess.trimming import observed_box

_RUN = 8  # equal pixels from a corner, which suggest a margin
_ROWS = 48  # that are read to decide
_NARROWEST = 32  # pixels; a smaller patch is an object
_LEAST_COVER = 0.3  # of the frame, unless the picture is a rectangle


def _corner_value(image: Image) -> Array | None:
    """The samples of a corner from which they run unchanged along a side."""
    *depth, height, width = image.extent
    for front in [(0,), (depth[0] - 1,)] if depth else [()]:
        for top, left in np.ndindex(2, 2):
            start = *front, top * (height - _RUN), left * (width - _RUN)
            box = Region.at(start, (1, _RUN, _RUN)[-image.dims :], image.extent)
            square = image.crop(box).channels.reshape(-1, _RUN, _RUN)
            square = square[:, :: 1 - 2 * top, :: 1 - 2 * left]
            is_same = (square == square[:, :1, :1]).all(0)
            if is_same[0].all() or is_same[:, 0].all():
                return np.asarray(square[:, 0, 0])
    return None


def _rows(image: Image) -> Array:
    """Evenly spread whole rows, as (channels, rows, width)."""
    *others, width = image.extent
    starts = np.linspace(0, np.prod(others) - 1, _ROWS + 2)[1:-1].astype(int)
    places = np.column_stack([*np.unravel_index(starts, others), 0 * starts]).tolist()
    boxes = (Region.at(at, [1] * len(others) + [width], image.extent) for at in places)
    return np.stack([image.crop(box).floats(np.float64).reshape(-1, width) for box in boxes], 1)


def _surrounds_a_picture(rows: Array, value: Array) -> bool:
    """Whether what differs from the value is one large, noisy patch that starts abruptly.

    Objects on a clipped background fail this: they are several or small, or their rims are blurred.
    """
    steps = np.nan_to_num(abs(rows - value[:, None, None]).max(0))
    inside = steps[np.count_nonzero(steps, 1) >= _NARROWEST]
    if len(inside) < _ROWS / 8:
        return False
    firsts, gaps = ((each > 0).argmax(1) for each in (inside, inside[:, ::-1]))
    spanned = (inside.shape[1] - firsts - gaps).sum()
    is_rectangle = np.ptp(firsts) <= 2 and np.ptp(gaps) <= 2
    ends = [(inside, firsts), (inside[:, ::-1], gaps)]
    near, far = (sum(s[np.arange(len(s)), at + k].sum() for s, at in ends) for k in (1, 4))
    return bool(
        np.count_nonzero(inside) > 0.85 * spanned
        and (is_rectangle or spanned > _LEAST_COVER * steps.size)
        and np.count_nonzero(np.diff(inside)) > 0.3 * spanned
        and (near > 0.75 * far or not (firsts.any() or gaps.any()))
    )


def _margin_value(image: Image) -> Array | None:
    if min(image.extent[-2:]) < _NARROWEST or (value := _corner_value(image)) is None:
        return None
    return value if _surrounds_a_picture(_rows(image), value) else None


def _hidden(image: Image, value: Array) -> Image:
    from scipy import ndimage

    def parts() -> Iterator[tuple[Region, Mask]]:
        for block in read_blocks(image, margin=2):
            [part], inner = block.parts, (..., slice(2, -2), slice(2, -2))
            is_same = (np.moveaxis(part.channels, 0, -1) == value).all(-1)
            # Lone pixels of that value are part of the picture, unless they lie along the frame.
            padded = np.pad(is_same, [(0, 0)] * (image.dims - 2) + [(2, 2)] * 2, constant_values=1)
            seen = ~ndimage.grey_opening(padded, (1, 3, 3)[-image.dims :])[inner]
            seen = seen if part.observed is None else seen & part.observed
            yield block.core, Mask(seen[block.inner.index])

    return replace(image, observed=join_blocks(parts()).values, levels=None, noise=None)


@node(samples=True, dims=(2, 3))
def hide_margin(image: Image) -> Image:
    """Marks a margin of one value as unobserved, so that it changes no estimate and is no edge.

    A margin reaches a corner, and surrounds or adjoins one noisy picture that starts abruptly.
    Registration, stitching and figures leave such margins, and one may frame another. Any other
    image passes unchanged.

    Args:
        image: A plane or a volume.
    """
    if (outer := _margin_value(image)) is None:
        return image
    image = _hidden(image, outer)
    inner = _margin_value(image.crop(observed_box(image)))
    return image if inner is None or (inner == outer).all() else _hidden(image, inner)
