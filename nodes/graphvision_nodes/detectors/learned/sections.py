"""A network for planes as a detector in volumes: it sees the sections along all three axes."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from graphvision import (
    Array,
    Fit,
    Image,
    LabelRatios,
    NonNegativeFloat,
    PositiveFloat,
    Prior,
    node,
    parallel_map,
    shipped_weights,
)
from graphvision_nodes.detectors.learned.network import Pixels, network
from graphvision_nodes.detectors.learned.object_size import object_size
from graphvision_nodes.preprocess.trimming import observed_box

LABELS = ("none", "object/rim", "object/interior")
_ELONGATION = 2.0  # a microscope elongates objects along z, so a z step is divided by this
_CLOSE = 2.5  # the longest step between sections, in pixels, that still resolves an outline
_FEWEST_PLANES = 8  # a shallower stack is seen only from above
_SIZED_PLANES = 5


class View(NamedTuple):
    """The sections across one `axis`, whose rows are `stretch` times as many as the volume's."""

    axis: int
    stretch: int

    def section(self, volume: Array, number: int) -> Array:
        """(channels, rows, columns), from (channels, D, H, W)."""
        section = np.moveaxis(volume, self.axis + 1, 0)[number]
        if self.stretch == 1:
            return np.asarray(section)
        places = np.arange((section.shape[1] - 1) * self.stretch + 1) / self.stretch
        share = (places % 1).astype(np.float32)[:, None]
        before, after = section[:, places.astype(int)], section[:, np.ceil(places).astype(int)]
        return np.asarray(before + share * (after - before))


def _likeness(spacing: Sequence[float], axis: int) -> float:
    """1 if neighbouring sections are close, and less the further apart they lie."""
    return min(_CLOSE * min(spacing) / spacing[axis], 1) ** 2


def views(image: Image) -> Iterator[View]:
    yield View(0, 1)
    if image.extent[0] >= _FEWEST_PLANES:
        along_z, *in_plane = image.spacing
        stretch = int(np.clip(round(along_z / min(in_plane) / _ELONGATION), 1, 8))
        yield from (View(1, stretch), View(2, stretch))


def network_values(**values: Any) -> dict[str, Any]:
    """The stated network, or else that of the pipeline `regions`."""
    if values["model"] is not None:
        return values
    shipped = shipped_weights("regions").nodes["learned"].values
    return {name: shipped.get(name) for name in values}


def halvings_in(image: Image, radius: float | None) -> int:
    """The halvings that `object_size` finds in a few evenly spaced planes. It never doubles."""
    chosen = np.linspace(0, image.extent[0], _SIZED_PLANES + 2)[1:-1].astype(int)
    planes = Image(np.concatenate(list(image.floats()[:, np.unique(chosen)].swapaxes(0, 1)), 1))
    model = shipped_weights("regions").nodes["size"].values["model"]
    return max(object_size(planes, model=model, radius=radius).halvings, 0)


def across(samples: Array, spacing: Sequence[float], axis: int, thickness: float) -> Array:
    """Channels blurred across the sections only, which lowers their noise.

    Sections that lie far apart show different things, so they are blurred less.
    """
    from graphvision_nodes.ops.filters import gaussian

    sigma = thickness * _likeness(spacing, axis)
    blurred = gaussian(samples, [sigma * (each == axis) for each in range(3)])
    return np.where(np.isnan(blurred), samples, blurred)


@node(
    dims=3,
    labels=LABELS,
    memory=80,
    fit=Fit(
        ("model", "quantised", "stride", "prior"),
        "graphvision_nodes.fitting.sections:fit_sections",
        effort=15,
    ),
)
def network_in_sections(
    image: Image,
    *,
    model: Path | bytes | None = None,
    quantised: bytes | None = None,
    stride: Pixels = 32,
    prior: list[PositiveFloat] | None = None,
    radius: PositiveFloat | None = None,
    thickness: Annotated[float, Field(ge=0, le=8)] = 1.0,
    smoothing: Annotated[float, Field(ge=0, le=8)] = 1.0,
    side_weight: NonNegativeFloat = 1.0,
) -> LabelRatios:
    """Evidence for objects and their interiors in a volume, from a network for planes.

    The network sees every section from above and from both sides, and the three views'
    probabilities are averaged. The side views separate objects that lie on top of each other.
    If the z step is over 2.5 pixels, `thickness` along z and `side_weight` fall with its square.

    Args:
        image: A volume from `normalise`.
        model: An ONNX network as for `network`, with the labels none, object/rim and
            object/interior. The default is the network of `regions`, which `graphvision fit` trains
            further on labelled stacks.
        quantised: That network in 8 bits, as for `network`.
        stride: The sides of the network's input must be multiples of this. Used only with `model`.
        prior: The frequency of each label in training. Used only with `model`.
        radius: The radius of a typical object, in pixels. By default it is estimated.
        thickness: The standard deviation, in voxels, of the blur across each section.
        smoothing: The standard deviation, in pixels, of an isotropic Gaussian on the averaged
            probabilities.
        side_weight: The weight of each side view, where the view from above weighs 1.
    """
    from graphvision_nodes.ops.filters import gaussian

    box = observed_box(image)
    image = image.crop(box)
    settings = network_values(model=model, quantised=quantised, stride=stride, prior=prior)
    settings["halvings"] = halvings_in(image, radius)
    samples, mean = image.floats(), np.zeros((len(LABELS), *image.extent), np.float32)
    weights = {
        view: side_weight * _likeness(image.spacing, 0) if view.axis else 1.0
        for view in views(image)
    }

    def add(view: View, share: float) -> Prior:
        thick = across(samples, image.spacing, view.axis, thickness)

        def look(number: int) -> Prior:
            seen = network(Image(view.section(thick, number)), labels=LABELS, **settings)
            joint = seen.relative[:, :: view.stretch] * seen.prior.per_pixel
            np.moveaxis(mean, view.axis + 1, 0)[number] += joint * (share / joint.sum(0))
            return seen.prior

        return parallel_map(look, range(image.extent[view.axis]))[0]

    priors = [add(view, each / sum(weights.values())) for view, each in weights.items() if each]
    sigmas = [smoothing * min(image.spacing) / step for step in image.spacing]
    shares = priors[0].probabilities.astype(np.float32)[:, None, None, None]
    ratios = np.ones((len(LABELS), *box.extent), np.float32)
    ratios[box.index] = gaussian(mean, sigmas).clip(1e-9) / shares
    return LabelRatios(ratios, priors[0])
