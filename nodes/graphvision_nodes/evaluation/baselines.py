"""The established operators that the likelihood generators are compared with (§3.5.4, §6.2)."""

from functools import cache
from typing import Annotated

import numpy as np
from pydantic import Field

from graphvision import Array, Image, InputError, Mask, NonNegativeFloat, PositiveFloat, node

_RADIUS = 2  # of Nalwa's window
_ANGLES = np.radians(np.arange(0, 180, 5))
_OFFSETS = np.arange(0.05 - _RADIUS, _RADIUS, 0.1)
_STEEPNESS = 0.85  # tanh(0.85 z / b) follows a step under a Gaussian blur of b


@node(halo=1)
def sobel_edges(image: Image, *, threshold: NonNegativeFloat = 220.0) -> Mask:
    """Marks the pixels where Sobel's gradient magnitude passes a threshold, unthinned (§3.5.4).

    Args:
        image: The image. Colour is averaged to grey.
        threshold: The magnitude to exceed, in the image's units. A sharp step of height h has a
            magnitude of 4h.
    """
    grey = np.pad(image.grey(), 1, "edge")
    down, across = grey[2:] - grey[:-2], grey[:, 2:] - grey[:, :-2]
    dy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    dx = across[:-2] + 2 * across[1:-1] + across[2:]
    return Mask((dx * dx + dy * dy > threshold**2) & np.isfinite(grey[1:-1, 1:-1]))


def _check_thresholds(low: float, high: float) -> None:
    if low > high:
        raise InputError(f"the low threshold, {low:g}, is above the high one, {high:g}")


@node(check=_check_thresholds, memory=40)
def canny_edges(
    image: Image,
    *,
    smoothing: Annotated[float, Field(ge=0, le=64)] = 2.0,
    low: NonNegativeFloat = 15.0,
    high: NonNegativeFloat = 30.0,
) -> Mask:
    """Canny's detector, as scikit-image computes it.

    Args:
        image: The image. Colour is averaged to grey.
        smoothing: The Gaussian's standard deviation in pixels.
        low: The lower hysteresis threshold, on the Sobel magnitude of the smoothed image. An edge
            is followed down to it.
        high: The upper hysteresis threshold. An edge must reach it somewhere.
    """
    from skimage import feature

    _check_thresholds(low, high)
    grey = image.grey()
    observed = np.isfinite(grey)
    return Mask(feature.canny(grey, smoothing, low, high, None if observed.all() else observed))


@cache
def _surfaces(blur: float) -> tuple[Array, Array, Array]:
    """For each direction, surfaces that vary only along it, with their means removed.

    They are orthonormal polynomials of degrees 1 to 3, (angles, 3, pixels), and unit tanh steps,
    (angles, offsets, pixels). The third array holds the norms that the steps had.
    """
    dy, dx = np.indices((2 * _RADIUS + 1,) * 2).reshape(2, -1) - _RADIUS
    along = np.outer(np.cos(_ANGLES), dx) + np.outer(np.sin(_ANGLES), dy)
    polynomials = np.linalg.qr(along[..., None] ** np.arange(4))[0].swapaxes(1, 2)[:, 1:]
    steps = np.tanh(_STEEPNESS / blur * (along[:, None] - _OFFSETS[:, None]))
    steps -= steps.mean(2, keepdims=True)
    norms = np.linalg.norm(steps, axis=2)
    return np.ascontiguousarray(polynomials), steps / norms[..., None], norms


@node(halo=_RADIUS)
def nalwa_edges(
    image: Image,
    *,
    sigma: PositiveFloat,
    threshold: NonNegativeFloat = 1.2,
    offset: Annotated[float, Field(ge=0.1, le=_RADIUS)] = 0.3,
    blur: Annotated[float, Field(ge=0.1, le=_RADIUS)] = 0.6,
) -> Mask:
    """Nalwa and Binford's detector: where a tanh step fits a 5×5 window better than a parabola.

    A plane gives the direction, a cubic refines it to 5°, and the step is placed to 0.1 pixel.
    Windows with unobserved pixels, or beyond the frame, report nothing. The defaults of
    `threshold` and `offset` are those of §3.5.4.

    Args:
        image: The image. Colour is averaged to grey.
        sigma: The noise's standard deviation, in the image's units.
        threshold: The least coefficient of the tanh, which is half the step, in units of `sigma`.
        offset: How far from the window's centre the step may lie, in pixels.
        blur: The standard deviation of the blur that the tanh stands for, in pixels.
    """
    from graphvision_nodes.evaluation._nalwa import find_steps

    central = abs(_OFFSETS) < offset
    grey = image.grey(np.float64).copy()  # one signature, even for a read-only image
    return Mask(find_steps(grey, _RADIUS, *_surfaces(blur), central, threshold * sigma))
