"""`regions` beside Otsu's threshold and a watershed, on nuclei and on drawn fields."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

import graphvision
from benchmarks.page import Row
from benchmarks.peers import otsu_watershed
from benchmarks.settings import UNFITTED_SEED, Settings
from graphvision import Array
from graphvision_nodes.evaluation.objects import ObjectCounts, score_objects
from graphvision_nodes.fitting import Example, drawn_examples, read_examples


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


def accuracy(settings: Settings) -> Iterator[Row]:
    pipeline, kinds = graphvision.load("regions").select("regions"), defaultdict(list)
    for example in nuclei(settings):
        kinds[f"Nuclei, {example.name.partition('-')[0]}"].append(example)
    kinds["Drawn"] = drawn_examples("objects", settings.pick(100, 2), UNFITTED_SEED // 10**7)
    for kind, examples in kinds.items():
        ours = (np.asarray(pipeline.run(image=each.image)["regions"]) for each in examples)
        theirs = (otsu_watershed(_with_bright_objects(each)) for each in examples)
        yield {"Fields": kind} | compared(pooled(ours, examples), pooled(theirs, examples))
