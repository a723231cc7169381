"""Fitting the `photo` pipeline's weights to labelled images, a stage at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, get_args

import numpy as np

from graphvision import Array, Image, InputError
from graphvision_nodes.evaluation.labelled import Labelled
from graphvision_nodes.texture.appearance import Appearance, ChannelName, appearance
from graphvision_nodes.texture.contrast import contrast_cues, contrast_likelihood, log_variances
from graphvision_nodes.texture.crests import ORIENTATIONS, Crests, Cues, trace_crests
from graphvision_nodes.texture.enclosure import enclosure_cues
from graphvision_nodes.texture.field import field_cues
from graphvision_nodes.texture.regression import Samples, regress
from graphvision_nodes.texture.weighing import nearness, weigh_cues
from graphvision_nodes.texture.weights import FINAL, LINKED, SKETCH, SPREAD, PhotoWeights

PASSES = 5
TOLERANCE = 2.3  # pixels between a crest and a drawn boundary that it stands for
_SAMPLES = 800_000  # in one regression, over all pictures
_BLANK = 256, 256
_PLACING = 0.4  # the share, in the sketch, of weights that place a boundary rather than judge it
# Each image is also seen in one of these states: noise as a share of its range, and whether grey.
_DEGRADED = ((0.12, False), (0.0, True), (0.25, False), (0.06, False), (0.1, True), (0.2, False))


class _Example(NamedTuple):
    look: Appearance
    boundaries: Array
    random: np.random.Generator
    quota: int

    def some(self, count: int) -> Array:
        return np.sort(self.random.permutation(count)[: self.quota])

    def at_crests(self, crests: Crests, cues: Iterable[Cues]) -> Samples:
        chosen = self.some(len(crests.y))
        columns = {name: values[chosen] for part in cues for name, values in part.columns.items()}
        marked = marked_near(self.boundaries, crests.y[chosen], crests.x[chosen])
        return Samples(columns, marked.mean(0, np.float32), self.look.conditions)


def marked_near(boundaries: Array, y: Array, x: Array) -> Array:
    """Whether each labeller drew within `TOLERANCE` of each pixel: (labellers, pixels)."""
    reach = int(TOLERANCE)
    dy, dx = np.nonzero(np.hypot(*np.indices((2 * reach + 1,) * 2) - reach) <= TOLERANCE)
    padded = np.pad(boundaries, ((0, 0), (reach, reach), (reach, reach)))
    return np.asarray(padded[:, y + dy[:, None], x + dx[:, None]].any(1))


def _degraded(image: Image, noise: float, grey: bool, random: np.random.Generator) -> Image:
    samples = image.grey(np.float64)[None] if grey else image.floats(np.float64)
    if np.isnan(samples).all():
        return image
    black, white = np.nanquantile(samples[:, ::3, ::3], [0.001, 0.999])
    samples = samples + noise * (white - black) * random.standard_normal(samples.shape, np.float32)
    return image.with_channels(samples.clip(black, white) if black < white else samples)


def _placing(example: _Example, _: PhotoWeights) -> Samples:
    """Drawn pixels at their own orientation, against any pixel at any orientation."""
    from graphvision_nodes.texture._pyramid import blurred

    look, boundaries, random = example.look, example.boundaries, example.random
    dy, dx = np.gradient(np.pad(blurred(boundaries.mean(0), 1), 1, "edge"))
    sin, cos = blurred(np.stack([2 * dx * dy, dy * dy - dx * dx]), 2)[:, 1:-1, 1:-1]
    turns = np.rint(np.arctan2(sin, cos) * ORIENTATIONS / (2 * np.pi)).astype(np.intp)
    drawn, anywhere = np.argwhere(boundaries & look.observed)[:, 1:], np.argwhere(look.observed)
    drawn = drawn[example.some(len(drawn))[::4]]
    y, x = np.r_[drawn, anywhere[example.some(len(anywhere))]].T
    marked = np.arange(len(y)) < len(drawn)
    turn = np.where(marked, turns[y, x] % ORIENTATIONS, random.integers(ORIENTATIONS, size=len(y)))
    return Samples(log_variances(look, y, x, turn), marked.astype(np.float32), look.conditions)


def _crests(look: Appearance, weights: PhotoWeights) -> Crests:
    sketch = contrast_likelihood(look, weights, channels=list(get_args(ChannelName)))
    return trace_crests(sketch, look)


def _judging(example: _Example, weights: PhotoWeights) -> Samples:
    crests = _crests(example.look, weights)
    cues = Cues(log_variances(example.look, crests.y, crests.x, crests.turn))
    return example.at_crests(crests, [cues])


def _linking(example: _Example, weights: PhotoWeights) -> Samples:
    crests = _crests(example.look, weights)
    return example.at_crests(crests, [contrast_cues(example.look, crests), field_cues(crests)])


def _all_cues(look: Appearance, weights: PhotoWeights) -> tuple[Crests, list[Cues]]:
    crests = _crests(look, weights)
    local = [contrast_cues(look, crests), field_cues(crests)]
    linked = weigh_cues(local, crests, look, weights, stage=LINKED)
    return crests, [*local, enclosure_cues(linked, crests, look)]


def _deciding(example: _Example, weights: PhotoWeights) -> Samples:
    return example.at_crests(*_all_cues(example.look, weights))


def _spreading(example: _Example, weights: PhotoWeights) -> Samples:
    look = example.look
    crests, cues = _all_cues(look, weights)
    final = weigh_cues(cues, crests, look, weights, stage=FINAL)
    near = nearness(crests.painted(crests.probability(final)))
    chosen = np.flatnonzero(look.observed)[example.some(int(look.observed.sum()))]
    marked = example.boundaries.mean(0, np.float32).ravel()[chosen]
    return Samples(
        {name: plane.ravel()[chosen] for name, plane in near.items()}, marked, look.conditions
    )


def _examples(index: int, labelled: Labelled, count: int, blanks: bool) -> Iterator[_Example]:
    # A small set is seen in every state, or it could not tell what noise and greyness do.
    states = _DEGRADED if count < 30 else [_DEGRADED[index % len(_DEGRADED)]]
    quota = _SAMPLES // (count * (1 + len(states))) + 1
    random = np.random.default_rng(index)
    for image in [labelled.image, *(_degraded(labelled.image, *s, random) for s in states)]:
        yield _Example(appearance(image), labelled.truth.boundaries, random, quota)
    if blanks and index % 3 == 0:  # photographs alone never show that a picture may hold nothing
        blank = Image(random.standard_normal((3 if index % 2 else 1, *_BLANK), np.float32))
        yield _Example(appearance(blank), np.zeros((1, *_BLANK), bool), random, quota // 6 + 1)


def _learn(
    sample: Callable[[_Example, PhotoWeights], Samples],
    weights: PhotoWeights,
    images: Iterable[Labelled],
    count: int,
) -> dict[str, Array]:
    pictures = [
        sample(example, weights)
        for index, labelled in enumerate(images)
        for example in _examples(index, labelled, count, blanks=sample not in (_placing, _judging))
    ]
    marked = np.concatenate([picture.marked for picture in pictures])
    if not marked.any() or marked.all():
        raise InputError("nothing to learn: the labels must mark some edges of the images, not all")
    return regress(pictures)


def fit(read: Callable[[], Iterable[Labelled]], count: int) -> PhotoWeights:
    """Fit each stage on what the stages before it give.

    Args:
        read: Goes through the images, `PASSES` times in all, so they need not fit in memory.
        count: How many there are.
    """
    stages: dict[str, Mapping[str, Sequence[float]]] = {}

    def learn(sample: Callable[[_Example, PhotoWeights], Samples]) -> dict[str, Array]:
        return _learn(sample, PhotoWeights(stages), read(), count)

    def keep(stage: str, table: Mapping[str, Array]) -> None:
        stages[stage] = {cue: row.round(3).tolist() for cue, row in table.items()}

    keep(SKETCH, placing := learn(_placing))
    judging = learn(_judging)
    keep(SKETCH, {cue: _PLACING * placing[cue] + (1 - _PLACING) * judging[cue] for cue in placing})
    keep(LINKED, learn(_linking))
    keep(FINAL, learn(_deciding))
    keep(SPREAD, learn(_spreading))
    return PhotoWeights(stages)
