"""The speed of single models, and of sweeps of step detectors."""

from collections.abc import Iterator
from functools import partial

import graphvision
from benchmarks.page import Row, figure
from benchmarks.scenes import noisy_discs
from benchmarks.settings import Settings
from benchmarks.timing import median_seconds

MODELS = [
    "step_edge, prior: prior",
    "facet_edge, prior: prior, degree: 0",
    "facet_edge, prior: prior, degree: 1",
    "facet_edge, prior: prior, degree: 3",
    "thin_line",
    "shadow_edge",
    "corner_model",
    "corner_model, kind: junction",
    "occlusion_edge",
]


def _alone(model: str) -> graphvision.Pipeline:
    return graphvision.from_yaml(f"""
        inputs: {{image: Image}}
        nodes:
          prior: {{use: boundary_prior}}
          model: {{use: {model}, image: image, sigma: 12}}
        outputs: {{model: model}}""")


def rates(settings: Settings) -> Iterator[Row]:
    image = noisy_discs(settings.pick(1024, 64))
    own = {"sigmas": [3, 6, 9, 13, 18, 25], "windows": [3, 5, 7, 9, 11]}
    cases = {f"`{each.replace(', prior: prior', '')}`": (_alone(each), 1) for each in MODELS} | {
        "`sher1987`": (graphvision.load("sher1987"), 12),
        "`sher1987` with 6 noise levels × windows 3 to 11": (
            graphvision.load("sher1987", **own),
            30,
        ),
    }
    seconds = median_seconds([partial(each.run, image=image) for each, _ in cases.values()])
    for (title, (_, count)), taken in zip(cases.items(), seconds, strict=True):
        each = taken / count / image.size * 1e9
        yield {"Model": title, "Detectors": count, "ns a pixel and detector": figure(each)}
