"""Networks in 8 bits, the optimiser, and the choice of a device."""

import numpy as np
import onnxruntime
import pytest

import graphvision
from graphvision import InputError, NodeError, RunOptions
from graphvision_nodes.ops import inference
from graphvision_nodes.ops.inference import predict

torch = pytest.importorskip("torch")

from graphvision_nodes.fitting.graphs import unet  # noqa: E402
from graphvision_nodes.fitting.muon import orthogonalised  # noqa: E402
from graphvision_nodes.fitting.quantising import quantised  # noqa: E402

DISC = np.random.default_rng(0).normal(80 * (np.hypot(*(np.indices((64, 64)) - 32)) < 20), 6)


def test_eight_bits_follow_the_floats_at_any_size():
    rng, network = np.random.default_rng(0), unet(2, 0, (16, 16, 32), (1, 0, 1))
    small = quantised(network.model, list(rng.standard_normal((12, 3, 48, 48), np.float32)))
    image = rng.standard_normal((3, 37, 70), np.float32)
    exact, rounded = (predict(each, image, network.stride) for each in (network.model, small))
    assert 0 < np.std(rounded - exact) < 0.06 * exact.std()


def test_the_shipped_edges_hardly_change_in_eight_bits():
    rounded, exact = (
        np.asarray(graphvision.load("edges", **params).run(image=DISC)["probability"])
        for params in ({}, {"learned.quantised": None})
    )
    assert 0 < abs(rounded - exact)[exact > 0.1].mean() < 0.03


@pytest.mark.parametrize("noisy_from", [100, 160])
def test_eight_bits_find_no_edges_where_there_is_no_noise(noisy_from):
    image = np.random.default_rng(0).normal(7, 5, (96, 160))
    image[:, :noisy_from] = 7
    assert np.asarray(graphvision.load("edges").run(image=image)["probability"])[:, :90].max() < 0.1


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_an_orthogonalised_matrix_keeps_its_singular_vectors(shape):
    matrix = np.random.default_rng(0).normal(size=shape)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    turned = left.T @ orthogonalised(torch.tensor(matrix)).numpy() @ right.T
    np.testing.assert_allclose(turned, np.diag(turned.diagonal()), atol=1e-9)
    assert abs(turned.diagonal() - 1).max() < 0.35


@pytest.fixture
def with_a_gpu(monkeypatch):
    """A runtime that offers CUDA. Each session asks `starts` whether it does, and runs anyway."""
    asked, real = [], onnxruntime.InferenceSession

    class Session(real):
        starts = True

        def __init__(self, model, options, providers, settings):
            asked.append((model, providers, settings))
            super().__init__(model, options, ["CPUExecutionProvider"])

        def get_providers(self):
            return asked[-1][1] if self.starts else ["CPUExecutionProvider"]

    offered = ["AzureExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: offered)
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    yield Session, asked
    inference._session.cache_clear()


def test_a_device_gets_the_network_in_floats_on_every_thread(with_a_gpu):
    graphvision.load("edges").run(RunOptions(2, tile=32, device="cuda:1"), image=DISC)
    floats = graphvision.shipped_weights("edges").nodes["learned"].values["model"]
    expected = floats, ["CUDAExecutionProvider"], [{"device_id": "1"}]
    assert with_a_gpu[1] and all(each == expected for each in with_a_gpu[1])


@pytest.mark.parametrize(
    ("device", "why"), [("cuda", "did not start"), ("azure", "only cuda, cpu")]
)
def test_a_device_that_cannot_be_used_is_an_error(with_a_gpu, device, why):
    with_a_gpu[0].starts = False
    with pytest.raises(NodeError, match=why):
        graphvision.load("edges").run(RunOptions(device=device), image=DISC)


def test_a_misspelt_device_is_refused_at_once():
    with pytest.raises(InputError, match="cuda:1"):
        RunOptions(device="cuda 1")
