"""ONNX Runtime's telemetry is off. A stand-in takes its place, so nothing can connect."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import tifffile

from graphvision_nodes.ops.inference import cell_logits

STAND_IN = """
import os
from unittest.mock import Mock

print("imported with", os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
SessionOptions = ExecutionOrder = Mock()


def disable_telemetry_events():
    print("events off", flush=True)


def get_available_providers():
    return ["CPUExecutionProvider"]


def InferenceSession(*arguments):
    print("session", flush=True)
    os._exit(0)
"""
PIPELINE = """
inputs: {image: Image}
nodes: {learned: {use: network, image: image, labels: [none, spot], model: mine.onnx}}
outputs: {learned: learned}
"""
# A cluster's worker knows nothing of graphvision until it unpickles a task.
WORKER = (
    "import pickle; function, *arguments = pickle.load(open('task', 'rb')); function(*arguments)"
)


@pytest.mark.parametrize(
    ("words", "setting"),
    [
        (["-m", "graphvision", "run", "mine.yaml", "a.tif", "-o", "out"], "1"),
        (["-c", WORKER], "1"),
        (["-c", f"import onnxruntime; {WORKER}"], "0"),
    ],
    ids=["command", "worker", "imported by the user first"],
)
def test_telemetry_is_off_before_a_network_runs(tmp_path, words, setting):
    (tmp_path / "onnxruntime.py").write_text(STAND_IN)
    (tmp_path / "mine.yaml").write_text(PIPELINE)
    (tmp_path / "mine.onnx").touch()
    (tmp_path / "task").write_bytes(pickle.dumps((cell_logits, b"", np.ones((1, 8, 8)))))
    tifffile.imwrite(tmp_path / "a.tif", np.eye(8, dtype=np.float32))
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0", "PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, *words], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout.splitlines() == [f"imported with {setting}", "events off", "session"]
