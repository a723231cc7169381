"""How to run. None of this changes a result."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from graphvision.errors import InputError


def _available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class RunOptions:
    """Options of a run: `pipeline.run(RunOptions(threads=1), image=image)`.

    Attributes:
        threads: How many threads compute; all the cores unless stated.
        tile: The side of a tile in pixels; chosen from the pipeline's halo unless stated.
        progress: Called with the fraction done, from any thread.
        observe: Called after each call of a node, from any thread, with the instances computed,
            the seconds that they took and the bytes that they made.
    """

    threads: int = field(default_factory=_available_cores)
    tile: int | None = None
    progress: Callable[[float], None] | None = None
    observe: Callable[[Sequence[str], float, int], None] | None = None

    def __post_init__(self) -> None:
        if self.threads < 1 or (self.tile is not None and self.tile < 1):
            raise InputError("threads and tile must be at least 1")
