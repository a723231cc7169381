"""What the page shows, as JSON: the graph with its times, and each value's picture."""

import base64
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from graphvision.drawing.diagram import Box, diagram
from graphvision.drawing.formats import inline_svg
from graphvision.drawing.pictures import illustrate
from graphvision.drawing.summaries import attributes, caption, rows
from graphvision.errors import GraphvisionError
from graphvision.graph import Ref
from graphvision.tensors.base import Array
from graphvision.viewer.fields import Fields
from graphvision.viewer.results import Results

Json: TypeAlias = dict[str, Any]

THUMBNAIL_PIXELS = 160 * 160


def overview(results: Results, fields: Fields, subject: str) -> Json:
    pipeline, drawn = results.pipeline, diagram(results.graph)
    return {
        "name": pipeline.name,
        "subject": subject,
        "description": pipeline.document.description,
        "yaml": pipeline.to_yaml(),
        "graph": inline_svg(drawn),
        "boxes": [_box(box, results, fields) for box in drawn.boxes],
        "params": list(map(asdict, fields.params)),
        "background": results.image and str(results.image),
        "first": str(next(iter(results.graph.outputs.values()))),
    }


def _box(box: Box, results: Results, fields: Fields) -> Json:
    times = [s for each in box.instances if (s := results.seconds(each.name)) is not None]
    first = next(iter(box.instances), None)
    return {
        "id": box.id,
        "title": "/".join([*box.cluster, box.title]),
        "role": box.role,
        "colour": box.colours[1],
        "use": first and first.node.name,
        "summary": first and first.node.summary,
        "position": first and f"{Path(first.position.source).name}:{first.position.line}",
        "seconds": sum(times) if times else None,
        "rerun": any(each.name in results.computed for each in box.instances),
        "fields": list(map(asdict, fields.of_node[first.path])) if first else [],
        "values": [
            {"ref": str(ref), "fingerprint": results.keys.get(ref), "ready": results.has(ref)}
            for ref in box.values
        ],
    }


def view(results: Results, ref: Ref, max_pixels: int | None = None, effort: int = 1) -> Json:
    """One value. `effort` is the PNG's compression level, from 1 to 9."""
    shown: Json = {"fingerprint": results.keys.get(ref)}
    if ref not in results.keys:
        return shown | {"caption": "It needs an input that was not given."}
    try:
        value = results.value(ref)
    except GraphvisionError as error:  # of a node that no output needs
        return shown | {"caption": str(error)}
    drawn = illustrate(value, results.background)
    table = rows(value) or (None if drawn else attributes(value))
    shown |= {"caption": caption(value), "table": table and asdict(table)}
    if drawn:
        height, width = drawn.pixels.shape[:2]
        factor = math.ceil(math.sqrt(height * width / max_pixels)) if max_pixels else 1
        shown |= {"picture": _data_url(drawn.pixels, factor, effort), "reduced": factor}
        shown |= {"width": width, "height": height}
        shown |= {"bar": drawn.bar and asdict(drawn.bar), "key": list(drawn.key.items())}
    return shown


def _data_url(pixels: Array, factor: int, effort: int) -> str:
    import imagecodecs
    from PIL import Image

    if factor > 1:
        pixels = np.asarray(Image.fromarray(pixels).reduce(factor))
    png = imagecodecs.png_encode(
        np.ascontiguousarray(pixels), level=effort, filter=imagecodecs.PNG.FILTER.NONE
    )
    return "data:image/png;base64," + base64.b64encode(png).decode()
