"""Errors, and the positions in a pipeline that their messages point to."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

_EXCERPT_WIDTH = 100


@dataclass(frozen=True)
class Position:
    """A place in a pipeline's text. Values set from outside a file have no line."""

    source: str
    folder: Path  # what relative paths written here start from
    line: int = 0
    column: int = 0
    text: str = ""

    def __str__(self) -> str:
        return f"{self.source}:{self.line}" if self.line else self.source

    def excerpt(self) -> str:
        start = max(0, self.column - _EXCERPT_WIDTH // 2) if len(self.text) > _EXCERPT_WIDTH else 0
        shown = self.text[start : start + _EXCERPT_WIDTH]
        shown = "".join(letter if letter.isprintable() else " " for letter in shown)
        return f"{self.line:5} | {shown}\n      | {' ' * (self.column - start)}^"


@dataclass(frozen=True)
class Problem:
    """One fault in a pipeline."""

    position: Position
    message: str

    def __str__(self) -> str:
        heading = f"{self.position}: {self.message}"
        return f"{heading}\n{self.position.excerpt()}" if self.position.line else heading


class GraphvisionError(Exception):
    """The base class of errors whose messages are written for the user."""


class InputError(GraphvisionError, ValueError):
    """A file, an array or an argument cannot be used."""


class NodeError(GraphvisionError):
    """A node raised an exception. The message names the node and its line in the pipeline."""


class PipelineError(GraphvisionError, ValueError):
    """A pipeline has faults. `problems` lists them all in reading order, each with its position."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(
            dict.fromkeys(problems), key=lambda p: (p.position.source, p.position.line)
        )
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def unknown(kind: str, name: str, choices: Iterable[str]) -> str:
    """The message for a name that is not among `choices`, with the nearest one that is."""
    choices = list(choices)
    message = f"unknown {kind} {name[:80]!r}"
    if near := difflib.get_close_matches(name[:80].lower(), choices, 1):
        return f"{message}; did you mean {near[0]!r}?"
    if len(choices) > 12:
        nearest = difflib.get_close_matches(name[:80], choices, 1, cutoff=0)[0]
        return f"{message}; the nearest is {nearest!r}"
    return (
        f"{message}; choose from {', '.join(choices)}" if choices else f"{message}; there is none"
    )
