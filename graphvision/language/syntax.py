"""A pipeline as written: scalars stay text, and every value keeps its position."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any, TypeAlias

import numpy as np

from graphvision.errors import Position


@dataclass(frozen=True, eq=False)
class Scalar:
    text: str
    position: Position
    quoted: bool = False
    size = 1

    @property
    def is_null(self) -> bool:
        return not self.quoted and self.text in ("", "~", "null", "Null", "NULL")


@dataclass(frozen=True, eq=False)
class Items:
    items: tuple["Syntax", ...]
    position: Position

    @cached_property
    def size(self) -> int:
        return 1 + sum(item.size for item in self.items)


@dataclass(frozen=True, eq=False)
class Entry:
    key: Scalar
    value: "Syntax"


@dataclass(frozen=True, eq=False)
class Entries:
    entries: Mapping[str, Entry]
    position: Position

    @cached_property
    def size(self) -> int:
        return 1 + sum(entry.value.size for entry in self.entries.values())

    def get(self, key: str) -> "Syntax | None":
        return self.entries[key].value if key in self.entries else None

    def replacing(self, key: str, value: "Syntax") -> "Entries":
        entry = Entry(Scalar(key, value.position), value)
        return dataclasses.replace(self, entries={**self.entries, key: entry})


Syntax: TypeAlias = Scalar | Items | Entries


def listed(value: Syntax) -> tuple[Syntax, ...]:
    """A list's items. Where a list belongs, one value is a list of one."""
    if isinstance(value, Items):
        return value.items
    return () if isinstance(value, Scalar) and value.is_null else (value,)


def mentions(value: Syntax, variable: str) -> bool:
    """Whether `$variable` stands anywhere in the value."""
    match value:
        case Items(items):
            return any(mentions(item, variable) for item in items)
        case Entries(entries):
            return any(mentions(entry.value, variable) for entry in entries.values())
    return value.text == f"${variable}"


def plain(value: Syntax) -> Any:
    """As lists, dicts, text and None, for the declared type to convert."""
    match value:
        case Items(items):
            return [plain(item) for item in items]
        case Entries(entries):
            return {key: plain(entry.value) for key, entry in entries.items()}
    return None if value.is_null else value.text


def from_python(value: Any, position: Position) -> Syntax:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    match value:
        case Scalar() | Items() | Entries():
            return value
        case None:
            return Scalar("null", position)
        case bool():
            return Scalar(str(value).lower(), position)
        case bytes():
            return Scalar(f"{len(value):,} bytes", position)
        case str() | PurePath():
            return Scalar(str(value), position, quoted=Scalar(str(value), position).is_null)
        case Mapping():
            keys = {Scalar(str(key), position): item for key, item in value.items()}
            entries = {k.text: Entry(k, from_python(item, position)) for k, item in keys.items()}
            return Entries(entries, position)
        case Iterable():
            return Items(tuple(from_python(item, position) for item in value), position)
    return Scalar(str(value), position)


def axis_label(value: Syntax) -> str:
    """How a swept value shows in an instance's name. Equal numbers get equal labels."""
    match value:
        case Items(items):
            return f"({' '.join(map(axis_label, items))})"
        case Entries(entries):
            return f"({' '.join(f'{k}:{axis_label(e.value)}' for k, e in entries.items())})"
    return number_label(value.text)


def number_label(text: str) -> str:
    try:
        return f"{float(text):.15g}"
    except ValueError:
        return text
