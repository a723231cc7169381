"""The network detector, and the training of its model."""

import numpy as np
import pytest
import torch
from scipy import ndimage, special

import graphvision
from graphvision import Image, InputError, PipelineError, RunOptions
from graphvision_nodes.detectors.learned.network import network
from graphvision_nodes.fitting.graphs import GraphBuilder, unet
from graphvision_nodes.fitting.trainable import Trainable
from graphvision_nodes.ops.inference import predict

PIPELINE = """
inputs: {image: Image}
nodes:
  learned: {use: network, image: image, labels: [none, spot], model: mine.onnx}
  probability: {use: label_probability, belief: learned, label: spot}
outputs: {probability: probability}
"""
PICTURE = np.random.default_rng(0).normal(size=(150, 171)).astype(np.float32)


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    """A user's model, mine.onnx: one 3×3 filter, whose response is the log odds."""
    monkeypatch.chdir(tmp_path)
    graph = GraphBuilder(1, seed=0)
    model = graph.finish(graph.conv("only", graph.input, 1, relu=False)).model
    (tmp_path / "mine.onnx").write_bytes(model)
    return Trainable(model).weights()["only.weight"][0, 0].numpy()


def test_a_users_model_gives_its_own_probabilities(kernel):
    found = graphvision.from_yaml(PIPELINE).run(image=PICTURE)["probability"].values
    expected = special.expit(ndimage.correlate(PICTURE, kernel, mode="constant"))
    np.testing.assert_allclose(found[:-1, :-1], expected[:-1, :-1], atol=1e-5)


def test_unobserved_pixels_give_no_evidence_and_no_rim(kernel):
    picture = np.full((64, 64), 3.0)
    picture[20:40, 20:40] = np.nan
    found = graphvision.from_yaml(PIPELINE).run(image=picture)["probability"].values
    expected = np.where(np.isnan(picture), 0.5, special.expit(3 * kernel.sum()))
    np.testing.assert_allclose(found[1:-1, 1:-1], expected[1:-1, 1:-1], atol=1e-5)


@pytest.mark.parametrize("halvings", [-1, 0, 1, 2])
def test_tiles_make_no_difference(tmp_path, monkeypatch, halvings):
    monkeypatch.chdir(tmp_path)
    model, reach, stride = unet(2, 0, (4, 4), (0, 1))
    (tmp_path / "mine.onnx").write_bytes(model)
    settings = {"learned.reach": reach, "learned.stride": stride, "learned.halvings": halvings}
    pipeline, picture = graphvision.from_yaml(PIPELINE, **settings), PICTURE.copy()
    picture[40:70, 50:90] = np.nan
    whole, tiled = (pipeline.run(RunOptions(tile=t), image=picture) for t in (1000, 37))
    np.testing.assert_allclose(whole["probability"], tiled["probability"], atol=1e-6)


def test_wrong_models_are_named(kernel, tmp_path):
    image = Image.convert(PICTURE)
    with pytest.raises(InputError, match="1 outputs for 3 labels"):
        network(image, labels=("a", "b", "c"), model=tmp_path / "mine.onnx")
    (tmp_path / "text.onnx").write_text("no model")
    with pytest.raises(InputError, match=r"text\.onnx is not an ONNX model"):
        network(image, labels=("a", "b"), model=tmp_path / "text.onnx")
    with pytest.raises(PipelineError, match="needs 'model': state it, or run `graphvision fit`"):
        graphvision.from_yaml(PIPELINE.replace(", model: mine.onnx", ""))


def test_training_resumes_from_the_stored_network_and_stores_what_it_ran():
    batch = torch.randn(4, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    first = Trainable(unet(3, 0, (4, 8), (1, 1)).model)
    first(batch)
    stored = first.to_onnx(first.weights(folded=True))
    ran = predict(stored, batch[0].numpy(), 1)
    np.testing.assert_allclose(first.eval()(batch)[0].detach(), ran, atol=1e-4)
    np.testing.assert_allclose(Trainable(stored)(batch)[0].detach(), ran, atol=0.05)
