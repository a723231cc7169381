"""What many cores would gain: the work that 16 threads add, and the share that only one can do."""

import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial

import graphvision
from benchmarks.page import Row
from benchmarks.races import SCENE_OF
from benchmarks.scenes import scene_inputs
from benchmarks.settings import Settings
from graphvision import RunOptions
from graphvision.runtime.plan import Stage

PIPELINES = "edges", "edges-fast", "sher1987", "regions", "spots", "lines", "contours", "motion"
NAP = 2e-4  # seconds between two requests for the GIL


def _processor_seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def _waste(run: Callable[[RunOptions], object]) -> float:
    jobs = [partial(run, RunOptions(threads)) for threads in (1, 16)]
    rounds = [[_processor_seconds(job) for job in jobs] for _ in range(4)][1:]
    one, many = map(statistics.median, zip(*rounds, strict=True))
    return many / one


def _holding_the_gil(job: Callable[[], object]) -> float:
    """The share of the time for which another thread would have to wait."""
    done, waits, usual = threading.Event(), [], sys.getswitchinterval()

    def ask() -> None:
        while not done.is_set():
            start = time.perf_counter()
            time.sleep(NAP)
            waits.append(time.perf_counter() - start)

    sys.setswitchinterval(1.0)
    (asker := threading.Thread(target=ask)).start()
    time.sleep(50 * NAP)
    unhindered, first = statistics.median(waits), len(waits)
    job()
    done.set()
    asker.join()
    sys.setswitchinterval(usual)
    return max(1 - unhindered / statistics.mean(waits[first:]), 0)


def _outside_tiles(pipeline: graphvision.Pipeline, run: Callable[[RunOptions], object]) -> float:
    steps = [task for task in pipeline.schedule.tasks if not isinstance(task, Stage)]
    whole, calls = {each.name for step in steps for each in step.instances}, []
    start = time.perf_counter()
    run(RunOptions(1, observe=lambda names, seconds, _: calls.append((names[0], seconds))))
    return sum(seconds for name, seconds in calls if name in whole) / (time.perf_counter() - start)


def waste_and_serial_share(settings: Settings) -> Iterator[Row]:
    for name in PIPELINES[: settings.pick(None, 1)]:
        pipeline, row = graphvision.load(name), {"Pipeline": f"`{name}`"}
        for side in settings.pick((512, 2048), (128,)):
            run = partial(pipeline.run, **scene_inputs(SCENE_OF[name], side))
            row[f"Work of 16 threads, {side}²"] = f"{_waste(run):.2f}×"
        row["In whole-image nodes"] = f"{_outside_tiles(pipeline, run):.1%}"
        row["Holding the GIL"] = f"{_holding_the_gil(partial(run, RunOptions(1))):.1%}"
        yield row
