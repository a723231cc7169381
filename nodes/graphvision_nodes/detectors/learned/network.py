"""A convolutional network as a detector."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from graphvision import (
    Array,
    Fit,
    Image,
    InputError,
    LabelRatios,
    Labels,
    PositiveFloat,
    Prior,
    Region,
    Tile,
    current_device,
    node,
)
from graphvision_nodes.detectors.learned.probing import sees_beyond, users_logits
from graphvision_nodes.detectors.learned.specialists import Specialist
from graphvision_nodes.ops.inference import (
    POSES,
    cell_logits,
    in_pose,
    mirrored_to,
    softmax_of_cells,
    unfolded,
)

Halvings: TypeAlias = Annotated[int, Field(ge=-1, le=5)]
Pixels: TypeAlias = Annotated[int, Field(ge=1, le=1024)]

_LONGEST_REACH = 8192
_FILL = 6  # how far the picture is continued into unobserved pixels


def _halo(reach: int, halvings: int, smoothing: float, gradient: bool) -> int:
    reach += math.ceil(3 * smoothing)
    fill = 0 if gradient else 2 * _FILL
    if halvings < 0:
        return fill + math.ceil(reach / 2) + 3
    return fill + ((reach + 4) << halvings) - 4  # the pyramid reaches 4 pixels a level


def _check(labels: Labels, prior: list[float] | None, gradient: bool, all_poses: bool) -> None:
    if all_poses and (gradient or any(label.rpartition("/")[2].isdigit() for label in labels)):
        raise InputError("`all_poses` cannot turn a gradient, or labels that have a direction")
    if len(labels) < 2 or len(set(labels)) < len(labels):
        raise InputError("needs at least two labels, each named once")
    if prior is not None and len(prior) != len(labels):
        raise InputError(f"has {len(labels)} labels, but a `prior` or weights for {len(prior)}")


def _too_far(model: Path, reach: int, whole: int) -> InputError:
    """The error for a model that sees beyond `reach`. A reach of `whole` spans the image."""
    remedy = (
        f"raise `reach`: from {whole} on, it is run on the whole image"
        if whole <= _LONGEST_REACH
        else "raise `reach` if it is local, and otherwise cut the image into smaller ones"
    )
    return InputError(
        f"{model.name} sees further than its `reach` of {reach} pixels, as any model with instance"
        f" or group normalisation or global pooling does. Its result would depend on the tile"
        f" size, so {remedy}"
    )


def pyramid(image: Array, halvings: int, gradient: bool = False) -> list[Array]:
    """The channels, with no NaN, and then each halving of them. A network sees the last.

    With `halvings` of -1, the last level is the channels at twice their size.
    """
    from graphvision_nodes.ops.filters import doubled, halved
    from graphvision_nodes.ops.gaps import filled

    if np.isnan(image.min()):
        image = np.nan_to_num(image if gradient else filled(image, _FILL))
    levels = [image]
    if halvings < 0:
        levels.append(doubled(image, [2 * side for side in image.shape[1:]]))
    for _ in range(halvings):
        levels.append(halved(levels[-1], image.ndim - 1))
    return levels


def _cell_logits(
    model: Path | bytes, image: Array, stride: int, gradient: bool, all_poses: bool
) -> Array:
    def logits(seen: Array) -> Array:
        if isinstance(model, Path):
            return users_logits(model, seen, stride)
        return cell_logits(model, seen)

    image = mirrored_to(image, stride, gradient)
    if not all_poses:
        return logits(image)
    each = (in_pose(unfolded(logits(in_pose(image, k))), k, back=True) for k in range(POSES))
    return np.asarray(sum(each) / POSES)[:, None, None]


@node(
    halo=_halo,
    labels=lambda labels: labels,
    check=_check,
    fit=Fit(
        ("model", "quantised", "reach", "stride", "prior"),
        "graphvision_nodes.fitting.networks:fit_network",
        effort=15,
        shared=True,
    ),
)
def network(
    image: Image,
    source: Image | None = None,
    specialist: Specialist | None = None,
    *,
    labels: tuple[str, ...],
    model: Path | bytes,
    quantised: bytes | None = None,
    reach: Annotated[int, Field(ge=1, le=_LONGEST_REACH)] = 96,
    stride: Pixels = 32,
    prior: list[PositiveFloat] | None = None,
    halvings: Halvings = 0,
    smoothing: Annotated[float, Field(ge=0, le=8)] = 0.0,
    gradient: bool = False,
    all_poses: bool = False,
    architecture: str = "unet",
    tile: Tile = None,
) -> LabelRatios:
    """Label ratios from a convolutional network, run by ONNX Runtime.

    The network maps float32 (1, channels, H, W), of any height and width, to logits or
    probabilities (1, labels, H, W). With two labels it may give just the second one's. Unobserved
    areas give no evidence, but the network bridges gaps of up to four pixels, such as dead columns.

    Args:
        image: The image, scaled as the network expects, for example by `normalise`. Grey is
            repeated for a colour network, and colour is averaged for a grey one.
        source: The image that `image` was computed from. Its unobserved areas give no evidence
            either, even if `image` has values there.
        specialist: Its network is run in place of the shipped one of `regions`, but not in place
            of your own.
        labels: A name for each of the network's outputs.
        model: An ONNX file of your own. If you leave it out, the pipeline's weights file supplies
            the network that `graphvision fit` trained.
        quantised: That network with its middle layers in 8 bits, which is run in its place on the
            processor. `graphvision fit` makes it, unless it would be less accurate.
        reach: How many pixels around each one the network sees. A model that sees further is
            refused, unless `reach` spans the image, which is then run whole.
        stride: The sides of the network's input must be multiples of this.
        prior: The frequency of each label in training. They are equal by default.
        halvings: How many times the image is halved before the network sees it. -1 doubles it.
        smoothing: The standard deviation of a Gaussian on the logits, in the pixels that the
            network sees. It keeps uncertain outlines from being ragged.
        gradient: Whether the channels are the slopes down and across. They are then 0 where
            unobserved, and change sign where the image is mirrored up to a multiple of `stride`.
        all_poses: Averages the logits over the eight mirrored and turned copies of the image. That
            steadies the result, and takes eight times as long. It does not suit oriented labels.
        architecture: The kind of network that `graphvision fit` trains. It has no effect on a run.
    """
    from graphvision_nodes.ops.filters import doubled, gaussian
    from graphvision_nodes.ops.gaps import wide_gaps

    _check(labels, prior, gradient, all_poses)
    if specialist:
        own = {"model": model, "quantised": quantised, "prior": prior}
        model, quantised, prior = specialist.instead_of("learned", own).values()
    if quantised and isinstance(model, bytes) and current_device() == "cpu":
        model = quantised
    samples = image.floats()
    if tile and isinstance(model, Path):
        whole = math.ceil(max(tile.extent) / 2**halvings)
        if reach < whole and sees_beyond(model, len(samples), stride, reach):
            raise _too_far(model, reach, whole)
    # Pad back to the whole image's grid, so that tiles are subsampled as the image would be.
    tile, cell = tile or Region.whole(image.extent), stride * 2 ** max(halvings, 0)
    top, left = tile.top % cell, tile.left % cell
    aligned = np.pad(samples, [(0, 0), (top, 0), (left, 0)]) if top or left else samples
    levels = pyramid(aligned, halvings, gradient)
    if halvings or smoothing:
        seen = levels.pop()
        logits = unfolded(_cell_logits(model, seen, stride, gradient, all_poses))[
            :, *map(slice, seen.shape[1:])
        ]
        logits = gaussian(logits, smoothing, 2) if smoothing else logits
        for level in reversed(levels):
            logits = doubled(logits, level.shape[1:]) if halvings > 0 else logits[:, ::2, ::2]
        cells = logits[:, None, None]
    else:
        cells = _cell_logits(model, levels[0], stride, gradient, all_poses)
    may_omit_first = len(labels) == 2 or isinstance(model, bytes)
    if len(cells) not in (len(labels), len(labels) - may_omit_first):
        raise InputError(f"the model gives {len(cells)} outputs for {len(labels)} labels")
    shares = np.array(prior or [1.0] * len(labels))
    shares /= shares.sum()
    ratios = softmax_of_cells(cells, -np.log(shares), replace(tile, top=top, left=left))
    for seen in (samples, source.floats()) if source else (samples,):
        if np.isnan(seen.min()):
            ratios[:, wide_gaps(np.asarray(np.isnan(seen).any(0)))] = 1 / len(labels)
    return LabelRatios(ratios, Prior(labels, shares))
