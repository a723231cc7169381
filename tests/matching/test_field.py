"""The field over overlapping objects, against exact enumeration."""

import itertools

import numpy as np
import pytest
from scipy import ndimage

import graphvision
from graphvision import Mask, Prior
from graphvision_nodes.matching.errors import error_rates
from graphvision_nodes.matching.field import object_field
from graphvision_nodes.matching.objects import accept_objects, pool_objects
from graphvision_nodes.matching.templates import array_template
from graphvision_nodes.matching.votes import OBJECT_LABELS, list_matches
from scenes import noisy

SQUARE = array_template(rows=[[1, 1, 1, 1, 1], *[[1, 0, 0, 0, 1]] * 3, [1, 1, 1, 1, 1]])
TRIANGLE = array_template(rows=[[1, 1, 1], [1, 1, 0], [1, 0, 0]])
MISS, STRAY = 0.25, 0.2
RATES = error_rates(occlusion=MISS, extraneous=STRAY)


def drawn(grid, y, x):
    image = np.zeros((12, 12), bool)
    half = len(grid) // 2
    image[y - half : y + half + 1, x - half : x + half + 1] = grid
    return image


def allowed_at(places, probability):
    present = np.full((12, 12), 1e-30)
    present[tuple(np.transpose(places))] = probability
    return Prior(OBJECT_LABELS, np.stack([1 - present, present]))


def enumerate_marginals(edges, sites, probability):
    """Paint each set of objects back to front, and multiply the pixels' probabilities."""

    def log_probability(chosen):
        shown = np.full(edges.shape, STRAY)
        for template, y, x in chosen:
            shown[drawn(ndimage.binary_fill_holes(template.grid), y, x)] = STRAY
            shown[drawn(template.grid, y, x)] = 1 - MISS
        prior = len(chosen) * np.log(probability / (1 - probability))
        return prior + np.log(np.where(edges, shown, 1 - shown)).sum()

    def depth(k):  # equal evidence leaves the earlier site in front
        return sites[k][0] is TRIANGLE, round(log_probability([sites[k]]), 6), -k

    order = sorted(range(len(sites)), key=depth)
    states = np.array(list(itertools.product([0, 1], repeat=len(sites))))
    logs = np.array([log_probability([sites[k] for k in order if state[k]]) for state in states])
    weights = np.exp(logs - logs.max())
    return weights @ states / weights.sum()


@pytest.mark.parametrize("seed", range(4))
def test_marginals_equal_exact_enumeration(seed):
    rng = np.random.default_rng(seed)
    places = [3 + np.argwhere(rng.permutation(25).reshape(5, 5) < 5) for _ in range(2)]
    sites = [(t, *at) for t, some in zip((SQUARE, TRIANGLE), places, strict=True) for at in some]
    edges = rng.random((12, 12)) < 0.2
    for template, y, x in sites[::3]:
        edges ^= drawn(template.grid, y, x) & (rng.random((12, 12)) < 0.8)
    matches = [
        list_matches(Mask(edges), template, RATES, allowed_at(some, 0.3), least_probability=1e-15)
        for template, some in zip((SQUARE, TRIANGLE), places, strict=True)
    ]
    field = object_field(matches, sweeps=20_000)
    assert [*zip(field["y"], field["x"], strict=True)] == [site[1:] for site in sites]
    exact = enumerate_marginals(edges, sites, 0.3)
    np.testing.assert_allclose(field["probability"], exact, atol=0.015)
    alone = 1 / (1 + np.exp(-np.concatenate(matches)))
    assert abs(alone - exact).max() > 0.1


def test_a_neighbour_in_front_excuses_the_edges_that_it_hides():
    front, back = drawn(SQUARE.grid, 5, 5), drawn(SQUARE.grid, 6, 6)
    edges = front | back & ~ndimage.binary_fill_holes(front)
    matches = list_matches(Mask(edges), SQUARE, RATES, allowed_at([(5, 5), (6, 6)], 1e-4))
    alone = 1 / (1 + np.exp(-np.asarray(matches)[1]))
    assert alone < 0.5 < object_field([matches])["probability"][1]


def test_two_strong_readings_of_the_same_edges_share_the_probability():
    edges = np.zeros((12, 12), bool)
    edges[1:11, 4] = True
    line = array_template(rows=[[1]] * 9)
    rates = error_rates(occlusion=0.01, extraneous=0.01)
    matches = list_matches(Mask(edges), line, rates, allowed_at([(5, 4), (6, 4)], 1e-9))
    field = object_field([matches], sweeps=2000)
    np.testing.assert_allclose(field["probability"], 0.5, atol=0.03)
    assert len(accept_objects(field, miss_cost=2)) == 2
    assert len(accept_objects(field, miss_cost=0.5)) == 0
    assert pool_objects(field)["probability"] == pytest.approx([1], abs=0.01)


def test_the_vertical_line_pipeline_finds_the_sides_of_upright_bars_only():
    image = np.full((80, 100), 100.0)
    image[10:26, 20:31] = 135  # the outer columns are half covered
    image[10:26, 21:30] = 170
    image[50:56, 40:80] = 30
    pipeline = graphvision.load("vertical-lines")
    lines = np.sort(np.asarray(pipeline.run(image=noisy(image, 5))["lines"]), order="x")
    assert lines["x"] == pytest.approx([20, 30], abs=1)
    assert lines["y"] == pytest.approx([17.5, 17.5], abs=1)
    assert len(pipeline.run(image=noisy(np.full((40, 40), 99), 5))["lines"]) == 0
