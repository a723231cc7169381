"""Priors, evidence and posteriors: the terms of Bayes' rule, over named labels."""

from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from graphvision.errors import InputError, unknown
from graphvision.tensors.base import Array, Raster
from graphvision.tensors.image import Image

Labels: TypeAlias = tuple[str, ...]
"""The names of the labels that a pixel can have, such as ("none", "boundary/45")."""

_SMALLEST_RATIO = 2.0**-100


def label_indices(labels: Labels, label: str) -> list[int]:
    """Return the indices of a label and its refinements: "boundary" also finds "boundary/45"."""
    found = [i for i, name in enumerate(labels) if f"{name}/".startswith(f"{label}/")]
    if not found:
        families = dict.fromkeys([*(name.partition("/")[0] for name in labels), *labels])
        raise InputError(unknown("label", label, families))
    return found


@dataclass(frozen=True, eq=False)
class Prior(Raster):
    """The probability of each label before the image is seen: (labels,) or (labels, H, W)."""

    labels: Labels
    probabilities: Array

    def array(self) -> Array:
        return self.probabilities

    @property
    def per_pixel(self) -> Array:
        """The probabilities in a shape that broadcasts against (labels, H, W)."""
        return self.probabilities if self.extent else self.probabilities[:, None, None]


class Evidence(Raster):
    """What an observation says about each pixel's label: `LabelRatios` or a `Likelihood`.

    A port of this type takes either, and uses only the ratios between a pixel's labels.

    Attributes:
        relative: (labels, H, W) float32, in proportion to each label's likelihood.
        prior: The model's own prior, which names the labels.
    """

    relative: Array
    prior: Prior

    @property
    def labels(self) -> Labels:
        """The names of the labels, in the order of the first axis."""
        return self.prior.labels

    def array(self) -> Array:
        with np.errstate(divide="ignore"):
            logs: Array = np.log(self.relative, dtype=np.float64)
        return logs

    def mean_relative(self) -> Array:
        """Return the mean of `relative` over the labels, weighted by the prior: (H, W) float32."""
        shares = self.prior.per_pixel.astype(np.float32, copy=False)
        mean: Array = self.layer(self.relative, 0) * self.prior.layer(shares, 0)
        for label in range(1, len(self.labels)):
            mean += self.layer(self.relative, label) * self.prior.layer(shares, label)
        return mean


@dataclass(frozen=True, eq=False)
class LabelRatios(Evidence):
    """How much likelier the observation is under one label than another, with no absolute scale.

    Learned models, calibrated strengths and votes give these. They can be pooled, but they need a
    density (`with_density`) to be combined. `numpy.asarray` gives their logarithms in float64.
    """

    relative: Array
    prior: Prior

    @classmethod
    def from_log(cls, log_ratios: ArrayLike, prior: Prior) -> Self:
        """Make ratios from natural logarithms, (labels, H, W), known up to a constant per pixel."""
        found = Likelihood.from_log(log_ratios, prior)
        ratios = cls(found.relative, prior)
        return ratios if found.dims == 2 else ratios.with_dims(found.dims)


@dataclass(frozen=True, eq=False)
class Likelihood(Evidence):
    """The probability density of what is observed around each pixel, given each label.

    The density is stored as `exp(log_scale) * relative[label]`. Log-likelihoods reach -10⁵, so a
    single float32 would lose the ratios between labels. Ratios are clipped at 2⁻¹⁰⁰, and a
    combination keeps them exactly down to 2⁻⁴⁰. `numpy.asarray` gives the log-likelihoods, (labels,
    H, W) in float64.

    Attributes:
        log_scale: (H, W) float32.
        relative: (labels, H, W) float32, of the order of 1 for a pixel's likeliest label.
        prior: The model's own prior, which names the labels.
        support: How many samples around a pixel the model explains, such as 25 for a 5×5 window.
        levels: The range of a sample. A sample that no model explains has the density 1/levels.
        weight: The model's prior probability, relative to those it is combined with.
        noise: The standard deviation of the image's noise. `combine` uses it to extend a small
            window to a larger one. In a pipeline it is taken from the node's image.
    """

    log_scale: Array
    relative: Array
    prior: Prior
    support: int = 1
    levels: float = 256.0
    weight: float = 1.0
    noise: float | None = None

    @classmethod
    def from_log(
        cls, log_likelihoods: ArrayLike, prior: Prior, support: int = 1, levels: float = 256.0
    ) -> Self:
        """Make a likelihood from natural logarithms, shaped (labels, H, W) or (labels, D, H, W)."""
        logs = np.asarray(log_likelihoods)
        if logs.ndim not in (3, 4) or len(logs) != len(prior.labels):
            raise InputError(
                f"log-likelihoods of shape {logs.shape} do not fit ({len(prior.labels)}, H, W)"
            )
        # Subtracting the rounded scale leaves its rounding error to `relative`, which can hold it.
        peak = np.maximum(logs.max(0), -1e30)
        scale = peak.astype(np.float32)
        anchor = np.where(abs(peak) < 1e6, scale, peak)
        ratios = np.maximum(logs - anchor, np.log(_SMALLEST_RATIO))
        made = cls(scale, np.exp(ratios, dtype=np.float32, order="C"), prior, support, levels)
        return made if logs.ndim == 3 else made.with_dims(3)

    def array(self) -> Array:
        logs = super().array()
        logs += np.expand_dims(self.log_scale, -self.dims - 1)
        return logs

    def made_from(self, source: object, tiled: bool) -> Self:
        if self.noise or not isinstance(source, Image | Likelihood):
            return self
        informed = replace(self, noise=source.noise)
        return informed if self.dims == 2 else informed.with_dims(self.dims)

    def log_evidence(self) -> Array:
        """Return the log density of the observation, averaged over the labels: (H, W) float64."""
        logs: Array = np.add(np.log(self.mean_relative()), self.log_scale, dtype=np.float64)
        return logs


@dataclass(frozen=True, eq=False)
class Posterior(Raster):
    """The probability of each label given the image: (labels, H, W) float32."""

    labels: Labels
    probabilities: Array

    def array(self) -> Array:
        return self.probabilities

    def of(self, label: str) -> Array:
        """Return the probability of a label, summed over its refinements: (H, W)."""
        first, *rest = (
            self.layer(self.probabilities, i) for i in label_indices(self.labels, label)
        )
        if not rest:
            return first
        total: Array = first + rest[0]
        for more in rest[1:]:
            total += more
        return np.minimum(total, 1, out=total)
