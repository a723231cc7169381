"""The boundary nodes' constants, fitted to generated scenes by `benchmarks/edges_fit.py`."""

import json
import math
from importlib.resources import files

CONSTANTS: dict[str, dict[str, float]] = json.loads(
    files("graphvision_nodes").joinpath("fitted.json").read_text()
)


def log_contrast(contrast: float) -> float:
    """Centred, and held to the range that the constants were fitted on."""
    return math.log(min(max(contrast, 4), 80) / 20)
