"""`regions-3d`: objects, their measurements, fitting and scoring."""

import csv
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import graphvision
from graphvision import Image, LabelMap
from graphvision_nodes.evaluation.comparison import Contender
from graphvision_nodes.evaluation.labelled import find_pairs, read_pair
from graphvision_nodes.fitting import drawn_examples
from graphvision_nodes.fitting.objects import outcomes
from graphvision_nodes.regions.measurements import measure_regions

SPACING = np.array([1.0, 0.5, 0.5])
# The first two blur together, one on top of the other. The last lies deep, in little light.
CENTRES = np.array([(7, 9, 9), (15.6, 10, 9), (8, 20, 22), (24, 21, 11)])
RADIUS = 4.0


def balls():
    places = np.moveaxis(np.indices((32, 60, 64)), 0, -1) * SPACING
    distances = np.linalg.norm(places[..., None, :] - CENTRES, axis=-1)
    labels = np.where(distances.min(-1) < RADIUS, distances.argmin(-1) + 1, 0)
    light = ndimage.gaussian_filter(200.0 * (labels > 0), 0.8) + 10
    light *= np.geomspace(1, 0.1, 32)[:, None, None]
    return np.random.default_rng(0).poisson(light).astype(np.uint16), labels.astype(np.uint16)


@pytest.fixture
def folder(tmp_path):
    about = {"axes": "ZYX", "unit": "um", "spacing": 1.0}
    for name, stack in zip(("images", "labels"), balls(), strict=True):
        (tmp_path / "data" / name).mkdir(parents=True)
        path = tmp_path / "data" / name / "a.tif"
        tifffile.imwrite(path, stack, imagej=True, resolution=(2, 2), metadata=about)
    return tmp_path / "data"


def test_touching_and_faded_balls_are_each_measured_once(folder, tmp_path):
    image = folder / "images" / "a.tif"
    pipeline = graphvision.load("regions-3d")
    summary = graphvision.run_files(pipeline, image, tmp_path / "out", inputs={"signal": image})
    assert not summary.failures
    with (summary.done[0] / "measurements.csv").open(encoding="utf-8-sig") as file:
        rows = sorted(
            csv.DictReader(file), key=lambda row: round(float(row["z"]) + float(row["y"]))
        )
    found = [[float(row[axis]) for axis in "zyx"] for row in rows]
    np.testing.assert_allclose(found, CENTRES, atol=0.5)
    for row in rows:
        assert float(row["volume"]) == pytest.approx(4 / 3 * np.pi * RADIUS**3, rel=0.4)
        assert (row["unit"], row["signal_mean"]) == ("um", row["intensity"])
    regions = graphvision.read_image(summary.done[0] / "regions.tif")
    assert (regions.axes, regions.z_step, regions.pixel_size) == ("Z", 1.0, (0.5, 0.5))


def test_a_time_series_runs_stack_by_stack():
    stack = balls()[0]
    series = replace(Image.convert(np.stack([stack, stack * 0])), axes="TZ").with_scale(
        "1um", "2um"
    )
    result = graphvision.load("regions-3d").run(image=series)
    assert np.shape(result["regions"]) == (2, *stack.shape)
    assert result["measurements"]["t"].tolist() == [0] * 4


def measured(stack, z_step):
    image = Image.convert(stack).with_scale("1um", f"{z_step}um")
    return graphvision.load("regions-3d").run(image=image)


@pytest.mark.parametrize(("z_step", "planes"), [(6, 7), (6, 11), (12, 9)])
def test_a_coarse_z_step_leaves_empty_planes_empty(z_step, planes):
    z, y, x = np.indices((planes, 48, 56))
    ball = np.linalg.norm([z_step * (z - planes // 2), y - 22, x - 30], axis=0) < 11
    light = ndimage.gaussian_filter(80.0 * ball, (0, 0.8, 0.8))
    result = measured(np.random.default_rng(0).normal(30 + light, 3), z_step)
    np.testing.assert_array_equal(np.any(result["regions"], (1, 2)), ball.any((1, 2)))
    assert result["measurements"]["volume"].item() == pytest.approx(z_step * ball.sum(), rel=0.12)


@pytest.mark.parametrize("margin", [[(0, 0), (30, 30), (25, 35)], [(3, 2), (0, 9), (14, 0)]])
def test_a_margin_of_zeros_changes_no_volume(margin):
    stack = balls()[0][:20] + 100
    plain, padded = (measured(each, 2)["regions"] for each in (stack, np.pad(stack, margin)))
    assert np.max(plain) >= 3
    np.testing.assert_array_equal(padded, np.pad(plain, margin))


@pytest.mark.parametrize("z_step", [0.5, 1.25])
def test_a_ball_measures_as_geometry_says(z_step):
    spacing = np.array([z_step, 0.5, 0.5])
    places = np.moveaxis(np.indices((40, 44, 44)), 0, -1) * spacing
    ball = np.linalg.norm(places - (10.1, 10.3, 11.2), axis=-1) < 8
    image = Image(ball[None] * 7.0, pixel_size=(0.5, 0.5), z_step=z_step, dims=3)
    [row] = np.asarray(measure_regions(LabelMap(ball.astype(np.int32)).with_dims(3), image))
    assert row["volume"] == pytest.approx(4 / 3 * np.pi * 8**3, rel=0.01)
    assert row["surface_area"] == pytest.approx(4 * np.pi * 8**2, rel=0.02)
    assert (row["major_axis"], row["minor_axis"]) == pytest.approx((16, 16), rel=0.02)
    assert (row["z"], row["y"], row["x"]) == pytest.approx((10.1, 10.3, 11.2), abs=0.05)
    assert (row["intensity"], row["at_border"]) == (7, False)


def test_evaluate_scores_objects_in_a_stack(folder):
    example = read_pair(*find_pairs(folder)[0])
    [score] = Contender("ours", graphvision.load("regions-3d")).score(example).values()
    assert (score.objects.matched, score.objects.found, score.objects.wanted) == (4, 4, 4)


def test_fit_trains_on_a_labelled_stack(folder, tmp_path):
    pytest.importorskip("torch")
    from typer.testing import CliRunner

    from graphvision.cli.app import build

    out = tmp_path / "mine.npz"
    words = ["fit", "regions-3d", str(folder), "-o", str(out), "--steps", "2", "--threads", "1"]
    assert CliRunner().invoke(build(), words, catch_exceptions=False).exit_code == 0
    fitted = graphvision.load("regions-3d", weights=out)
    [*_, record] = graphvision.WeightsFile.read(out).fitted_on
    assert record["examples"] == [{"count": 1, "first": "a.tif"}]
    assert record["held_out_scores"]["after"]["F of regions"] >= 0.5
    assert len(fitted.run(image=graphvision.read_image(folder / "images/a.tif"))["measurements"])


def test_the_stated_probability_is_the_share_of_whole_objects():
    stated, is_whole = [], []
    for example in drawn_examples("nuclei", 4, 77):
        result = graphvision.load("regions-3d").run(image=example.image)
        stated += list(result["measurements"]["probability"])
        is_whole += list(outcomes(result["regions"].values, example).is_whole[1:])
    assert len(stated) > 50
    assert np.mean(stated) == pytest.approx(np.mean(is_whole), abs=0.07)
