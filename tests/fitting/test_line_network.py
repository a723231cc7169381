"""Teaching `lines` from a user's labels, and loading what an earlier version was taught."""

import numpy as np
import PIL.Image
import pytest

import graphvision
from graphvision import FittedNode, Image, RunOptions, WeightsFile
from graphvision_nodes import fitting
from graphvision_nodes.fitting.targets import line_target

Y, X = np.indices((112, 112))
FROM_ROW, FROM_COLUMN = abs(Y % 28 - 14), abs(X % 56 - 28)


def grid(seed):
    """Dark rows 7 pixels wide, and bright columns."""
    light = 120 - 30 * (FROM_ROW < 4) + 70 * (FROM_COLUMN < 2)
    return np.random.default_rng(seed).normal(light, 4).astype(np.uint8)


@pytest.mark.parametrize("half_width", [1, 4])
def test_a_drawn_line_and_a_mask_give_one_target_with_the_images_polarity(half_width):
    example = fitting.Example("grid", Image.convert(grid(0)), boundaries=half_width > FROM_ROW)
    _, bright, dark = line_target(example, ("none", "line/bright", "line/dark")).probabilities
    np.testing.assert_array_equal(dark[:, 8:20], FROM_ROW[:, 8:20] <= 1)
    assert bright.sum() < 0.03 * dark.sum()


def test_masks_teach_which_lines_are_wanted(tmp_path):
    pytest.importorskip("torch")
    for seed in range(2):
        PIL.Image.fromarray(grid(seed)).save(tmp_path / f"{seed}.png")
        PIL.Image.fromarray(FROM_ROW < 4).save(tmp_path / f"{seed}_mask.png")
    result = fitting.fit(
        "lines", tmp_path, only=["learned[octave=0]"], steps=12, options=RunOptions(1)
    )
    result.save(tmp_path / "mine.npz")
    before, after = (
        graphvision.load("lines", weights=weights).run(image=grid(9))["lines"].values
        for weights in ("lines", str(tmp_path / "mine.npz"))
    )
    assert before[FROM_ROW > 5].sum() > 80 > 8 * after[FROM_ROW > 5].sum()
    assert after[FROM_ROW < 2].sum() > 350


def test_weights_from_before_the_network_give_the_shipped_result(tmp_path):
    nodes = {
        "crest": FittedNode("crest", {"coefficients": {"bias": -1.0}}),
        "linked": FittedNode("link_curves", {"coefficients": {"log_gap": -0.5}}),
    }
    (path := tmp_path / "old.npz").write_bytes(WeightsFile("lines", nodes).to_bytes())
    shipped, old = (
        graphvision.load("lines", weights=weights).run(image=grid(0))["lines"].values
        for weights in ("lines", str(path))
    )
    assert shipped.any()
    np.testing.assert_array_equal(old, shipped)


@pytest.mark.parametrize("weights", [None, "lines"])
def test_a_network_for_one_size_serves_both(weights):
    start = graphvision.Fittable.load("lines", weights=weights)
    values = graphvision.shipped_weights("lines").nodes["learned"].values
    fitted = start.updated("learned[octave=0]", {**values, "reach": 200})
    assert "learned[octave=1]" not in start.nodes and [*fitted.weights({}).nodes] == ["learned"]
    assert fitted.graph.instances["learned[octave=1]"].parameters["reach"] == 200
