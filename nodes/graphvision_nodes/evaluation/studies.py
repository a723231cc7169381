"""The dissertation's experiments on artificial images (§3.5 and §5.8)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

from graphvision import Array, Pipeline, RunOptions, Tensor, load
from graphvision_nodes.evaluation.comparison import RATES
from graphvision_nodes.evaluation.scores import Counts, Truth
from graphvision_nodes.scenes.scene import CLUTTERED_SCENES, SceneKind, scene

Key: TypeAlias = tuple[str, int, str]  # operator, noise level, kind of scene

NOISE_LEVELS = (4, 8, 12, 16, 20, 24, 32)
USUAL_NOISE = 12
WINDOWS = (5, 7, 9)
SETTINGS: dict[tuple[str, str], tuple[float, ...]] = {
    ("Sobel", "threshold"): (100, 140, 180, 220, 260, 300, 380, 460, 600),
    ("Nalwa", "offset"): (0.2, 0.3, 0.4, 0.5, 0.6, 0.7),
    ("Nalwa", "threshold"): (0.4, 0.6, 0.8, 1.0, 1.2, 1.6, 2.0),
}
_SHOWN = 256  # pixels a side


@cache
def _load(name: str, **params: object) -> Pipeline:
    return load(name, **params).select("edges")


def _generator(sigmas: Sequence[int], windows: Sequence[int]) -> Pipeline:
    return _load("sher1987", sigmas=tuple(sigmas), windows=tuple(windows))


def _operators(noise: int) -> dict[str, Pipeline]:
    """The operators to compare. Those called "tuned" are given the image's noise level."""
    return {
        **{f"{w}×{w}, σ=12": _generator([12], [w]) for w in WINDOWS},
        **{f"{w}×{w}, tuned": _generator([noise], [w]) for w in WINDOWS},
        **{f"5×5, σ={sigma}": _generator([sigma], [5]) for sigma in (4, 8, 16)},
        "5×5, σ combined": _generator([4, 8, 12, 16], [5]),
        "windows combined, σ=12": _generator([12], WINDOWS),
        "Sobel": _load("sobel"),
        "Nalwa": _load("nalwa", sigma=noise),
        "Nalwa, offset 0.5": _load("nalwa", sigma=noise, offset=0.5),
        "Canny": _load("canny"),
    }


def _settings() -> dict[str, Pipeline]:
    """The baselines around the settings that §3.5.4 found best."""
    return {
        f"{name}, {setting} {value}": _load(name.lower(), **{setting: value})
        for (name, setting), values in SETTINGS.items()
        for value in values
    }


@dataclass(frozen=True)
class Measurements:
    """Errors by operator, noise level and kind of scene, and the first scene of each kind.

    `pictures` holds each operator's decision, and the scene itself as the operator "image".
    """

    counts: Mapping[Key, Counts]
    pictures: Mapping[Key, Array]

    def rate(
        self,
        operator: str,
        noise: int,
        measure: str = "error_rate",
        kinds: Sequence[str] = CLUTTERED_SCENES,
    ) -> float:
        pooled = sum((self.counts[operator, noise, kind] for kind in kinds), Counts())
        return float(getattr(pooled, measure))

    def rows(self) -> Iterator[dict[str, str | float]]:
        """Every rate, for all the scenes and for each kind."""
        groups = [("all", CLUTTERED_SCENES), *((kind, (kind,)) for kind in CLUTTERED_SCENES)]
        for operator, noise in dict.fromkeys(key[:2] for key in self.counts):
            for name, kinds in groups:
                rates = {measure: self.rate(operator, noise, measure, kinds) for measure in RATES}
                yield {"operator": operator, "noise": noise, "scenes": name, **rates}

    def summary(self) -> list[dict[str, str | float]]:
        """Each operator's total error rate at each noise level."""
        return [
            {"operator": name, **{str(noise): self.rate(name, noise) for noise in NOISE_LEVELS}}
            for name in _operators(USUAL_NOISE)
        ]


def measure(
    scenes: Iterable[tuple[SceneKind, int]], size: int = 256, options: RunOptions | None = None
) -> Measurements:
    """Run every operator at every noise level on each kind of scene and seed."""
    counts: dict[Key, Counts] = {}
    pictures: dict[Key, Array] = {}
    for kind, seed in scenes:
        truth = Truth(scene(kind=kind, size=size, seed=seed).boundary)
        for noise in NOISE_LEVELS:
            image = scene(kind=kind, size=size, seed=seed, noise=noise).image
            pictures.setdefault(("image", noise, kind), _corner(image))
            operators = _operators(noise) | (_settings() if noise == USUAL_NOISE else {})
            for name, pipeline in operators.items():
                key, edges = (name, noise, kind), pipeline.run(options, image=image)["edges"]
                counts[key] = counts.get(key, Counts()) + truth.errors(edges)
                pictures.setdefault(key, _corner(edges))
    return Measurements(counts, pictures)


def _corner(picture: Tensor) -> Array:
    return picture.array()[:_SHOWN, :_SHOWN].copy()
