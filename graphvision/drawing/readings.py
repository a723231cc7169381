"""What each type of tensor holds at one pixel. Every function takes a crop of that pixel."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from graphvision.drawing.summaries import caption, number
from graphvision.tensors.base import Array, Raster
from graphvision.tensors.evidence import Evidence, Likelihood, Posterior, Prior
from graphvision.tensors.explanation import Explanation
from graphvision.tensors.image import Image
from graphvision.tensors.maps import LabelMap, Map


def reading(here: object) -> str:
    """The value in a few words, such as "0.25" or "boundary 93%"."""
    match here:
        case Evidence() if here.extent == (1, 1):
            return _likeliest(here.labels, _posterior(here))
        case Posterior() | Prior() if here.extent in ((), (1, 1)):
            return _likeliest(here.labels, here.probabilities.ravel())
        case Raster() if here.extent == (1, 1):
            return _values(here)
    return caption(here)


def details(here: object) -> Explanation | None:
    """What `reading` leaves out: a type's own explanation, or a row for each label."""
    if not (isinstance(here, Raster) and here.extent == (1, 1)):
        return None
    if own := here.explain():
        return own
    if isinstance(here, Posterior | Prior):
        shares = np.nan_to_num(here.probabilities.ravel())
        return Explanation("", {"label": here.labels, "probability": shares}, bar="probability")
    if not isinstance(here, Evidence):
        return None
    logs = np.asarray(here).ravel()
    name, offset = ("log L", 0) if isinstance(here, Likelihood) else ("log ratio", logs[0])
    columns = {
        "label": here.labels,
        name: [f"{log:.2f}" for log in logs - offset],
        "prior": [f"{prior:.3g}" for prior in here.prior.probabilities.ravel()],
        "posterior": _posterior(here),
    }
    return Explanation("", columns, bar="posterior")


def _posterior(evidence: Evidence) -> Array:
    joint = evidence.relative.ravel().astype(float) * evidence.prior.probabilities.ravel()
    shares: Array = np.nan_to_num(joint / max(joint.sum(), 1e-300))
    return shares


def _likeliest(labels: tuple[str, ...], probabilities: Array) -> str:
    """The likeliest label, where each label's probability includes its refinements'."""
    families: dict[str, float] = defaultdict(float)
    for label, probability in zip(labels, probabilities, strict=True):
        families[label.partition("/")[0]] += probability
    likeliest = max(families, key=families.__getitem__)
    return f"{likeliest} {families[likeliest]:.0%}"


def _values(here: Raster) -> str:
    match here:
        case LabelMap(values=values, labels=labels):
            index = int(values.item())
            return labels[index] if labels else f"region {index}" if index else "no region"
        case Image() if np.isnan(here.floats()).any():
            return "unobserved"
        case Image() | Map():
            return _numbers(np.asarray(here))
    return "; ".join(_fields(here))


def _fields(here: Raster) -> Iterator[str]:
    for name, value in vars(here).items():
        if isinstance(value, Raster) and value.extent:
            yield f"{name} {reading(value)}"
        elif np.ndim(value) >= 2:
            yield f"{name} {_numbers(value)}"


def _numbers(values: Array) -> str:
    return ", ".join(map(number, values.ravel()[:8])) + ", …" * (values.size > 8)
