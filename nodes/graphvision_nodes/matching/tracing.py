"""Outlines from pictures of objects."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from graphvision import Array, Image, InputError, Tensor, node
from graphvision_nodes.matching.edgels import Edgels, block_means, smoothed
from graphvision_nodes.matching.outlines import Footprint, Outline, Outlines
from graphvision_nodes.preprocess.standard_grey import standard_grey

WORKING_RADIUS = 35  # reduced pixels; a template at least twice as large is reduced

_SHORTEST_EDGE = 6  # edgels
_CLEAR = 4.5  # standard deviations of noise that an edge's median strength must pass
_FAINT = 0.12  # of the template's strong edges
_LOOK_POINTS = 600
_KEPT_VARIANCE = 0.7  # share that has to survive reduction and blur


@dataclass(frozen=True, eq=False)
class Pictures(Tensor):
    """Pictures of any sizes. As an input it takes an image, a stack, or a list of these."""

    images: tuple[Image, ...]

    def array(self) -> Array:
        return np.stack([np.asarray(image) for image in self.images])

    @classmethod
    def convert(cls, value: Any) -> Self:
        if isinstance(value, cls):
            return value
        several = isinstance(value, list | tuple) and value and np.ndim(value[0]) > 1
        images = map(Image.convert, value if several else [value])
        return cls(tuple(plane for image in images for plane in image.planes()))


@node
def trace_outlines(pictures: Pictures | Image) -> Outlines:
    """The edges in each picture of an object, as a template.

    Pixels that are transparent or masked are unobserved, and their rim is no edge. Leave
    three pixels or more of background around the object. Large templates are reduced as far as
    their detail allows, all by the same factor.
    """
    greys = [_template_grey(one) for one in Pictures.convert(pictures).images]
    names = [f"template {k}" for k in range(len(greys))] if greys[1:] else ["the template"]
    outlines = [_trace_reduced(grey, name) for grey, name in zip(greys, names, strict=True)]
    reduction = min(outline.reduction for outline in outlines)
    return Outlines(
        tuple(
            outline if outline.reduction == reduction else _trace(grey, reduction) or outline
            for outline, grey in zip(outlines, greys, strict=True)
        )
    )


def _template_grey(picture: Image) -> Array:
    """With unit noise. A small, busy picture has no flat block, so its finest detail has a say."""
    grey = standard_grey(picture).grey()
    detail = abs(np.diff(np.diff(grey, axis=0), axis=1))
    detail = detail[~np.isnan(detail)]
    if not detail.any():
        return grey
    # White noise has a lower quartile of 0.64 here, so this bound is twice its level.
    bound = max(np.percentile(detail, 25) / 0.32, (np.nanmax(grey) - np.nanmin(grey)) / 12)
    return grey / min(float(bound), 1.0)


def _trace_reduced(grey: Array, name: str) -> Outline:
    """Trace at the reduction that suits the object, whose size is known only once it is traced."""
    reduction = _bearable(grey, min(np.hypot(*grey.shape) / 2, 2 * min(grey.shape)))
    outline = _trace(grey, reduction) or _trace(grey, 1)
    if outline is None:
        raise InputError(
            f"{name} is flat: no edge stands out from its noise. If the object fills the picture"
            " or its mask, leave some background around it"
        )
    reduction = _bearable(grey, outline.radius)
    return outline if reduction >= outline.reduction else _trace(grey, reduction) or outline


def _bearable(grey: Array, radius: float) -> int:
    """The largest reduction that leaves the working radius and most of the picture's variance."""
    reduction = max(int(radius / WORKING_RADIUS), 1)
    while reduction > 1 and _variance(smoothed(grey, reduction)) < _KEPT_VARIANCE * _variance(
        block_means(grey, 2)
    ):
        reduction = reduction * 3 // 4
    return reduction


def _variance(plane: Array) -> float:
    observed = plane[~np.isnan(plane)]
    return float(observed.var()) if observed.size else 0.0


def _trace(grey: Array, reduction: int) -> Outline | None:
    margin = 3 * reduction  # lets the detector reach the border of a tight crop
    edgels = Edgels.of(np.pad(grey, margin, "edge"), reduction)
    height, width = grey.shape
    centre = complex(width - 1, height - 1) / 2
    shift = centre + complex(margin, margin)
    points = edgels.to_image(edgels.positions) - shift
    kept = (abs(points.real) < centre.real) & (abs(points.imag) < centre.imag)
    clear = edgels.strengths[kept & (edgels.strengths > _CLEAR)]
    if not clear.size:
        return None
    kept &= edgels.strengths > _FAINT * np.percentile(clear, 95)
    edges = [
        (points[chain], edgels.normals[chain])
        for chain in _chains(edgels, kept)
        if len(chain) >= _SHORTEST_EDGE and np.median(edgels.strengths[chain]) > _CLEAR
    ]
    if not edges:
        return None
    origin = complex(reduction - 1, reduction - 1) / 2 - shift
    foreground, plain = _foreground(edgels.smooth)
    outline = Outline.along(edges, Footprint(foreground, origin, reduction), reduction, grey.shape)
    stride = int(np.sqrt(edgels.smooth.size / _LOOK_POINTS)) + 1
    greys = edgels.smooth[3:-3:stride, 3:-3:stride]
    rows, columns = np.nonzero(~np.isnan(greys))
    look = origin + reduction * (3 + 3j + stride * (columns + 1j * rows)), greys[rows, columns]
    return outline._replace(sides=outline.sides * plain, look=look)


def _chains(edgels: Edgels, kept: Array) -> list[list[int]]:
    """Link each kept edgel to the nearest one ahead of it on the same edge."""
    rows, columns = np.nonzero(edgels.index >= 0)
    down, across = np.mgrid[-2:3, -2:3].reshape(2, -1)
    near = edgels.index[rows[:, None] + down, columns[:, None] + across]
    other, normal = near.clip(0), edgels.normals[:, None]
    step = edgels.positions[other] - edgels.positions[:, None]
    heading = step * (normal + edgels.normals[other]).conj()
    ahead = (near >= 0) & kept[other] & (heading.imag > abs(heading.real) / 2)
    ahead &= kept[:, None] & ((edgels.normals[other] * normal.conj()).real > 0)
    nearest = np.where(ahead, abs(step), np.inf).argmin(1)
    following = np.where(ahead.any(1), near[np.arange(len(near)), nearest], -1).tolist()

    chains, left = [], set(np.flatnonzero(kept).tolist())
    for edgel in [*sorted(left.difference(following)), *sorted(left)]:  # open ends, then loops
        chain = []
        while edgel in left:
            left.remove(edgel)
            chain.append(edgel)
            edgel = following[edgel]
        chains.append(chain)
    return chains


def _foreground(smooth: Array) -> tuple[Array, bool]:
    """Where the picture differs from its border, and whether that border is a plain ground."""
    from scipy import ndimage

    observed = ~np.isnan(smooth)
    border = observed & ~ndimage.binary_erosion(observed)
    contrast = abs(smooth - np.median(smooth[border]))
    most = np.nanmax(contrast)
    return contrast > most / 3, bool(np.percentile(contrast[border], 80) < most / 6)
