"""What a run of the benchmarks is told."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Value = TypeVar("Value")

# `graphvision fit --seed N` draws its scenes from N · 10⁷ on, and no shipped weights had N above 3.
UNFITTED_SEED = 7 * 10**8


class MissingError(Exception):
    """The public data or the program that a section needs is not there."""


@dataclass(frozen=True)
class Settings:
    """The options of the command.

    Attributes:
        quick: Tiny sizes, to check that the benchmarks work.
        data: The folder of public data.
        cap: The longest run that the tables of speed wait for, in seconds.
    """

    quick: bool = False
    data: Path | None = None
    cap: int = 15

    def pick(self, full: Value, quick: Value) -> Value:
        return quick if self.quick else full

    def seeds(self, count: int, quick: int = 1) -> range:
        """Seeds of scenes that nothing was fitted on."""
        return range(UNFITTED_SEED, UNFITTED_SEED + self.pick(count, quick))

    def folder(self, name: str) -> Path:
        if self.data is None or not (self.data / name).is_dir():
            raise MissingError(f"it needs --data, a folder that holds {name}")
        return self.data / name
