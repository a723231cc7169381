"""Constants of the boundary nodes that are fitted to generated scenes, by `fitting/edges.py`."""

import json
from importlib.resources import files

CONSTANTS: dict[str, dict[str, float]] = json.loads(
    files("graphvision_nodes").joinpath("fitted.json").read_text()
)
