"""`edges-3d`, and the general nodes on volumes."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import graphvision
from graphvision import Image, LabelRatios, Prior, RunOptions
from graphvision_nodes.evaluation.scores import Truth
from graphvision_nodes.fields.field import label_field
from graphvision_nodes.fields.inference import mrf, mrf_labels
from graphvision_nodes.scenes.solids import solids

RNG = np.random.default_rng(0)


def edges_of(stack, **scale):
    image = replace(Image.convert(stack), **scale)
    return np.asarray(graphvision.load("edges-3d").select("edges").run(image=image)["edges"])


@pytest.mark.parametrize(("z_step", "noise"), [(1, 5), (1, 30), (2.5, 15)])
def test_drawn_solids_are_found(z_step, noise):
    scene = solids(1003, z_step=z_step, noise=noise)
    edges = graphvision.load("edges-3d").run(image=scene.image)["edges"]
    clean = np.asarray(solids(1003, z_step=z_step, noise=0.01).image)
    visible = scene.surfaces & (ndimage.morphological_gradient(clean, 3) > noise)
    assert Truth(scene.surfaces[None]).matches(edges).precision > 0.95
    assert Truth(visible[None]).matches(edges).recall > 0.9
    assert np.count_nonzero(edges) < 1.1 * scene.surfaces.sum()


@pytest.mark.parametrize("axis", range(3))
def test_a_flat_surface_is_one_voxel_thick_whichever_way_it_faces(axis):
    step = np.clip(np.indices((40, 40, 40))[axis] - 19.5, 0, 1)
    edges = np.moveaxis(edges_of(4 * step + RNG.normal(size=step.shape)), axis, 0)
    assert (edges.sum(0) == 1).mean() > 0.97
    assert edges[20].mean() > 0.95


@pytest.mark.parametrize("slope", [0, 0.1, 0.5, 3])
def test_noise_and_shading_are_no_surface(slope):
    shading = slope * np.tensordot([0.5, 0.3, 0.8], np.indices((40, 48, 48)), 1)
    assert edges_of(shading + RNG.normal(size=shading.shape)).mean() < 0.002


def test_a_constant_stack_has_none():
    assert not edges_of(np.full((5, 9, 9), 7)).any()


def test_gain_and_unit_change_nothing():
    stack = np.asarray(solids(1002, 40, z_step=2).image)
    plain = edges_of(stack, pixel_size=(1, 1), z_step=2)
    scaled = edges_of(stack / 4096 + 0.1, pixel_size=(250, 250), z_step=500)
    assert plain.any() and (plain != scaled).sum() <= 0.01 * plain.sum()


def test_the_rim_of_unobserved_voxels_is_no_surface():
    stack = RNG.normal(50, 1, (30, 40, 40))
    stack[10:20, 12:25, 8:30] = np.nan
    assert edges_of(stack).mean() < 0.001


SHARED = """
dims: 3
inputs: {image: Image, guess: ProbabilityMap}
nodes:
  prior: {use: boundary_prior_map, probability: guess, orientations: 0}
  step: {use: surface_step, for: {radius: [1, 2]}, image: image, prior: prior}
  all: {use: combine, models: step}
  pooled: {use: pool_evidence, witnesses: step}
  dense: {use: with_density, ratios: pooled, density: all}
  safe: {use: max_entropy, model: dense}
  plain: {use: merge_labels, model: safe}
  field: {use: label_field, model: plain, same: 1.5, neighbours: 8}
  belief: {use: mrf, evidence: plain, field: field, sweeps: 3}
  sampled: {use: mrf, evidence: plain, field: field, method: gibbs, sweeps: 2}
  best: {use: mrf_labels, evidence: plain, field: field, sweeps: 2}
  edges: {use: decide, belief: belief}
  tested: {use: likelihood_ratio_test, evidence: plain, size: 0.001}
outputs: {belief: belief, sampled: sampled, best: best, edges: edges, tested: tested}
"""


def test_the_general_nodes_serve_volumes_in_any_tiles():
    pipeline, step = graphvision.from_yaml(SHARED), np.indices((24, 20, 22))[0] >= 12
    stack = ndimage.uniform_filter1d(8.0 * step, 2, 0) + RNG.normal(size=step.shape)
    inputs = {"image": stack, "guess": RNG.uniform(0.05, 0.2, step.shape)}
    whole = pipeline.run(RunOptions(tile=99), **inputs)
    assert np.shape(whole["belief"]) == (24, 2, 20, 22)
    for name in ("best", "edges", "tested"):
        assert np.asarray(whole[name])[12].mean() > 0.9
    for name, value in pipeline.run(RunOptions(tile=12), **inputs).items():
        np.testing.assert_array_equal(value, whole[name], name)


def test_a_field_in_a_volume_agrees_with_enumeration():
    shape, prior = (3, 2, 2), Prior(("a", "b"), np.array([0.5, 0.5]))
    logs = np.random.default_rng(1).normal(size=(2, *shape))
    evidence = LabelRatios.from_log(logs, prior)
    states = np.array(list(itertools.product((0, 1), repeat=12))).reshape(-1, *shape)
    scores = np.where(states, logs[1], logs[0]).sum((1, 2, 3))
    scores += np.log(1.5) * sum((np.diff(states, axis=a) == 0).sum((1, 2, 3)) for a in (1, 2, 3))
    exact = np.average(states, 0, np.exp(scores))
    field = label_field(prior, same=1.5)
    for settings in ({"sweeps": 30}, {"method": "gibbs", "sweeps": 20_000}):
        np.testing.assert_allclose(
            mrf(evidence, field, **settings).probabilities[1], exact, 0, 0.02
        )
    np.testing.assert_array_equal(mrf_labels(evidence, field, sweeps=500), states[scores.argmax()])
