"""Measurements of each region, as a table."""

from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from graphvision import (
    Array,
    Channels,
    Image,
    InputError,
    LabelMap,
    ProbabilityMap,
    Region,
    Table,
    map_objects,
    node,
)
from graphvision_nodes.regions.classes import class_column, numbered_from_one
from graphvision_nodes.regions.solid_shapes import ellipsoid, surface_areas

if TYPE_CHECKING:
    from graphvision_nodes.ops.runs import Runs

Columns: TypeAlias = dict[str, Array]

BORDER_MARGIN = 3  # the pixels around a region that `at_border` must see

_STATISTICS = ("mean", "sum", "std", "min", "max")


def check_regions(regions: LabelMap, image: Image) -> None:
    if regions.extent != image.extent:
        raise InputError(
            f"the regions must lie on the same pixels as the image, but they have the shape"
            f" {regions.extent} and the image {image.extent}"
        )


def at_border(runs: "Runs", window: Region, image: Image | None = None) -> Array:
    """Whether the frame, or an unobserved area of the image, cuts each region of a window."""
    lowest, highest = (corner.T + window.start for corner in runs.box)
    last = np.subtract(window.extent, 1)
    is_cut = np.asarray(((lowest == 0) | (highest == last)).any(1))
    may_have_gaps = image and (image.observed is not None or image.channels.dtype.kind == "f")
    if image and may_have_gaps and (missing := np.isnan(image.grey())).any():
        is_cut |= runs.statistics(_beside_areas(missing)).greatest > 0
    return is_cut


def _beside_areas(missing: Array) -> Array:
    """The pixels in or beside an area of at least 2×2 in a plane: not a dead pixel or column.

    What lies beyond the frame is missing too, so a thin strip along it counts.
    """
    from scipy import ndimage

    inner = (..., slice(1, -1), slice(1, -1))
    padded = np.pad(missing, [(0, 0)] * (missing.ndim - 2) + [(1, 1)] * 2, constant_values=True)
    areas = ndimage.grey_opening(padded, (1, 2, 2)[-missing.ndim :])[inner]
    return np.asarray(ndimage.binary_dilation(areas))


def _perimeters(runs: "Runs", height: float, width: float) -> Array:
    """Each region's perimeter, by Crofton's formula with lines in four directions."""
    diagonal = np.arctan2(height, width)
    across = runs.total(np.full(len(runs.row), diagonal * height))
    down = runs.exposed(0) * (np.pi / 2 - diagonal) * width
    spacing = height * width / np.hypot(height, width)  # of the diagonal lines
    return np.asarray(across + down + (runs.exposed(-1) + runs.exposed(1)) * np.pi / 4 * spacing)


def _ellipse(covariance: Array) -> dict[str, Array]:
    """The ellipse with the same second moments."""
    yy, xy, _, xx = covariance.reshape(-1, 4).T
    mean, half_gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    larger, smaller = mean + half_gap, (mean - half_gap).clip(0)
    return {
        "major_axis": 4 * np.sqrt(larger),
        "minor_axis": 4 * np.sqrt(smaller),
        "orientation": np.degrees(np.arctan2(-2 * xy, xx - yy) / 2).round(9) % 180,
        "eccentricity": np.sqrt((larger - smaller) / np.where(larger > 0, larger, 1)),
    }


def size_and_shape(labels: Array, runs: "Runs", spacing: Array) -> tuple[Columns, Columns]:
    """The columns that describe size, and those that describe shape."""
    size, covariance = runs.area * spacing.prod(), runs.moments[1] * np.outer(spacing, spacing)
    if labels.ndim == 2:
        sizes = {"area": size, "perimeter": _perimeters(runs, *spacing)}
        return sizes, _ellipse(covariance) | {"solidity": runs.area / runs.convex_area()}
    area = surface_areas(labels, runs, spacing)
    sphericity = np.cbrt(36 * np.pi * size**2) / area
    return {"volume": size, "surface_area": area}, ellipsoid(covariance) | {
        "sphericity": sphericity
    }


def _measured(
    window: Region,
    regions: LabelMap,
    image: Image,
    probability: ProbabilityMap | None,
    signal: Channels | None,
) -> Table:
    from graphvision_nodes.ops.runs import Runs

    runs = Runs(regions.values)
    if (runs.names < 0).any():
        raise InputError("regions must be numbers from 0 up")
    spacing, z_step = np.array(image.spacing), image.spacing[0] if image.dims == 3 else 1.0

    def located(places: Array, suffix: str = "") -> Columns:
        lengths = ((places.T + window.start) * spacing).T
        return {axis + suffix: each for axis, each in zip("xyz", lengths[::-1], strict=False)}

    intensity, (size, form) = (
        runs.statistics(_samples(image)),
        size_and_shape(regions.values, runs, spacing),
    )
    columns = {"label": runs.names, **located(runs.moments[0]), **size, "intensity": intensity.mean}
    if probability is not None:
        columns["probability"] = runs.statistics(probability.values).mean
    columns["at_border"] = at_border(runs, window, image)
    columns["unit"] = np.full(len(runs.names), (image.pixel_size and image.unit) or "px")
    columns |= form | located(runs.box[0], "_min") | located(runs.box[1], "_max")
    columns |= {f"intensity_{n}": v for n, v in zip(_STATISTICS[1:], intensity[1:], strict=True)}
    for name, channel in signal.named("signal").items() if signal else ():
        values = runs.statistics(_samples(channel))
        columns |= {f"{name}_{n}": v for n, v in zip(_STATISTICS, values, strict=True)}
    return Table(columns, pixel_size=image.pixel_size or (1.0, 1.0), z_step=z_step)


def _samples(image: Image) -> Array:
    is_exact_in_float32 = image.channels.dtype.itemsize <= 2 and not image.is_colour
    return image.grey(np.float32 if is_exact_in_float32 else np.float64)


@node(samples=True, memory=60, dims=(2, 3))
def measure_regions(
    regions: LabelMap,
    image: Image,
    probability: ProbabilityMap | None = None,
    signal: Channels | None = None,
    *,
    intensities: bool = True,
) -> Table:
    """One row for each region, with lengths in the image's unit where it has one.

    The columns are `label`; the centroid `x` and `y`; `area` and `perimeter`; `intensity`, the mean
    of the observed samples as stored; `probability`; `at_border`; `unit`; the ellipse's
    `major_axis`, `minor_axis`, `orientation` and `eccentricity`; `solidity`; the bounding box
    `x_min`, `y_min`, `x_max` and `y_max`; and `intensity_sum`, `intensity_std`, `intensity_min` and
    `intensity_max`. A volume has `z` too, `volume` and `surface_area` for the size, and the
    ellipsoid's three axes and `sphericity` for the shape.

    A map of named classes gives a row for each class that occurs, with its name in `class`.

    Args:
        regions: The regions to measure. 0 is the background, unless the map has named classes.
        image: The image that gives the intensities and the pixel size. Colour is averaged to grey.
        probability: A map whose mean over each region becomes the column `probability`.
        signal: Further channels to measure. One adds `signal_mean`, `signal_sum`, `signal_std`,
            `signal_min` and `signal_max`; several add `signal0_mean`, `signal1_mean` and so on.
        intensities: Whether to give the columns that start with `intensity`.
    """
    check_regions(regions, image)
    if signal and signal.extent != image.extent:
        raise InputError(f"the signal has the shape {signal.extent}, but the image {image.extent}")
    others = image, probability, signal
    table = map_objects(_measured, numbered_from_one(regions), *others, margin=BORDER_MARGIN)
    if not intensities:
        kept = {n: c for n, c in table.columns.items() if not n.startswith("intensity")}
        table = replace(table, columns=kept)
    if not regions.labels:
        return table
    names, rest = table["label"] - 1, {n: c for n, c in table.columns.items() if n != "label"}
    return replace(table, columns={"label": names, **class_column(regions, names), **rest})
