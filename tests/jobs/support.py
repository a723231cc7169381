"""What the tests of jobs share."""

from pathlib import Path

import numpy as np
from PIL import Image as Pillow

PLUGIN = Path(__file__).with_name("plugin.py")
SPOTS = Path(__file__).with_name("spots.yaml")


def picture(seed, shape=(40, 50)):
    """No pixel is 255, which springs the plug-in's trap."""
    return np.random.default_rng(seed).integers(0, 255, shape, np.uint8)


def put(path, pixels):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Pillow.fromarray(pixels).save(path)
    return path


def contents(folder):
    """Every file below, hidden ones too. Of a record, only its presence counts."""
    return {
        path.relative_to(folder).as_posix(): path.name == "run.json" or path.read_bytes()
        for path in sorted(Path(folder).rglob("*"))
        if path.is_file()
    }
