"""What a batch does with each input: read it, run the pipeline and put the results in place."""

import hashlib
import os
from collections.abc import Collection, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from graphvision.batches.results import VERSION, ResultFolder, size_on_disk
from graphvision.batches.sources import Source
from graphvision.batches.writer import Writer
from graphvision.cache.digests import digest, file_digest
from graphvision.errors import GraphvisionError
from graphvision.files import limits
from graphvision.files.atomic import partial_path, remove
from graphvision.files.read import first_bytes, input_files, open_input
from graphvision.files.series import SeveralSeriesError
from graphvision.files.stored import naming
from graphvision.files.write import Format
from graphvision.pipeline import Pipeline
from graphvision.runtime.options import RunOptions
from graphvision.tensors.image import Image

current_source: ContextVar[Source | None] = ContextVar("source", default=None)


class Status(Enum):
    DONE = auto()
    SKIPPED = auto()
    FAILED = auto()
    LARGE = auto()  # to be run alone, on all threads
    SPLIT = auto()  # to be run once for each of its series


class Outcome(NamedTuple):
    source: Source
    status: Status
    message: str = ""
    series: int = 0


class Settings(NamedTuple):
    channel: int | None
    format: Format
    overlays: bool
    overwrite: bool
    fork: bool


@dataclass(frozen=True)
class Job:
    """All that the inputs of a batch share. It travels to the workers of a cluster.

    Attributes:
        main: The pipeline's input that takes each file in turn.
        mask: The mask of every file.
        fixed: The other inputs.
        recipes: For each output, a fingerprint of all but the file that goes into it.
        about: The part of run.json that is the same for every file.
        protected: The real paths of all input files.
    """

    pipeline: Pipeline
    out: Path
    main: str | None
    mask: Any
    fixed: Mapping[str, Any]
    settings: Settings
    recipes: Mapping[str, str]
    about: Mapping[str, Any]
    protected: Collection[str] = field(repr=False)

    def process(self, source: Source, options: RunOptions, max_pixels: int | None) -> Outcome:
        """Never raises for a fault of one input. Past `max_pixels`, it is left for later."""
        token = current_source.set(source)
        try:
            return Outcome(source, self._process(source, options, max_pixels))
        except SeveralSeriesError as error:
            return Outcome(source, Status.SPLIT, series=error.count)
        except Exception as error:
            if max_pixels and isinstance(error, limits.TooLargeError):
                return Outcome(source, Status.LARGE)
            return Outcome(source, Status.FAILED, _explained(source, error))
        finally:
            current_source.reset(token)

    def _process(self, source: Source, options: RunOptions, max_pixels: int | None) -> Status:
        folder, inputs = ResultFolder(self.out / source.name), dict(self.fixed)
        # With nothing there to compare with, a file is refused before it is read for its hash.
        value = None if folder.record else self._open(source, max_pixels)
        described = _described(source)
        content = digest([described.get("sha256"), described.get("companions"), source.series])
        overwrite = self.settings.overwrite
        if folder.is_done(content, self.recipes) and not (overwrite and folder.is_touched()):
            return Status.SKIPPED
        if not overwrite:
            folder.check_nothing_is_lost(content, self.recipes)
        if self.main:
            inputs[self.main] = self._open(source, max_pixels) if value is None else value
        self.out.mkdir(parents=True, exist_ok=True)
        staging = partial_path(self.out, owner_of(source))
        try:
            staging.mkdir()
            outputs = self._write(inputs, staging, options)
            record = {"version": VERSION, "complete": True, "input": described, "content": content}
            record |= {"outputs": outputs, **self.about}
            folder.commit(staging, record, overwrite, self.protected)
        finally:
            remove(staging)
        return Status.DONE

    def _open(self, source: Source, max_pixels: int | None) -> Any:
        if source.path is None:
            return None
        limit = max_pixels or limits.PIXELS_STREAMED
        return open_input(
            source.path,
            series=source.series,
            max_pixels=limit,
            mask=self.mask,
            channel=self.settings.channel,
        )

    def _write(
        self, inputs: Mapping[str, Any], folder: Path, options: RunOptions
    ) -> dict[str, Any]:
        pipeline = self.pipeline
        images = [inputs[name] for name in (self.main or "", *inputs) if name in inputs]
        like = next((image for image in images if isinstance(image, Image)), None)
        names = dict(zip(pipeline.schedule.outputs, pipeline.graph.outputs, strict=True))
        writer = Writer(folder, names, self.settings.format, like)
        if self.settings.format is not Format.ZARR:  # which is compressed
            writer.check_space(pipeline.graph)
        results = pipeline.run(replace(options, allocate=writer.allocate), **inputs)
        outputs = {}
        for name, value in results.items():
            files = writer.write(name, value, self.settings.overlays)
            sizes = {file: size_on_disk(folder / file) for file in files}
            outputs[name] = {"recipe": self.recipes[name], "files": sizes}
            if labels := getattr(value, "labels", None):
                outputs[name]["labels"] = list(map(str, labels))
        remove(writer.scratch)
        return outputs


def owner_of(source: Source) -> str:
    """What marks the unfinished work on a source, so that a later run can clear it away."""
    return hashlib.sha256(os.fsencode(source.name)).hexdigest()[:16]


def _described(source: Source) -> dict[str, Any]:
    if source.path is None:
        return {}
    described = describe_file(source.path)
    return described if source.series is None else {**described, "series": source.series}


def describe_file(path: Path) -> dict[str, Any]:
    with naming(path):
        if not path.is_dir():
            first_bytes(path)
        first, *others = map(file_digest, input_files(path))
    return {"path": str(path), "sha256": first} | ({"companions": others} if others else {})


def _explained(source: Source, error: Exception) -> str:
    if isinstance(error, OSError):
        reason = f"its results could not be written: {error.strerror or error}"
    elif isinstance(error, GraphvisionError):
        reason = str(error)
    else:
        reason = f"{type(error).__name__}: {error}"
    return reason if reason.startswith(f"{source}: ") else f"{source}: {reason}"
