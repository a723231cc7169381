"""Which file goes to which input of a pipeline."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from graphvision.batches.job import describe_file
from graphvision.cache.digests import digest
from graphvision.errors import InputError, unknown
from graphvision.files.read import open_input, with_mask
from graphvision.graph import Ref
from graphvision.pipeline import Pipeline


@dataclass(frozen=True)
class Inputs:
    """The inputs and masks given by name, and the one input that is left for the files."""

    pipeline: Pipeline
    named: Mapping[str, Any]
    given_masks: Mapping[str | None, Any]
    has_files: bool

    @cached_property
    def main(self) -> str | None:
        """The input that takes each file in turn."""
        name, declared = self.pipeline.name, self.pipeline.graph.inputs
        for stranger in self.named.keys() - declared.keys():
            raise InputError(unknown("input", stranger, declared))
        left = [each for each in declared if each not in self.named]
        read, optional = self.pipeline.schedule.readers, self.pipeline.graph.optional
        needed = [each for each in left if Ref(each) in read and each not in optional]
        if self.has_files and not left:
            raise InputError(f"{name} has no input left for the files to go to")
        main = ("image" if "image" in left else (needed or left)[0]) if self.has_files else None
        for missing in (each for each in needed if each != main):
            how = f"--input {missing}=FILE" if self.has_files else "a file or a folder"
            raise InputError(f"{name} needs the input {missing!r}; give {how}")
        return main

    @cached_property
    def masks(self) -> dict[str, Any]:
        declared = self.pipeline.graph.inputs
        first = self.main or next(iter(declared), "")
        masks = {name or first: mask for name, mask in self.given_masks.items()}
        for stranger in masks.keys() - declared.keys():
            raise InputError(f"mask: {unknown('input', stranger, declared)}")
        return masks

    @property
    def paths(self) -> list[Path]:
        values = [*self.named.values(), *self.masks.values()]
        return [Path(item) for value in values for item in _each(value) if _is_path(item)]

    def fixed(self) -> dict[str, Any]:
        """The named inputs, opened and masked, once they are known to fit their types."""
        opened = {name: _opened(value, self.masks.get(name)) for name, value in self.named.items()}
        for name, value in opened.items():
            self.pipeline.converted(name, value)
        return opened

    def main_mask(self) -> Any:
        if self.main not in self.masks:
            return None
        if len(_each(mask := self.masks[self.main])) > 1:
            raise InputError(f"{self.main} takes one mask, which serves every file")
        return _opened(mask, None)

    def described(self) -> dict[str, dict[str, list[dict[str, Any]]]]:
        """The path and hash of each named input and mask."""
        kinds = {"inputs": self.named, "masks": self.masks}
        return {
            kind: {name: list(map(_described, _each(value))) for name, value in values.items()}
            for kind, values in kinds.items()
        }


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _each(value: Any) -> list[Any]:
    is_several = isinstance(value, list | tuple) and all(map(_is_path, value))
    return list(value) if is_several else [value]


def _opened(given: Any, mask: Any) -> Any:
    """Several files give a list, with one mask for all or one for each."""
    values = [open_input(item) if _is_path(item) else item for item in _each(given)]
    if mask is not None:
        masks = _each(mask)
        if len(masks) not in (1, len(values)):
            raise InputError(f"{len(masks)} masks do not pair up with {len(values)} files")
        values = list(map(with_mask, values, masks * len(values)))
    return values[0] if len(values) == 1 else values


def _described(item: Any) -> dict[str, Any]:
    return describe_file(Path(item)) if _is_path(item) else {"path": None, "sha256": digest(item)}
