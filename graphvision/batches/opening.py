"""Opening the inputs of one run: an image, its partners and their masks."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from graphvision.batches.sources import Source
from graphvision.errors import InputError
from graphvision.files import limits
from graphvision.files.read import open_input, open_mask, with_mask
from graphvision.files.series import NoSuchSeriesError, SeveralSeriesError
from graphvision.tensors.image import Image
from graphvision.tensors.lazy import loaded


class Reading(NamedTuple):
    """How each image is read: these arguments of `read_image`."""

    channel: int | str | None = None
    pixel_size: str | None = None
    z_step: str | None = None


@dataclass(frozen=True)
class Opener:
    """Opens the inputs for each image of a batch.

    Attributes:
        main: The pipeline's input that takes each image in turn.
        fixed: The inputs that are used for every image, already open.
        masks: The masks that are used for every image, for the inputs that vary.
        all_channels: Optional inputs that get every channel of the file when `main` gets only one.
        unit: The unit that lengths are converted to.
    """

    main: str | None
    fixed: Mapping[str, Any]
    masks: Mapping[str, Sequence[Any]]
    all_channels: Sequence[str]
    reading: Reading
    unit: str | None = None

    def open(self, source: Source, max_pixels: int = limits.PIXELS_STREAMED) -> dict[str, Any]:
        """The keywords of `Pipeline.run`, the main input first. Large images stay on disk."""
        read, series = partial(open_input, max_pixels=max_pixels), source.series
        own: dict[str, list[Any]] = {}
        if self.main and source.path:
            own[self.main] = [read(source.path, series=series, **self.reading._asdict())]
            if isinstance(self.reading.channel, int):
                own |= {name: [read(source.path, series=series)] for name in self.all_channels}
        for name, paths in source.inputs.items():
            own[name] = [_partner(read, path, series) for path in paths]
        inputs = {name: opened(values, self.masks.get(name, [])) for name, values in own.items()}
        inputs |= self.fixed
        for name in source.masks.keys() & inputs.keys():
            masks = [_partner(open_mask, path, series) for path in source.masks[name]]
            inputs[name] = opened(
                value if isinstance(value := inputs[name], list) else [value], masks
            )
        if self.unit:
            inputs |= {n: v.in_unit(self.unit) for n, v in inputs.items() if isinstance(v, Image)}
        return inputs

    def in_memory(self) -> Self:
        """A copy that can be sent to another machine."""
        masks = {name: list(map(loaded, each)) for name, each in self.masks.items()}
        return replace(self, fixed={n: loaded(v) for n, v in self.fixed.items()}, masks=masks)


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def opened(items: Sequence[Any], masks: Sequence[Any]) -> Any:
    """Open one input. Several files give a list, with one mask for all or one for each."""
    values = [open_input(item) if is_path(item) else item for item in items]
    if masks:
        if len(masks) not in (1, len(values)):
            raise InputError(f"{len(masks)} masks do not pair up with {len(values)} files")
        values = list(map(with_mask, values, [*masks] * len(values)))
    return values[0] if len(values) == 1 else values


def _partner(read: Callable[..., Any], path: Path, series: int | None) -> Any:
    """Open the partner's series that has the image's number, or its only series."""
    try:
        return read(path, series=series)
    except NoSuchSeriesError as error:
        if error.count > 1:
            raise
        return read(path)
    except SeveralSeriesError as error:
        raise InputError(str(error)) from None  # so that the main image is not split by series
