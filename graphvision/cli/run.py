"""`graphvision run`."""

import sys
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from graphvision.cli.options import PipelineName, Settings, open_pipeline
from graphvision.files.read import read_image


def run(
    pipeline: PipelineName,
    files: Annotated[list[Path], typer.Argument(help="Images.")],
    out: Annotated[Path, typer.Option("-o", "--out", help="The folder for results.")],
    settings: Settings = None,
) -> None:
    """Run a pipeline on images."""
    loaded, start = open_pipeline(pipeline, settings), time.perf_counter()
    for file in files:
        (out / file.stem).mkdir(parents=True, exist_ok=True)
        for name, value in loaded.run(image=read_image(file)).items():
            np.save(out / file.stem / name, np.asarray(value))
    print(f"{len(files)} done in {time.perf_counter() - start:.1f} s", file=sys.stderr)
