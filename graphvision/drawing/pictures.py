"""A fitting picture for each type of tensor."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import singledispatch

import numpy as np

from graphvision.drawing import colours
from graphvision.drawing.colours import ColourBar, label_colours, rgb
from graphvision.drawing.marks import draw_marks, marks, with_pixel_size
from graphvision.runtime.stacks import plane_of, stack_shape
from graphvision.tensors.base import Array, Raster, Tensor
from graphvision.tensors.evidence import Evidence, Posterior, Prior
from graphvision.tensors.image import Image
from graphvision.tensors.maps import LabelMap, Map, Mask, Orientation, ProbabilityMap
from graphvision.tensors.table import Table

_SAMPLES = 250_000  # enough to find a picture's black and white


@dataclass(frozen=True, eq=False)
class Picture:
    """8-bit RGB pixels, (H, W, 3), and what their colours mean."""

    pixels: Array
    bar: ColourBar | None = None
    key: Mapping[str, str] = field(default_factory=dict)  # label -> colour


def picture(
    tensor: object, background: Array | None = None, pixel_size: tuple[float, float] | None = None
) -> Array | None:
    """A value as 8-bit RGB of its own size, or None if it has no picture.

    Args:
        tensor: Of a stack, the first plane is shown.
        background: What decisions and objects are drawn over: `picture` of the pipeline's input.
        pixel_size: That of the input, for a table in physical units that does not state its own.
    """
    drawn = illustrate(with_pixel_size(tensor, pixel_size), background)
    return drawn.pixels if drawn else None


def illustrate(tensor: object, background: Array | None = None) -> Picture | None:
    """Like `picture`, with the legend."""
    plane = first_plane(tensor) if isinstance(tensor, Tensor) else None
    if not isinstance(plane, Tensor):
        return None
    if isinstance(plane, Raster) and background is not None:
        background = background if plane.extent in ((), background.shape[:2]) else None
    if (own := plane.picture(background)) is not None:
        return Picture(own, key=plane.legend())
    if (substitute := plane.shown_as()) is not None:
        return illustrate(substitute, background)
    return _standard(plane, background)


def first_plane(tensor: Tensor) -> object:
    return plane_of(tensor, (0,) * len(stack_shape(tensor)))


def _value_range(values: Array) -> tuple[float, float]:
    """All but the extreme thousandths, so that a hot pixel does not black out the rest."""
    stride = math.ceil(math.sqrt(values.size / _SAMPLES))
    samples = values[..., ::stride, ::stride]
    samples = samples[np.isfinite(samples)].astype(np.float64)
    for percentiles in ((0.1, 99.9), (0, 100)) if samples.size else ():
        low, high = np.percentile(samples, percentiles)
        if low < high:
            return float(low), float(high)
    middle = float(samples[0]) if samples.size else 0.0
    return middle - max(abs(middle), 1), middle + max(abs(middle), 1)


def _dimmed(background: Array | None, extent: tuple[int, ...]) -> Array:
    if background is None:
        return np.zeros((*extent, 3), np.uint8)
    dimmed: Array = background - (background >> 2)
    return dimmed


@singledispatch
def _standard(tensor: object, background: Array | None) -> Picture | None:
    """A plug-in's raster shows its first plane of numbers."""
    if not isinstance(tensor, Raster) or not tensor.extent:
        return None
    array = next(tensor.pixel_arrays())
    plane = np.asarray(array[(0,) * (array.ndim - 2)])
    return _map(Map(abs(plane) if plane.dtype.kind == "c" else plane), background)


@_standard.register
def _image(image: Image, _: Array | None) -> Picture:
    channels = image.floats()
    low, high = _value_range(channels)
    if image.channels.dtype == np.uint8 and high - low >= 64:
        low, high = 0, 255  # as any other program shows it
    bar = ColourBar(colours.GREYS, low, high)
    if not image.is_colour:
        return Picture(bar.paint(channels[0]), bar)
    pixels = np.stack([bar.paint(channel)[..., i] for i, channel in enumerate(channels[:3])], -1)
    return Picture(pixels)


@_standard.register
def _map(numbers: Map, _: Array | None) -> Picture:
    bar = ColourBar(colours.VIRIDIS, *_value_range(numbers.values))
    return Picture(bar.paint(numbers.values), bar)


@_standard.register
def _probability(probability: ProbabilityMap, _: Array | None) -> Picture:
    bar = ColourBar(colours.MAGMA, 0, 1, "probability")
    return Picture(bar.paint(probability.values), bar)


@_standard.register
def _orientation(orientation: Orientation, _: Array | None) -> Picture:
    bar = ColourBar(colours.HUES, 0, 180, "degrees")
    return Picture(bar.paint(orientation.values), bar)


@_standard.register
def _mask(mask: Mask, background: Array | None) -> Picture:
    pixels = _dimmed(background, mask.extent)
    pixels[np.asarray(mask.values, bool)] = rgb([colours.HIGHLIGHT])
    return Picture(pixels, key={"true": colours.HIGHLIGHT})


@_standard.register
def _label_map(labelled: LabelMap, background: Array | None) -> Picture:
    numbers = np.asarray(labelled.values)
    if labelled.labels:
        key = label_colours(labelled.labels)
        return Picture(rgb([*key.values()]).take(numbers, axis=0, mode="clip"), key=key)
    pixels = _dimmed(background, labelled.extent)
    paint = rgb(colours.DISTINCT).take((numbers - 1) % len(colours.DISTINCT), axis=0)
    padded = np.pad(numbers, 1, "edge")
    sides = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    solid = np.logical_or.reduce([side != numbers for side in sides]) | (background is None)
    tinted = np.where(solid[..., None], paint, pixels + (paint >> 2))
    return Picture(np.where(numbers[..., None] > 0, tinted, pixels))


@_standard.register
def _distribution(belief: Posterior | Prior, _: Array | None) -> Picture | None:
    """Colours mixed by probability over a dark "none"; among peers, such as models, the winner."""
    if not belief.extent:
        return None
    key = label_colours(belief.labels)
    table = rgb([*key.values()])
    if key.keys().isdisjoint(colours.NOTHING):
        return Picture(table.take(belief.probabilities.argmax(0), axis=0), key=key)
    mixed = np.tensordot(belief.probabilities, table.astype(np.float32), (0, 0))
    return Picture(np.clip(np.nan_to_num(mixed) + 0.5, 0, 255).astype(np.uint8), key=key)


@_standard.register
def _evidence(model: Evidence, background: Array | None) -> Picture | None:
    """What the model would conclude alone."""
    joint = model.relative * model.prior.per_pixel.astype(np.float32)
    joint /= np.maximum(joint.sum(0), 1e-37)
    return _distribution(Posterior(model.labels, joint), background)


@_standard.register
def _table(table: Table, background: Array | None) -> Picture | None:
    found = marks(table.take(table["plane"] == 0) if "plane" in table.columns else table)
    if background is None or found is None:
        return None
    return Picture(draw_marks(found, _dimmed(background, ())))
