"""The three terms of Bayes' rule, each over named labels."""

from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from graphvision.errors import InputError, unknown
from graphvision.tensors.base import Array, Raster
from graphvision.tensors.image import Image

Labels: TypeAlias = tuple[str, ...]

_SMALLEST_RATIO = 2.0**-100


def label_indices(labels: Labels, label: str) -> list[int]:
    """Where `label` and its refinements stand: "boundary" also finds "boundary/45"."""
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

    A port of this type takes either. Only the ratios between a pixel's labels count there.

    Attributes:
        relative: (labels, H, W) float32, in proportion to each label's likelihood.
        prior: The model's own prior, which names the labels.
    """

    relative: Array
    prior: Prior

    @property
    def labels(self) -> Labels:
        return self.prior.labels

    def array(self) -> Array:
        with np.errstate(divide="ignore"):
            logs: Array = np.log(self.relative, dtype=np.float64)
        return logs

    def mean_relative(self) -> Array:
        """`relative`, averaged over the labels by their prior: (H, W) in float32."""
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
        """From natural logarithms, (labels, H, W). A constant at each pixel makes no difference."""
        found = Likelihood.from_log(log_ratios, prior)
        ratios = cls(found.relative, prior)
        return ratios if found.dims == 2 else ratios.with_dims(found.dims)


@dataclass(frozen=True, eq=False)
class Likelihood(Evidence):
    """The probability density of what is observed around each pixel, given each label.

    It is `exp(log_scale) * relative[label]`. Log-likelihoods reach -10⁵, where float32 would lose
    the ratios between labels unless they were kept apart. Ratios stop at 2⁻¹⁰⁰, and a
    combination keeps them exactly down to 2⁻⁴⁰.
    `numpy.asarray` gives the log-likelihoods, (labels, H, W) in float64.

    Attributes:
        log_scale: (H, W) float32.
        relative: (labels, H, W) float32, of the order of 1 for a pixel's likeliest label.
        prior: The model's own prior, which names the labels.
        support: How many samples around a pixel the model explains.
        levels: The range of a sample, so that knowing nothing has density 1/levels.
        weight: The model's prior probability, relative to those it is combined with.
        noise: The noise in the image, which says what a sample outside the window costs when
            `combine` extends it. In a pipeline it comes from the node's image.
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
        """From natural logarithms, shaped (labels, H, W) or (labels, D, H, W)."""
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
        """The log density of the observation whatever the label, (H, W) in float64."""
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
        """The probability of a label together with its refinements, (H, W)."""
        first, *rest = (
            self.layer(self.probabilities, i) for i in label_indices(self.labels, label)
        )
        if not rest:
            return first
        total: Array = first + rest[0]
        for more in rest[1:]:
            total += more
        return np.minimum(total, 1, out=total)
