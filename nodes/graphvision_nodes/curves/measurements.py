"""Measurements of each curve, as a table."""

import numpy as np

from graphvision import Array, Table, node
from graphvision_nodes.curves.contours import Contours

_SUMMARISED = ("width", "brightness", "contrast", "blur", "probability")
_SMOOTHING = np.array([-2, 3, 6, 7, 6, 3, -2]) / 21  # Savitzky–Golay weights, which keep bends


def _medians(values: Array, curve: Array, first: Array, sizes: Array) -> Array:
    ordered = values[np.lexsort((values, curve))]
    return np.asarray((ordered[first + (sizes - 1) // 2] + ordered[first + sizes // 2]) / 2)


@node
def measure_curves(contours: Contours) -> Table:
    """One row for each curve: its `length`, a point `x`, `y` half-way along it, and its medians.

    The medians are those of `width`, `brightness`, `contrast`, `blur` and `probability`, where the
    points have them. The curve is smoothed first, as the jitter of its points would lengthen it.

    Args:
        contours: Linked curves, from `link_points`.
    """
    curve, place = contours["curve"], contours["x"] + 1j * contours["y"]
    numbers, first, sizes = np.unique(curve, return_index=True, return_counts=True)
    smooth = _SMOOTHING @ place[contours.neighbours(list(range(-3, 4)))]
    before, after = contours.neighbours([-2, 2])
    # Chords over four steps cover each step four times, and the first and last less often.
    lengths = np.bincount(curve, abs(smooth[after] - smooth[before]) / 4)[numbers]
    last, closed = first + sizes - 1, contours["closed"][first]
    for end, inner in (first, np.minimum(first + 1, last)), (last, np.maximum(last - 1, first)):
        lengths = lengths + 0.35 * abs(place[end] - place[inner]) * ~closed
    middle = place[first + sizes // 2]
    columns = {"number": numbers, "x": middle.real, "y": middle.imag, "length": lengths}
    for name in filter(contours.columns.__contains__, _SUMMARISED):
        columns[name] = _medians(contours[name], curve, first, sizes)
    columns |= {"closed": closed, "unit": contours["unit"][first]}
    return Table(columns, pixel_size=contours.pixel_size)
