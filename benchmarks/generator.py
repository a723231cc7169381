"""The general likelihood generator: its models' speed, and where FFT correlation starts to pay."""

from functools import partial
from unittest import mock

import numpy as np
from timing import median_seconds, noisy_discs

import graphvision
from graphvision import Image, Prior
from graphvision_nodes.detectors import generator

SIDE = 512
MODELS = [
    "step_edge, prior: prior",
    "facet_edge, prior: prior, degree: 0",
    "facet_edge, prior: prior, degree: 1",
    "facet_edge, prior: prior, degree: 1, correlation: 0.3",
    "facet_edge, prior: prior, degree: 3",
    "thin_line",
    "shadow_edge",
    "corner_model",
    "corner_model, kind: junction",
    "occlusion_edge",
]


def models(image):
    print("5×5 window, on all threads: Mpx/s")
    for model in MODELS:
        pipeline = graphvision.from_yaml(f"""
            inputs: {{image: Image}}
            nodes:
              prior: {{use: boundary_prior}}
              model: {{use: {model}, image: image, sigma: 12}}
            outputs: {{model: model}}""")
        [seconds] = median_seconds([partial(pipeline.run, image=image)], rounds=3)
        print(f"{model.replace(', prior: prior', ''):42}{image.size / seconds / 1e6:6.1f}")


def correlation(image):
    print("64 filters, on one thread, away from the frame: window, ms direct, ms by FFT")
    rng, prior = np.random.default_rng(0), Prior(("a",), np.ones(1))
    tile = graphvision.Region(SIDE, SIDE, SIDE, SIDE, 3 * SIDE, 3 * SIDE)
    for window in 15, 25, 33, 63:
        bases, jobs = rng.normal(0, 1, (64, 1, window, window)), []
        for smallest in np.inf, 0:
            with mock.patch.object(generator, "_SMALLEST_BY_FFT", smallest):
                hypotheses = [generator.Hypothesis("a", basis) for basis in bases]
                model = generator.WindowModel(prior, hypotheses, sigma=12)
                jobs.append(partial(model.likelihood, Image.convert(image), tile))
                jobs[-1]()  # the first call chooses
        print(window, *(f"{seconds * 1e3:6.0f}" for seconds in median_seconds(jobs, rounds=1)))


if __name__ == "__main__":
    models(noisy_discs(SIDE))
    correlation(noisy_discs(SIDE))
