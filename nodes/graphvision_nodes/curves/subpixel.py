"""The exact position of an edge, from a blurred arc fitted around each edge pixel."""

from typing import Annotated

import numpy as np
from pydantic import Field

from graphvision import (
    Array,
    Image,
    Mask,
    Orientation,
    ProbabilityMap,
    Table,
    node,
    parallel_map,
)

_BATCH = 2048  # windows fitted together; their samples stay in the cache
_LUMINANCE = (0.3, 0.59, 0.11)
_MAX_OFFSET = 1.5  # pixels; a fit that ends further from its edge pixel has found something else


@node(memory=130)  # where a third of the pixels are edges
def locate_edges(
    image: Image,
    edges: Mask,
    orientation: Orientation,
    probability: ProbabilityMap,
    *,
    radius: Annotated[float, Field(ge=2.5, le=16)] = 4.5,
) -> Table:
    """The most probable sub-pixel position of each edge pixel's boundary, and its standard error.

    The model is a step along a circular arc, blurred by the lens and averaged over each pixel.
    Noise is measured by what the model leaves unexplained, so errors widen at corners and in
    texture. Lengths are in pixels, and `span` is the length of curve over which errors are
    correlated. Normals point to the brighter side, and `polarity` is 0 where the sides differ only
    in colour.

    Args:
        image: The original image. A nonlinear change of grey scale would move blurred edges.
        edges: The edge pixels to start from.
        orientation: The direction of the boundary at each pixel.
        probability: The probability of a boundary, which is copied to the column of that name.
        radius: The radius of the window, in pixels. It is doubled where the edge is too blurred to
            fit in it.
    """
    y, x = np.nonzero(edges.values)
    angle = np.pi / 2 - np.radians(orientation.values[y, x])
    margin = int(2 * radius)
    exact = np.result_type(image.channels.dtype, np.float32).type  # the smallest that loses nothing
    padded = np.pad(
        image.floats(exact), ((0, 0), (margin, margin), (margin, margin)), constant_values=np.nan
    )
    centres = (y + margin) * padded.shape[2] + x + margin

    def locate(part: Array) -> dict[str, Array]:
        points = _fit(padded, centres[part], angle[part], radius)
        wide = 2.5 * points["blur"] + 1 > radius
        if wide.any():
            for name, column in _fit(
                padded, centres[part[wide]], angle[part[wide]], 2 * radius
            ).items():
                points[name][wide] = column
        return points

    parts = parallel_map(locate, np.array_split(np.arange(len(x)), len(x) // _BATCH + 1))
    points = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    offset = points.pop("offset")
    columns = {
        "x": x + offset * points["normal_x"],
        "y": y + offset * points["normal_y"],
        "probability": probability.values[y, x].astype(float),
        **points,
    }
    found = (abs(offset) < _MAX_OFFSET) & (points["standard_error"] < 1)
    return Table({name: column[found] for name, column in columns.items()})


def _fit(padded: Array, centres: Array, angle: Array, radius: float) -> dict[str, Array]:
    """Fit one arc to the window at each flat index."""
    from graphvision_nodes.curves._arc import fit_arcs
    from graphvision_nodes.ops.simd import LANES

    count = len(centres)
    centres, angle = (np.resize(a, -(-count // LANES) * LANES) for a in (centres, angle))
    offsets = np.indices((2 * int(radius) + 1,) * 2).reshape(2, -1).T - int(radius)
    offsets = offsets[np.hypot(*offsets.T) <= radius]
    samples = padded.reshape(len(padded), -1)[
        :, (offsets @ (1, padded.shape[2]))[:, None] + centres
    ].astype(float)
    normals = np.array([np.cos(angle), np.sin(angle)], np.float32)
    windows, gain, polarity = _unit_steps(samples, (offsets @ normals).clip(-1, 1))
    scratch, fits = (np.empty((9, n), np.float32) for n in (7 * LANES, len(centres)))
    fit_arcs(windows, offsets.astype(np.float32), normals, float(radius), scratch, fits)

    _, contrast, offset, curvature, blur, turn, *covariances = fits.astype(float)
    normal = np.array([np.cos(angle + turn), np.sin(angle + turn)])
    spread = blur**2 + (normal**2).max(0) / 12
    # Blur pulls the half-way level of an arc towards its centre.
    pull = spread / 2
    error = covariances[0] - 2 * pull * covariances[1] + pull**2 * covariances[2]
    sign = np.where(gain * contrast < 0, -1, 1)
    points = {
        "offset": sign * (offset - pull * curvature),
        "normal_x": sign * normal[0],
        "normal_y": sign * normal[1],
        "polarity": polarity,
        "contrast": abs(gain * contrast),
        "blur": np.sqrt((spread - 1 / 12).clip(0)),
        "standard_error": np.sqrt(error.clip(0)),
        "span": np.full(len(sign), 8 / 9 * radius),  # the effective window of a parabolic fit
    }
    return {name: column[:count] for name, column in points.items()}


def _unit_steps(samples: Array, side: Array) -> tuple[Array, Array, Array]:
    """Windows (channels, samples, n) as grey steps from about -½ to ½.

    Colour is read along the difference between the two sides. Also returns each step's height,
    signed by luminance, and the share of that height which is luminance.
    """
    seen = np.isfinite(samples).all(0)
    count = seen.sum(0).clip(1)
    values = np.where(seen, samples, 0)
    values -= values.sum(1, keepdims=True) / count
    side = (side - (side * seen).sum(0) / count) * seen
    rise = 2 * np.einsum("csn,sn->cn", values, side) / (np.einsum("sn,sn->n", side, side) + 1e-9)
    power = (rise**2).sum(0)
    along = np.divide(rise, power, out=np.full_like(rise, np.nan), where=power > 0)
    windows = np.where(seen, np.einsum("csn,cn->sn", values, along), np.nan)
    height = np.sqrt(power / len(rise))
    luminance = np.average(rise, 0, _LUMINANCE[: len(rise)])
    share = np.divide(abs(luminance), height, out=np.zeros_like(height), where=height > 0)
    return (
        np.ascontiguousarray(windows, np.float32),
        np.copysign(height, luminance),
        share.clip(0, 1),
    )
