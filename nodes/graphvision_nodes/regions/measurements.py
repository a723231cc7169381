"""A table of what each region measures."""

from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from graphvision_nodes.ops.runs import Runs

_STATISTICS = ("mean", "sum", "std", "min", "max")


def check_regions(regions: LabelMap, image: Image) -> None:
    if regions.extent != image.extent:
        raise InputError(
            f"the regions must lie on the same pixels as the image, but they have the shape"
            f" {regions.extent} and the image {image.extent}"
        )


def at_border(runs: "Runs", window: Region) -> Array:
    """Whether the image's frame cuts each region of a window."""
    lowest, highest = (corner.T + np.array([window.top, window.left]) for corner in runs.box)
    last = np.array([window.image_height, window.image_width]) - 1
    return np.asarray(((lowest == 0) | (highest == last)).any(1))


def _perimeters(labels: Array, runs: "Runs", height: float, width: float) -> Array:
    """By Crofton's formula: from how often lines in four directions leave each region."""
    padded = np.pad(labels, 1)
    flat, stride, diagonal = padded.ravel(), padded.shape[1], np.arctan2(height, width)
    perimeters = runs.total(np.full(len(runs.row), diagonal * height))
    # For the other lines: the step along them, the angle that they stand for, and its length.
    for step, angle, length in (
        (stride, np.pi / 2 - diagonal, height),
        (stride - 1, np.pi / 4, np.hypot(height, width)),
        (stride + 1, np.pi / 4, np.hypot(height, width)),
    ):
        leaving = flat[:-step][flat[:-step] != flat[step:]]
        leaving.sort()
        counts = np.searchsorted(leaving, runs.names, "right") - np.searchsorted(
            leaving, runs.names
        )
        perimeters += counts * (angle * height * width / length)
    return perimeters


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
    height, width = image.pixel_size or (1.0, 1.0)
    size, corner = np.array([[height], [width]]), np.array([[window.top], [window.left]])
    centroid, covariance = runs.moments
    y, x = (centroid + corner) * size
    (top, left), (bottom, right) = ((each + corner) * size for each in runs.box)
    intensity = runs.statistics(_samples(image))
    columns = {
        "label": runs.names,
        "x": x,
        "y": y,
        "area": runs.area * (height * width),
        "perimeter": _perimeters(regions.values, runs, height, width),
        "intensity": intensity.mean,
    }
    if probability is not None:
        columns["probability"] = runs.statistics(probability.values).mean
    columns["at_border"] = at_border(runs, window)
    columns["unit"] = np.full(len(x), (image.pixel_size and image.unit) or "px")
    columns |= _ellipse(covariance * (size * size.T))
    columns["solidity"] = runs.area / runs.convex_area()
    columns |= {"x_min": left, "y_min": top, "x_max": right, "y_max": bottom}
    columns |= {f"intensity_{n}": v for n, v in zip(_STATISTICS[1:], intensity[1:], strict=True)}
    for name, channel in signal.named("signal").items() if signal else ():
        values = runs.statistics(_samples(channel))
        columns |= {f"{name}_{n}": v for n, v in zip(_STATISTICS, values, strict=True)}
    return Table(columns, pixel_size=(height, width))


def _samples(image: Image) -> Array:
    is_exact_in_float32 = image.channels.dtype.itemsize <= 2 and not image.is_colour
    return image.grey(np.float32 if is_exact_in_float32 else np.float64)


@node(samples=True, memory=60)
def measure_regions(
    regions: LabelMap,
    image: Image,
    probability: ProbabilityMap | None = None,
    signal: Channels | None = None,
) -> Table:
    """One row for each region, with lengths in the image's unit where it has one.

    The columns are `label`; the centroid `x` and `y`; `area` and `perimeter`; `intensity`, the mean
    of the observed samples as stored; `probability`; `at_border`; `unit`; the ellipse's
    `major_axis`, `minor_axis`, `orientation` and `eccentricity`; `solidity`; the bounding box
    `x_min`, `y_min`, `x_max` and `y_max`; and `intensity_sum`, `intensity_std`, `intensity_min` and
    `intensity_max`.

    Args:
        regions: 0 is the background.
        image: Gives the intensities and the pixel size. Colours are averaged.
        probability: It is averaged over each region.
        signal: Further channels to measure. One adds `signal_mean`, `signal_sum`, `signal_std`,
            `signal_min` and `signal_max`; several add `signal0_mean`, `signal1_mean` and so on.
    """
    check_regions(regions, image)
    if signal and signal.extent != image.extent:
        raise InputError(f"the signal has the shape {signal.extent}, but the image {image.extent}")
    return map_objects(_measured, regions, image, probability, signal)
