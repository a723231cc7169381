"""The plug-in in a real napari window, on a virtual screen."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest


@pytest.mark.skipif(
    not (shutil.which("xvfb-run") and find_spec("napari") and find_spec("PySide6")),
    reason="needs Xvfb, napari and PySide6",
)
def test_pipelines_run_in_a_window(tmp_path):
    settings = {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("CONFIG", "CACHE", "DATA")}
    screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1400x900x24"]
    done = subprocess.run(
        [*screen, sys.executable, Path(__file__).with_name("session.py")],
        cwd=tmp_path,
        env=os.environ | settings | {"QT_QPA_PLATFORM": "xcb"},
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert done.returncode == 0 and "finished" in done.stdout, done.stderr
