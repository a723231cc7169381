"""Priors that say which labels go well beside each other."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, TypeAlias

import numpy as np
import pydantic

from graphvision import Array, Evidence, Fit, InputError, Labels, Prior, label_indices, node
from graphvision_nodes.labels import NONE, angle_of, family, usual_prior

# (dy, dx) to each neighbour: right, left, below, above, then the diagonals. Opposites are paired.
STEPS = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1)])

_LIMIT = 1e4  # the product of eight such factors stays within float32

Factor: TypeAlias = Annotated[float, pydantic.Field(ge=1 / _LIMIT, le=_LIMIT)]
Pairs: TypeAlias = dict[str, dict[str, Factor]] | None
Nats: TypeAlias = Annotated[float, pydantic.Field(ge=0, le=8)]
EvidenceWeight: TypeAlias = Annotated[float, pydantic.Field(gt=0, le=1)]


@dataclass(frozen=True, eq=False)
class Field(Prior):
    """A Markov random field: a prior at each pixel, times a factor for each pair of neighbours.

    Attributes:
        factors: `compatibilities`, flattened, as they are the same for every tile.
        evidence_weight: The power to which each pixel's likelihood is raised.
        axial: The factors between planes of a volume, flattened. If None, planes are independent.
    """

    factors: Array
    evidence_weight: float = 1.0
    axial: Array | None = None

    @property
    def compatibilities(self) -> Array:
        """[k, a, b] is the factor for label a at a pixel and b at its neighbour `STEPS[k]`."""
        return self.factors.reshape(-1, len(self.labels), len(self.labels))


def _prior_of(model: Prior | Evidence) -> Prior:
    return model.prior if isinstance(model, Evidence) else model


def _table(labels: Labels, pairs: Mapping[str, Mapping[str, float]] | None, both: bool) -> Array:
    """The stated factors, and 1 for other pairs. With `both`, a pair counts in either order."""
    table = np.full((len(labels), len(labels)), np.nan)
    for first, row in (pairs or {}).items():
        for second, factor in row.items():
            table[np.ix_(label_indices(labels, first), label_indices(labels, second))] = factor
    if both:
        for a, b in np.argwhere(abs(table - table.T) > 0):
            raise InputError(
                f"{labels[a]} beside {labels[b]} is both {table[a, b]:g} and {table[b, a]:g};"
                " where the order matters, use `rightward` and `downward`"
            )
        table = np.fmax(table, table.T)
    return np.where(np.isnan(table), 1.0, table)


def _stated_factors(
    model: Labels, same: float, pairs: Pairs, rightward: Pairs, downward: Pairs, neighbours: int
) -> Array:
    if neighbours not in (4, 8):
        raise InputError(f"a pixel has 4 or 8 neighbours, not {neighbours}")
    anywhere = same ** np.eye(len(model)) * _table(model, pairs, both=True)
    right, below = (anywhere * _table(model, side, both=False) for side in (rightward, downward))
    factors = np.stack([right, right.T, below, below.T, *[anywhere] * (neighbours - 4)])
    if factors.min() < 1 / _LIMIT or factors.max() > _LIMIT:
        raise InputError(f"a pair's factors multiply to more than {_LIMIT:g} or under {1 / _LIMIT}")
    return factors.astype(np.float32).ravel()


@node(
    halo=0,
    labels="model",
    check=_stated_factors,
    fit=Fit(("same", "pairs", "rightward", "downward", "evidence_weight")),
)
def label_field(
    model: Prior | Evidence,
    *,
    same: Factor = 1.0,
    pairs: Pairs = None,
    rightward: Pairs = None,
    downward: Pairs = None,
    neighbours: int = 4,
    evidence_weight: EvidenceWeight = 1.0,
) -> Field:
    """A field over any labels, from stated compatibilities.

    A labelling's probability is multiplied by a factor for each pair of neighbours: above 1 for
    labels that attract, and below for those that repel. All factors that apply to a pair multiply.

    Args:
        model: A prior, or evidence that carries one. It gives the labels, and their prior at each
            pixel.
        same: The factor for two equal labels (the Potts model).
        pairs: Factors for labels side by side in either order, as in `{nucleus: {outside: 0.01}}`.
        rightward: Factors by a pixel's label, then that of the pixel to its right.
        downward: Factors by a pixel's label, then that of the pixel below it.
        neighbours: 4, or 8 with the diagonals. A volume adds the two in the next planes, to which
            `same` and `pairs` apply.
        evidence_weight: The power to which each pixel's likelihood is raised. Use less than 1 where
            windows overlap.
    """
    prior = _prior_of(model)
    factors = _stated_factors(prior.labels, same, pairs, rightward, downward, neighbours)
    axial = _stated_factors(prior.labels, same, pairs, None, None, 4)[: len(prior.labels) ** 2]
    return Field(prior.labels, prior.probabilities, factors, evidence_weight, axial)


def curve_labels(model: Labels) -> list[int]:
    oriented = [i for i, label in enumerate(model) if angle_of(label) is not None]
    if NONE not in model or not oriented:
        raise InputError(
            f"a field of curves needs the labels none, boundary/ANGLE, ... but has"
            f" {', '.join(model)}; label_field makes a field over any labels"
        )
    return oriented


@lru_cache(maxsize=16)
def _curve_factors(
    labels: Labels, prior: tuple[float, ...], continuity: float, thinness: float, stiffness: float
) -> Array:
    curves = curve_labels(labels)
    angles = np.radians([angle_of(labels[i]) or 0.0 for i in curves])
    families = np.array([family(labels[i]) for i in curves])
    sideways = np.sin(angles - np.arctan2(-STEPS[:, :1], STEPS[:, 1:])) ** 2
    sideways = (sideways[:, :, None] + sideways[:, None, :]) / 2
    turn = np.sin(angles[:, None] - angles) ** 2
    logs = continuity * (1 - sideways) - thinness * sideways - stiffness * turn
    logs *= families[:, None] == families
    linked = np.exp(np.pad(logs, ((0, 0), (1, 0), (1, 0))))

    # Sinkhorn's scaling: a neighbour that is drawn from the prior says nothing about this pixel.
    members = np.array([labels.index(NONE), *curves])
    shares = np.array(prior)[members]
    scale = np.ones(linked.shape[:2])
    for _ in range(40):
        scale = np.sqrt(scale / np.einsum("kab,kb->ka", linked, scale * shares / shares.sum()))
    factors = np.ones((len(STEPS), len(labels), len(labels)), np.float32)
    factors[:, members[:, None], members] = linked * (scale[:, :, None] * scale[:, None, :])
    return factors.clip(1 / _LIMIT, _LIMIT).ravel()


@node(
    halo=0,
    labels="model",
    check=curve_labels,
    fit=Fit(("continuity", "thinness", "stiffness", "evidence_weight")),
)
def curve_field(
    model: Prior | Evidence,
    *,
    continuity: Nats = 4.0,
    thinness: Nats = 2.5,
    stiffness: Nats = 1.0,
    evidence_weight: EvidenceWeight = 0.5,
) -> Field:
    """A field over oriented labels that favours thin, continuous, smooth curves.

    Labels link within a family, such as "boundary" or "line". A label with no angle, such as
    "corner", is left to the evidence, and curves can end at it freely.

    Args:
        model: A prior, or evidence that carries one. It gives the labels, and their prior at each
            pixel.
        continuity: The gain, in nats, for two neighbours in line with each other.
        thinness: The cost, in nats, of two curve pixels that lie side by side.
        stiffness: The cost, in nats, of a right angle between two neighbours.
        evidence_weight: The power of each pixel's likelihood. Neighbours' windows overlap, so at
            1 the same noise would count several times.
    """
    prior = _prior_of(model)
    shares = usual_prior(prior).probabilities
    factors = _curve_factors(prior.labels, tuple(shares), continuity, thinness, stiffness)
    return Field(prior.labels, prior.probabilities, factors, evidence_weight)
