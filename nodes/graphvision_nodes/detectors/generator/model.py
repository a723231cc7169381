"""The general likelihood generator (§3.2–3.4): each label is a mixture of linear models."""

import math
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from graphvision import Array, Image, InputError, Likelihood, Prior, Region
from graphvision_nodes.detectors.generator.filter_bank import Bases, Filters, separate
from graphvision_nodes.detectors.generator.ranges import level_range

LARGEST_WINDOW = 127
LARGEST_CORRELATED = 15  # a window with a missing pixel takes time in proportion to side⁶
MOST_VALUES = 10_000_000  # in all the bases of a model
_SMALLEST_BY_FFT = 33


def fft_block(window: int) -> int:
    """The side of the blocks in which a window is correlated by FFT; 0 where that does not pay."""
    return 64 * math.ceil(3 * window / 64) if window >= _SMALLEST_BY_FFT else 0


def reach(window: int) -> int:
    """The halo. Rounding depends on the whole of an FFT block, so a tile has to hold all of it."""
    return max(fft_block(window) - window, 0) + window // 2


def _check_correlated(window: int) -> None:
    if window > LARGEST_CORRELATED:
        raise InputError(f"correlated noise needs a window of at most {LARGEST_CORRELATED}")


def neighbour_correlation(window: int, correlation: float) -> Array | None:
    """The correlation matrix of noise whose correlation falls by a factor at each row or column."""
    if not correlation:
        return None
    _check_correlated(window)
    along = correlation ** abs(np.arange(window)[:, None] - np.arange(window))
    return np.kron(along, along)


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """One way for a window to look: a weighted sum of basis functions, plus noise.

    Attributes:
        label: The central pixel's label under this hypothesis.
        basis: (functions, window, window), as the camera sees them.
        spread: The standard deviation of each coefficient's Gaussian prior. Where it is infinite,
            the coefficient is uniform over the model's `levels`.
        mean: The mean of each Gaussian prior.
        weight: Its prior probability, relative to the other hypotheses of its label.
    """

    label: str
    basis: ArrayLike
    spread: ArrayLike = math.inf
    mean: ArrayLike = 0.0
    weight: float = 1.0

    def functions(self) -> Array:
        """A row for each function: its pixels, then its prior's spread and mean."""
        basis = np.asarray(self.basis, float)
        if basis.ndim != 3 or not len(basis) or basis.shape[1] != basis.shape[2]:
            raise InputError(f"{self.label}: a basis is (functions, side, side), not {basis.shape}")
        rows = np.empty((len(basis), basis[0].size + 2))
        rows[:, :-2] = basis.reshape(len(basis), -1)
        try:
            rows[:, -2], rows[:, -1] = self.spread, self.mean
        except ValueError:
            raise InputError(
                f"{self.label}: give a spread and a mean for each of its {len(basis)} functions"
            ) from None
        if not (np.isfinite(basis).all() and np.isfinite(rows[:, -1]).all()):
            raise InputError(f"{self.label}: the basis and the means must be finite")
        if not ((rows[:, -2] > 0).all() and 0 < self.weight < math.inf):
            raise InputError(f"{self.label}: spreads and weights must be above 0")
        rows[np.isinf(rows[:, -2]), -1] = 0
        return rows


def within_limit(hypotheses: Iterable[Hypothesis]) -> list[Hypothesis]:
    """The hypotheses as a list. Raises as soon as their bases exceed `MOST_VALUES`."""
    kept, values = [], 0
    for each in hypotheses:
        if (values := values + np.size(each.basis)) > MOST_VALUES:
            raise InputError(
                f"the bases hold more than {MOST_VALUES:,} values, the limit;"
                " use a smaller window or fewer hypotheses"
            )
        kept.append(each)
    return kept


class WindowModel:
    """Likelihoods of labels from the window around each pixel (eq. 7–13).

    Coefficients, and pixels that are unobserved or beyond the frame, are integrated out in closed
    form. Functions that begin every hypothesis, such as a constant, are fitted once for all.

    Args:
        prior: The prior over the labels.
        hypotheses: At least one for each label, all with the same odd window.
        sigma: The standard deviation of the Gaussian noise. The default is the image's.
        correlation: The noise's correlation matrix over the window's pixels, in row order.
        levels: The range of a sample, and of a coefficient that has a uniform prior. The default
            is the image's, which the built-in models use too.
        weight: The model's prior probability, relative to those it is combined with.
        template_error: The share of a hypothesis's explained energy that its basis may miss. Up to
            that much of a misfit counts as noise. With 0 the bases are exact.
    """

    def __init__(
        self,
        prior: Prior,
        hypotheses: Iterable[Hypothesis],
        *,
        sigma: float | None = None,
        correlation: Array | None = None,
        levels: float | None = None,
        weight: float = 1.0,
        template_error: float = 0.0,
    ) -> None:
        hypotheses = within_limit(hypotheses)
        if (given := {each.label for each in hypotheses}) != set(prior.labels):
            raise InputError(
                f"there are bases for ({', '.join(sorted(given))}) but the prior is over"
                f" ({', '.join(prior.labels)})"
            )
        if not all(each is None or 0 < each < math.inf for each in (sigma, levels)):
            raise InputError("sigma and levels must be above 0")
        hypotheses.sort(key=lambda each: prior.labels.index(each.label))
        functions = [each.functions() for each in hypotheses]
        self.window = _window_of(functions)
        self.prior, self.sigma, self.levels, self.weight = prior, sigma, levels, weight
        owners = np.array([prior.labels.index(each.label) for each in hypotheses])
        weights = np.array([each.weight for each in hypotheses], float)
        self._bases = partial(
            _packed,
            *_stacked(functions),
            np.log(weights / np.bincount(owners, weights)[owners]),
            np.searchsorted(owners, np.arange(len(prior.labels) + 1)),
            _checked_correlation(correlation, self.window),
            template_error,
        )
        self._latest: tuple[tuple[float, float], Bases, Filters] | None = None

    @property
    def halo(self) -> int:
        return reach(self.window)

    def with_noise(self, sigma: float, levels: float) -> Self:
        """The same hypotheses with another `sigma` and `levels`, without checking them again."""
        other = copy(self)
        other.sigma, other.levels = sigma, levels
        return other

    def _prepared(self, sigma: float, levels: float) -> tuple[Bases, Filters]:
        """All tiles of an image share these, so the latest are kept."""
        if not (latest := self._latest) or latest[0] != (sigma, levels):
            bases = self._bases(sigma, levels)
            self._latest = latest = (sigma, levels), bases, separate(bases, fft_block(self.window))
        return latest[1:]

    def likelihood(self, image: Image, tile: Region | None = None) -> Likelihood:
        """The likelihoods for an image, whose colour is averaged to grey.

        Args:
            tile: Where the image lies in a larger one, for a node that has this model's `halo`.
        """
        from graphvision_nodes.detectors.generator._whole_windows import likelihoods

        if self.prior.extent not in ((), image.extent):
            raise InputError(f"the prior is {self.prior.extent} but the image {image.extent}")
        tile = tile or Region.whole(image.extent)
        sigma = self.sigma or image.measured().noise or 1.0
        levels = level_range(image, self.levels, sigma)
        log_scale, relative = likelihoods(image.grey(), tile, *self._prepared(sigma, levels))
        return Likelihood(
            log_scale, relative, self.prior, self.window**2, levels, self.weight, image.noise
        )


def _window_of(functions: list[Array]) -> int:
    window, *others = sorted({math.isqrt(rows.shape[1] - 2) for rows in functions})
    if others:
        raise InputError(f"the bases have windows of {window} and {others[0]} pixels a side")
    if window % 2 == 0 or window > LARGEST_WINDOW:
        raise InputError(f"a window's side is odd and at most {LARGEST_WINDOW}, not {window}")
    return window


def _checked_correlation(correlation: Array | None, window: int) -> Array:
    if correlation is None:
        return np.zeros((0, 0))
    _check_correlated(window)
    matrix, pixels = np.array(correlation, float), window * window
    if matrix.shape != (pixels, pixels) or not np.allclose(matrix, matrix.T):
        raise InputError(f"the noise's correlation matrix is symmetric and {pixels}×{pixels}")
    if np.linalg.eigvalsh(matrix)[0] < 1e-4:
        raise InputError("the noise's correlation matrix is singular; mix in some white noise")
    return matrix


def _stacked(functions: list[Array]) -> tuple[Array, Array]:
    """The rows that begin every hypothesis and then each one's own, and where those start."""
    first, common = functions[0], 0
    while all(len(f) > common and np.array_equal(f[common], first[common]) for f in functions):
        if first[common, -1]:  # a mean would make the filters' offsets differ
            break
        common += 1
    rows = np.concatenate([first[:common], *(each[common:] for each in functions)])
    return rows, np.cumsum([common, *(len(each) - common for each in functions)])


def _packed(
    rows: Array,
    starts: Array,
    log_weights: Array,
    label_starts: Array,
    correlation: Array,
    template_error: float,
    sigma: float,
    levels: float,
) -> Bases:
    spread, mean = rows[:, -2], rows[:, -1]
    return Bases(
        functions=rows[:, :-2] / sigma,
        common=int(starts[0]),
        starts=starts,
        label_starts=label_starts,
        log_weights=log_weights,
        stiffness=1 / spread,
        targets=mean / spread,
        least=np.where(np.isinf(spread), 2 * math.pi / levels**2, spread**-2),
        correlation=correlation,
        sigma=float(sigma),
        log_levels=math.log(levels),
        template_error=float(template_error),
    )
