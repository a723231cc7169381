"""What the electronics add to the whole picture: a wave from pick-up, and banding."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from graphvision import Array, Image, Region, Table, Tensor, Tile, node, read_blocks
from graphvision_nodes.preprocess.banding import line_offsets
from graphvision_nodes.preprocess.sampling import central_square, extremes
from graphvision_nodes.preprocess.spectrum import quantile

_SIDES = 64, 100, 132, 196, 244  # of the square that is searched; each gives a quick FFT
_LONGEST = 48  # period, in pixels
_AT_AN_EDGE = 2.5  # a step of this many times the median step is left out
_SIGNIFICANT = 25  # a peak's power over the geometric mean of its ring; noise reaches about 20
_ALONE = 2  # a peak's power over that of the next one
_CELL = 32  # the wave's amplitude and phase are measured in squares of this side
_FAINT = 5  # the least ratio of the scene's range to the amplitude
_SECANT_STEPS = 3


@dataclass(frozen=True, eq=False)
class Interference(Tensor):
    """The wave Re(amplitude · exp(i · (ky·y + kx·x))), and offsets of rows and columns.

    Attributes:
        amplitudes: A complex amplitude for each channel, or none. `numpy.asarray` gives them.
        wavenumbers: ky and kx, in radians a pixel.
        limits: The least and the greatest sample. Pixels that are clipped there carry no wave.
        rows: The offset of each row as (channels, rows), or None.
        columns: The same for the columns.
    """

    amplitudes: Array = field(default_factory=lambda: np.empty(0, complex))
    wavenumbers: tuple[float, float] = (0.0, 0.0)
    limits: tuple[float, float] = (0.0, 0.0)
    rows: Array | None = None
    columns: Array | None = None

    @property
    def is_present(self) -> bool:
        return bool(self.amplitudes.size) or self.rows is not None or self.columns is not None

    def array(self) -> Array:
        return self.amplitudes

    def shown_as(self) -> Table:
        sizes = np.abs(self.amplitudes)
        period = 2 * math.pi / (math.hypot(*self.wavenumbers) or math.nan)
        parts = [("wave", size, period) for size in sizes] + [
            (kind, offsets.std(), math.nan)
            for kind, offsets in [("rows", self.rows), ("columns", self.columns)]
            if offsets is not None
        ]
        names = "kind", "amplitude", "period"
        return Table({name: np.array([part[i] for part in parts]) for i, name in enumerate(names)})

    def subtracted_from(self, image: Image, region: Region) -> Array:
        """The channels of an image that covers `region`, without the interference."""
        samples = image.floats(np.float32 if image.channels.itemsize <= 2 else np.float64)
        y, x = region.top + np.arange(region.height), region.left + np.arange(region.width)
        steady = samples.copy()
        if self.amplitudes.size:
            down = np.outer(self.amplitudes, np.exp(1j * self.wavenumbers[0] * y))[..., None]
            across = np.exp(1j * self.wavenumbers[1] * x)
            steady -= (down.real * across.real - down.imag * across.imag).astype(samples.dtype)
        if self.rows is not None:
            steady -= self.rows[:, y, None]
        if self.columns is not None:
            steady -= self.columns[:, None, x]
        return np.where(np.isin(samples, self.limits), samples, steady.clip(*self.limits))


def _steps(plane: Array) -> tuple[Array, Array]:
    """The steps down and across between the sums of 2×2 pixels."""
    pairs = plane[:-1:2] + plane[1::2]
    sums = pairs[:, :-1:2] + pairs[:, 1::2]
    return np.diff(sums[:, 1:-1], axis=0), np.diff(sums[1:-1], axis=1)


def _edge_height(down: Array, across: Array) -> float:
    sizes = (abs(down[1::3, ::3]) + abs(across[::3, 1::3])).ravel() / 2
    return _AT_AN_EDGE * quantile(np.append(sizes[sizes > 0], 0), 0.5)


def _ripple(down: Array, across: Array, height: float) -> Array:
    """The Laplacian of the `_steps` under `height`. Sample i lies on the coordinate 2i + 2.5."""
    down, across = (np.where(abs(each) < height, each, 0) for each in (down, across))
    return np.asarray(np.diff(down, axis=0) + np.diff(across, axis=1))


def _ripple_gain(wavenumbers: Array) -> float:
    """What `_ripple` multiplies a wave by."""
    return float(-16 * np.cos(wavenumbers / 2).prod() * (np.sin(wavenumbers) ** 2).sum())


@lru_cache(len(_SIDES))
def _spectrum_layout(side: int) -> tuple[Array, Array, Array]:
    """A tapering window, each bin's frequency as (2, bins), and the number of its ring."""
    taper = np.minimum(4 * np.hanning(side + 2)[1:-1], 1).astype(np.float32)
    bins = np.reshape(
        np.meshgrid(np.fft.fftfreq(side), np.fft.rfftfreq(side), indexing="ij"), (2, -1)
    )
    return np.outer(taper, taper), bins, np.rint(side * np.hypot(*bins)).astype(int)


def _lone_peak(square: Array) -> Array | None:
    """The wavenumbers of the spectrum's only sharp peak. A real pattern has several."""
    steps = _steps(square)
    ripple = _ripple(*steps, _edge_height(*steps))
    side, largest = len(ripple), abs(ripple).max()
    if not largest:
        return None
    window, bins, rings = _spectrum_layout(side)
    spectrum = np.fft.rfft2((ripple / largest).astype(np.float32) * window).ravel()
    logs = 2 * np.log(abs(spectrum) + 1e-9)
    logs = logs - (np.bincount(rings, logs) / np.bincount(rings).clip(1))[rings]
    logs[rings < max(2 * side / _LONGEST, 3)] = -np.inf
    if logs.max() < math.log(_SIGNIFICANT):
        return None
    peak = bins[:, logs.argmax(), None]
    apart = np.minimum(*(np.hypot(*((bins + way * peak + 0.5) % 1 - 0.5)) for way in (1, -1)))
    is_alone = logs.max() - logs[apart > 3.5 / side].max() > math.log(_ALONE)
    return np.pi * peak[:, 0] if is_alone else None


def _local_amplitudes(image: Image, wave: Interference, heights: list[float]) -> Array:
    """What `wave` leaves of a wave at its wavenumbers, as (channels, rows, columns) of cells."""
    counts, wavenumbers = np.array(image.extent) // _CELL, np.array(wave.wavenumbers)
    cells = np.zeros((len(wave.amplitudes), *counts), complex)
    for _, region, (part,) in read_blocks(image, margin=6):  # a sliver would have no ripple
        planes = zip(wave.subtracted_from(part, region), heights, strict=True)
        ripples = np.array([_ripple(*_steps(plane), height) for plane, height in planes])
        bases = []
        for start, length, k, count in zip(
            (region.top, region.left), ripples.shape[1:], wavenumbers, counts, strict=True
        ):
            at = start + 2 * np.arange(length) + 2.5
            bases.append((at // _CELL == np.arange(count)[:, None]) * np.exp(-1j * k * at))
        cells += bases[0] @ ripples @ bases[1].T
    return cells * (8 / _CELL**2 / _ripple_gain(wavenumbers))


def _beat(cells: Array) -> Array:
    """The wavenumbers at which the cells' phase turns, by a search that is then narrowed."""
    best, span = np.zeros(2), np.full(2, np.pi / _CELL)
    for _ in range(2):
        tried = [
            middle + np.linspace(-reach, reach, 2 * count + 17)
            for middle, reach, count in zip(best, span, cells.shape[1:], strict=True)
        ]
        down, across = (
            np.exp(-1j * _CELL * np.outer(each, np.arange(count)))
            for each, count in zip(tried, cells.shape[1:], strict=True)
        )
        power = (abs(down @ cells @ across.T) ** 2).sum(0)
        row, column = np.unravel_index(power.argmax(), power.shape)
        best, span = np.array([tried[0][row], tried[1][column]]), span / cells.shape[1:]
    return best


def _fitted(image: Image, near: Array, heights: list[float]) -> tuple[Interference, Array]:
    """The best wave with wavenumbers `near` those given, and what it leaves in each cell.

    Edges and clipped pixels are left out, so only a share of the wave shows. Each step measures it.
    """
    wave = Interference(np.zeros(len(heights), complex), (*near,), extremes(image))
    exact = near + _beat(_local_amplitudes(image, wave, heights))
    wave = replace(wave, wavenumbers=(*exact.tolist(),))
    remains, share = _local_amplitudes(image, wave, heights), 1.0
    for _ in range(_SECANT_STEPS):
        step = remains.mean((1, 2)) / share
        wave = replace(wave, amplitudes=wave.amplitudes + step)
        before, remains = remains, _local_amplitudes(image, wave, heights)
        shown = np.vdot(step, (before - remains).mean((1, 2))).real
        share = float(np.clip(shown / (np.vdot(step, step).real or 1), 0.2, 1))
    return wave, remains


def _is_everywhere(wave: Interference, remains: Array) -> bool:
    """Whether the wave has one amplitude and phase in all cells, as far as the noise tells."""
    power = np.vdot(wave.amplitudes, wave.amplitudes).real
    shares = np.tensordot(wave.amplitudes.conj() / power, remains, 1)
    # The part out of phase measures the noise. A patchy pattern shows in the part in phase.
    noise = np.mean(shares.imag**2)
    return bool(noise < 0.5 and np.mean(shares.real**2) < 2 * noise + 0.01)


def _scene_range(image: Image) -> float:
    """The range of the mean levels of cells, in which a fine pattern averages out."""
    grey = image.patches(16, _CELL).grey(np.float64)
    rows, columns = np.array(grey.shape) // _CELL
    cells = grey[: rows * _CELL, : columns * _CELL].reshape(rows, _CELL, columns, _CELL)
    means = np.ma.masked_invalid(cells).mean((1, 3)).compressed()
    return float(np.ptp(means)) if means.size else 0.0


def _wave(image: Image) -> Interference:
    side = max((each for each in _SIDES if each <= min(image.extent)), default=0)
    if not side:
        return Interference()
    square = central_square(image, side)
    if (wavenumbers := _lone_peak(square.mean(0))) is None:
        return Interference()
    heights = [_edge_height(*_steps(plane)) for plane in square]
    greatest = _scene_range(image) / _FAINT
    for part in Image(square), image:  # most false leads end in the square, which is quick
        wave, remains = _fitted(part, wavenumbers, heights)
        if not (0 < abs(wave.amplitudes).mean() < greatest and _is_everywhere(wave, remains)):
            return Interference()
    return wave


@node(samples=True, memory=40)
def estimate_interference(image: Image) -> Interference:
    """Finds a sine wave that runs unchanged through the whole picture, and banding.

    The wave's period may be from 4 to 48 pixels. It is taken for a real pattern, and is not
    reported, if it has harmonics, varies over the frame, or is not faint beside the rest of the
    scene. Banding is an offset that each row or column has on its own, of up to twice the noise.
    A real line that stands out from the bands is no part of it.

    Args:
        image: A grey or colour image. Only its centre is read, unless interference shows there.
    """
    wave = _wave(image)
    rows, columns = (line_offsets(image, axis) for axis in (0, 1))
    if rows is None and columns is None:
        return wave
    return replace(wave, limits=extremes(image), rows=rows, columns=columns)


@node(halo=0)
def remove_interference(image: Image, wave: Interference, *, tile: Tile = None) -> Image:
    """Subtracts a wave and banding, except from clipped pixels. Other images pass unchanged.

    Args:
        image: A grey or colour image.
        wave: Its wave and banding, from `estimate_interference`.
    """
    if not wave.is_present:
        return image
    return image.with_channels(wave.subtracted_from(image, tile or Region.whole(image.extent)))
