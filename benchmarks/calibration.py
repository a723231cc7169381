"""What the tables of `regions` and `find` state of each object, beside what is true."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

import graphvision
from benchmarks.find import pose_rows
from benchmarks.page import Row
from benchmarks.regions import real_fields
from benchmarks.settings import UNFITTED_SEED, Settings
from benchmarks.volumes import embryo_stacks
from graphvision import Array
from graphvision_nodes.fitting import drawn_examples
from graphvision_nodes.fitting.objects import outcomes
from graphvision_nodes.scenes.parts import loose_parts

BINS = 0, 0.3, 0.5, 0.7, 0.9, 0.97, 1


def _binned(title: str, parts: list[list[Array]]) -> Row:
    """`parts` holds each image's stated values and true ones."""
    stated, true = np.hstack(parts)
    row = {"Column": title}
    for low, high in pairwise(BINS):
        if (chosen := (stated > low) & (stated <= high)).any():
            cell = f"{stated[chosen].mean():.2f} / {true[chosen].mean():.2f} ({chosen.sum():,})"
        else:
            cell = "–"
        row[f"{low} to {high}"] = cell
    return row


def of_tables(settings: Settings) -> Iterator[Row]:
    fields = {kind: ("regions", each) for kind, each in real_fields(settings).items()}
    stacks = drawn_examples("nuclei", settings.pick(30, 1), UNFITTED_SEED // 10**7)
    volumes = {"Drawn stacks": stacks, "Embryos": embryo_stacks(settings)}
    fields |= {kind: ("regions-3d", each) for kind, each in volumes.items()}
    for kind, (name, examples) in fields.items():
        pipeline, rated = graphvision.load(name), []
        for example in examples:
            result = pipeline.run(image=example.image)
            is_whole = outcomes(result["regions"].values, example).is_whole[1:]
            rated.append([result["measurements"]["probability"], is_whole])
        yield _binned(f"`{name}`: {kind[0].lower()}{kind[1:]}", rated)

    find, rated, shares = graphvision.load("find", miss_cost=9), [], []
    for case in map(loose_parts, settings.seeds(300)):
        objects = find.run(image=case.image, template=case.template)["objects"]
        close = case.agreement(pose_rows(objects))
        rated.append([objects["probability"], close.any(1)])
        row, part = np.nonzero(close)
        shares.append([objects["visible"][row], case.poses[part, 3]])
    yield _binned("`probability` of `find`", rated)
    yield _binned("`visible` of `find`", shares)
