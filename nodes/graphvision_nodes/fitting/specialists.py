"""Refitting the shipped weights of `regions`: a specialist, or the network that chooses one.

python -m graphvision_nodes.fitting.specialists NAME DATA MINUTES FILE
"""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from graphvision import (
    Array,
    Fittable,
    FittedNode,
    Image,
    Region,
    RunOptions,
    WeightsFile,
    shipped_weights,
)
from graphvision_nodes.detectors.learned.network import pyramid
from graphvision_nodes.detectors.learned.specialists import HALVINGS, KINDS, VOTER, weights_name
from graphvision_nodes.evaluation.kinds import TruthKind
from graphvision_nodes.fitting.augmentation import Sample
from graphvision_nodes.fitting.budget import Budget
from graphvision_nodes.fitting.examples import (
    BODY,
    Example,
    Lazy,
    drawn_examples,
    each_of,
    read_examples,
)
from graphvision_nodes.fitting.holding_out import hold_out
from graphvision_nodes.fitting.job import Job, inputs_for
from graphvision_nodes.fitting.networks import fit_network
from graphvision_nodes.fitting.objects import fit_acceptance
from graphvision_nodes.fitting.training import Recipe, train
from graphvision_nodes.labels import NONE
from graphvision_nodes.preprocess.resampling import halve
from graphvision_nodes.scenes.faults import as_bytes
from graphvision_nodes.scenes.histology import restained
from graphvision_nodes.scenes.particles import lettered

Source = Sequence[Example]
Change = Callable[[np.random.Generator, Array], Array]

_SCENES, _COPIES = 500, 400
_VOTERS = 600  # examples of each kind
_VOTER = Recipe(side=48, batch=32, learning_rate=3e-3)
_SIDE = 288  # of a varied copy
CREDITS = {
    "nuclei": "The 2018 Data Science Bowl (BBBC038, Broad Institute, CC0), and drawn scenes.",
    "tissue": "TNBC (Naylor, Laé, Reyal and Walter, 2019, CC BY 4.0), the 2018 Data Science Bowl"
    " (BBBC038, Broad Institute, CC0), and drawn scenes.",
    "cells": "Usiigaci (Tsai, Gajda, Sloan, Rares and Shen, 2019, MIT), and drawn scenes.",
    "particles": "EMPS (Yildirim and Cole, 2021, MIT), and drawn scenes.",
    "shapes": "Drawn scenes, and the 2018 Data Science Bowl (BBBC038, Broad Institute, CC0).",
}


def _copy(source: Source, zooms: tuple[float, float], change: Change | None, index: int) -> Example:
    """A part of an example at another magnification. Its contrast is then estimated anew."""
    from scipy import ndimage

    example, rng = source[index % len(source)], np.random.default_rng(index)
    zoom, extent = np.exp(rng.uniform(*np.log(zooms))), example.image.extent
    shape = np.minimum(extent, int(_SIDE / zoom)).tolist()
    corner = rng.integers(np.subtract(extent, shape) + 1).tolist()
    part = example.crop(Region.at(corner, shape, extent))
    blur = 0.5 * np.sqrt(max(zoom**-2 - 1, 0))
    planes = (ndimage.gaussian_filter(plane, blur) for plane in part.image.floats())
    channels = np.array([ndimage.zoom(plane, zoom, order=2, mode="nearest") for plane in planes])
    channels = change(rng, channels) if change else channels
    labels = ndimage.zoom(part.objects(), zoom, order=0, mode="nearest")
    return Example(f"{example.name} {index}", Image(channels), labels)


def _stained(rng: np.random.Generator, channels: Array) -> Array:
    return restained(rng, channels) if len(channels) == 3 else channels


def _lettered(rng: np.random.Generator, channels: Array) -> Array:
    return lettered(rng, as_bytes(channels.mean(0)))[None]


def _copies(source: Source, zooms: tuple[float, float], change: Change | None = None) -> Source:
    return Lazy(_COPIES, partial(_copy, source, zooms, change))


def _bodies(cells: Source) -> Source:
    return Lazy(len(cells), lambda at: replace(cells[at], image=cells[at].inputs[BODY], inputs={}))


@cache
def _read(folder: Path) -> Source:
    return read_examples(folder, kind=TruthKind.REGIONS)


def _nuclei(data: Path) -> tuple[Source, Source]:
    """The fluorescent fields, and the rest."""
    fields = _read(data / "nuclei")
    glowing = [each for each in fields if each.name.startswith("fluorescence")]
    return glowing, [each for each in fields if each not in glowing]


def sources(kind: str, data: Path) -> tuple[list[Source], list[Source]]:
    """The examples of a kind, and those of others that its specialist must cope with too.

    A source is listed as often as it is to be used.
    """
    drawn = partial(drawn_examples, count=_SCENES, seed=len(kind))
    plain, rods, particles = drawn("objects"), drawn("bacteria"), drawn("particles")
    glowing, stained = _nuclei(data) if kind in ("nuclei", "tissue") else ((), ())
    if kind == "nuclei":
        return [*[glowing] * 6, _copies(glowing, (0.6, 3))], [plain, plain, particles]
    if kind == "shapes":
        return [plain, _copies(plain, (1, 3))] * 2, []
    real = _read(data / {"cells": "phase"}.get(kind, kind))
    if kind == "tissue":
        copies = [_copies(real, (0.5, 1.3), _stained)] * 3 + [
            _copies(stained, (0.7, 1.4), _stained)
        ]
        return [*[real, stained, drawn("tissue")] * 2, *copies], [plain]
    if kind == "cells":
        copies = [_copies(real, (0.6, 2))] * 2
        return [*[real] * 4, *copies, *[rods] * 3, _bodies(drawn("unstained"))], [plain]
    copies = [_copies(real, (0.4, 2.5), _lettered), _copies(real, (1, 4))]
    own = [real, real, *copies, particles]
    return own, [plain, plain, rods, particles, particles]


@cache  # so that a line is not repeated
def _say(line: str) -> None:
    print(line, file=sys.stderr)


def _job(pipeline: Fittable, node: str, examples: list[Source], minutes: float) -> Job:
    node = next((each for each in pipeline.nodes if each.startswith(node)), node)
    budget = Budget(60 * minutes, report=lambda _, note: _say(f"{node}: {note}"))
    return Job(replace(pipeline, options=RunOptions(1)), node, *hold_out(examples, 0), budget, 0)


def _acceptance(pipeline: Fittable, examples: list[Source]) -> FittedNode:
    job = _job(pipeline, "found", examples, math.inf)
    [values] = fit_acceptance(replace(job, training=[]))  # the held-out examples are enough
    return FittedNode("accept_regions", values)


def fit_specialist(kind: str, data: Path, minutes: float) -> WeightsFile:
    """Trains the shipped specialist further, unless `minutes` is 0, and refits its acceptance."""
    own, others = sources(kind, data)
    nodes = dict(shipped_weights(weights_name(kind)).nodes)
    pipeline = Fittable.load("regions", specimen=kind)
    if minutes:  # the odd scales add variety
        varied = Fittable.load("regions", specimen=kind, halvings=[0, 1, 2, 3])
        *_, values = fit_network(job := _job(varied, "learned", [*own, *others], minutes))
        nodes["learned"] = FittedNode("network", values)
        pipeline = pipeline.updated(job.node, values)
    nodes["found"] = _acceptance(pipeline, [*own, *others[:1]])
    return WeightsFile("regions", nodes, ({"about": CREDITS[kind]},))


def _votes(start: Fittable, shares: Array, example: Example) -> Sample:
    image = start.arguments("specialist", inputs_for(start, example))["image"]
    on_objects = pyramid((example.objects() > 0)[None].astype(np.float32), HALVINGS)[-1]
    target = np.vstack([1 - on_objects, shares[:, None, None] * on_objects])
    weight = np.vstack([np.ones_like(on_objects), 1 + 3 * on_objects])
    return Sample(np.nan_to_num(halve(image, halvings=HALVINGS).floats()), target, weight)


def fit_voter(data: Path, minutes: float) -> WeightsFile:
    """Each specialist's own examples vote for it."""
    start = Fittable.load("regions")
    voters = [(np.equal(KINDS, kind) * 1.0, sources(kind, data)[0]) for kind in KINDS]
    parts = [
        [each_of(half, partial(_votes, start, shares)) for half in hold_out(own, 0)]
        for shares, own in voters
    ]

    def in_turn(half: int, index: int) -> Sample:
        return parts[index % len(parts)][half][index // len(parts)]

    samples = Lazy(_VOTERS * len(parts), partial(in_turn, 0))
    held_out = Lazy(12 * len(parts), partial(in_turn, 1))
    labels = (NONE, *(f"object/{kind}" for kind in KINDS))
    job = _job(start, VOTER, voters[0][1], minutes)
    shipped = shipped_weights(VOTER).nodes["voter"].values["model"]
    *_, (model, _) = train(_VOTER, shipped, labels, samples, held_out, job)
    nodes = {"voter": FittedNode("network", {"model": model})}
    return WeightsFile("regions", nodes, ({"about": " ".join(CREDITS.values())},))


if __name__ == "__main__":
    name, folder, limit, out = sys.argv[1:]
    refit = fit_voter if name == "voter" else partial(fit_specialist, name)
    Path(out).write_bytes(refit(Path(folder), float(limit)).to_bytes())
