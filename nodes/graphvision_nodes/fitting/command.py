"""`graphvision fit`."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graphvision import InputError, RunOptions, load_plugin, read_setting, write_result
from graphvision_nodes.evaluation.kinds import ClassNames, TruthKind, class_names

if TYPE_CHECKING:
    from graphvision_nodes.fitting.fitter import FitResult, Progress

_INTERRUPTED = 130


@contextmanager
def _progress() -> Iterator["Progress"]:
    """A bar for each node on a terminal, and otherwise a line for each new note."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

    console, tasks, notes = Console(stderr=True), dict[str, TaskID](), dict[str, str]()
    name, note = (
        TextColumn(f"{{task.{k}}}", markup=False) for k in ("description", "fields[note]")
    )
    columns = name, BarColumn(), TaskProgressColumn(), note
    with Progress(*columns, console=console, disable=not console.is_terminal) as bars:

        def show(node: str, share: float, note: str) -> None:
            if node not in tasks:
                tasks[node] = bars.add_task(node, total=1, note="")
            bars.update(tasks[node], completed=share, note=note)
            if not console.is_terminal and note != notes.get(node):
                notes[node] = note
                print(f"{node}: {share:.0%} {note}".rstrip(), file=sys.stderr, flush=True)

        yield show


def _check_output(out: Path, overwrite: bool) -> None:
    """Checks that the file can be written before fitting starts, so that no work is lost."""
    if out.is_dir():
        raise InputError(f"{out} is a folder; name a file, such as {out / 'weights.npz'}")
    if out.suffix != ".npz":
        raise InputError(f"a weights file's name ends in .npz, as in {out.stem}.npz")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists; add --overwrite to replace it")
    folder = next(each for each in out.absolute().parents if each.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{out} cannot be written")


def _report(result: "FitResult") -> None:
    if names := result.held_out:
        print(f"Held out: {', '.join(names) if len(names) <= 4 else f'{len(names)} examples'}")
    for name, score in result.after.items():
        before = f"{result.before[name]:.3f} before, " if name in result.before else ""
        print(f"{name}: {before}{score:.3f} after")


def fit(
    pipeline: Annotated[str, typer.Argument(help="A shipped pipeline's name, or a YAML file.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="The weights file to write, NAME.npz.")],
    folders: Annotated[
        list[Path] | None, typer.Argument(help="Labelled images, laid out as for `evaluate`.")
    ] = None,
    truth: Annotated[Path | None, typer.Option(help="The labels' folder, if elsewhere.")] = None,
    truth_kind: Annotated[TruthKind, typer.Option(help="What the labels show.")] = TruthKind.AUTO,
    classes: ClassNames = "",
    scenes: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND", help="Drawn scenes, such as objects, boundaries or parts."),
    ] = None,
    count: Annotated[
        int, typer.Option(min=1, max=10**7, help="How many scenes of each kind.")
    ] = 2000,
    minutes: Annotated[float, typer.Option(min=0, help="The time limit.")] = 8.0,
    steps: Annotated[
        int | None,
        typer.Option(min=1, help="A limit on each node's steps, to repeat a fit exactly."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="For holding out and augmenting.")] = 0,
    rate: Annotated[
        float, typer.Option(min=0, max=10, help="A factor on the networks' learning rate.")
    ] = 1.0,
    only: Annotated[list[str] | None, typer.Option(metavar="NODE", help="Fit just this.")] = None,
    outputs: Annotated[
        list[str] | None, typer.Option("--for", metavar="OUTPUT", help="Score just this output.")
    ] = None,
    about: Annotated[str, typer.Option(help="Words on the data, to keep in the file.")] = "",
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="As for `run`.")
    ] = None,
    plugins: Annotated[
        list[Path] | None, typer.Option("--plugin", metavar="FILE", help="As for `run`.")
    ] = None,
    threads: Annotated[int | None, typer.Option(min=1, help="All cores by default.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier file.")
    ] = False,
) -> None:
    """Fit a pipeline to labelled images, and write its weights. Ctrl-C keeps the best so far."""
    from graphvision import Fittable
    from graphvision_nodes import fitting
    from graphvision_nodes.fitting.sources import read_folder

    started = time.monotonic()
    if not folders and not scenes:
        raise InputError("name a folder of labelled images, or drawn --scenes")
    _check_output(out, overwrite)
    for path in plugins or []:
        load_plugin(path)
    start = Fittable.load(pipeline, **dict(map(read_setting, settings or [])))
    names = class_names(classes)
    sources = [
        *(
            read_folder(start, folder, only or (), truth, truth_kind, names)
            for folder in folders or []
        ),
        *(fitting.drawn_examples(name, count, seed) for name in scenes or []),
    ]
    with _progress() as progress:
        result = fitting.fit(
            start,
            *sources,
            minutes=minutes - (time.monotonic() - started) / 60,
            steps=steps,
            seed=seed,
            rate=rate,
            only=only or (),
            outputs=outputs or (),
            about=about,
            options=RunOptions(threads) if threads else None,
            progress=progress,
        )
    if result.fitted:
        write_result(out, result.weights.to_bytes(), overwrite)
        _report(result)
        use = "" if result.interrupted else f" Use the result with --set weights={out}"
        print(f"Fitted {', '.join(result.fitted)}.{use}")
    elif not result.interrupted:
        _report(result)
        raise InputError(
            f"nothing did better on the held-out examples than the starting weights, so {out} is"
            " not written. Keep those, label more, or allow more time"
        )
    if result.interrupted:
        kept = f"{out} has the best weights so far" if result.fitted else "nothing had improved yet"
        print(f"Interrupted; {kept}.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED)
