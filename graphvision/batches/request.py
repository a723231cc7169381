"""From what a user asks of a batch to its job and its sources. A wrong call stops here."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from graphvision.batches.inputs import Inputs
from graphvision.batches.job import Job, Settings
from graphvision.batches.sources import Found, Source, find_files, named
from graphvision.cache.digests import digest
from graphvision.cache.fingerprints import fingerprints
from graphvision.errors import InputError
from graphvision.files.read import PathName
from graphvision.graph import Graph, Ref
from graphvision.tensors.image import Image


def prepare(
    inputs: Inputs, files: Sequence[PathName], out: Path, settings: Settings, series: int | None
) -> tuple[Job, list[Source], Found]:
    pipeline, main = inputs.pipeline, inputs.main
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; results go in a folder")
    takes_images = main is None or issubclass(pipeline.graph.inputs[main], Image)
    found = find_files(files, out, tensors=not takes_images)
    if main:
        sources = [replace(source, series=series) for source in named(found.files)]
    else:
        sources = [Source(None, named(inputs.paths[:1] or [Path(pipeline.name)])[0].name)]
    fixed, mask = inputs.fixed(), inputs.main_mask()
    about: dict[str, Any] = {
        **inputs.described(),
        "settings": {
            "channel": settings.channel,
            "format": str(settings.format),
            "overlays": settings.overlays,
        },
        "versions": _versions(),
        "name": pipeline.name,
        "pipeline": pipeline.to_yaml(),
    }
    protected = frozenset(map(os.path.realpath, [*found.files, *inputs.paths]))
    recipes = _recipes(pipeline.graph, about)
    return (
        Job(pipeline, out, main, mask, fixed, settings, recipes, about, protected),
        sources,
        found,
    )


def _recipes(graph: Graph, about: Mapping[str, Any]) -> dict[str, str]:
    contents = {
        Ref(name): [
            [{**file, "path": None} for file in about[kind].get(name, [])]
            for kind in ("inputs", "masks")
        ]
        for name in graph.inputs
    }
    prints = fingerprints(graph, contents)
    return {name: digest([prints[ref], about["settings"]]) for name, ref in graph.outputs.items()}


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("graphvision", "numpy", "numba", "scipy")}
