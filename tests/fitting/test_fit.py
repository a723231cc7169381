"""`graphvision fit`, from Python and as a command."""

import imagecodecs
import numpy as np
import pytest
import torch
import typer
from scipy import ndimage
from typer.testing import CliRunner

import graphvision
from graphvision import Fit, Image, InputError, LabelMap, LabelRatios, Map, Prior, WeightsFile, node
from graphvision_nodes.fitting import Example, command, fit, networks, training
from graphvision_nodes.fitting.graphs import unet
from graphvision_nodes.fitting.training import Recipe

POOLED = """
inputs: {image: Image}
nodes:
  bold: {use: witness, image: image, gain: 4}
  wrong: {use: witness, image: image, gain: -1, shift: 5}
  both: {use: pool_evidence, witnesses: [bold, wrong]}
  probability: {use: label_probability, belief: both}
outputs: {probability: probability}
"""
LEARNED = """
inputs: {image: Image}
nodes:
  learned: {use: network, image: image, labels: [none, object], architecture: tiny}
  probability: {use: label_probability, belief: learned, label: object}
outputs: {probability: probability}
"""
TINY = Recipe(lambda labels, seed: unet(labels, seed, (8,), (1,)), side=32, learning_rate=0.03)


@pytest.fixture(autouse=True)
def _nodes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(networks.ARCHITECTURES, "tiny", f"{networks.__name__}:TINY")
    monkeypatch.setattr(networks, "TINY", TINY, raising=False)
    (tmp_path / "pooled.yaml").write_text(POOLED)
    (tmp_path / "learned.yaml").write_text(LEARNED)

    @node(halo=8, labels=("none", "boundary"))
    def witness(image: Image, *, gain: float, shift: int = 0) -> LabelRatios:
        odds = gain * np.roll(image.grey(), shift, 1)
        return LabelRatios.from_log([0 * odds, odds], Prior(("none", "boundary"), np.ones(2) / 2))


def logistic_examples(count=6):
    """The log odds of a boundary are the image's values."""
    rng = np.random.default_rng(0)
    images = rng.normal(0, 2, (count, 64, 64))
    truths = rng.logistic(size=images.shape) < images
    return [Example(str(i), Image.convert(images[i]), boundaries=truths[i]) for i in range(count)]


def blob_examples(count):
    rng = np.random.default_rng(1)
    masks = [ndimage.gaussian_filter(rng.normal(size=(48, 48)), 3) > 0.03 for _ in range(count)]
    images = [Image.convert(rng.normal(mask, 0.2)) for mask in masks]
    return [Example(str(i), images[i], ndimage.label(masks[i])[0]) for i in range(count)]


def test_the_powers_of_a_pool_find_their_true_values():
    result = fit("pooled.yaml", logistic_examples())
    result.save("w.npz")
    powers = graphvision.load("pooled.yaml", weights="w.npz").graph.instances["both"].parameters
    assert powers["powers"] == pytest.approx([1 / 4, 0], abs=0.03)
    assert result.after["log loss of probability"] < result.before["log loss of probability"] / 2
    # A witness that is added later has a power of 1, wherever it stands.
    longer = POOLED.replace("[bold, wrong]", "[more, bold, wrong]")
    longer = longer.replace("nodes:", "nodes:\n  more: {use: witness, image: image, gain: 2}")
    both = graphvision.from_yaml(longer, weights="w.npz").graph.instances["both"]
    assert both.parameters["powers"] == [1, *powers["powers"]]


def test_a_calibration_is_fitted_into_the_file(tmp_path):
    @node(halo=0)
    def cubed(image: Image) -> Map:
        return Map(image.grey() ** 3)

    text = """{inputs: {image: Image}, outputs: {probability: chance}, nodes: {
        strength: {use: cubed, image: image}, curve: {use: calibrate_strength, strength: strength},
        chance: {use: label_probability, belief: curve}}}"""
    (tmp_path / "c.yaml").write_text(text)
    fit("c.yaml", logistic_examples()).save("w.npz")
    found = graphvision.load("c.yaml", weights="w.npz").run(image=np.array([[-2.0, 0.5, 2.0]]))
    np.testing.assert_allclose(found["probability"], [[0.119, 0.622, 0.881]], atol=0.04)


def test_a_network_learns_from_one_partly_labelled_image_and_repeats_with_its_seed():
    first, unseen = blob_examples(2)
    labelled = np.indices((48, 48))[1] < 32
    wrong = np.where(labelled, first.regions, first.regions == 0)
    examples = [Example("one", first.image, wrong, labelled=labelled)]
    result, again = (
        fit("learned.yaml", examples, steps=60, options=graphvision.RunOptions(1)) for _ in range(2)
    )
    assert result.weights.to_bytes() == again.weights.to_bytes()
    result.save("w.npz")
    found = graphvision.load("learned.yaml", weights="w.npz").run(image=unseen.image)
    assert np.mean((found["probability"].values > 0.5) == (unseen.regions > 0)) > 0.93


def test_ctrl_c_keeps_the_best_values_of_a_plug_ins_fitter(tmp_path):
    def fitter(job):
        yield {"gain": 1.0}
        raise KeyboardInterrupt

    @node(halo=0, labels=("none", "boundary"), fit=Fit(("gain",), fitter))
    def mine(image: Image, *, gain: float = 9.0) -> LabelRatios:
        odds = gain * image.grey()
        return LabelRatios.from_log([0 * odds, odds], Prior(("none", "boundary"), np.ones(2) / 2))

    text = POOLED.replace("witness, image: image, gain: 4", "mine, image: image")
    result = fit(graphvision.from_yaml(text), logistic_examples())
    assert result.interrupted
    assert {name: each.values for name, each in result.weights.nodes.items()} == {
        "bold": {"gain": 1}
    }


def run_command(*words):
    app = typer.Typer()
    app.command()(command.fit)
    return CliRunner().invoke(app, words, catch_exceptions=False)


@pytest.fixture
def folder(tmp_path):
    for part in ("images", "labels"):
        (tmp_path / "set" / part).mkdir(parents=True)
    for each in blob_examples(2):
        imagecodecs.imwrite(f"set/images/{each.name}.tif", each.image.grey())
        imagecodecs.imwrite(f"set/labels/{each.name}.png", each.regions.astype(np.uint16))
    return tmp_path / "set"


def test_the_command_reports_and_records_what_it_did(folder):
    (folder / "labelled").mkdir()
    for each in logistic_examples(2):
        imagecodecs.imwrite(f"set/images/{each.name}.tif", each.image.grey())
        imagecodecs.imwrite(f"set/labels/{each.name}.png", each.boundaries.astype(np.uint8))
        imagecodecs.imwrite(f"set/labelled/{each.name}.png", np.ones((64, 64), np.uint8))
    words = "pooled.yaml", "set", "-o", "w.npz", "--truth-kind", "boundaries", "--about", "noise"
    assert "before," in run_command(*words).stdout
    [record] = WeightsFile.read("w.npz").fitted_on
    assert (record["about"], record["nodes"]) == ("noise", ["both"])
    with pytest.raises(InputError, match="add --overwrite"):
        run_command(*words)


@pytest.mark.parametrize(
    ("labels", "message"),
    [(np.zeros((48, 48)), "labels are empty"), (np.eye(9), "has shape"), (None, "no truth")],
)
def test_bad_labels_are_refused_before_any_training(folder, labels, message):
    for path in sorted(folder.glob("labels/*")):
        path.unlink()
        if labels is not None:
            imagecodecs.imwrite(path, labels.astype(np.uint8))
    with pytest.raises(InputError, match=message):
        run_command("learned.yaml", "set", "-o", "w.npz", "--truth-kind", "regions")


def test_the_weights_of_regions_are_refitted_whole_and_suit_no_other_pipeline(folder):
    discs = np.tile(np.hypot(*np.indices((24, 24)) - 11.5) < 8, (5, 2))
    for name in "01":
        imagecodecs.imwrite(f"set/images/{name}.tif", np.random.default_rng(0).normal(discs, 0.1))
        imagecodecs.imwrite(f"set/labels/{name}.png", discs.astype(np.uint8))
    result = fit("regions", folder, steps=2, options=graphvision.RunOptions(1))
    [*_, record] = result.weights.fitted_on
    assert record["examples"] == [{"count": 2, "first": "0.tif"}]
    assert result.after["F of regions"] >= result.before["F of regions"]
    result.save("w.npz")
    assert (
        graphvision.load("regions", weights="w.npz")
        .graph.instances["learned[halvings=2]"]
        .parameters["model"]
    )
    with pytest.raises(graphvision.PipelineError, match="fitted for the pipeline 'regions'"):
        graphvision.load("pooled.yaml", weights="w.npz")


@pytest.mark.parametrize("output", ["probability", "unscored"])
def test_a_network_that_has_learned_nothing_gives_no_weights(folder, tmp_path, output):
    for path in sorted(folder.glob("images/*")):
        imagecodecs.imwrite(path, np.random.default_rng(0).normal(size=(48, 48)))
    (tmp_path / "learned.yaml").write_text(LEARNED.replace("{probability:", f"{{{output}:"))
    with pytest.raises(InputError, match=r"learned nothing.*a blind guess has 0\.\d"):
        run_command(
            "learned.yaml", "set", "-o", "w.npz", "--steps=3", "--threads=1", "--truth-kind=regions"
        )
    assert not (tmp_path / "w.npz").exists()


@pytest.mark.parametrize(
    ("start", "fitted", "message"),
    [(9, 8, "learned nothing.*F of regions is 0.000"), (0.5, 9, "than the starting weights")],
)
def test_a_fit_that_finds_no_objects_or_gets_worse_fails(folder, tmp_path, start, fitted, message):
    @node(fit=Fit(("level",), lambda job: [{"level": fitted}]))
    def bright(image: Image, *, level: float = start) -> LabelMap:
        return LabelMap.convert(ndimage.gaussian_filter(image.grey(), 1) > level)

    text = "inputs: {image: Image}\nnodes: {a: {use: bright, image: image}}\noutputs: {regions: a}"
    (tmp_path / "b.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        run_command("b.yaml", "set", "-o", "w.npz")
    assert not (tmp_path / "w.npz").exists()


@pytest.mark.filterwarnings("ignore:labels in")
def test_interiors_and_rims_are_refused_before_any_training(folder):
    square = np.pad(np.pad(np.ones((6, 6), np.uint8), 2, constant_values=2), 3)
    imagecodecs.imwrite("set/labels/1.png", np.tile(square, (3, 3)))
    with pytest.raises(InputError, match=r"1\.tif show lines, or classes"):
        run_command("regions", "set", "-o", "w.npz")


def test_bfloat16_is_not_used_where_a_gpu_only_emulates_it(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation=True: including_emulation
    )
    assert training._device() == (torch.device("cuda"), False)


def test_a_pipeline_with_no_score_is_refused():
    pipeline = graphvision.from_yaml(POOLED.replace("{probability: probability}", "{both: both}"))
    with pytest.raises(InputError, match="no output of pipeline can be scored"):
        fit(pipeline, logistic_examples())


@pytest.mark.parametrize("count", [1, 6])
def test_a_fitter_that_needs_no_labels_gets_every_image_whole(tmp_path, count):
    def fitter(job):
        yield {"usual": float(np.mean([example.image.grey() for example in job.training]))}

    @node(halo=0, fit=Fit(("usual",), fitter, needs_labels=False))
    def departure(image: Image, *, usual: float) -> Map:
        return Map(image.grey() - usual)

    images = np.random.default_rng(0).integers(0, 255, (count, 9, 9), np.uint8)
    (tmp_path / "good").mkdir()
    for index, image in enumerate(images):
        imagecodecs.imwrite(tmp_path / f"good/{index}.png", image)
    text = "inputs: {image: Image}\nnodes: {a: {use: departure, image: image}}\noutputs: {a: a}"
    (tmp_path / "d.yaml").write_text(text)
    run_command("d.yaml", "good", "-o", "w.npz")
    found = graphvision.load("d.yaml", weights="w.npz").run(image=images[0])["a"]
    np.testing.assert_allclose(found.values, images[0] - images.mean(), atol=1e-3)
