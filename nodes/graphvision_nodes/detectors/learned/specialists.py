"""Shipped weights for several kinds of specimen, and letting an image choose among them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from graphvision import (
    Array,
    Image,
    Table,
    Tensor,
    node,
    parallel_map,
    read_blocks,
    shipped_weights,
)
from graphvision_nodes.ops.inference import POSES, in_pose, predict, softmax
from graphvision_nodes.preprocess.resampling import halve
from graphvision_nodes.preprocess.trimming import observed_box

Kind = Literal["nuclei", "tissue", "cells", "particles", "shapes"]
KINDS: tuple[Kind, ...] = get_args(Kind)
VOTER = "regions-voter"  # the weights of the network that tells the kinds apart
_FAINT = 0.35  # of full contrast
_DECIDED, _FEW_VOTERS = 0.8, 256**2  # a share of the votes; pixels
HALVINGS, STRIDE = 2, 8  # of the image that it sees


def weights_name(kind: str) -> str:
    return "regions" if kind == KINDS[0] else f"regions-{kind}"


@dataclass(frozen=True, eq=False)
class Specialist(Tensor):
    """The shipped weights that suit an image.

    Attributes:
        votes: The share of the objects' area that looks like each kind: nuclei, tissue, cells,
            particles and shapes. `numpy.asarray` gives them.
    """

    votes: Array

    @property
    def kind(self) -> str:
        kind = KINDS[int(self.votes.argmax())]
        # `cells` outlines faint backgrounds too, and `particles` also knows rods.
        return "particles" if kind == "cells" and self.votes.max() < 3 / 4 else kind

    def array(self) -> Array:
        return self.votes

    def shown_as(self) -> Table:
        return Table({"specimen": np.array(KINDS), "votes": self.votes})

    def instead_of(self, node: str, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """Its own values for a node of `regions`, unless a user has stated or fitted `values`."""
        usual, own = (shipped_weights(weights_name(k)).nodes[node] for k in (KINDS[0], self.kind))
        if any(usual.values.get(name) != value for name, value in values.items()):
            return values
        return {name: own.values.get(name) for name in values}


def _only(kind: Kind) -> Specialist:
    return Specialist(np.equal(KINDS, kind).astype(float))


def _votes(model: bytes, samples: Array) -> Array:
    on_objects = softmax(predict(model, samples, STRIDE))[1:]
    return np.asarray((on_objects * on_objects.sum(0)).sum((1, 2)))


@node(samples=True, memory=30)
def choose_specialist(image: Image, *, specimen: Literal["any", Kind] = "any") -> Specialist:
    """Which of the shipped networks for objects suits an image, for `network` and `accept_regions`.

    A small network sees the image at a quarter of its size, and each pixel that lies on an object
    votes for the kind of specimen that it looks like. A close vote on a small image is taken in all
    eight poses. A field in which nothing stands out gets `shapes`, which has seen the most empty
    ones, unless it looks like tissue.

    Args:
        image: An image from `normalise`.
        specimen: Names the kind outright: fluorescent `nuclei`, nuclei in stained `tissue`, whole
            `cells` and bacteria, textured `particles`, or plain `shapes` such as parts.
    """
    if specimen != "any":
        return _only(specimen)
    model = shipped_weights(VOTER).nodes["voter"].values["model"]
    votes, strongest = np.zeros(len(KINDS)), 0.0
    for _, _, (part,) in read_blocks(halve(image, halvings=HALVINGS)):
        # A margin's edge would look like an object.
        samples = np.nan_to_num(part.crop(observed_box(part)).floats())
        votes += (own := _votes(model, samples))
        if own.max() < _DECIDED * own.sum() and samples[0].size <= _FEW_VOTERS:
            others = (in_pose(samples, pose) for pose in range(1, POSES))
            votes += sum(parallel_map(partial(_votes, model), others))
        strongest = max(strongest, abs(samples).max())
    chosen = Specialist(votes / (votes.sum() or 1))
    # Crowded tissue is dimmed like an empty field's blotches, but those never look like it.
    return chosen if strongest > _FAINT or chosen.kind == "tissue" else _only("shapes")
