"""Fitting weights, and their file."""

import numpy as np
import pytest
import typer
from PIL import Image
from scipy.special import expit
from typer.testing import CliRunner

import graphvision
from graphvision import GraphvisionError, InputError
from graphvision_nodes.evaluation.scores import Truth
from graphvision_nodes.texture.command import fit_photo
from graphvision_nodes.texture.regression import Samples, regress
from graphvision_nodes.texture.weights import PhotoWeights, photo_weights


def run_command(*arguments):
    app = typer.Typer()
    app.command()(fit_photo)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def red_and_bright_discs(seed):
    """Only the red disc is labelled."""
    random, (y, x) = np.random.default_rng(seed), np.indices((80, 112))
    red, bright = (
        np.hypot(y - random.uniform(25, 55), x - column) < random.uniform(14, 21)
        for column in random.permutation([28, 84])
    )
    clean = 90 + red[..., None] * [50, -25, -25] + 100 * bright[..., None]
    return random.normal(clean, 4).astype(np.uint8), red


def labelled_folder(folder, count, keep=1):
    for seed in range(count):
        image, red = red_and_bright_discs(seed)
        Image.fromarray(image).save(folder / f"{seed}.png")
        Image.fromarray(red.astype(np.uint8) * keep).save(folder / f"{seed}_mask.png")
    return folder


def test_regression_recovers_weights_that_vary_with_the_conditions():
    random, true = np.random.default_rng(0), np.array([[0.5, -1.0], [0.3, 0.0], [0.0, 0.6]])
    pictures = []
    for conditions in [(1, 0, 0), (1, 1, 0), (1, 0, 1)]:
        cues = random.normal([[3], [-1]], [[2], [1]], (2, 20_000)).astype(np.float32)
        marked = expit(conditions @ true @ cues - 3).astype(np.float32)
        pictures.append(Samples({"a/x": cues[0], "b/y": cues[1]}, marked, conditions))
    table = regress(pictures)
    np.testing.assert_allclose(np.c_[table["a/x"], table["b/y"]], true, atol=0.04)
    intercept = table["prior"] + table["a/offset"] + table["b/offset"]
    np.testing.assert_allclose(intercept, [-3, 0, 0], atol=0.15)


def test_fitted_weights_draw_what_the_labels_draw(tmp_path):
    out = tmp_path / "fitted" / "red.json"
    assert run_command(labelled_folder(tmp_path, 3), "-o", out, "--note", '"red"').exit_code == 0
    assert PhotoWeights.load(out).fitted_on == '"red"'
    image, red = red_and_bright_discs(99)
    truth = Truth(red ^ np.roll(red, 1, 0) | red ^ np.roll(red, 1, 1))
    shipped, fitted = (
        truth.matches(graphvision.load("photo", weights=file).run(image=image)["edges"], 2)
        for file in (None, out)
    )
    assert shipped.precision < 0.7
    assert fitted.f_measure > 0.9


def test_the_command_refuses_what_it_cannot_use(tmp_path):
    out = labelled_folder(tmp_path, 1, keep=0) / "weights.json"
    with pytest.raises(InputError, match="nothing to learn"):
        run_command(tmp_path, "-o", out)
    with pytest.raises(InputError, match=r"ends in \.json"):
        run_command(tmp_path, "-o", tmp_path / "0.png", "--overwrite")
    out.write_text("earlier")
    with pytest.raises(InputError, match="--overwrite"):
        run_command(tmp_path, "-o", out)
    assert out.read_text() == "earlier"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_weights_survive_an_editor(tmp_path, encoding):
    (file := tmp_path / "w.json").write_text(photo_weights().text(), encoding, newline="\r\n")
    assert PhotoWeights.load(file).stages == photo_weights().stages


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 2, "stages": {}}', "version"),
        ('{"version": 1, "stages": {"sketch": {"prior": [NaN, 0, 0]}}}', "sketch: prior"),
        ('{"version": 1, "stages": {}}', "no 'lightness/offset'"),
        ("version: 1", "Invalid JSON"),
        pytest.param(" " * 2**21, "over 1 MiB", id="huge"),
    ],
)
def test_a_bad_file_of_weights_is_named_with_its_fault(tmp_path, text, cause):
    (file := tmp_path / "w.json").write_text(text)
    with pytest.raises(GraphvisionError, match=cause):
        graphvision.load("photo", weights=file).run(image=np.zeros((9, 9)))
