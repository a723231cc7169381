"""Noticing changes to a pipeline's files, and placing its errors in its text."""

import json
from collections.abc import Iterable
from pathlib import Path

from graphvision.errors import GraphvisionError, PipelineError, Position, Problem
from graphvision.graph import Graph
from graphvision.language import limits
from graphvision.language.syntax import Scalar
from graphvision.pipeline import Pipeline
from graphvision.viewer.packing import Json


class Watcher:
    """Tells whether any of its files has changed since the last call."""

    def __init__(self, path: Path) -> None:
        self._stamps = {path: _stamp(path)}

    def add(self, paths: Iterable[Path]) -> None:
        for path in set(paths) - self._stamps.keys():
            self._stamps[path] = _stamp(path)

    def changed(self) -> bool:
        before, self._stamps = self._stamps, {path: _stamp(path) for path in self._stamps}
        return before != self._stamps


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def file_of(place: Position) -> Path:
    return place.folder / Path(place.source).name


def named_files(pipeline: Pipeline) -> set[Path]:
    """The files that the pipeline's parameters name, and its weights file."""
    instances, weights = pipeline.graph.instances.values(), pipeline.document.params.get("weights")
    values = (value for each in instances for value in each.parameters.values())
    files = {value for value in values if isinstance(value, Path)}
    if weights and isinstance(name := weights.value, Scalar):
        files |= {file for file in [name.position.folder / name.text] if file.is_file()}
    return files


def problems_of(error: GraphvisionError, graph: Graph, anywhere: Position) -> list[Problem]:
    """The error as a list of problems. A node that failed in `graph` is placed at its line."""
    if isinstance(error, PipelineError):
        return error.problems
    for name, instance in graph.instances.items():
        if str(error).startswith(lead := f"{name} ({instance.position}): "):
            return [Problem(instance.position, f"{name}: {str(error).removeprefix(lead)}")]
    return [Problem(anywhere, str(error))]


def problem_json(problem: Problem, shown: Path) -> Json:
    """A problem as JSON. It has a line number only if it is in the file that is shown."""
    place = problem.position
    return {
        "place": str(place),
        "message": problem.message,
        "line": place.line if file_of(place) == shown.absolute() else 0,
        "excerpt": place.text,
    }


def source_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(limits.FILE_BYTES)
    except OSError:
        return ""
    return content.decode(json.detect_encoding(content), "replace")
