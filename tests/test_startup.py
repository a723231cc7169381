"""Commands that read no pixels load no heavy library."""

import subprocess
import sys

import pytest

HEAVY = {
    "numba",
    "scipy",
    "skimage",
    "matplotlib",
    "PIL",
    "tifffile",
    "dask",
    "pygraphviz",
    "networkx",
}


@pytest.mark.parametrize("arguments", [["--help"], ["check", "edges"], ["check", "find"]])
def test_light_commands_stay_light(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "graphvision", *arguments]
    trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in trace.splitlines()}
    assert "numpy" in loaded
    assert not loaded & HEAVY
    assert "graphvision_nodes.tracking.linking" not in loaded
