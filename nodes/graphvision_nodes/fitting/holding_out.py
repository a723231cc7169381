"""Dividing examples into those to train on and those to score on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from graphvision import Array, Region
from graphvision_nodes.fitting.examples import Example, Lazy

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.15, 32
_FEWEST_WHOLE = 5  # with fewer images than this, a strip of each is held out


def _strips(example: Example) -> tuple[Example, Example]:
    """The rows that hold the first four fifths of the labelled pixels, and the rest."""
    *deep, height, width = extent = example.image.extent
    counts = np.cumsum(example.known.sum(-1).reshape(-1, height).sum(0))
    cut = int(np.clip(np.searchsorted(counts, 0.8 * counts[-1]), 1, height - 1))
    if example.points is not None or (deep and not example.known.any((1, 2)).all()):
        # Such labels are scarce, and a thin strip alone would mislead the estimates of its noise.
        is_upper, known = np.arange(height)[:, None] < cut, example.known
        return replace(example, labelled=known & is_upper), replace(
            example, labelled=known & ~is_upper
        )
    upper, lower = (
        Region.at((0, top, 0), (*deep, rows, width), extent)
        for top, rows in ((0, cut), (cut, height - cut))
    )
    return example.crop(upper), example.crop(lower)


def _strokes(example: Example) -> tuple[Example, Example]:
    """The first four fifths of the pixels of each class, stroke by stroke, and the rest."""
    from skimage.measure import label

    classes = example.class_numbers() * example.known
    places, is_held = np.flatnonzero(classes), np.zeros(classes.shape, bool)
    places = places[np.argsort(label(classes).flat[places], stable=True)]
    numbers = classes.flat[places]
    for number in np.unique(numbers):
        own = places[numbers == number]
        is_held.flat[own[len(own) - len(own) // 5 :]] = True
    return replace(example, labelled=(classes > 0) & ~is_held), replace(example, labelled=is_held)


def _divided(source: Sequence[Example], rng: np.random.Generator) -> list[Sequence[Example]]:
    if source[0].classes is not None:  # a class may have been painted in only one image
        training, held_out = zip(*map(_strokes, source), strict=True)
        return [training, held_out[:_MOST_HELD_OUT]]
    if len(source) < _FEWEST_WHOLE:
        return list(zip(*map(_strips, source), strict=True))
    order = rng.permutation(len(source))
    held = min(round(_HELD_OUT_SHARE * len(source)), _MOST_HELD_OUT)
    parts = order[held:], order[:held]
    return [Lazy(len(part), partial(_picked, source, part)) for part in parts]


def _picked(source: Sequence[Example], order: Array, index: int) -> Example:
    return source[int(order[index])]


def hold_out(
    sources: Sequence[Sequence[Example]], seed: int
) -> tuple[Sequence[Example], Sequence[Example]]:
    """Shuffled training examples, which alternate between the sources, and held-out ones."""
    rng = np.random.default_rng(seed)
    training, held_out = zip(*(_divided(source, rng) for source in sources), strict=True)

    def in_turn(index: int) -> Example:
        turn, source = divmod(index, len(training))
        example: Example = training[source][turn % len(training[source])]
        return example

    mixed = Lazy(len(training) * max(map(len, training)), in_turn)
    return mixed, [example for part in held_out for example in part]
