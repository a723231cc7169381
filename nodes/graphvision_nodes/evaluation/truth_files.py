"""Reading what a truth file shows: boundary lines, or objects."""

from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphvision import Array, Image, InputError, read_image

LOSSLESS = (".png", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".pbm", ".gif")


class TruthKind(StrEnum):
    """What a truth image shows."""

    AUTO = "auto"
    BOUNDARIES = "boundaries"
    REGIONS = "regions"


class Marks(NamedTuple):
    """The content of a truth file.

    Attributes:
        boundaries: A mask for each labeller.
        regions: 0 for the background and 1 to N for the objects. None if the file shows lines.
    """

    boundaries: Array
    regions: Array | None = None


def read_plane_or_volume(path: Path) -> Image:
    image = read_image(path)
    if len(image.stack_shape) > 1 or image.axes in ("C", "T"):
        raise InputError(
            f"{path} is a stack of shape {image.stack_shape}; save single planes or z-stacks"
        )
    return image


def read_values(path: Path) -> Array:
    """A lossless picture as (channels, ...), with NaN where it is transparent."""
    if path.suffix.lower() not in LOSSLESS:
        raise InputError(f"{path}: compression blurs labels; save the truth as PNG or TIFF")
    return np.moveaxis(read_plane_or_volume(path).floats(np.float64), -3, 0)


def is_blank(values: Array) -> Array:
    """Where the result of `read_values` is black or transparent."""
    return np.asarray(~np.nan_to_num(values).any(0))


def _read_bsds(path: Path) -> Array:
    from scipy import io

    try:
        people = io.loadmat(path)["groundTruth"].ravel()
        return np.stack([person["Boundaries"][0, 0] > 0 for person in people])
    except Exception as error:  # SciPy's reader fails in many types
        raise InputError(f"{path} is not a BSDS file with groundTruth{{i}}.Boundaries") from error


def _numbered(values: Array) -> Array:
    """A number from 1 for each distinct value or colour, in ascending order."""
    labels = np.zeros(values.shape[1:], np.int64)
    for channel in values:
        levels, codes = np.unique(channel, return_inverse=True)
        _, labels = np.unique(labels * len(levels) + codes, return_inverse=True)
    return labels + 1


def _neighbours(ndim: int) -> list[tuple[tuple[slice, ...], tuple[slice, ...]]]:
    """For each axis, the slices that pair each pixel with the next one."""
    whole = [(slice(None),) * axis for axis in range(ndim)]
    return [((*before, slice(-1)), (*before, slice(1, None))) for before in whole]


def region_boundaries(labels: Array, known: Array | None = None) -> Array:
    """The pixels on both sides of each change of label, where both are `known`."""
    boundaries = np.zeros(labels.shape, bool)
    for one, other in _neighbours(labels.ndim):
        differ = labels[one] != labels[other]
        if known is not None:
            differ &= known[one] & known[other]
        boundaries[one] |= differ
        boundaries[other] |= differ
    return boundaries


def _guess_kind(labels: Array, marked: Array, path: Path) -> TruthKind:
    """Guesses what a file shows. Regions are compact or many-valued; lines are long and thin."""
    from scipy import ndimage

    if not marked.any() or marked.all():
        return TruthKind.REGIONS
    inside = marked & ~region_boundaries(labels)
    if np.ptp(labels[marked]) and inside.sum() > 0.4 * marked.sum():
        return TruthKind.REGIONS
    if labels.ndim == 3:
        fullest = marked.sum((1, 2)).argmax()
        return _guess_kind(labels[fullest], marked[fullest], path)
    depth = ndimage.distance_transform_edt(marked)[marked].mean()
    pieces = ndimage.label(marked, np.ones((3, 3)))[1]
    elongation = marked.sum() / pieces / depth**2  # from 11 for a speck to 28 for a large disc
    is_thin = depth < 1.6
    if elongation < (25 if is_thin else 80):
        return TruthKind.REGIONS
    if is_thin and np.ptp(labels[marked]) == 0:
        return TruthKind.BOUNDARIES
    raise InputError(f"{path} could show lines or regions; say --truth-kind boundaries or regions")


def _objects(labels: Array, blank: Array, is_colour: bool, is_partial: bool) -> Array:
    """Number the objects from 1. `blank` is where the picture is black or transparent."""
    from skimage.measure import label
    from skimage.segmentation import relabel_sequential

    is_mask = labels.max() <= 2
    frame = np.concatenate([labels[..., [0, -1], :].ravel(), labels[..., [0, -1]].ravel()])
    outside = np.bincount(frame).argmax()
    surrounds = not is_partial and np.mean(frame == outside) > 0.9
    if (is_mask and surrounds) or (not blank.any() and (is_mask or surrounds)):
        blank = labels == outside  # for example, objects drawn on white
    objects = np.where(blank, 0, labels)
    # A mask does not tell its objects apart, and colours are used more than once.
    numbered = label(objects, connectivity=1) if is_mask or is_colour else objects
    return np.asarray(relabel_sequential(numbered)[0], np.int32)


def read_marks(path: Path, kind: TruthKind = TruthKind.AUTO, known: Array | None = None) -> Marks:
    """Read a truth file.

    Args:
        path: A lossless picture, or a BSDS500 file.
        kind: What a picture shows. Lines are whatever differs from its commonest value.
        known: The pixels that were labelled, if not all. The background must then be black.
    """
    values = _read_bsds(path) if path.suffix.lower() == ".mat" else read_values(path)
    if known is not None and known.shape != values.shape[1:]:
        raise InputError(
            f"{path} has shape {values.shape[1:]} but its mask of labelled pixels {known.shape}"
        )
    if path.suffix.lower() == ".mat":
        return Marks(values)
    labels, blank = _numbered(values), is_blank(values)
    marked = labels != np.bincount(labels.ravel()).argmax() if known is None else known & ~blank
    if (_guess_kind(labels, marked, path) if kind == TruthKind.AUTO else kind) != TruthKind.REGIONS:
        return Marks(marked[None])
    if known is not None:
        blank |= ~known
    regions = _objects(labels, blank, len(values) > 1, known is not None)
    return Marks(region_boundaries(labels, known)[None], regions)
