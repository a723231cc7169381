"""Labelled examples, read from a folder or drawn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeVar

import numpy as np

from graphvision import Array, Image, InputError, Labels, Region
from graphvision_nodes.evaluation.classes import numbered_names
from graphvision_nodes.evaluation.labelled import TruthKind, find_images, find_pairs, read_pair
from graphvision_nodes.evaluation.truth_files import read_plane_or_volume, region_boundaries

Item = TypeVar("Item")

# The kinds of drawn scene. Each function makes an `Example` from a seed.
SCENES = {
    "lines": "graphvision_nodes.fitting.drawn:lines",
    "moving": "graphvision_nodes.fitting.displacements:moving_example",
    "objects": "graphvision_nodes.fitting.drawn:objects",
    "tissue": "graphvision_nodes.fitting.drawn:tissue",
    "bacteria": "graphvision_nodes.fitting.drawn:bacteria",
    "particles": "graphvision_nodes.fitting.drawn:particles",
    "solids": "graphvision_nodes.fitting.drawn:solids",
    "nuclei": "graphvision_nodes.fitting.drawn:nuclei",
    "outlined": "graphvision_nodes.fitting.drawn:outlined",
    "textures": "graphvision_nodes.fitting.drawn:textures",
    "varied": "graphvision_nodes.fitting.drawn:varied",
    "cytoplasm": "graphvision_nodes.fitting.cells:cytoplasm",
    "membranes": "graphvision_nodes.fitting.cells:membranes",
    "unstained": "graphvision_nodes.fitting.cells:unstained",
    "materials": "graphvision_nodes.fitting.drawn:materials",
    "parts": "graphvision_nodes.fitting.poses:parts_example",
    "boundaries": "graphvision_nodes.fitting.drawn:boundaries",
    "plain": "graphvision_nodes.fitting.drawn:plain",
}
BODY = "body"  # the input that shows whole cells, and the subfolder that holds its pictures
_KEPT = 4096  # how many of a lazy sequence's items stay in memory


@dataclass(frozen=True, eq=False)
class Example:
    """An image and what is known of it. Arrays end in the axes (H, W), or (D, H, W) for a volume.

    Attributes:
        regions: The number of the object at each pixel, with 0 for the background.
        boundaries: The share of the labellers who mark a boundary at each pixel.
        direction: The direction of each boundary in degrees, where it is known.
        labelled: False where nothing is known.
        inputs: The pipeline's further inputs by name, such as a template.
        drawings: Each labeller's boundaries, (labellers, H, W), where there are several.
        dx: How far each pixel moves to the right in the input `next`; `dy` is downwards.
        classes: The number of the class at each pixel, from 1, with 0 where it is not labelled.
        class_names: The name of each of those classes.
        points: True at the pixel of each marked point.
        signs: 1 on bright lines and −1 on dark ones, where that is known.
    """

    name: str
    image: Image
    regions: Array | None = None
    boundaries: Array | None = None
    direction: Array | None = None
    labelled: Array | None = None
    inputs: Mapping[str, Any] = field(default_factory=dict)
    drawings: Array | None = None
    dx: Array | None = None
    dy: Array | None = None
    classes: Array | None = None
    class_names: Labels = ()
    points: Array | None = None
    signs: Array | None = None

    def __post_init__(self) -> None:
        for name, array in self._arrays().items():
            if array.shape[int(name == "drawings") :] != self.image.extent:
                raise InputError(
                    f"{self.name} has shape {self.image.extent}, but its {name} {array.shape}"
                )

    def _arrays(self) -> dict[str, Array]:
        return {name: each for name, each in vars(self).items() if isinstance(each, np.ndarray)}

    @property
    def known(self) -> Array:
        """The pixels that are both observed and labelled."""
        observed: Array = np.isfinite(self.image.grey())
        if self.classes is not None:
            observed &= self.classes > 0
        return observed if self.labelled is None else observed & self.labelled

    def objects(self) -> Array:
        if self.regions is None:
            raise InputError(
                f"the labels of {self.name} show lines, or classes such as interiors and rims, but"
                " this needs objects. Give each object its own number, or save a mask of them"
            )
        return self.regions

    def class_numbers(self) -> Array:
        if self.classes is None:
            raise InputError(
                f"this needs classes, but the labels of {self.name} were read as something else."
                " Check the folder's labels.json, or say --truth-kind classes"
            )
        return self.classes

    def marked_points(self) -> Array:
        """(points, axes) in pixels, with x last."""
        if self.points is None:
            raise InputError(f"this needs points as CSV, which the labels of {self.name} are not")
        return np.argwhere(self.points)

    def outlines(self) -> Array:
        if self.boundaries is not None:
            return self.boundaries
        if self.points is not None:
            raise InputError(f"the labels of {self.name} are points, but this needs a picture")
        if self.classes is not None:
            return region_boundaries(self.classes, self.known)
        return region_boundaries(self.objects(), self.labelled)

    def each_outline(self) -> Array:
        """The boundaries of each labeller, (labellers, H, W)."""
        return self.outlines()[None] > 0 if self.drawings is None else self.drawings

    def crop(self, region: Region) -> "Example":
        arrays: Any = {name: array[region.index] for name, array in self._arrays().items()}
        fields = {name: self.inputs[name].crop(region) for name in {"next", BODY} & {*self.inputs}}
        arrays["inputs"] = {**self.inputs, **fields}
        return replace(self, image=self.image.crop(region), **arrays)


class Lazy(Sequence[Item]):
    """A sequence whose items are made when they are asked for. Recent ones are kept."""

    def __init__(self, length: int, make: Callable[[int], Item]) -> None:
        self._length, self._make = length, lru_cache(_KEPT)(make)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        chosen = range(self._length)[index]
        if isinstance(chosen, range):
            return Lazy(len(chosen), lambda at: self._make(chosen[at]))
        return self._make(chosen)


def each_of(examples: Sequence[Example], make: Callable[[Example], Item]) -> Sequence[Item]:
    """Apply `make` lazily, and only once to an example that is repeated."""
    once = lru_cache(_KEPT)(make)
    return Lazy(len(examples), lambda index: once(examples[index]))


def read_examples(
    folder: str | PathLike[str],
    truth: Path | None = None,
    kind: TruthKind = TruthKind.AUTO,
    names: Labels = (),
) -> list[Example]:
    """Read a labelled folder, in any layout that `graphvision evaluate` reads."""
    examples = []
    for pair in find_pairs(Path(folder), truth, kind):
        name, image, marks = read_pair(*pair, kind, names)
        example = Example(name, as_volume(image), marks.regions, labelled=marks.scored)
        example = replace(example, inputs=_bodies(Path(folder) / BODY, pair[0]))
        if marks.classes is not None:
            example = replace(example, classes=marks.classes, class_names=marks.names)
        elif marks.points is not None:
            points = np.zeros(marks.shape, bool)
            points[*np.rint(marks.points).astype(int).T] = True
            example = replace(example, points=points)
        else:
            drawings = marks.boundaries if len(marks.boundaries) > 1 else None
            boundaries = marks.boundaries.mean(0, dtype=np.float16)
            example = replace(example, boundaries=boundaries, drawings=drawings)
        examples.append(example)
    return examples


def _bodies(folder: Path, image: Path) -> dict[str, Image]:
    return {BODY: read_plane_or_volume(folder / image.name)} if folder.is_dir() else {}


def labelled_planes(example: Example) -> list[Example]:
    """Each plane of a z-stack that has labels. A single plane stays as it is."""
    if example.image.dims == 2:
        return [example]

    def plane(z: int) -> Example:
        image = example.image.map_pixels(lambda array: array[..., z, :, :])
        arrays: Any = {name: array[..., z, :, :] for name, array in example._arrays().items()}
        return replace(example, name=f"{example.name}[{z}]", image=replace(image, dims=2), **arrays)

    return [plane(int(z)) for z in np.flatnonzero(example.known.any((1, 2)))]


def with_class_names(source: Sequence[Example], names: Labels, count: int) -> Sequence[Example]:
    """Examples whose classes have no names get these, or else "class 1" up to `count`."""
    names = names or numbered_names(count)
    return [each if each.class_names else replace(each, class_names=names) for each in source]


def read_unlabelled(folder: str | PathLike[str]) -> list[Example]:
    """Read a folder of images that have no labels."""
    paths = find_images(Path(folder))
    return [Example(path.name, as_volume(read_plane_or_volume(path))) for path in paths]


def as_volume(stack: Image) -> Image:
    """A z-stack as a volume. A single plane stays as it is."""
    if not stack.stack_shape:
        return stack
    return replace(stack, channels=np.moveaxis(stack.channels, 0, 1), axes="", dims=3)


def drawn_examples(kind: str, count: int, seed: int = 0) -> Sequence[Example]:
    """Scenes of a kind in `SCENES`. Each is drawn when it is first used."""
    if kind not in SCENES:
        raise InputError(f"unknown scenes {kind!r}; choose from {', '.join(SCENES)}")
    draw = resolve_name(SCENES[kind])
    return Lazy(count, lambda index: draw(seed * 10**7 + index))
