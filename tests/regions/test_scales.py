"""The sweeps of `regions`: over scales, object by object, and over the shipped specialists."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import graphvision
from graphvision import Image, InputError, LabelMap, Posterior, ProbabilityMap
from graphvision.runtime import blocks
from graphvision_nodes.detectors.learned.network import pyramid
from graphvision_nodes.evaluation.objects import ObjectCounts, score_objects
from graphvision_nodes.fitting import Example, drawn_examples
from graphvision_nodes.fitting.budget import Budget
from graphvision_nodes.fitting.job import Job
from graphvision_nodes.fitting.objects import fit_contrast
from graphvision_nodes.fitting.scales import seen_at, shares_of_scales
from graphvision_nodes.preprocess.resampling import halve
from graphvision_nodes.regions.choice import choose_regions
from graphvision_nodes.regions.selection import select_regions

Y, X = np.indices((96, 128))
UNSEEN = 77  # a seed that no shipped weights were fitted on


def disc(x, y, radius):
    return np.hypot(X - x, Y - y) - radius


def level(step, *objects):
    """From (signed distance, probability) for each object."""
    distances = np.array([each[::step, ::step] for each, _ in objects])
    labels = np.where(distances.min(0) < 0, distances.argmin(0) + 1, 0).astype(np.int32)
    probability = np.float32([0, *(each for _, each in objects)])[labels]
    inside = 1 / (1 + np.exp(distances.min(0) / step))
    belief = Posterior(("none", "object"), np.float32([1 - inside, inside]))
    return LabelMap(labels), ProbabilityMap(probability), belief


def choose(*levels, samples=0.0 * X, **params):
    found = choose_regions(*zip(*levels, strict=True), Image(samples[None]), **params)
    return found.regions.values, np.unique(found.probability.values)[1:].tolist()


def test_each_object_comes_from_the_scale_that_is_sure_of_it():
    large, small = disc(45, 47, 35), disc(110, 20, 4)
    fine = level(1, (small, 0.95), (disc(40, 40, 9), 0.6), (disc(110, 70, 4), 0.55))
    labels, probabilities = choose(fine, level(4, (large, 0.99)))
    assert probabilities == pytest.approx([19 / (19 + 4), 0.99])  # a dwarf has a fourth of its odds
    np.testing.assert_array_equal(labels == 1, small < 0)
    assert abs(large[(labels == 2) != (large < 0)]).max() < 0.5


@pytest.mark.parametrize(("radius", "count"), [(14, 4), (3, 1)], ids=["colony", "details"])
def test_a_region_that_sure_objects_fill_is_a_colony(radius, count):
    members = [(disc(x, y, radius), 0.95) for x in (47, 77) for y in (33, 63)]
    assert choose(level(1, *members), level(4, (disc(62, 48, 40), 0.99)))[0].max() == count


def test_an_unlikely_speck_is_dropped_but_not_an_unlikely_clump():
    objects = [(disc(20, 20, 14), 0.9), (disc(80, 50, 25), 0.2), (disc(20, 70, 2), 0.31)]
    found = level(1, *objects, (disc(40, 80, 2), 0.6))
    assert choose(found)[1] == pytest.approx([0.2, 0.6, 0.9])
    assert len(choose(found, miss_cost=4)[1]) == 4


def test_an_enlarged_region_stays_off_unobserved_areas():
    samples = np.where((X > 70) | (X == 50), np.nan, 0)
    labels, _ = choose(level(4, (disc(60, 47, 35), 0.99)), samples=samples)
    assert not labels[:, 71:].any() and labels[47, 30:71].all()


def test_regions_of_another_image_are_refused():
    with pytest.raises(InputError, match="no scale of the image"):
        choose(level(3, (disc(60, 47, 35), 0.99)))


def test_regions_that_are_mostly_unsure_point_to_fit():
    doubtful = [(disc(x, y, 7), 0.3) for x in range(10, 120, 16) for y in (20, 60)]
    with pytest.warns(UserWarning, match="graphvision fit"):
        choose(level(1, *doubtful))


def test_renumbering_closes_gaps():
    regions, image = LabelMap(np.int32([[7, 7, 0, 2, 4, 4]])), Image(np.zeros((1, 1, 6)))
    kept = select_regions(regions, image, min_area=2, renumber=True)
    assert kept.values.tolist() == [[2, 2, 0, 0, 1, 1]]


@pytest.mark.parametrize("halvings", [1, 3])
def test_blocks_are_halved_as_the_whole_image_is(monkeypatch, halvings):
    samples = np.random.default_rng(0).normal(size=(3, 211, 301)).astype(np.float32)
    monkeypatch.setattr(blocks, "BLOCK_PIXELS", 75**2)
    reduced = halve(Image(samples), halvings=halvings).channels
    np.testing.assert_allclose(reduced, pyramid(samples, halvings)[-1], atol=1e-6)


def found_in(truth, **params):
    image = np.random.default_rng(0).normal(ndimage.gaussian_filter(60.0 * (truth > 0), 0.7), 2)
    return np.asarray(graphvision.load("regions", **params).run(image=image)["regions"])


@pytest.fixture(scope="module")
def two_sizes():
    y, x = np.indices((400, 560))
    small = (np.hypot(y % 50 - 25, x % 50 - 25) < 6) & (x > 400) & (x < 550)
    return ndimage.label(small | (np.hypot(y - 200, x - 190) < 150))[0]


def test_a_disc_that_fills_the_frame_is_measured():
    truth = np.hypot(*(np.indices((640, 640)) - 322)) < 250
    found = found_in(truth)
    assert found.max() == 1 and found.sum() == pytest.approx(truth.sum(), rel=0.02)


def test_large_and_small_objects_share_an_image_also_in_blocks(two_sizes, monkeypatch):
    found = found_in(two_sizes)
    assert score_objects(found, two_sizes).f_measure == 1
    monkeypatch.setattr(blocks, "BLOCK_PIXELS", 250**2)
    np.testing.assert_array_equal(found_in(two_sizes), found)


def test_a_stated_radius_picks_one_size(two_sizes):
    small = found_in(two_sizes, radius=6)
    assert small.max() == two_sizes.max() - 1 and not small[200, 190]


def test_a_users_network_sees_the_contrast_that_it_was_fitted_with(tmp_path):
    def over_blotches(weights):
        graph = graphvision.load("regions", weights=weights).graph
        return graph.instances["contrast"].parameters["over_blotches"]

    shipped = graphvision.shipped_weights("regions")
    released = {name: entry for name, entry in shipped.nodes.items() if name != "contrast"}
    (tmp_path / "w.npz").write_bytes(replace(shipped, nodes=released).to_bytes())
    assert (over_blotches("regions"), over_blotches(tmp_path / "w.npz")) == (16, 0)


@pytest.mark.parametrize(("least", "changes"), [(0, [{"over_blotches": 0}]), (2, [])])
def test_a_fit_keeps_the_contrast_of_objects_that_look_like_blotches(least, changes):
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(rng.normal(size=(160, 160)), 2)
    field /= field.std()
    image = rng.normal(100 * (field > least) if least else 30 * field, 2)
    examples = [Example("field", Image(image[None]), ndimage.label(field > least)[0])]
    job = Job(graphvision.Fittable.load("regions"), "contrast", examples, [], Budget(60), 0)
    assert list(fit_contrast(job)) == changes


def test_a_fitted_radius_and_network_replace_both_sweeps(two_sizes, tmp_path):
    shipped, own = map(graphvision.shipped_weights, ("regions", "regions-particles"))
    size = replace(shipped.nodes["size"], values={**shipped.nodes["size"].values, "radius": 150.0})
    (tmp_path / "w.npz").write_bytes(replace(own, nodes={**own.nodes, "size": size}).to_bytes())
    found = found_in(two_sizes, weights=tmp_path / "w.npz", specimen="tissue")
    assert found[200, 190]
    np.testing.assert_array_equal(found, found_in(two_sizes, radius=150, specimen="particles"))


@pytest.mark.parametrize(
    ("scenes", "kind", "least"), [("tissue", "tissue", 0.6), ("bacteria", "cells", 0.5)]
)
def test_an_image_chooses_the_specialist_that_does_best_on_it(scenes, kind, least):
    examples = drawn_examples(scenes, 5, UNSEEN)

    def score(specimen):
        pipeline = graphvision.load("regions", specimen=specimen)
        found = (pipeline.run(image=each.image)["regions"] for each in examples)
        return sum(map(score_objects, found, (e.objects() for e in examples)), ObjectCounts())

    chosen = score("any")
    assert chosen.f_measure > score(kind).f_measure - 0.03  # a doubtful image may choose another
    assert chosen.f_measure > max(least, score("nuclei").f_measure + 0.1)


def test_each_scale_learns_its_own_objects(two_sizes):
    example, steps = Example("two", Image(0.0 * two_sizes[None]), two_sizes), (1, 4, 16)
    fine, middle, coarse = (seen_at(example, step, steps) for step in steps)
    small, large = (25, 425), (200, 190)
    assert fine.regions[small] and not fine.regions[large] and fine.known.all()
    assert middle.regions[large] and not middle.known[small]
    assert coarse.regions[large] and not coarse.regions[small] and coarse.known.all()
    assert shares_of_scales(example, steps).argmin() == 1
