"""Child processes, so that a measurement which takes too much time or memory ends only itself."""

import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Self

from benchmarks.machine import MEMORY

GRAPHVISION = sys.executable, "-m", "graphvision"
MEMORY_CAP = int(0.75 * MEMORY / 1e9)  # in GB
# How numpy, graphvision, ONNX Runtime and OpenCV say that it was reached.
_OUT_OF_MEMORY = (
    "MemoryError",
    "of memory",
    "enough memory",
    "Insufficient memory",
    "bad_alloc",
    "Failed to allocate",
)


class OverCapError(Exception):
    """A cap was reached. The message is fit for a table's cell."""


class ChildError(Exception):
    """The measurement failed. The message is what the child said."""


def _failure(status: int | None, said: str, seconds: float) -> Exception:
    if status == -signal.SIGALRM:
        return OverCapError(f"over {seconds:g} s")
    if any(words in said for words in _OUT_OF_MEMORY):
        return OverCapError(f"over {MEMORY_CAP} GB")
    return ChildError(said or f"it ended with status {status}")


def set_caps(seconds: float) -> None:
    """End this process so many seconds from now, even inside compiled code."""
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP * 10**9,) * 2)
    signal.setitimer(signal.ITIMER_REAL, seconds)


def _serve(parent: Connection) -> None:
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            function, arguments, seconds = parent.recv()
            set_caps(seconds)
            try:
                reply = function(*arguments), None
            except Exception:
                reply = None, traceback.format_exc()
            signal.setitimer(signal.ITIMER_REAL, 0)
            parent.send(reply)


class Child:
    """A fresh Python process that calls functions. One that fails is replaced at the next call."""

    def __init__(self) -> None:
        self._process = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def _stop(self) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        self._pipe.close()
        process.join(10)
        process.kill()
        process.join()
        return process.exitcode

    def call(self, function: Callable[..., Any], *arguments: object, seconds: float) -> Any:
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, other_end = context.Pipe()
            self._process = context.Process(target=_serve, args=[other_end])
            self._process.start()
            other_end.close()
        self._pipe.send((function, arguments, seconds))
        try:
            value, said = self._pipe.recv()
        except (EOFError, ConnectionResetError):
            value, said = None, ""
        if said is not None:
            raise _failure(self._stop(), said, seconds)
        return value


def in_child(function: Callable[..., Any], *arguments: object, seconds: float) -> Any:
    with Child() as child:
        return child.call(function, *arguments, seconds=seconds)


def time_command(*words: object, seconds: float = 300, **environment: str) -> float:
    """How long `graphvision WORDS` takes, with its start."""
    start = time.perf_counter()
    done = subprocess.run(
        [*GRAPHVISION, *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | environment,
        preexec_fn=lambda: set_caps(seconds),
    )
    if done.returncode:
        raise _failure(done.returncode, done.stdout, seconds)
    return time.perf_counter() - start
