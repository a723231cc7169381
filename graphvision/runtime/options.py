"""How to run. None of this changes a result, but for the rounding of a device."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from graphvision.errors import InputError
from graphvision.graph import Ref
from graphvision.tensors.base import Raster

# Makes an empty raster like a part of it: for a value, with a stack's axes, of a height and width.
Allocate: TypeAlias = Callable[[Ref | None, Raster, tuple[int, ...], Sequence[int]], Raster]


class Store(Protocol):
    """Values by fingerprint. `get` raises `KeyError` for one that is absent."""

    max_bytes: int

    def get(self, fingerprint: str) -> Any: ...

    def put(self, fingerprint: str, value: Any) -> None: ...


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
        cache: A folder or a `MemoryStore` that keeps each value, so that a rerun computes only
            what has changed.
        cache_bytes: The most that the folder holds. The values unused for longest go first.
        client: A `distributed.Client`, whose workers take the files or the blocks of an image.
        memory: The bytes that a node may need for a whole image; the machine's unless stated.
        allocate: Where large values go, if not into memory. `run_files` puts them on disk.
        device: Where networks run: "cpu", or a provider of ONNX Runtime such as "cuda", "cuda:1",
            "dml" or "coreml". Elsewhere than on the processor they run in floats throughout, which
            changes probabilities slightly.
    """

    threads: int = field(default_factory=_available_cores)
    tile: int | None = None
    progress: Callable[[float], None] | None = None
    observe: Callable[[Sequence[str], float, int], None] | None = None
    cache: str | Path | Store | None = None
    cache_bytes: int = 10 * 10**9
    client: Any = None
    memory: int | None = None
    allocate: Allocate | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        if self.threads < 1 or (self.tile is not None and self.tile < 1):
            raise InputError("threads and tile must be at least 1")
        if not re.fullmatch(r"[a-z]+(:\d{1,3})?", self.device):
            raise InputError(f"a device is written as cpu, cuda or cuda:1, not {self.device!r}")


def with_scratch_only(options: RunOptions) -> RunOptions:
    """Large values still go to disk, but none straight into an output's own file."""
    allocate = options.allocate
    return replace(options, allocate=allocate and (lambda _, *rest: allocate(None, *rest)))
