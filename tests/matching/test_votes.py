"""Templates on the pixel grid, against the dissertation's figures and plain loops."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from graphvision import InputError, LabelMap, Likelihood, Map, Mask, Posterior, ProbabilityMap
from graphvision_nodes.decisions.bayes import posterior
from graphvision_nodes.decisions.costs import decide
from graphvision_nodes.decisions.threshold import above
from graphvision_nodes.evidence.combine import combine
from graphvision_nodes.evidence.max_entropy import max_entropy
from graphvision_nodes.matching.correlation import correlate
from graphvision_nodes.matching.errors import detector_rates, error_rates, scene_rates
from graphvision_nodes.matching.shapes import circle_outline, line_outline, polygon_outline
from graphvision_nodes.matching.templates import Template, array_template, draw_template
from graphvision_nodes.matching.thresholds import detector_threshold, matcher_threshold
from graphvision_nodes.matching.tracing import Pictures, trace_outlines
from graphvision_nodes.matching.votes import (
    count_votes,
    match_template,
    object_prior,
    template_weights,
)
from graphvision_nodes.priors.boundaries import boundary_prior, stated_prior
from scenes import disc

FIG_50 = Template.convert(np.pad(1 - np.pad(np.ones((2, 2), int), 1), 1))
FIG_60 = np.array(
    [
        [0.8, 0.97, 0.56, 0.33, 0.23, 0.01],
        [0.75, 0.25, 0.21, 0.44, 0.34, 0.2],
        [0.56, 0.15, 0.53, 0.01, 0.89, 0.01],
        [0.63, 0.43, 0.72, 0.32, 0.77, 0.12],
        [0.89, 0.66, 0.61, 0.72, 0.43, 0.1],
        [0.71, 0.12, 0.21, 0.11, 0.32, 0.12],
    ]
)
CORNERS = np.zeros((6, 6), bool)
CORNERS[1::3, 1::3] = True
FIG_55_RATES = error_rates(
    false_negative=np.where(CORNERS, 0.4, 0.1).tolist(),
    false_positive=0.1,
    occlusion=0.1,
    extraneous=0.2,
)
RATES = error_rates(occlusion=0.2, extraneous=0.1)
PRIOR = stated_prior(probabilities={"absent": 0.99, "present": 0.01})


def speckle(seed, shape=(13, 17), share=0.4):
    return np.random.default_rng(seed).random(shape) < share


def log_ratio(likelihood):
    absent, present = np.asarray(likelihood)
    return present - absent


def test_figure_55():
    expected = np.where(CORNERS, 0.85, 2.23) * FIG_50.grid
    np.testing.assert_allclose(template_weights(FIG_50, FIG_55_RATES), expected, atol=0.005)


def test_figure_60():
    assert count_votes(ProbabilityMap(FIG_60), FIG_50).values[3, 3] == pytest.approx(5.90)
    assert count_votes(Mask(FIG_60 > 0.5), FIG_50).values[3, 3] == 5


def test_figure_61():
    faint = 0.49 * FIG_50.grid
    assert count_votes(ProbabilityMap(faint), FIG_50).values[3, 3] == pytest.approx(5.88)
    assert count_votes(Mask(faint > 0.5), FIG_50).values[3, 3] == 0


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 999), st.integers(1, 13), st.integers(1, 17))
def test_hough_and_fft_equal_direct_correlation(seed, height, width):
    plane = speckle(seed) * np.random.default_rng(seed).normal(size=(13, 17))
    grid = speckle(seed + 1, (height, width))
    grid[0, 0] = True
    expected = ndimage.correlate(plane, grid.astype(float), mode="constant")
    for method in "hough", "fft", "cheapest":
        found = correlate(plane, Template.convert(grid).offsets, method)
        np.testing.assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize("method", ["hough", "fft"])
def test_likelihoods_are_the_products_of_equations_14_and_15(method):
    edges = speckle(0)
    logs = np.asarray(match_template(Mask(edges), FIG_50, FIG_55_RATES, PRIOR, method=method))
    padded = np.pad(edges.astype(float), 3, constant_values=np.nan)
    for y, x in np.ndindex(edges.shape):
        window = padded[y : y + 6, x : x + 6][FIG_50.grid > 0]
        miss = np.where(CORNERS, 0.5, 0.2)[FIG_50.grid > 0]
        for label, shown in enumerate([0.3, 1 - miss]):
            each = np.where(np.isnan(window), 0.5, np.where(window == 1, shown, 1 - shown))
            assert logs[label, y, x] == pytest.approx(np.log(each).sum(), abs=1e-5)


def test_the_exact_form_sums_over_every_labelling_of_the_edges():
    prior = boundary_prior(probability=0.2, orientations=2, orientation_weights=[1, 3])
    logs = np.random.default_rng(1).normal(-40, 2, (3, 3, 1))
    edges = Likelihood.from_log(logs, prior, support=9)
    none, edge = np.exp(logs[0, :, 0]), np.array([0.25, 0.75]) @ np.exp(logs[1:, :, 0])
    found = match_template(edges, array_template(rows=[[1], [1], [1]]), RATES, PRIOR)
    for label, shown in enumerate([0.1, 0.8]):
        total = sum(
            np.where(state, shown * edge, (1 - shown) * none).prod()
            for state in itertools.product([False, True], repeat=3)
        )
        assert np.asarray(found)[label, 1, 0] == pytest.approx(np.log(total), abs=1e-4)
    assert found.support == 27


def test_labels_vote_only_for_their_own_kind():
    labels = "none", "boundary/0", "boundary/90"
    numbers = np.random.default_rng(2).integers(0, 3, (9, 9))
    rows = [[0, 1, 1], [2, 0, 0], [2, 1, 2]]
    expected = np.sum((numbers[3:6, 3:6] == rows) & (np.array(rows) > 0))
    certain = Posterior(labels, np.eye(3, dtype=np.float32)[:, numbers])
    for template in array_template(rows=rows), array_template(rows=rows, labels=list(labels)):
        for features in LabelMap(numbers), LabelMap(numbers, labels), certain:
            assert count_votes(features, template).values[4, 4] == expected


def test_correlated_errors_divide_the_evidence():
    paired = error_rates(occlusion=0.2, extraneous=0.1, correlation=2)
    alone, shared = (match_template(Mask(speckle(3)), FIG_50, r, PRIOR) for r in (RATES, paired))
    np.testing.assert_allclose(log_ratio(shared), log_ratio(alone) / 2, atol=1e-5)


def test_matches_combine_and_fall_back_like_any_likelihood():
    edges = np.zeros((20, 30), bool)
    edges[2:8, 3:9] = FIG_50.grid
    features = Mask(edges)
    prior = object_prior(features, expected_objects=2)
    assert prior.probabilities[1] == pytest.approx(2 / 600)
    models = [
        match_template(features, FIG_50, error_rates(occlusion=0.1, extraneous=rate), prior)
        for rate in (0.02, 0.3)
    ]
    either = combine(models)
    np.testing.assert_allclose(np.exp(either), np.mean(np.exp(models), axis=0), rtol=1e-4)
    belief = posterior(max_entropy(either, keep_prior=True))
    assert np.argwhere(decide(belief, label="present").values).tolist() == [[5, 6]]


@pytest.mark.parametrize("miss_cost", [0.3, 1, 40])
def test_the_matcher_threshold_makes_the_decision_of_least_cost(miss_cost):
    features, inner = Mask(speckle(4, (60, 60), 0.6)), np.s_[3:-3, 3:-3]
    belief = posterior(match_template(features, FIG_50, FIG_55_RATES, PRIOR))
    expected = decide(belief, label="present", miss_cost=miss_cost).values[inner]
    level = matcher_threshold(FIG_50, FIG_55_RATES, PRIOR, miss_cost=miss_cost)
    assert 0 < expected.mean() < 1
    found = above(count_votes(features, FIG_50, FIG_55_RATES), level=level)
    np.testing.assert_array_equal(found.values[inner], expected)


def test_the_detector_threshold_costs_least_in_a_simulation():
    rng = np.random.default_rng(5)
    truth = speckle(5, (300, 300))
    prior = stated_prior(probabilities={"absent": 0.8, "present": 0.2})
    strength = Map(rng.normal(truth * 1.0))
    best = detector_threshold(strength, Mask(truth), FIG_50, prior, occlusion=0.1, miss_cost=2)
    absent, present = rng.normal(size=(2, 40_000, 12))

    def cost(level):
        hits = rng.random(present.shape) < np.mean(present + 1 > level) - 0.1
        cuts = np.arange(13)[:, None]
        false, missed = (absent > level).sum(1) > cuts, hits.sum(1) <= cuts
        return (0.8 * false.mean(1) + 2 * 0.2 * missed.mean(1)).min()

    assert cost(best.level) == pytest.approx(best.cost, rel=0.05)
    assert best.cost < 1.03 * min(map(cost, np.linspace(-0.5, 1.5, 9)))


def test_rates_are_measured_from_a_detector_or_derived_from_the_scene():
    truth = speckle(6, (200, 200))
    detected = np.where(truth, ~speckle(7, (200, 200), 0.2), speckle(8, (200, 200), 0.05))
    assert detector_rates(Mask(detected), Mask(truth)) == pytest.approx((0.2, 0.05), abs=0.01)
    assert min(detector_rates(Mask(truth), Mask(truth))) > 0
    rates = scene_rates(area=100, perimeter=36, density=0.001)
    assert rates == pytest.approx((0.0488, 0.033696), rel=1e-3)


@pytest.mark.parametrize("length", [6, 7])
def test_a_vertical_line_is_figure_65(length):
    line = draw_template(line_outline(length=length), orientations=4)
    assert [line.labels[number] for number in line.grid.ravel()] == ["boundary/90"] * length
    assert line.grid.shape == (length, 1)


def test_a_slanted_line_has_its_angle_as_displayed():
    line = draw_template(line_outline(length=9, angle=0), angle=45, orientations=4)
    assert {line.labels[number] for number in line.grid[line.grid > 0]} == {"boundary/45"}
    assert np.corrcoef(line.offsets)[0, 1] < -0.95


@pytest.mark.parametrize("scale", [1, 3])
def test_circles_from_geometry_and_from_a_picture_are_closed_rings(scale):
    around = 18.3 * np.exp(2j * np.pi * np.arange(40) / 40)
    for outlines in (
        circle_outline(radius=18.3),
        polygon_outline(corners=list(zip(around.real, around.imag, strict=True))),
        trace_outlines(Pictures.convert(disc()[0])),
    ):
        ring = draw_template(outlines, scale=scale)
        radii = np.hypot(*ring.offsets) / scale
        assert abs(radii - 18.3).max() < 1.4
        assert ndimage.binary_fill_holes(ring.grid).sum() > 3 * (18 * scale) ** 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: array_template(rows=[[0, 0]]), "flat"),
        (lambda: array_template(rows=[[1, 0], [1]]), "same length"),
        (lambda: Template.convert(FIG_60), "label numbers"),
        (lambda: count_votes(Mask(speckle(0, (5, 9))), FIG_50), "larger than the image"),
        (lambda: error_rates(occlusion=0.1), "above 0"),
        (lambda: error_rates(occlusion=0.6, extraneous=0.5), "no evidence"),
        (lambda: template_weights(array_template(rows=[[1]]), FIG_55_RATES), "shape"),
        (lambda: match_template(Mask(speckle(0)), FIG_50, RATES, boundary_prior()), "absent"),
        (lambda: polygon_outline(corners=[(0, 0), (5, 5), (9, 9)]), "enclose"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
