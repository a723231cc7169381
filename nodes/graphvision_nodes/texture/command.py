"""`graphvision fit-photo`."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from graphvision import InputError, write_result
from graphvision_nodes.evaluation.labelled import Labelled, TruthKind, find_pairs, read_labelled
from graphvision_nodes.evaluation.reporting import prepare
from graphvision_nodes.texture import fitting


def fit_photo(
    images: Annotated[Path, typer.Argument(help="A folder of labelled images.")],
    out: Annotated[Path, typer.Option("-o", "--out", help="The JSON file to write.")],
    truth: Annotated[Path | None, typer.Option(help="Their truth's folder, if elsewhere.")] = None,
    truth_kind: Annotated[TruthKind, typer.Option(help="What truth images show.")] = TruthKind.AUTO,
    note: Annotated[str, typer.Option(help="What the images are, to keep in the file.")] = "",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Fit the weights of the photo pipeline to your own labelled images."""
    if out.suffix.lower() != ".json" or out.is_dir():
        raise InputError(f"-o names a file that ends in .json, not {out}")
    pairs = find_pairs(images, truth)
    prepare(out.parent, [out.name], overwrite)
    steps, quiet = fitting.PASSES * len(pairs), not sys.stderr.isatty()
    with typer.progressbar(length=steps, file=sys.stderr, hidden=quiet) as bar:

        def read() -> Iterator[Labelled]:
            for labelled in read_labelled(pairs, truth_kind):
                yield labelled
                bar.update(1)

        weights = fitting.fit(read, len(pairs))
    text = replace(weights, fitted_on=note or f"{len(pairs)} labelled images").text()
    write_result(out, text.encode(), overwrite)
    print(f"Wrote {out}. Use it with: graphvision run photo --set weights=FILE", file=sys.stderr)
