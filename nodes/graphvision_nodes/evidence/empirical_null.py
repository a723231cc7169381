"""From a test statistic to evidence, against what the image's own background gives (Efron)."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from graphvision import Array, LabelRatios, Labels, Map, Prior, Table, Tensor, node
from graphvision_nodes.labels import NONE, SPOT
from graphvision_nodes.preprocess.sampling import sample_boxes

_WHITE = math.log(0.08), 0.5, 2.0  # the tail of white noise's peaks
_EDGES = np.geomspace(1.3, 80, 49)  # of the bins of the peaks' heights
_WEAK, _FEWEST_PEAKS = 3.0, 30
_DENSE = 4e-3  # weak peaks a pixel, above which a background may be skewed
_ALIKE = 1.35  # the most by which the heights of a symmetric background's two signs differ
_DOUBT = 2.0  # nats within which a heavier tail is preferred to the likeliest
_FAR = 1e-3  # peaks a pixel, below which too few are seen to give the tail's shape
_LEAST_GAIN = 6.0, 0.015  # nats in all, and for each peak, that a population of features must gain
_SIGNS = {"bright": 1.0, "dark": -1.0}
_RATE = 1e-4  # of each label, until the image gives its own


def _far(a: float, b: float, c: float) -> float:
    """The height from which a tail is exponential, as that of noise of uneven strength is.

    The many weak peaks set c, and would make the rare strong ones seem too rare.
    """
    return 1e5 if c == 2 else float((max(a - math.log(_FAR), b) / b) ** (1 / c))


def _exceeded(rate: float, a: float, b: float, c: float) -> float:
    """The height beyond which a pixel has `rate` peaks."""
    power, far = (a - math.log(rate)) / b, _far(a, b, c)
    return float(power ** (1 / c) if power < far**c else far * (1 + (power / far**c - 1) / c))


@dataclass(frozen=True, eq=False)
class Null(Tensor):
    """How often the background alone gives a peak of each strength.

    Attributes:
        tails: A row (a, b, c) for positive peaks and one for negative ones. A pixel has
            exp(a − b·z^c) peaks beyond z. If c is below 2, the tail goes on as an exponential
            from where that is one in a thousand. `numpy.asarray` gives it.
    """

    tails: Array

    def array(self) -> Array:
        return self.tails

    def shown_as(self) -> Table:
        rare = np.array([_exceeded(1e-6, *tail) for tail in self.tails])
        return Table({"sign": np.array([1, -1]), "one in a million pixels exceeds": rare})


@cache
def _candidates() -> tuple[Array, Array, Array, Array]:
    """Weibull tails, the heaviest shapes first, and log-normal populations of features.

    They are the tails' b, c and share in each bin; and the populations' shares in each bin.
    """
    c, scale = np.stack(
        np.meshgrid(np.linspace(1, 2, 6), np.geomspace(0.15, 8, 96), indexing="ij")
    ).reshape(2, -1, 1)
    tails = -np.diff(np.exp(-(scale**-c) * (_EDGES**c - _EDGES[0] ** c)), append=0) + 1e-12
    median, spread, share = np.stack(
        np.meshgrid(np.geomspace(4, 100, 16), [0.25, 0.5, 0.9], np.geomspace(0.002, 0.9, 14))
    ).reshape(3, -1, 1)
    features = np.exp(-0.5 * (np.log(_EDGES / median) / spread) ** 2)
    return (scale**-c).ravel(), c.ravel(), tails, share * features / features.sum(1, keepdims=True)


def _tail(heights: Array, pixels: int) -> tuple[float, float, float]:
    """The background's tail. A population of features shows as a bend in the count of peaks."""
    b, c, tails, features = _candidates()
    counts = np.histogram(heights, [*_EDGES, np.inf])[0]

    filled = np.flatnonzero(counts)

    def fits(tail: Array, feature: Array) -> Array:
        shares = (1 - feature.sum(-1, keepdims=True)) * tail[..., filled] + feature[..., filled]
        return np.asarray(np.log(shares.astype(np.float32)) @ counts[filled].astype(float))

    def likeliest(among: Array, best: int, populations: Array) -> tuple[float, int, float]:
        """The fit, the tail and the features' share, by turns from the tail `best`."""
        for _ in range(4):
            feature = populations[fits(tails[best], populations).argmax()]
            before, best = best, among[(mixed := fits(tails[among], feature)).argmax()]
            if best == before:
                break
        return mixed.max(), best, feature.sum()

    weak, every = _EDGES < _WEAK, np.arange(len(tails))
    at_first = np.log(tails[:, weak] / tails[:, weak].sum(1, keepdims=True)) @ counts[weak]
    mixed, alone = (
        likeliest(every, at_first.argmax(), each) for each in (features, 0 * features[:1])
    )
    if mixed[0] - alone[0] < np.dot(_LEAST_GAIN, [1, counts.sum()]):
        mixed, features = alone, 0 * features[:1]
    top, best, share = mixed
    for shape in np.unique(c[c < c[best]])[::-1]:
        among = np.flatnonzero(c == shape)
        heavier = likeliest(among, among[at_first[among].argmax()], features)
        if heavier[0] < top - _DOUBT:
            break
        _, best, share = heavier
    density = max(counts.sum(), 1) * (1 - share) / pixels
    return math.log(density) + b[best] * _EDGES[0] ** c[best], b[best], c[best]


def _is_background(heights: Array, opposite: Array, pixels: int) -> bool:
    """Whether the weak peaks of one sign are those of a background, and not all features."""
    weak = np.count_nonzero(heights < _WEAK)
    if weak > max(_DENSE * pixels, _FEWEST_PEAKS):
        return True
    if min(len(heights), len(opposite)) < _FEWEST_PEAKS:
        return False
    return bool(np.quantile(heights, 0.6) < _ALIKE * np.quantile(opposite, 0.6))


@node(samples=True, dims=(2, 3))
def estimate_null(strength: Map) -> Null:
    """Estimates how strong the peaks of the background alone get, from the many weak peaks.

    Compression, clipping, few photons and texture all give more strong peaks than white noise.

    Args:
        strength: A signed statistic in standard errors, as from `blob_strength`. Only parts of it
            are read.
    """
    from graphvision_nodes.ops.peaks import local_maxima

    shape = (192, 192) if strength.dims == 2 else (24, 96, 96)
    parts = [
        strength.crop(box).values.astype(np.float32)
        for box in sample_boxes(strength.extent, shape, 2)
    ]
    pixels = sum(int(np.isfinite(part).sum()) for part in parts)
    peaks = [
        abs(np.concatenate([part.ravel()[local_maxima(sign * part, 1.0)] for part in parts]))
        for sign in (1, -1)
    ]
    tails = [
        _tail(own, pixels) if _is_background(own, other, pixels) else _WHITE
        for own, other in (peaks, peaks[::-1])
    ]
    return Null(np.array(tails))


def _labels(label: str) -> Labels:
    return NONE, f"{label}/bright", f"{label}/dark"


@node(halo=0, labels=_labels, dims=(2, 3))
def strength_ratios(
    strength: Map,
    chance: Null | None = None,
    *,
    label: str = SPOT,
    polarity: Literal["any", "bright", "dark"] = "any",
) -> LabelRatios:
    """Evidence for a bright or a dark feature at each pixel, from its height in standard errors.

    A height counts as much as one that is equally rare in white noise.

    Args:
        strength: The height, which is negative for a dark feature.
        chance: The background's peaks, from `estimate_null`. Without it the noise is white.
        label: The feature's name. The labels are "none", "LABEL/bright" and "LABEL/dark".
        polarity: "bright" or "dark" rules out the other kind.
    """
    from graphvision_nodes.evidence._heights import bayes_factors
    from graphvision_nodes.ops.planes import contiguous

    values = contiguous(strength.values).ravel()
    tails = chance.tails if chance else np.array([_WHITE] * 2)
    relative = np.zeros((3, values.size), np.float32)
    relative[0] = 1
    for row, tail, (kind, sign) in zip(relative[1:], tails, _SIGNS.items(), strict=True):
        if polarity in ("any", kind):
            a, b, c = map(float, tail)
            as_white = (a - _WHITE[0]) / _WHITE[1], b / _WHITE[1], c, _far(a, b, c)
            bayes_factors(values, sign, as_white, row)
    prior = Prior(_labels(label), np.array([1 - 2 * _RATE, _RATE, _RATE]))
    return LabelRatios(relative.reshape(3, *strength.extent), prior)
