"""The `regions` and `partition` pipelines, on pictures whose objects are known."""

from functools import cache

import numpy as np
import pytest
from scipy import ndimage

import graphvision
from graphvision.runtime import blocks
from graphvision_nodes.evaluation.objects import score_objects
from graphvision_nodes.fitting import drawn_examples

Y, X = np.mgrid[:128, :160]


def round_at(x, y, radius):
    return np.hypot(X - x, Y - y) < radius


def box(x, y, half_width, half_height):
    return (abs(X - x) < half_width) & (abs(Y - y) < half_height)


def exposed(light, seed=0):
    return np.random.default_rng(seed).normal(ndimage.gaussian_filter(light * 1.0, 0.7), 1)


load = cache(graphvision.load)


def run(image, name="regions", **params):
    result = load(name, **params).run(image=image)
    return np.asarray(result["regions"]), result["measurements"]


def assert_found(labels, objects, overlap=0.85):
    assert labels.max() == len(objects)
    for wanted in objects:
        found = labels == np.bincount(labels[wanted]).argmax()
        assert (found & wanted).sum() / (found | wanted).sum() > overlap


THREE = [round_at(30, 30, 6), round_at(110, 60, 35), round_at(35, 95, 14)]


@pytest.mark.parametrize("contrast", [6, 30, -30, 3000])
def test_objects_of_any_size_and_contrast(contrast):
    labels, table = run(exposed(contrast * sum(THREE)))
    assert_found(labels, THREE, overlap=0.8)
    np.testing.assert_allclose(sorted(table["area"]), sorted(map(np.sum, THREE)), 0.03, 15)


@pytest.mark.parametrize(("radius", "period"), [(1.5, 6), (2, 6), (2, 16), (2.5, 7), (3, 8)])
@pytest.mark.parametrize("contrast", [30, -30])
def test_an_array_of_the_smallest_objects_is_counted(radius, period, contrast):
    dots = np.hypot(Y % period - period / 2 + 0.3, X % period - period / 2 + 0.4) < radius
    dots &= (Y // period < 15) & (X // period < 15) & (period <= Y) & (period <= X)
    labels, _ = run(exposed(contrast * dots))
    assert labels.max() == ndimage.label(dots)[1]
    assert np.count_nonzero(labels) == pytest.approx(dots.sum(), rel=0.25)


def test_polarity_chooses_among_bright_and_dark():
    image = exposed(20 * THREE[1] - 20 * THREE[2])
    assert_found(run(image)[0], THREE[1:])
    assert_found(run(image, polarity="bright")[0], THREE[1:2])
    assert_found(run(image, polarity="dark")[0], THREE[2:])


def test_shading_far_stronger_than_the_objects():
    assert_found(run(exposed(8 * sum(THREE) + 0.6 * X - (Y - 50) ** 2 / 200))[0], THREE, 0.8)


@pytest.mark.parametrize("second", [100, 50, 8])
def test_a_touching_neighbour_is_kept_apart_however_dim(second):
    left, right = round_at(60, 64, 20), round_at(96, 64, 20)
    assert_found(run(exposed(np.where(left, 100, second * right)))[0], [left, right & ~left])


@pytest.mark.parametrize("apart", [34, 39])
def test_equal_discs_are_split_at_their_neck(apart):
    both = round_at(60, 64, 20) | round_at(60 + apart, 64, 20)
    left = np.less(X, 60 + apart / 2)
    assert_found(run(exposed(30 * both))[0], [both & left, both & ~left])


@pytest.mark.parametrize(
    "part",
    [
        box(80, 64, 60, 5),
        box(80, 64, 40, 40) & ~box(80, 64, 30, 30),
        box(80, 64, 40, 8) | box(80, 64, 8, 40),
        round_at(80, 64, 40) & ~round_at(80, 64, 20),
    ],
    ids=["bar", "frame", "cross", "ring"],
)
def test_parts_stay_whole_and_keep_their_holes(part):
    assert_found(run(exposed(30 * part))[0], [part])


def test_a_dimmer_patch_inside_is_no_hole():
    assert_found(run(exposed(40 * THREE[1] - 24 * round_at(115, 55, 7)))[0], THREE[1:2], 0.97)


@pytest.mark.parametrize(
    "image",
    [
        exposed(0 * X),
        exposed(100 * np.exp(-((X - 80) ** 2 + (Y - 64) ** 2) / 2e4)),
        ndimage.gaussian_filter(exposed(0 * X), 1),
        np.random.default_rng(0).poisson(0.5, X.shape),
        np.rint(20 * ndimage.gaussian_filter(exposed(0 * X), 0.6) - 24).clip(0),
        5 + (exposed(0 * X) > 2.5),
        np.full((40, 40), 7, np.uint8),
        np.full((40, 40), np.nan),
        np.zeros((1, 1)),
        exposed(np.zeros((1, 50))),
    ],
    ids=[
        "noise",
        "vignette",
        "smooth noise",
        "photons",
        "specks",
        "two levels",
        "constant",
        "unseen",
        "pixel",
        "row",
    ],
)
def test_an_empty_field_gives_an_empty_table(image):
    labels, table = run(image)
    assert labels.shape == image.shape and not labels.any()
    assert len(table) == len(table["area"]) == len(table["probability"]) == 0


def test_the_form_of_the_samples_does_not_matter():
    image = np.rint(100 + 3 * exposed(15 * sum(THREE)))
    hot, holed = image.astype(np.uint16), image.copy()
    hot[5, 80], holed[100:, 130:] = 65535, np.nan
    forms = (image * 16 + 33000).astype(">u2"), image * 1e-9, np.dstack([image] * 3), hot, holed
    for form in forms:
        assert_found(run(form)[0], THREE)


def test_probability_rises_with_contrast():
    faint, clear = (run(exposed(c * THREE[2]))[1]["probability"].item() for c in (1, 50))
    assert 0.5 < faint < 0.98 < clear <= 1


def test_each_plane_of_a_stack_is_measured():
    labels, table = run(np.array([exposed(30 * sum(THREE[:count], 0 * X)) for count in (2, 0, 3)]))
    assert labels.shape == (3, *X.shape)
    assert table["plane"].tolist() == [0, 0, 2, 2, 2]


def discs(side, period, radius, jitter=0.0):
    """The labels of discs on a square grid."""
    rng, labels = np.random.default_rng(0), np.zeros((side, side), int)
    y, x = np.mgrid[:side, :side]
    for number, cell in enumerate(np.ndindex((side // period,) * 2), 1):
        row, column = rng.normal((np.array(cell) + 0.5) * period, jitter)
        labels[np.hypot(y - row, x - column) < radius] = number
    return labels


def f_measure(image, truth, **params):
    return score_objects(run(image, **params)[0], truth).f_measure


@pytest.mark.parametrize(
    ("period", "radius", "jitter"), [(20, 9.7, 0.7), (10, 3, 0)], ids=["crowded", "tiny array"]
)
@pytest.mark.parametrize("contrast", [25, -25])
def test_fields_of_any_density(period, radius, jitter, contrast):
    truth = discs(160, period, radius, jitter)
    assert f_measure(exposed(contrast * (truth > 0)), truth) > 0.97


@pytest.mark.parametrize("radius", [60, 130])
def test_large_textured_objects_stay_whole(radius):
    truth = discs(int(4.8 * radius) // 2 * 2, int(2.4 * radius), radius)
    grain = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=truth.shape), radius / 20)
    assert f_measure(exposed((truth > 0) * (30 + 6 * grain / grain.std())), truth) == 1


def test_a_colony_is_not_taken_for_one_large_object():
    truth = np.pad(discs(500, 20, 9.5, 1), 50)
    truth *= (colony := np.hypot(*(np.indices(truth.shape) - 300)) < 240)
    assert f_measure(exposed(colony * (30 + 10 * (truth > 0))), truth) > 0.7


def test_objects_in_a_dish_or_a_border_of_zeros():
    truth = np.pad(discs(120, 30, 8, 2), 40)
    dish = np.hypot(*(np.indices(truth.shape) - 100)) < 92
    assert f_measure(exposed(50 * dish - 20 * (truth > 0)), truth) == 1
    registered = np.pad(exposed(30000 + 20 * (truth > 0)), ((7, 0), (0, 30)))
    assert f_measure(registered, np.pad(truth, ((7, 0), (0, 30)))) == 1


def test_objects_that_differ_only_in_colour():
    truth = discs(120, 30, 8, 2)
    planes = [exposed(100 + change * (truth > 0), seed) for seed, change in enumerate((-9, -9, 18))]
    assert f_measure(np.dstack(planes), truth) == 1


def test_areas_have_no_bias():
    truth = discs(160, 20, 5.5, 1)
    assert run(exposed(30 * (truth > 0)))[1]["area"].mean() == pytest.approx(np.pi * 5.5**2, abs=4)


def test_blocks_give_the_objects_of_the_whole_image(monkeypatch):
    image = exposed(30 * (discs(700, 35, 14, 4) > 0))
    whole, table = run(image, min_area=300, polarity="bright")
    monkeypatch.setattr(blocks, "BLOCK_PIXELS", 512**2)
    in_blocks, table_in_blocks = run(image, min_area=300, polarity="bright")
    np.testing.assert_array_equal(in_blocks, whole)
    for name in table.columns.keys() - {"unit"}:
        np.testing.assert_allclose(table_in_blocks[name], table[name], 1e-6, 1e-6, err_msg=name)
    assert graphvision.load("regions").whole_image_nodes == []


def test_a_partition_has_no_background():
    over, left = round_at(80, 64, 30), X < 70
    labels, table = run(exposed(np.where(over, 10, 20 * left)), "partition")
    assert labels.min() == 1
    assert_found(labels, [over, left & ~over, ~left & ~over], 0.95)
    assert table["area"].sum() == labels.size and table["probability"].min() > 0.8


@pytest.mark.parametrize("image", [exposed(0 * X), np.zeros((1, 1))], ids=["noise", "pixel"])
def test_a_partition_of_nothing_is_one_region(image):
    assert (run(image, "partition")[0] == 1).all()


def test_in_all_poses_a_mirrored_field_has_the_same_regions():
    crowded = np.asarray(drawn_examples("tissue", 1, 3)[0].image)[:128, :128]
    params = {"all_poses": True, "specimen": "tissue", "radius": 8}
    usual, mirrored = run(crowded, **params)[0], run(crowded[:, ::-1], **params)[0][:, ::-1]
    assert usual.max() > 5
    assert np.mean((usual > 0) != (mirrored > 0)) < 0.002
    assert score_objects(mirrored, usual).f_measure > 0.95


def test_a_network_with_oriented_labels_cannot_be_turned():
    with pytest.raises(graphvision.PipelineError, match="cannot turn"):
        graphvision.load("edges", **{"learned.all_poses": True})
