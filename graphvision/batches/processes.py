"""Running small files in forked processes, since half of their time is spent holding the GIL."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from typing import Any

from graphvision.batches.job import Outcome, Status, current_source
from graphvision.batches.sources import Source

_FILES_PER_TASK = 4

_process: Callable[[Source], Outcome]  # in a child: what it inherited


def process_in_children(
    process: Callable[[Source], Outcome],
    sources: Sequence[Source],
    count: int,
    tick: Callable[[Outcome], Outcome],
) -> list[Outcome]:
    """If a child is killed, as when memory runs out, the remaining files are left to run singly."""
    outcomes, context = [], multiprocessing.get_context("fork")
    stopped = context.RawValue("b", 0)

    def unless_stopped(source: Source) -> Outcome:
        return Outcome(source, Status.LARGE) if stopped.value else process(source)

    pool = ProcessPoolExecutor(count, context, _start, (unless_stopped,))
    try:
        with suppress(BrokenExecutor):
            for outcome, messages in pool.map(_task, sources, chunksize=_FILES_PER_TASK):
                token = current_source.set(outcome.source)
                for message in messages:
                    warnings.warn(message, stacklevel=1)
                current_source.reset(token)
                outcomes.append(tick(outcome))
    finally:
        stopped.value = 1
        pool.shutdown(cancel_futures=True)
    return outcomes + [Outcome(source, Status.LARGE) for source in sources[len(outcomes) :]]


def _start(process: Callable[[Source], Outcome]) -> None:
    global _process
    _process = process
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__  # bypass the progress bar's lock
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops handing out files
    threading.Thread(target=_end_with, args=[multiprocessing.parent_process()], daemon=True).start()


def _end_with(parent: Any) -> None:
    parent.join()
    os._exit(1)


def _task(source: Source) -> tuple[Outcome, list[str]]:
    with warnings.catch_warnings(record=True) as caught:
        return _process(source), [str(warning.message) for warning in caught]
