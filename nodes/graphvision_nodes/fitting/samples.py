"""Fitters of the models of good samples. None of them needs labels."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from graphvision import Array, Image, InputError
from graphvision_nodes.detectors.samples.patches import (
    brightness,
    log_densities,
    patches_of,
)
from graphvision_nodes.fitting.job import Job
from graphvision_nodes.fitting.reuse import good_examples, reused_arguments
from graphvision_nodes.ops.filters import gaussian
from graphvision_nodes.ops.packing import packed
from graphvision_nodes.ops.rigid import Reference, detail, grid, sampled, strength
from graphvision_nodes.preprocess.alignment import channels_like, is_aligned

_UNEVEN = 0.15  # a picture whose quiet blocks have less of its busy ones' detail is no texture
_UNRELATED = 0.3  # the correlation below which a good image shows something else
# What one good image cannot show of how parts vary. Its variance falls with their number.
_LEAST_SPREAD = 0.02  # of the range
_EDGE_SPREAD = 0.4  # of the standard deviation around a pixel
_PRIOR_IMAGES = 2  # the number of images that the typical spread counts as
_PATCHES, _PATCHES_PER_SAMPLE, _ROUNDS = 10_000, 12, 6
_PATCH_NOISE = 0.006  # of the range; the least standard deviation in any direction


def _mean(stack: Sequence[Array]) -> tuple[Array, Array]:
    """The mean of what is not NaN, and how many that is."""
    count = sum(np.isfinite(each).astype(np.float32) for each in stack)
    total = sum(map(np.nan_to_num, stack))
    return total / np.where(count, count, np.nan), np.asarray(count)


def _is_uneven(grey: Array) -> bool:
    energy, side = detail(grey) ** 2, max(min(grey.shape) // 12, 8)
    rows, columns = (max(length // side, 1) for length in grey.shape)
    blocks = [b for band in np.array_split(energy, rows) for b in np.array_split(band, columns, 1)]
    strengths = [np.sqrt(np.nanmean(block)) for block in blocks if np.isfinite(block).any()]
    quiet, busy = np.quantile(strengths, [0.1, 0.95])
    return bool(quiet < _UNEVEN * busy)


def fit_reference(job: Job) -> Iterator[dict[str, Any]]:
    """Good images show a part if most of them align, and otherwise a texture."""
    examples = good_examples(job)
    given = [reused_arguments(job, example) for example in examples]
    images: list[Image] = [each["image"] for each in given]
    for example, image in zip(examples, images, strict=True):
        if min(image.extent) < 16 or np.isfinite(image.grey()).sum() < 256:
            raise InputError(f"{example.name} is too small; a good image needs 16×16 pixels")
    most_channels = max(images, key=lambda image: image.is_colour).channels
    pictures = [channels_like(image, most_channels) for image in images]
    greys = [picture.mean(0) for picture in pictures]

    for first in range(2 if len(images) > 2 else 1):  # the first may be the odd one
        matches = list(map(Reference(greys[first]).found_in, greys))
        aligned = [k for k, match in enumerate(matches) if is_aligned(match) and k != first]
        if aligned:
            break
    if len(images) == 1:
        kind = "part" if _is_uneven(greys[0]) else "either"
    else:
        kind = "part" if 2 * (len(aligned) + 1) > len(images) else "texture"
    kind = given[0]["kind"] if "kind" in job.pipeline.drafts[job.node].arguments else kind
    odd = [e.name for e, m in zip(examples, matches, strict=True) if m.correlation < _UNRELATED]
    if kind == "part" and odd and len(images) > 1:
        raise InputError(
            f"{', '.join(odd)} cannot be aligned with the other good images. Remove such images,"
            f" fit each kind of part alone, or add --set {job.node}.kind=texture"
        )
    picture = pictures[first]
    if kind == "part":
        places = grid(picture.shape[1:])
        laid = (sampled(pictures[k], matches[k].motion(places)) for k in aligned)
        picture = _mean([picture, *laid])[0]
    faintest = min(strength(detail(grey)) for grey in greys)
    job.budget.note(
        f"the good images show {'a part or a texture' if kind == 'either' else 'a ' + kind}"
    )
    yield {"reference": packed(picture=picture, faintest=faintest), "kind": kind}


def _samples(images: Sequence[Image]) -> Array:
    some = np.concatenate([image.floats()[:, ::2, ::2].ravel() for image in images])
    return np.asarray(some[np.isfinite(some)])


def _levels(samples: Array) -> float:
    """The range of a sample under the fallback: from black to the brightest good sample."""
    return float(np.ptp(np.append(samples, 0))) or 1.0


def fit_pixels(job: Job) -> Iterator[dict[str, Any]]:
    images = [reused_arguments(job, example)["image"] for example in good_examples(job)]
    stack = [image.floats() for image in images if image.extent == images[0].extent]
    (mean, count), levels = _mean(stack), _levels(_samples(images))
    squares = sum(np.nan_to_num(each - mean) ** 2 for each in stack)
    squares, freedom = gaussian(np.stack([squares, (count - 1).clip(0)]), 1.5, 2)
    measured = (squares / freedom.clip(0.5))[freedom > 0.5]
    typical = np.median(measured) if measured.size else 0
    variance = (squares + _PRIOR_IMAGES * typical) / (freedom + _PRIOR_IMAGES)
    # Busy places vary more from part to part, which a few images cannot show.
    centred, seen = np.nan_to_num(mean - np.nanmean(mean)), np.isfinite(mean)
    weight, first, second = gaussian(np.stack([seen, centred, centred**2]), 1.5, 2)
    busy = (second / weight.clip(1e-3) - (first / weight.clip(1e-3)) ** 2).clip(0)
    unknown = _EDGE_SPREAD**2 * busy + (_LEAST_SPREAD * levels) ** 2
    spread = np.sqrt(variance + unknown / count.clip(1))
    yield {"statistics": packed(mean=mean, spread=spread, levels=levels)}


def _mixture(patches: Array, components: int, floor: float) -> dict[str, Array]:
    """Expectation maximisation, starting from groups of like contrast."""
    count, size = patches.shape
    components = int(np.clip(count // (_PATCHES_PER_SAMPLE * size), 1, components))
    ranks = np.argsort(np.argsort((patches**2).sum(1)))
    shares = np.eye(components, dtype=np.float32)[:, ranks * components // count]
    overall = patches.T @ patches / count
    ridge = (1e-3 * np.trace(overall) / size + floor**2) * np.eye(size)
    for _ in range(_ROUNDS):
        totals = shares.sum(1) + 1e-3
        means = shares @ patches / totals[:, None]
        whitening = []
        for weight, mean, total in zip(shares, means, totals, strict=True):
            centred = patches - mean
            covariance = ((centred.T * weight) @ centred + size * overall) / (total + size) + ridge
            whitening.append(np.linalg.inv(np.linalg.cholesky(covariance)).T)
        mixture = {"shares": totals / count, "means": means, "whitening": np.array(whitening, "f4")}
        logs = log_densities(patches, mixture)
        shares = np.exp((logs - logs.max(0)).clip(-30))
        shares /= shares.sum(0)
    return mixture


def fit_patches(job: Job) -> Iterator[dict[str, Any]]:
    given = [reused_arguments(job, example) for example in good_examples(job)]
    rng, rows = np.random.default_rng(job.seed), []
    samples = _samples([each["image"] for each in given])
    levels, darkest = _levels(samples), float(samples.min(initial=0))
    # Far below signed samples, the logarithm is nearly a straight line.
    black = -0.1 * abs(samples).mean() - (10 * levels if darkest < -0.1 * levels else 0) or -1.0
    for each in given:
        view, seen = patches_of(np.log(brightness(each["image"], black, levels)), each["window"])
        count = view.shape[0] * view.shape[1]
        drawn = rng.choice(count, min(count, _PATCHES // len(given)), replace=False)
        places = np.unravel_index(drawn, view.shape[:2])
        observed = seen[places].mean((1, 2))
        rows.append(view[places].reshape(len(drawn), -1)[observed == observed.max()])
    typical = (samples.mean() - black) / levels
    with threadpool_limits(1, "blas"):  # its threads would only spin between such small products
        mixture = _mixture(np.concatenate(rows), given[0]["components"], _PATCH_NOISE / typical)
    yield {"mixture": packed(**mixture, levels=levels, black=black)}
