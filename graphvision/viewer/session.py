"""A pipeline that is being looked at: its file, the edits made in the page, and its results."""

import os
import re
import shlex
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TypeAlias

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
from graphvision.language import sources
from graphvision.language.overrides import read_setting
from graphvision.language.parse import parse
from graphvision.language.syntax import Scalar, Syntax
from graphvision.pipeline import Pipeline, load
from graphvision.runtime.options import RunOptions
from graphvision.tensors.base import Region
from graphvision.viewer import watching
from graphvision.viewer.content import FULL, THUMBNAIL, overview, view
from graphvision.viewer.fields import Fields, as_text, written
from graphvision.viewer.inputs import Subject
from graphvision.viewer.packing import Json
from graphvision.viewer.probe import probe
from graphvision.viewer.results import History, Results

Edits: TypeAlias = Mapping[str, Syntax]

_IDLE_SECONDS = 0.5  # after a change, before the outputs that are not on screen are computed


class Session:
    """Answers the page's requests, one at a time. After an error it keeps the last good results."""

    def __init__(self, source: str, settings: Edits, subject: Subject, options: RunOptions) -> None:
        self.source, self.subject, self.options = source, subject, options
        self.path = sources.locate(source, Position("graphvision", Path()))
        is_shipped = source in sources.shipped_pipelines()
        self.folder = Path.cwd() if is_shipped else self.path.absolute().parent
        self.history, self.revision = History(), 0
        self.problems: list[Problem] = []
        self.dropped: list[str] = []  # the edits that the file's last change discarded
        self._watcher, self._cannot_load = watching.Watcher(self.path), False
        self._on_disk = self._read_file()
        self._run(self._load(settings), settings, subject)
        self._saved = _settings(settings)

    def state(self, revision: int = -1) -> Json | None:
        """All that the page draws from; None if it is still at `revision`."""
        self._follow_files()
        self._finish()
        if revision == self.revision:
            return None
        return overview(self.results, self.fields, self.subject.title) | {
            "revision": self.revision,
            "seconds": self.seconds,
            "axes": list(map(asdict, self.subject.axes)),
            "edited": list(self.edits),
            "unsaved": self.unsaved(),
            "dropped": self.dropped,
            "problems": [watching.problem_json(each, self.path) for each in self.problems],
            "source": watching.source_text(self.path) if self.problems else None,
            "folder": str(self.folder),
        }

    def view(self, ref: str, small: bool = False) -> Json:
        return view(self.results, self.ref(ref), THUMBNAIL if small else FULL)

    def probe(self, ref: str, x: int, y: int, width: int, height: int) -> list[Json]:
        if not (0 <= x < width and 0 <= y < height):
            raise InputError(f"({x}, {y}) lies outside the picture")
        pixel = Region(y, x, 1, 1, height, width)
        return list(map(asdict, probe(self.results, self.ref(ref), pixel)))

    def edit(self, key: str, text: str | None = None, shown: str | None = None) -> Json | None:
        """Set a value as `--set` does or, without `text`, go back to the file's.

        The value `shown` is computed first.
        """
        self._follow_files()
        if key not in self.fields.by_key.keys() | self.edits.keys():
            raise InputError(unknown("parameter", key, self.fields.by_key))
        edits = {name: value for name, value in self.edits.items() if name != key}
        try:
            if text is not None and text.strip() != self._on_disk.get(key):
                edits[key] = read_setting(f"{key}={text}")[1]
            self._run(self._load(edits), edits, self.subject, shown)
        except GraphvisionError as error:
            raise InputError(self._refusal(key, text, error)) from None
        self.dropped = []
        return self.state()

    def choose_plane(self, plane: int) -> Json | None:
        """Show another section of a volume, or run the last good pipeline on another plane."""
        problems, subject = self.problems, replace(self.subject, plane=plane)
        if subject.depth and subject.index[:-1] == self.subject.index[:-1]:
            self.subject, self.results.z = subject, subject.z
            self.results.computed.clear()
            self.revision += 1
        else:
            self._run(self.results.pipeline, self.edits, subject)
            self.problems = problems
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
        self._saved = _settings(self.edits)
        self.revision += 1
        return {"path": str(path), "state": self.state()}

    def unsaved(self) -> str:
        """The edits as `--set` options, or "" if all of them are saved or came from the command."""
        settings = _settings(self.edits)
        if set(settings) <= set(self._saved):
            return ""
        return shlex.join(word for setting in settings for word in ("--set", setting))

    def ref(self, name: str) -> Ref:
        refs = {str(ref): ref for ref in self.results.graph.types}
        if name not in refs:
            raise InputError(unknown("value", name, refs))
        return refs[name]

    def _portable(self) -> Pipeline:
        """The pipeline, with absolute paths for the files that were set from outside it."""
        files = watching.named_files(self.results.pipeline)
        named = {k: Path.cwd() / v.text for k, v in self.edits.items() if isinstance(v, Scalar)}
        return self.results.pipeline.set(**{k: file for k, file in named.items() if file in files})

    def _refusal(self, key: str, text: str | None, error: GraphvisionError) -> str:
        problems = self._problems(error)
        if self.problems and set(problems) <= set(self.problems):
            return "The file has errors. Correct them first."
        reasons = [problem.message for problem in problems]
        if text is None or key not in self.fields.by_key:
            return "\n".join(reasons)
        return self.fields.by_key[key].refusal(text, reasons)

    def _problems(self, error: GraphvisionError) -> list[Problem]:
        return watching.problems_of(error, self._latest.graph, Position(self.source, self.folder))

    def _read_file(self) -> dict[str, str]:
        return written(parse(sources.read_file(self.path, []), []))

    def _load(self, edits: Edits) -> Pipeline:
        self._latest = pipeline = load(self.source, **edits)
        places = (instance.position for instance in pipeline.graph.instances.values())
        self._watcher.add(map(watching.file_of, places))
        self._watcher.add(watching.named_files(pipeline))
        return pipeline

    def _run(
        self, pipeline: Pipeline, edits: Edits, subject: Subject, shown: str | None = None
    ) -> None:
        start = time.perf_counter()
        fields = Fields(pipeline)
        first = next((ref for ref in pipeline.graph.types if str(ref) == shown), None)
        self.results = Results(pipeline, subject, self.options, self.history, first)
        self.fields, self.edits, self.subject, self.problems = fields, dict(edits), subject, []
        self._ran_at = time.perf_counter()
        self.seconds = self._ran_at - start
        self.revision += 1

    def _finish(self) -> None:
        start = time.perf_counter()
        if self.results.is_finished or self.problems or start < self._ran_at + _IDLE_SECONDS:
            return
        try:
            self.results.finish()
        except GraphvisionError as error:
            self.problems = self._problems(error)
        self.seconds += time.perf_counter() - start
        self.revision += 1

    def _follow_files(self) -> None:
        """Reload after a change. Retry a failed load too, as a missing file cannot be watched."""
        changed = self._watcher.changed()
        if not (changed or self._cannot_load):
            return
        try:
            self._reload(thorough=changed)
            self._cannot_load = False
        except GraphvisionError as error:
            problems, self._cannot_load = self._problems(error), isinstance(error, PipelineError)
            self._watcher.add(watching.file_of(each.position) for each in problems)
            if changed or problems != self.problems:
                self.problems = problems
                self.revision += 1

    def _reload(self, thorough: bool) -> None:
        """Reload the file and keep as many edits as possible. A value that it changed wins."""
        before, now, edits = self._on_disk, self._read_file(), self.edits
        unchanged = {key: value for key, value in edits.items() if before.get(key) == now.get(key)}
        errors = []
        for kept in _fewer_edits(unchanged) if thorough else (unchanged, {}):
            try:
                pipeline, subject, last = self._load(kept), self.subject, self.results.graph
                if (pipeline.graph.inputs, pipeline.graph.dims) != (last.inputs, last.dims):
                    subject = subject.converted_for(pipeline)
                self._run(pipeline, kept, subject)
            except GraphvisionError as error:
                errors.append(error)
            else:
                self._on_disk = now
                self.dropped = _settings({k: v for k, v in edits.items() if k not in kept})
                return
        raise min(errors, key=lambda error: len(self._problems(error)))


def _fewer_edits(edits: Edits) -> Iterator[Edits]:
    """Sets of edits to try in turn: all, all but one, all but one node's, and none."""
    nodes = dict.fromkeys(key.partition(".")[0] for key in edits)
    groups = [frozenset(key for key in edits if key.partition(".")[0] == node) for node in nodes]
    singles = [frozenset([key]) for key in edits]
    for left_out in dict.fromkeys([frozenset(), *singles, *groups, frozenset(edits)]):
        yield {key: value for key, value in edits.items() if key not in left_out}


def _settings(edits: Edits) -> list[str]:
    return [f"{key}={as_text(value)}" for key, value in edits.items()]
