"""One input's folder of results, and the run.json that says what they are."""

import json
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from graphvision.errors import InputError
from graphvision.files.atomic import remove, write_atomically

RECORD = "run.json"
VERSION = 1


def size_on_disk(path: Path) -> int:
    """Of a file or a Zarr store; 0 if it is not there."""
    if path.is_dir():
        return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
    return path.stat().st_size if path.exists() else 0


def record_text(record: Mapping[str, Any]) -> str:
    """JSON, a key to a line."""
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


class ResultFolder:
    """What is in a folder already, and how new results take its place."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.record: dict[str, Any] = {}
        self.sizes: dict[str, int] = {}
        self.recipes: dict[str, str] = {}
        try:
            record = json.loads((path / RECORD).read_bytes())
            outputs = record["outputs"]
            recipes = {name: output["recipe"] for name, output in outputs.items()}
            sizes = {n: size for output in outputs.values() for n, size in output["files"].items()}
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return  # whatever is there is not ours
        self.record, self.recipes = record, recipes
        self.sizes = {n: size for n, size in sizes.items() if n == Path(n).name and n != ".."}

    def is_done(self, content: str, recipes: Mapping[str, str]) -> bool:
        """Whether these outputs are there, made from this content."""
        return (
            self.record.get("content") == content
            and recipes.items() <= self.recipes.items()
            and all(size_on_disk(self.path / name) == size for name, size in self.sizes.items())
        )

    def is_touched(self) -> bool:
        """Whether a file was written after the record."""
        recorded = (self.path / RECORD).stat().st_mtime_ns
        return any((self.path / name).stat().st_mtime_ns > recorded for name in self.sizes)

    def check_nothing_is_lost(self, content: str, recipes: Mapping[str, str]) -> None:
        """Refuse unless all that is recorded here would be made again, the same."""
        if not self.record.get("complete"):
            return
        changed = [n for n, s in self.sizes.items() if size_on_disk(self.path / n) not in (0, s)]
        if self.record.get("content") != content:
            reason = "the results of another input, or of this one before it changed"
        elif not self.recipes.items() <= recipes.items():
            reason = "the results of another pipeline, other settings or other code"
        elif changed:
            reason = f"{changed[0]}, which has changed since it was written"
        else:
            return
        raise InputError(f"{self.path} holds {reason}; add --overwrite, or choose another folder")

    def commit(
        self, staging: Path, record: Mapping[str, Any], overwrite: bool, inputs: Collection[str]
    ) -> None:
        """Move the files of `staging` in. A new folder appears at one stroke."""
        if not os.path.lexists(self.path):
            (staging / RECORD).write_text(record_text(record))
            staging.rename(self.path)
            return
        new = [file.name for file in staging.iterdir()]
        self._check_replaceable([*new, *self.sizes, RECORD], overwrite, inputs)
        # Until the last step the record claims the files, and no longer calls them finished.
        claimed = {"": {"recipe": "", "files": dict.fromkeys([*new, *self.sizes], 0)}}
        unfinished = {"version": VERSION, "complete": False, "outputs": claimed}
        write_atomically(self.path / RECORD, record_text(unfinished))
        only_adds = self.record.get("complete") and not overwrite
        kept = {name for name in self.sizes if only_adds and size_on_disk(self.path / name)}
        for name in {*new, *self.sizes} - kept:
            if (self.path / name).is_dir():
                (self.path / name).rename(staging / f".{name}")
            remove(self.path / name)
        for name in {*new} - kept:
            (staging / name).replace(self.path / name)
        write_atomically(self.path / RECORD, record_text(record))

    def _check_replaceable(
        self, names: Iterable[str], overwrite: bool, inputs: Collection[str]
    ) -> None:
        if not self.path.is_dir() or os.path.realpath(self.path) in inputs:
            raise InputError(f"{self.path} is in the way of the results; choose another folder")
        for name in names:
            path = self.path / name
            if os.path.realpath(path) in inputs:
                raise InputError(f"{path} is an input, and is never overwritten")
            is_ours = name in self.sizes or (name == RECORD and self.record)
            if os.path.lexists(path) and not (is_ours or overwrite):
                raise InputError(f"{path} exists; add --overwrite, or choose another folder")
