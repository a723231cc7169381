"""Timing in turns, so that a busy moment slows all the jobs alike."""

import statistics
import time
from collections.abc import Callable, Sequence

ROUNDS = 9
ENOUGH = 1.0  # seconds; a job that has been timed for this long takes no more turns


def seconds_of(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def in_turns(timers: Sequence[Callable[[], float | str]]) -> list[float | str]:
    """The median of each timer's seconds. A timer that gives a reason instead drops out with it."""
    taken: list[list[float] | str] = [[] for _ in timers]
    for _ in range(ROUNDS):
        for index, timer in enumerate(timers):
            if not isinstance(so_far := taken[index], str) and sum(so_far) < ENOUGH:
                result = timer()
                taken[index] = result if isinstance(result, str) else [*so_far, result]
    return [each if isinstance(each, str) else statistics.median(each) for each in taken]


def median_seconds(jobs: Sequence[Callable[[], object]]) -> list[float]:
    """Each job's median time in this process, after a run that warms it up."""
    for job in jobs:
        job()
    return in_turns([lambda job=job: seconds_of(job) for job in jobs])
