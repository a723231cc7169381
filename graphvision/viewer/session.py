"""A pipeline that is being looked at: its file, the edits made in the page, and its results."""

import json
import os
import re
import time
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from graphvision.errors import (
    GraphvisionError,
    InputError,
    PipelineError,
    Position,
    Problem,
    unknown,
)
from graphvision.files.atomic import write_atomically
from graphvision.graph import Ref
from graphvision.language import limits, sources
from graphvision.language.overrides import read_setting
from graphvision.language.parse import Document, parse
from graphvision.language.syntax import Scalar, Syntax
from graphvision.pipeline import Pipeline, load
from graphvision.runtime.options import RunOptions
from graphvision.tensors.base import Region
from graphvision.viewer.content import THUMBNAIL_PIXELS, Json, overview, view
from graphvision.viewer.fields import Fields, written
from graphvision.viewer.probe import probe
from graphvision.viewer.results import Results, Store


class Session:
    """Its methods are the page's requests, one at a time. A fault keeps the last good results."""

    def __init__(
        self,
        source: str,
        settings: Mapping[str, Syntax],
        inputs: Mapping[str, Any],
        subject: str,
        options: RunOptions,
    ) -> None:
        self.source, self.inputs, self.subject, self.options = source, inputs, subject, options
        self.path = sources.locate(source, Position("graphvision", Path()))
        is_shipped = source in sources.shipped_pipelines()
        self.folder = Path.cwd() if is_shipped else self.path.absolute().parent
        self.store, self.revision = Store(), 0
        self.problems: list[Problem] = []
        self._stamps = {self.path: _stamp(self.path)}
        self._on_disk = written(self._document())
        self._update(settings)

    def state(self, revision: int = -1) -> Json | None:
        """All that the page draws from; None if it is still at `revision`."""
        self._follow_files()
        if revision == self.revision:
            return None
        return overview(self.results, self.fields, self.subject) | {
            "revision": self.revision,
            "seconds": self.seconds,
            "edited": list(self.edits),
            "problems": [self._placed(problem) for problem in self.problems],
            "source": self._text() if self.problems else None,
            "folder": str(self.folder),
        }

    def view(self, ref: str, small: bool = False) -> Json:
        return view(self.results, self._ref(ref), THUMBNAIL_PIXELS if small else None)

    def probe(self, ref: str, x: int, y: int, width: int, height: int) -> list[Json]:
        if not (0 <= x < width and 0 <= y < height):
            raise InputError(f"({x}, {y}) lies outside the picture")
        pixel = Region(y, x, 1, 1, height, width)
        return list(map(asdict, probe(self.results, self._ref(ref), pixel)))

    def edit(self, key: str, text: str | None = None) -> Json | None:
        """Set a value as `--set` does or, without `text`, go back to the file's."""
        self._follow_files()
        if key not in self.fields.keys | self.edits.keys():
            raise InputError(unknown("parameter", key, self.fields.keys))
        edits = {name: value for name, value in self.edits.items() if name != key}
        if text is not None and text.strip() != self._on_disk.get(key):
            edits[key] = read_setting(f"{key}={text}")[1]
        self._update(edits)
        return self.state()

    def save(self, name: str) -> Json:
        """Write the edited pipeline beside its file, where its relative paths hold."""
        if not re.fullmatch(r"\w[\w .,+=()-]{0,100}", name):
            raise InputError("give a plain file name, without a folder")
        path = self.folder / (name if name.endswith((".yaml", ".yml")) else f"{name}.yaml")
        if os.path.lexists(path):
            raise InputError(f"{path.name} exists; choose a new name")
        try:
            write_atomically(path, self._portable().to_yaml())
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}") from None
        return {"path": str(path)}

    def _portable(self) -> Pipeline:
        """Files that were named from outside were found from the current folder, so say where."""
        instances = self.results.graph.instances.values()
        files = {v for each in instances for v in each.parameters.values() if isinstance(v, Path)}
        named = {k: Path.cwd() / v.text for k, v in self.edits.items() if isinstance(v, Scalar)}
        return self.results.pipeline.set(**{k: file for k, file in named.items() if file in files})

    def _ref(self, name: str) -> Ref:
        refs = {str(ref): ref for ref in self.results.graph.types}
        if name not in refs:
            raise InputError(unknown("value", name, refs))
        return refs[name]

    def _update(self, edits: Mapping[str, Syntax]) -> None:
        start = time.perf_counter()
        self._latest = pipeline = load(self.source, **edits)
        self._watch([instance.position for instance in pipeline.graph.instances.values()])
        fields = Fields(pipeline)
        self.results = Results(pipeline, self.inputs, self.options, self.store)
        self.fields, self.edits, self.problems = fields, dict(edits), []
        self.seconds = time.perf_counter() - start
        self.revision += 1

    def _watch(self, positions: list[Position]) -> None:
        for path in {place.folder / Path(place.source).name for place in positions if place.line}:
            self._stamps.setdefault(path, _stamp(path))

    def _document(self) -> Document:
        return parse(sources.read_file(self.path, []), [])

    def _follow_files(self) -> None:
        stamps = {path: _stamp(path) for path in self._stamps}
        if stamps == self._stamps:
            return
        self._stamps = stamps
        try:
            document = self._document()
            before, now, nodes = self._on_disk, written(document), document.nodes
            # Where the file has changed a value or dropped its node, the file is the later word.
            edits = {
                key: value
                for key, value in self.edits.items()
                if before.get(key) == now.get(key) and (key in now or key.split(".")[0] in nodes)
            }
            self._update(edits)
            self._on_disk = now
        except GraphvisionError as error:
            self.problems = self._problems(error)
            self._watch([problem.position for problem in self.problems])
            self.revision += 1

    def _problems(self, error: GraphvisionError) -> list[Problem]:
        if isinstance(error, PipelineError):
            return error.problems
        for name, instance in self._latest.graph.instances.items():
            if str(error).startswith(lead := f"{name} ({instance.position}): "):
                return [Problem(instance.position, f"{name}: {str(error).removeprefix(lead)}")]
        return [Problem(Position(self.source, self.folder), str(error))]

    def _placed(self, problem: Problem) -> Json:
        place = problem.position
        is_here = place.folder / Path(place.source).name == self.path.absolute()
        return {
            "place": str(place),
            "message": problem.message,
            "line": place.line if is_here else 0,
            "excerpt": place.text,
        }

    def _text(self) -> str:
        try:
            with self.path.open("rb") as file:
                content = file.read(limits.FILE_BYTES)
        except OSError:
            return ""
        return content.decode(json.detect_encoding(content), "replace")


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
