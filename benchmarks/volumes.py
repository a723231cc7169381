"""`edges-3d` beside ITK's Canny, and `regions-3d` beside Otsu's threshold and a watershed."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import graphvision
from benchmarks import peers
from benchmarks.page import Row
from benchmarks.regions import compared, pooled
from benchmarks.settings import Settings
from graphvision_nodes.evaluation.scores import Truth
from graphvision_nodes.fitting import Example, read_examples
from graphvision_nodes.scenes.solids import solids

EMBRYO_PIXEL, EMBRYO_Z_STEP = 0.8, 1.75  # µm


def surfaces(settings: Settings) -> Iterator[Row]:
    pipeline = graphvision.load("edges-3d").select("edges")
    conditions = (1, 10), (1, 40), (3, 20)
    for seed, (z_step, noise) in zip(settings.seeds(3), conditions, strict=False):
        scene = solids(seed, settings.pick(96, 32), z_step, noise)
        truth, volume = Truth(scene.surfaces[None]), np.asarray(scene.image)
        theirs = max(
            truth.matches(peers.itk_canny(volume, blur, high, z_step)).f_measure
            for blur, high in itertools.product((1, 1.5, 2.2), (2, 3.5, 5.5, 9))
        )
        ours = truth.matches(pipeline.run(image=scene.image)["edges"]).f_measure
        yield {"Z step": z_step, "Noise": noise, "F": f"{ours:.3f}", "Canny's F": f"{theirs:.3f}"}


def embryo_stacks(settings: Settings) -> list[Example]:
    return [
        replace(each, image=each.image.with_scale(f"{EMBRYO_PIXEL}um", f"{EMBRYO_Z_STEP}um"))
        for each in read_examples(settings.folder("embryos"))[: settings.pick(None, 1)]
    ]


def embryos(settings: Settings) -> Iterator[Row]:
    examples, pipeline = embryo_stacks(settings), graphvision.load("regions-3d").select("regions")
    ours = pooled((np.asarray(pipeline.run(image=e.image)["regions"]) for e in examples), examples)
    z_step = EMBRYO_Z_STEP / EMBRYO_PIXEL
    theirs = (
        pooled((peers.otsu_watershed(e.image.grey(), blur, 4, z_step) for e in examples), examples)
        for blur in (1, 2)
    )
    yield compared(ours, max(theirs, key=lambda counts: counts.f_measure))
