"""Making a model's likelihood separable (§3.3, eq. 11–13).

In units of the noise, a Gaussian prior on a coefficient is one more sample, which only its own
function touches. Gram–Schmidt then makes each hypothesis's functions orthonormal, and the integral
over the coefficients becomes a product with one factor for each function,

    √(least / d) · exp(t² / 2),

where t is the function's correlation with the samples and d was its squared norm. `least` is the
prior's precision, or 2π/levels² for a uniform prior. A smaller d counts as `least`: a function
that the samples do not show leaves the likelihood as it is.
"""

import math
from typing import NamedTuple

import numpy as np

from graphvision import Array
from graphvision_nodes.detectors.generator.mirrors import Mirrored, grouped, mirrored


class Bases(NamedTuple):
    """The functions common to all hypotheses, then each hypothesis's own, sorted by label."""

    functions: Array  # (functions, pixels), over sigma
    common: int
    starts: Array  # of each hypothesis's functions, and the end
    label_starts: Array  # of each label's hypotheses, and the end
    log_weights: Array  # of each hypothesis, given its label
    stiffness: Array  # each function's entry in its prior's sample: 1 / spread
    targets: Array  # the value of that sample: mean / spread
    least: Array
    correlation: Array  # (pixels, pixels), or empty for white noise
    sigma: float
    log_levels: float
    template_error: float


class Filters(NamedTuple):
    """The filters and constants that all fully observed windows share."""

    whitening: Array  # grouped rows that decorrelate a window; empty for white noise
    common: Array  # (common, pixels + common), orthonormal
    own: Mirrored  # rows of pixels + common
    offsets: Array  # added to each correlation, for the priors' means
    constants: Array  # each hypothesis's log factor where all its correlations are 0
    base: float  # the log density of a window of zeros under the common functions alone
    spectra: Array  # of the own filters, for correlation by FFT; empty where that is not used


def _orthonormalise(rows: Array, done: int, least: Array) -> Array:
    """Gram–Schmidt, in place, on each set's rows after the first `done`. Gives Σ log √(least / d).

    Args:
        rows: (sets, rows, samples).
        least: (sets, rows − done).
    """
    total = np.zeros(len(rows))
    for i, floor in enumerate(least.T, done):
        row = rows[:, i]
        for earlier in rows.swapaxes(0, 1)[:i]:
            row -= np.vecdot(earlier, row)[:, None] * earlier
        square = np.maximum(np.vecdot(row, row), floor)
        row /= np.sqrt(square)[:, None]
        total += 0.5 * np.log(floor / square)
    return total


def separate(bases: Bases, block: int) -> Filters:
    """The filters for complete windows; with spectra on blocks of this side, unless it is 0."""
    functions, common = bases.functions, bases.common
    pixels = functions.shape[1]
    size = pixels + common
    base = -pixels * math.log(math.sqrt(2 * math.pi) * bases.sigma)
    whitening = bases.correlation
    if whitening.size:
        whitening = np.linalg.inv(np.linalg.cholesky(bases.correlation))
        functions = functions @ whitening.T
        base += np.log(whitening.diagonal()).sum()

    shared = np.hstack([functions[:common], np.diag(bases.stiffness[:common])])
    base += _orthonormalise(shared[None], 0, bases.least[None, :common])[0]
    own, offsets = np.zeros((len(functions), size)), np.zeros(len(functions))
    constants, counts = bases.log_weights.copy(), np.diff(bases.starts)
    for count in np.unique(counts):
        alike = np.flatnonzero(counts == count)
        members = bases.starts[alike, None] + np.arange(count)
        rows = np.zeros((len(alike), common + count, size + count))
        rows[:, :common, :size] = shared
        rows[:, common:, :pixels] = functions[members]
        rows[:, common:, size:] = bases.stiffness[members][:, None] * np.eye(count)
        targets = bases.targets[members]
        constants[alike] += _orthonormalise(rows, common, bases.least[members])
        constants[alike] -= 0.5 * np.vecdot(targets, targets)
        own[members] = rows[:, common:, :size]
        offsets[members] = np.vecdot(rows[:, common:, size:], targets[:, None])
    folded = mirrored(own[common:], pixels)

    spectra: Array = np.zeros((0, 0, 0), np.complex64)
    if block:
        window = math.isqrt(pixels)
        kernels = (own[common:, :pixels] / bases.sigma).reshape(-1, window, window)
        spectra = np.fft.rfft2(kernels.astype(np.float32), (block, block)).conj()
        folded = folded._replace(slots=np.arange(len(spectra)))
    return Filters(
        grouped(whitening),
        shared.astype(np.float32),
        folded,
        (offsets[common:] * (1 if block else folded.signs)).astype(np.float32),
        constants.astype(np.float32),
        float(base),
        spectra,
    )
