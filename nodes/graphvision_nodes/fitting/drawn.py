"""Drawn scenes as labelled examples. `examples.SCENES` names them."""

from collections.abc import Callable
from functools import partial

import numpy as np
from skimage.segmentation import expand_labels

from graphvision import Array, Image
from graphvision_nodes.fitting.examples import Example, as_volume
from graphvision_nodes.scenes.bacteria import bacteria as colony
from graphvision_nodes.scenes.boundaries import boundary_scene, plain_scene
from graphvision_nodes.scenes.histology import tissue_section
from graphvision_nodes.scenes.lines import cluttered_lines
from graphvision_nodes.scenes.materials import MATERIALS, scribbles
from graphvision_nodes.scenes.materials import materials as mosaic
from graphvision_nodes.scenes.objects import object_field
from graphvision_nodes.scenes.particles import particles as grains
from graphvision_nodes.scenes.solids import Solids
from graphvision_nodes.scenes.solids import nuclei as nuclei_stack
from graphvision_nodes.scenes.solids import solids as solid_shapes
from graphvision_nodes.scenes.textures import texture_mosaic
from graphvision_nodes.scenes.varied import TrainingScene, training_scene


def _stack(kind: str, draw: Callable[[int], Solids], seed: int) -> Example:
    image, surfaces, regions = draw(seed)
    return Example(f"{kind}-{seed}", as_volume(image), regions, surfaces)


def _field(kind: str, draw: Callable[[int], tuple[Array, Array]], seed: int) -> Example:
    image, labels = draw(seed)
    return Example(f"{kind}-{seed}", Image(image), labels)


def _boundaries(kind: str, draw: Callable[[int], TrainingScene], seed: int) -> Example:
    image, canvas = draw(seed)
    return Example(f"{kind}-{seed}", Image(image), canvas.regions, *canvas.shared_boundary())


def outlined(seed: int) -> Example:
    """Nuclei as a labeller outlines them: in each stack up to three tenths of a radius too wide."""
    stack = nuclei(seed)
    labels = stack.objects()
    radius = np.cbrt(np.count_nonzero(labels) / max(labels.max(), 1) / (4 / 3 * np.pi))
    wider = np.random.default_rng([seed, 1]).uniform(0, 0.3) * radius
    return Example(f"outlined-{seed}", stack.image, expand_labels(labels, wider))


def varied(seed: int) -> Example:
    image, canvas = training_scene(seed)
    marks = canvas.regions, canvas.boundary, canvas.direction
    return Example(f"varied-{seed}", Image(image), *marks)


def textures(seed: int) -> Example:
    image, canvas = texture_mosaic(seed)
    return Example(f"textures-{seed}", Image(image), canvas.regions, canvas.boundary)


def materials(seed: int) -> Example:
    image, classes = mosaic(seed)
    name, strokes = f"materials-{seed}", scribbles(classes, seed)
    return Example(name, Image.convert(image), classes=strokes, class_names=MATERIALS)


def lines(seed: int) -> Example:
    image, centres = cluttered_lines(seed)
    return Example(f"lines-{seed}", Image.convert(image), boundaries=centres != 0, signs=centres)


objects = partial(_field, "objects", object_field)
tissue = partial(_field, "tissue", tissue_section)
bacteria, particles = partial(_field, "bacteria", colony), partial(_field, "particles", grains)
solids, nuclei = partial(_stack, "solids", solid_shapes), partial(_stack, "nuclei", nuclei_stack)
boundaries = partial(_boundaries, "boundaries", boundary_scene)
plain = partial(_boundaries, "plain", plain_scene)
