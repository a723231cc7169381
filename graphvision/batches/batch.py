"""Running a pipeline over many files."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from graphvision.batches.combined import write_combined
from graphvision.batches.inputs import Inputs
from graphvision.batches.job import Job, Outcome, Settings, Status, owner_of
from graphvision.batches.request import prepare
from graphvision.batches.sources import Source
from graphvision.errors import InputError, unknown
from graphvision.files.atomic import clear_partials
from graphvision.files.read import PathName
from graphvision.files.write import Format
from graphvision.pipeline import Pipeline
from graphvision.runtime.blocks import BLOCK_PIXELS
from graphvision.runtime.options import RunOptions
from graphvision.runtime.threads import parallel_map, using_threads
from graphvision.tensors.table import Table

_FORK_FROM = 32  # files; each process loads the kernels for itself


@dataclass
class Summary:
    """What became of a batch.

    Attributes:
        done: The folders of new results.
        skipped: The folders that were current already.
        failures: A message for each input that failed, which names it and the cause.
        ignored: Files in the given folders that are not named as images.
        tables: The tables that combine all inputs.
    """

    done: list[Path] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    ignored: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    seconds: float = 0.0


def run_files(
    pipeline: Pipeline,
    files: PathName | Iterable[PathName],
    out: PathName,
    options: RunOptions | None = None,
    *,
    inputs: Mapping[str, Any] | None = None,
    masks: Mapping[Any, Any] | None = None,
    channel: int | None = None,
    series: int | None = None,
    format: str = "auto",
    overlays: bool = True,
    overwrite: bool = False,
    fork: bool = False,
) -> Summary:
    """Run on each file and write `out/<stem>/<output>.<ext>`, as `graphvision run` does.

    A bad file does not stop the others, and results that are current are not made again.

    Args:
        files: Files, folders and patterns, for the first input that `inputs` leaves open.
        inputs: The other inputs, by name: a file, a list of files, an array or a tensor.
        masks: By input, a file or array that is 0 at pixels to ignore. None names `files`.
        channel: The only channel of `files` to run on, counted from 0.
        series: The only series of `files` to run on.
        format: "auto", "tiff", "npy" or "zarr", for maps.
        overlays: Whether to draw masks, labels and objects over the input.
        overwrite: Whether to replace results that differ.
        fork: On Linux, give many small files to processes in place of threads, as the command
            does. It is faster, but safe only before this process has started threads of its own.
    """
    start, out = time.perf_counter(), Path(out)
    given = [files] if isinstance(files, str | os.PathLike) else list(files)
    if format not in list(Format):
        raise InputError(unknown("format", format, Format))
    settings = Settings(channel, Format(format), overlays, overwrite, fork)
    wiring = Inputs(pipeline, inputs or {}, masks or {}, has_files=bool(given))
    job, sources, found = prepare(wiring, given, out, settings, series)
    summary = Summary(ignored=found.ignored)
    summary.failures += [f"{path}: no image was found there" for path in found.empty]
    for outcome in _process_all(job, sources, options or RunOptions()):
        if outcome.status is Status.FAILED:
            summary.failures.append(outcome.message)
        else:
            folders = summary.done if outcome.status is Status.DONE else summary.skipped
            folders.append(out / outcome.source.name)
    is_many = len(summary.done + summary.skipped) > 1 or found.files != list(map(Path, given))
    if summary.done or summary.skipped:
        _combine(job, summary, is_many)
    summary.seconds = time.perf_counter() - start
    return summary


def _process_all(job: Job, sources: Sequence[Source], options: RunOptions) -> list[Outcome]:
    """Small inputs side by side, a thread or a worker to each; then the large ones in turn."""
    settled: list[Source] = []

    def advance(fraction: float) -> None:
        if options.progress:
            options.progress((len(settled) + fraction) / len(sources))

    def tick(outcome: Outcome) -> Outcome:
        if outcome.status is not Status.LARGE:
            settled.append(outcome.source)
            advance(0)
        return outcome

    clear_partials(job.out, set(map(owner_of, sources)))  # what a killed run left
    outcomes = []
    for outcome in _side_by_side(job, sources, options, tick):
        source = outcome.source
        if outcome.status is Status.LARGE:
            with using_threads(options.threads):
                outcome = tick(job.process(source, replace(options, progress=advance), None))
        if outcome.status is Status.SPLIT:
            parts = [
                Source(source.path, f"{source.name}.series{n}", n) for n in range(outcome.series)
            ]
            outcomes += _process_all(job, parts, replace(options, progress=None))
        else:
            outcomes.append(outcome)
    return outcomes


def _side_by_side(
    job: Job, sources: Sequence[Source], options: RunOptions, tick: Callable[[Outcome], Outcome]
) -> list[Outcome]:
    if len(sources) < 2:
        return [Outcome(source, Status.LARGE) for source in sources]
    if options.client is not None:
        from graphvision.batches.on_cluster import process_on_workers

        return process_on_workers(job, sources, options, tick)
    each = replace(options, threads=max(options.threads // len(sources), 1), progress=None)
    process = partial(job.process, options=each, max_pixels=BLOCK_PIXELS)
    pays = options.threads > 1 and len(sources) >= _FORK_FROM and not options.observe
    if job.settings.fork and pays and sys.platform == "linux":
        from graphvision.batches.processes import process_in_children

        try:
            return process_in_children(process, sources, min(options.threads, len(sources)), tick)
        finally:
            clear_partials(job.out, set(map(owner_of, sources)))  # what a killed child left
    with using_threads(options.threads):
        return parallel_map(lambda source: tick(process(source)), sources)


def _combine(job: Job, summary: Summary, is_many: bool) -> None:
    """Start a combined table for a batch of many; keep up one that is there."""
    graph = job.pipeline.graph
    for name, ref in graph.outputs.items():
        if issubclass(graph.types[ref], Table | float | int):
            try:
                summary.tables += write_combined(job, name, is_many)
            except (InputError, OSError) as error:
                summary.failures.append(f"the combined table of {name}: {error}")
