"""The turn, shift and slight stretch that lay one picture on another. A place is x + iy."""

from typing import Any, NamedTuple

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.filters import gaussian, gradient
from graphvision_nodes.ops.gaps import observed_halved
from graphvision_nodes.ops.interpolation import bilinear

_COARSE_RADIUS = 20  # the pyramid ends when the reference's detail lies within this radius
_TURNS = np.exp(2j * np.pi * np.arange(48) / 48)
_CANDIDATES = 4
_POINTS = 1200  # the steepest ones of each level, which the pose is fitted to
_STEPS = 4
_STRETCH = 0.01  # the most by which a lens or a scanner may change a length
_UPRIGHT = 0.01  # the correlation by which a half turn must be better than none


class Motion(NamedTuple):
    """An affine map, which takes z to turn·z + shear·conj(z) + shift."""

    turn: Any = 1
    shear: Any = 0
    shift: Any = 0

    def __call__(self, places: Any) -> Any:
        return self.turn * places + self.shear * np.conj(places) + self.shift

    def inverse(self) -> "Motion":
        determinant = abs(self.turn) ** 2 - abs(self.shear) ** 2
        linear = Motion(self.turn.conjugate() / determinant, -self.shear / determinant)
        return linear._replace(shift=-complex(linear(self.shift)))


class Match(NamedTuple):
    """Where the reference lies in an image.

    Attributes:
        motion: From the reference's pixels to the image's.
        correlation: That of the fine detail, where both pictures are observed.
        coverage: The share of the reference's detail that the image observes.
        contrast: The strength of the image's detail over that of the reference's.
    """

    motion: Motion
    correlation: float
    coverage: float
    contrast: float


def sampled(planes: Array, places: Array) -> Array:
    """(planes, H, W) at these places, bilinearly, with NaN beyond the frame."""
    x, y, (height, width) = places.real.ravel(), places.imag.ravel(), planes.shape[1:]
    values = bilinear(planes[:, None], np.zeros(len(x), np.intp), y, x)
    values[:, (x < -0.5) | (y < -0.5) | (x > width - 0.5) | (y > height - 0.5)] = np.nan
    return values.reshape(len(planes), *places.shape)


def grid(extent: tuple[int, ...]) -> Array:
    rows, columns = (np.arange(side, dtype=np.float32) for side in extent)
    return columns + 1j * rows[:, None]


def detail(grey: Array) -> Array:
    """A band-pass, without noise and shading. It is NaN where `grey` is."""
    seen = np.isfinite(grey)
    planes = np.stack([np.where(seen, grey - grey[seen].sum() / max(seen.sum(), 1), 0), seen])
    (fine, few), (broad, many) = gaussian(planes, 0.8, 2), gaussian(planes, 3.0, 2)
    return np.where(seen, fine / few.clip(1e-6) - broad / many.clip(1e-6), np.nan)


def strength(details: Array) -> float:
    """The root of the mean square of what is observed."""
    seen = details[np.isfinite(details)].astype(float)
    return float(np.sqrt(seen @ seen / max(seen.size, 1)))


def _pyramid(grey: Array, levels: int) -> list[Array]:
    planes = [grey]
    for _ in range(levels):
        planes.append(observed_halved(planes[-1]))
    return list(map(detail, planes))


class _Level(NamedTuple):
    places: Array
    values: Array
    jacobian: Array  # of the values: by the gain, x, y, the angle, the scale and two shears

    @classmethod
    def of(cls, plane: Array, pivot: complex) -> "_Level":
        slope_y, slope_x = gradient(plane)
        power = np.nan_to_num(slope_x**2 + slope_y**2 + plane**2, nan=-1).ravel()
        # Every so many of the stronger points, so that no one bright feature decides.
        strong = np.flatnonzero(power >= max(power[power >= 0].mean() / 2, 0))
        chosen = strong[np.linspace(0, len(strong) - 1, min(len(strong), _POINTS), dtype=int)]
        arms, values = grid(plane.shape).ravel()[chosen] - pivot, plane.ravel()[chosen]
        slopes = (slope_x - 1j * slope_y).ravel()[chosen]
        moves = np.stack([arms**0, arms**0 * 1j, 1j * arms, arms, arms.conj(), 1j * arms.conj()])
        return cls(arms, values, np.vstack([values, (moves * slopes).real]))

    def compared(self, plane: Array, poses: Motion) -> tuple[Array, Array, Array]:
        """For each pose: the image's values, which of them are observed, and the correlation."""
        found = sampled(plane[None], poses(self.places))[0]
        seen = np.isfinite(found)
        found[~seen] = 0
        power = (found**2).sum(1, dtype=float) * (seen @ self.values.astype(float) ** 2)
        return found, seen, found @ self.values / np.sqrt(power + 1e-300)

    def refined(self, plane: Array, poses: Motion, stretch: bool = False) -> Motion:
        """Inverse compositional Gauss–Newton on poses of shape (n, 1). Outliers count less."""
        jacobian = self.jacobian if stretch else self.jacobian[:4]
        identity = np.eye(len(jacobian))
        for _ in range(_STEPS):
            found, seen, _ = self.compared(plane, poses)
            gain = abs(found).sum(1) / (seen @ abs(self.values) + 1e-30) + 1e-30
            misfit = seen * (found / gain[:, None] - self.values)
            scale = 2 * abs(misfit).mean(1, keepdims=True) + 1e-30
            weighted = (seen / (1 + (misfit / scale) ** 2))[:, None] * jacobian
            matrix = (weighted @ jacobian.T) * (1 + 1e-3 * identity) + 1e-30 * identity
            _, dx, dy, angle, *rest = np.linalg.solve(
                matrix, weighted @ misfit[..., None]
            ).swapaxes(0, 1)
            size, along, across = rest or np.zeros((3, 1, 1))
            turn = np.exp(1j * (np.angle(poses.turn) - angle.clip(-0.1, 0.1)))
            shear = poses.shear - turn * (along + 1j * across)
            poses = Motion(
                turn * (abs(poses.turn) - size).clip(1 - _STRETCH, 1 + _STRETCH),
                shear / np.maximum(abs(shear) / _STRETCH, 1),
                poses.shift - turn * (dx.clip(-2, 2) + 1j * dy.clip(-2, 2)),
            )
        return poses


class Reference:
    """A grey picture, prepared for finding it in others at any angle."""

    def __init__(self, grey: Array) -> None:
        # Noise is spread over the whole frame, so only what stands out from it gives the size.
        details = detail(grey)
        energy, self.strength = np.nan_to_num(details).astype(float) ** 2, strength(details)
        energy = (energy - energy.mean()).clip(0) + 1e-300
        places = grid(grey.shape)
        self.pivot = complex(np.average(places, weights=energy))
        radius = 1.5 * np.sqrt(np.average(abs(places - self.pivot) ** 2, weights=energy))
        count = max(int(np.ceil(np.log2(max(radius, 1) / _COARSE_RADIUS))), 0)
        count = min(count, max(min(grey.shape) // 8, 1).bit_length() - 1)
        planes = _pyramid(grey, count)
        self.levels = [_Level.of(plane, self.pivot / 2**k) for k, plane in enumerate(planes)]
        self.reach = min(int(radius / 2**count) + 2, 2 * _COARSE_RADIUS)
        arms = grid((2 * self.reach + 1,) * 2) - self.reach * (1 + 1j)
        turned = sampled(planes[-1][None], arms / _TURNS[:, None, None] + self.pivot / 2**count)
        self.turned = np.nan_to_num(turned[0]) * (abs(arms) <= self.reach)

    def _candidates(self, plane: Array) -> tuple[Array, Array]:
        """The best place for no turn, and for the turns that beat their neighbours most."""
        from scipy import fft

        size = [fft.next_fast_len(side + self.reach, real=True) for side in plane.shape]
        spectrum, scores, places = fft.rfft2(np.nan_to_num(plane), size), [], []
        for some in np.array_split(self.turned, min(plane.size // 20_000 + 1, len(_TURNS))):
            sums = fft.irfft2(spectrum * fft.rfft2(some, size).conj(), size).reshape(len(some), -1)
            scores.append(sums.max(1))
            places.append(sums.argmax(1))
        score, (y, x) = np.concatenate(scores), np.unravel_index(np.concatenate(places), size)
        peaks = np.flatnonzero((score >= np.roll(score, 1)) & (score >= np.roll(score, -1)))
        best = np.union1d([0], peaks[np.argsort(-score[peaks])[:_CANDIDATES]])
        place = (x + self.reach) % size[1] + 1j * ((y + self.reach) % size[0])
        return _TURNS[best], place[best]

    def found_in(self, grey: Array) -> Match:
        planes = _pyramid(grey, len(self.levels) - 1)
        turns, places = self._candidates(planes[-1])
        poses = Motion(turns[:, None], 0, places[:, None] / 2)
        for level, plane in zip(self.levels[::-1], planes[::-1], strict=True):
            poses = level.refined(plane, poses._replace(shift=2 * poses.shift))
        _, seen, correlation = level.compared(plane, poses)
        turned = abs(np.angle(poses.turn[:, 0])) / np.pi
        best = [(correlation * np.sqrt(seen.mean(1)) - _UPRIGHT * turned).argmax()]
        pose = level.refined(plane, Motion(*(each[best] for each in poses)), stretch=True)
        _, seen, correlation = level.compared(plane, pose)
        motion = Motion(*(each.item() for each in pose))
        motion = motion._replace(shift=complex(motion(-self.pivot)))
        contrast = strength(plane) / self.strength if self.strength else 1.0
        return Match(motion, correlation.item(), float(seen.mean()), contrast)
