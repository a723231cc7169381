"""`regions` beside Otsu's threshold and a watershed, on nuclei and on drawn fields."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np

import graphvision
from benchmarks.page import Row
from benchmarks.peers import otsu_watershed
from benchmarks.settings import UNFITTED_SEED, Settings
from graphvision import Array
from graphvision_nodes.evaluation.kinds import TruthKind
from graphvision_nodes.evaluation.objects import ObjectCounts, score_objects
from graphvision_nodes.fitting import Example, drawn_examples, read_examples

OTHERS = {"tissue": "Nuclei in H&E", "phase": "Cells in phase contrast", "particles": "Particles"}


def _with_margin(picture: Array) -> Array:
    margins = [(40, 40), (40, 40), (0, 0)][: picture.ndim]
    return np.pad(picture, margins, constant_values=np.iinfo(picture.dtype).max)


# Each change of a picture, and how to take its regions back.
FORMS = {
    "Flipped": (np.fliplr, np.fliplr),
    "Transposed": (lambda picture: picture.swapaxes(0, 1), np.transpose),
    "Shifted": (lambda picture: picture[3:, 3:], np.asarray),
    "With a white margin": (_with_margin, lambda labels: labels[40:-40, 40:-40]),
}


def nuclei(settings: Settings) -> list[Example]:
    return read_examples(settings.folder("nuclei/val"))[:: settings.pick(1, 40)]


def pooled(found: Iterable[Array], examples: Sequence[Example]) -> ObjectCounts:
    return sum(map(score_objects, found, (each.objects() for each in examples)), ObjectCounts())


def compared(ours: ObjectCounts, theirs: ObjectCounts) -> Row:
    return {
        "Images": ours.images,
        "Objects": f"{ours.wanted:,}",
        "F": f"{ours.f_measure:.3f}",
        "The peer's F": f"{theirs.f_measure:.3f}",
        "Count error": f"{ours.count_error:.1%}",
        "The peer's count error": f"{theirs.count_error:.1%}",
    }


def _with_bright_objects(example: Example) -> Array:
    """The peer is told the polarity."""
    grey, inside = example.image.grey(), example.objects() > 0
    return -grey if inside.any() and grey[inside].mean() < grey[~inside].mean() else grey


def real_fields(settings: Settings) -> dict[str, Sequence[Example]]:
    kinds = defaultdict(list)
    for example in nuclei(settings):
        kinds[f"Nuclei, {example.name.partition('-')[0]}"].append(example)
    for folder, title in OTHERS.items():
        kinds[title] = read_examples(
            settings.folder(f"objects/{folder}/val"), kind=TruthKind.REGIONS
        )[: settings.pick(None, 1)]
    return kinds


def _regions(pipeline: graphvision.Pipeline, picture: Array) -> Array:
    return np.asarray(pipeline.run(image=picture)["regions"])


def steadiness(settings: Settings) -> Iterator[Row]:
    for all_poses, (kind, examples) in product((False, True), real_fields(settings).items()):
        found = partial(_regions, graphvision.load("regions", all_poses=all_poses))
        pictures = [np.asarray(each.image) for each in examples]
        usual, row = list(map(found, pictures)), {"Fields": kind + ", `all_poses`" * all_poses}
        for form, (change, undo) in FORMS.items():
            kept = np.s_[3:, 3:] if form == "Shifted" else ...
            pairs = zip(pictures, usual, strict=True)
            counts = [score_objects(undo(found(change(each))), was[kept]) for each, was in pairs]
            worst = min(each.f_measure for each in counts if each.wanted)
            row[form] = f"{sum(counts, ObjectCounts()).f_measure:.3f} ({worst:.2f})"
        yield row


def accuracy(settings: Settings) -> Iterator[Row]:
    pipeline, kinds = graphvision.load("regions").select("regions"), real_fields(settings)
    kinds["Drawn"] = drawn_examples("objects", settings.pick(100, 2), UNFITTED_SEED // 10**7)
    for kind, examples in kinds.items():
        ours = (np.asarray(pipeline.run(image=each.image)["regions"]) for each in examples)
        theirs = (otsu_watershed(_with_bright_objects(each)) for each in examples)
        yield {"Fields": kind} | compared(pooled(ours, examples), pooled(theirs, examples))
