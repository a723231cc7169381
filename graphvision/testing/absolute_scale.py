"""Whether a detector's likelihoods are densities, which `combine` needs to compare models.

A density integrates to 1. The integral is estimated by importance sampling: windows are drawn from
a known density q of flat areas, steps, lines and spots in noise, and L/q is averaged over them.
That finds only the part of the model's mass which lies on such windows. So it may fall some way
short of 1, but it cannot be much more.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphvision.graph import Ref
from graphvision.tensors.base import Array, Raster
from graphvision.tensors.evidence import Evidence, Likelihood
from graphvision.tensors.image import Image
from graphvision.testing import patterns
from graphvision.testing.calls import Call
from graphvision.testing.contracts import require

_MOST_ABOVE, _MOST_BELOW = 1.5, 6.0  # nats
_PIXELS = 40_000  # of the windows that are drawn
_FLAT_SHARE = 0.3


@dataclass(frozen=True)
class Detector:
    """An output of a node that computes evidence from one image and no other raster."""

    call: Call
    port: Ref
    output: int

    @classmethod
    def all_in(cls, call: Call) -> Iterator["Detector"]:
        rasters = {r: v for r, v in call.values.items() if isinstance(v, Raster) and v.extent}
        if [type(raster) for raster in rasters.values()] == [Image]:
            for index, value in enumerate(call.expected):
                if isinstance(value, Evidence) and value.extent == call.extent:
                    yield cls(call, next(iter(rasters)), index)

    @property
    def model(self) -> Evidence:
        found: Evidence = self.call.expected[self.output]
        return found

    @property
    def dims(self) -> int:
        return len(self.call.extent)

    @property
    def levels(self) -> float:
        return float(getattr(self.model, "levels", self.call.values[self.port].levels))

    @property
    def window(self) -> int:
        """The side of a square or cube that holds the model's samples, in each channel."""
        channels = len(self.call.values[self.port].channels)
        support = getattr(self.model, "support", 1)
        side, each = (int((n + 1e-3) ** (1 / self.dims)) for n in (support, support // channels))
        return side if side**self.dims == support else each

    @property
    def side(self) -> int:
        return max(2 * self.call.halo + 1, self.window | 1)

    def at_centres(self, squares: Array) -> Evidence:
        """The evidence at the centre of each of many squares or cubes, as one row."""
        side = squares.shape[-1]
        samples = np.concatenate(list(squares), -1)[None].astype(np.float32)
        noise = self.call.values[self.port].noise
        image = Image(samples, levels=self.levels, noise=noise, dims=self.dims)
        evidence: Evidence = self.call.given({self.port: image}).results()[self.output]
        centres = ..., *[side // 2] * (self.dims - 1), None, slice(side // 2, None, side)
        return evidence.map_pixels(lambda array: array[centres]).with_dims(2)

    def log_density(self, squares: Array) -> Array:
        model = self.at_centres(squares)
        assert isinstance(model, Likelihood)
        return model.log_evidence().ravel()

    @cached_property
    def sigma(self) -> float:
        """The noise that the model expects: where flat windows come nearest to their entropy."""
        if not isinstance(self.model, Likelihood) or self.window < 2:
            return float(self.call.values[self.port].noise)
        count = max(_PIXELS // 20 // self.side**self.dims, 4)
        noise = np.random.default_rng(0).normal(size=(count, *[self.side] * self.dims))
        best = self.levels / 5 / 2**10
        for ratio in 2.0 ** np.arange(-10, 11), *(2 ** np.linspace(-r, r, 9) for r in (1, 0.2)):
            sigmas = np.minimum(best * ratio, self.levels / 5)
            squares = self.levels / 2 + np.concatenate([sigma * noise for sigma in sigmas])
            logs = self.log_density(squares).reshape(len(sigmas), count).mean(1)
            best = sigmas[np.argmax(logs + (self.window**self.dims - 1) * np.log(sigmas))]
        return float(best * patterns.central(noise, self.window).std(1, ddof=1).mean())


def absolute_scale(call: Call) -> None:
    """Applies to a node that makes a likelihood of a square or cubic window from one image."""
    for detector in Detector.all_in(call):
        if not (isinstance(model := detector.model, Likelihood) and detector.window % 2):
            continue
        if detector.dims == 3 and detector.window**3 != model.support:
            continue
        total = _log_integral(detector)
        fault = f"its likelihood of {model.support} samples, integrated over flat windows, steps,"
        fault += f" lines and spots in noise of {detector.sigma:.3g}, is {abs(total):.1f} nats"
        advice = "keep every normalising constant, and check `support` and `levels`"
        require(total < _MOST_ABOVE, f"{fault} above 1, which no density can be; {advice}")
        require(
            total > -_MOST_BELOW,
            f"{fault} below 1; {advice}. Skip this check if the model is meant for other windows",
        )


def _log_integral(detector: Detector) -> float:
    side, window, levels, sigma = detector.side, detector.window, detector.levels, detector.sigma
    rng, count = np.random.default_rng(1), max(_PIXELS // side**detector.dims, 100)
    shapes = patterns.shapes(side, window) if window > 1 else np.zeros((1, side, side))
    if detector.dims == 3:
        shapes = patterns.extruded(shapes)
    chosen = shapes[rng.integers(len(shapes), size=count)]
    chosen[rng.random(count) < _FLAT_SHARE] = 0
    ground, figure = rng.uniform(0, levels, (2, count, *[1] * detector.dims))
    squares = ground + (figure - ground) * chosen
    if window == 1:
        return _log_mean(detector.log_density(squares) + math.log(levels))
    squares += rng.normal(0, sigma, squares.shape)
    drawn = patterns.central(squares, window), patterns.central(shapes, window)
    return _log_mean(detector.log_density(squares) - _log_proposal(*drawn, sigma, levels))


def _log_proposal(windows: Array, shapes: Array, sigma: float, levels: float) -> Array:
    """The density that the windows were drawn from, away from the ends of the range (eq. 7)."""
    size, spread = windows.shape[1], math.sqrt(2 * math.pi) * sigma
    windows, shapes = (rows - rows.mean(1, keepdims=True) for rows in (windows, shapes))
    flat = -(windows**2).sum(1) / (2 * sigma**2) - (size - 1) * math.log(spread)
    flat -= math.log(math.sqrt(size) * levels)
    norms = np.linalg.norm(shapes, axis=1)
    gains = (windows @ shapes.T / (norms * sigma)) ** 2 / 2 + np.log(spread / (levels * norms))
    shaped = np.logaddexp.reduce(gains, 1) + math.log((1 - _FLAT_SHARE) / len(shapes))
    return np.asarray(flat + np.logaddexp(shaped, math.log(_FLAT_SHARE)))


def _log_mean(logs: Array) -> float:
    return float(np.logaddexp.reduce(logs) - math.log(len(logs)))
