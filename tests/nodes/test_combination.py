"""Combination and decisions against enumeration of the joint distribution."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import softmax

from graphvision import InputError, Likelihood, Posterior, Prior
from graphvision_nodes.decisions.bayes import label_probability, posterior
from graphvision_nodes.decisions.costs import decide, least_cost_label
from graphvision_nodes.decisions.ratio_test import likelihood_ratio_test
from graphvision_nodes.evidence.combine import (
    combine,
    combine_overlapping,
    combine_priors,
    model_weights,
)
from graphvision_nodes.evidence.max_entropy import extend_window
from graphvision_nodes.evidence.merge import merge_labels
from graphvision_nodes.evidence.pool import pool_evidence

LABELS = ("none", "boundary/0", "boundary/90")
SHAPE = (3, 37)
seeded = settings(max_examples=15, deadline=None, derandomize=True, database=None)


def random_model(rng, labels=LABELS, per_pixel=False, level=-20.0):
    probabilities = rng.dirichlet(np.full(len(labels), 3.0), SHAPE if per_pixel else None)
    prior = Prior(labels, np.ascontiguousarray(np.moveaxis(probabilities, -1, 0)))
    return Likelihood.from_log(rng.normal(level, 3, (len(labels), *SHAPE)), prior)


def joint(model, weight=1.0):
    """P(observation, label, model), by label."""
    return dict(zip(model.labels, weight * np.exp(model) * model.prior.per_pixel, strict=True))


@seeded
@given(seed=st.integers(0, 2**32), count=st.integers(1, 9), per_pixel=st.booleans())
def test_combination_is_the_law_of_total_probability(seed, count, per_pixel):
    rng = np.random.default_rng(seed)
    label_sets = [LABELS, ("none", "corner")]
    models = [random_model(rng, label_sets[i % 2], per_pixel and i != 2) for i in range(count)]
    weights = rng.dirichlet(np.ones(count)).tolist()
    combined = combine(models, weights=weights)
    parts = list(map(joint, models, weights))
    for label, value in joint(combined).items():
        np.testing.assert_allclose(value, sum(part.get(label, 0) for part in parts), rtol=1e-4)
    np.testing.assert_allclose(
        combined.prior, combine_priors([model.prior for model in models], weights=weights)
    )
    evidence = np.array([sum(part.values()) for part in parts])
    shares = model_weights(models, weights=weights)
    np.testing.assert_allclose(shares, evidence / evidence.sum(0), atol=1e-5)


@seeded
@given(seed=st.integers(0, 2**32), split=st.integers(1, 5))
def test_nested_and_flat_combination_agree(seed, split):
    rng = np.random.default_rng(seed)
    models = [replace(random_model(rng), support=1 + i % 2) for i in range(6)]
    nested = combine([combine(models[:split]), combine(models[split:])])
    np.testing.assert_allclose(nested, combine(models), atol=1e-4)


def test_label_ratios_survive_very_small_likelihoods():
    rng = np.random.default_rng(0)
    logs = rng.normal(-1e5, 2, (3, *SHAPE))
    model = Likelihood.from_log(logs, Prior(LABELS, np.full(3, 1 / 3)))
    np.testing.assert_allclose(posterior(combine([model, model])), softmax(logs, 0), atol=1e-5)


def test_overlapping_models_equal_their_disjoint_parts():
    rng = np.random.default_rng(1)
    only_first, only_second, both = (random_model(rng, level=0) for _ in range(3))
    result = combine_overlapping(
        combine([only_first, both], weights=[0.3, 0.1]),
        combine([only_second, both], weights=[0.2, 0.1]),
        both,
        first_weight=0.4,
        second_weight=0.3,
        both_weight=0.1,
    )
    expected = combine([only_first, only_second, both], weights=[0.3, 0.2, 0.1])
    np.testing.assert_allclose(result, expected, atol=1e-3)
    np.testing.assert_allclose(result.prior, expected.prior)
    assert result.weight == pytest.approx(0.6)


def test_a_window_extends_as_in_section_5_7():
    small = replace(random_model(np.random.default_rng(2)), support=25)
    uniform = extend_window(small, to=[5, 9], failure_rate=0.01)
    np.testing.assert_allclose(uniform, np.asarray(small) - 56 * np.log(256), atol=1e-3)
    assert (uniform.support, uniform.weight) == (81, pytest.approx(1 - 0.99**56))
    constrained = extend_window(small, to=[9], sigma=4, margin=0.2)
    charge = stats.norm(scale=4).entropy() + 0.2
    np.testing.assert_allclose(constrained, np.asarray(small) - 56 * charge, atol=1e-3)


@pytest.mark.parametrize("per_pixel", [False, True])
def test_merging_labels_keeps_the_posterior(per_pixel):
    model = random_model(np.random.default_rng(3), per_pixel=per_pixel)
    parts = joint(model)
    expected = 1 - parts["none"] / sum(parts.values())
    merged = merge_labels(model)
    assert merged.labels == ("none", "boundary")
    for belief in (model, merged, posterior(model), posterior(merged)):
        np.testing.assert_allclose(label_probability(belief), expected, atol=1e-5)
    np.testing.assert_allclose(merged.log_evidence(), model.log_evidence(), atol=1e-5)


def test_decisions_have_the_least_expected_cost():
    p = np.linspace(0.005, 0.995, 100, dtype=np.float32)[None]
    belief = Posterior(("none", "boundary"), np.stack([1 - p, p]))
    cheaper_to_report = (1 - p) * 1 < p * 3
    np.testing.assert_array_equal(decide(belief, miss_cost=3), cheaper_to_report)
    best = least_cost_label(belief, costs={"boundary": {"none": 3}})
    np.testing.assert_array_equal(best, cheaper_to_report)


@pytest.mark.parametrize("with_blank", [False, True])
def test_the_ratio_test_has_its_stated_size_and_the_best_power(with_blank):
    rng = np.random.default_rng(4)
    prior = Prior(("none", "boundary"), np.array([0.8, 0.2]))
    present = rng.random((300, 300)) < 0.2

    def evidence(samples):
        return Likelihood.from_log([stats.norm.logpdf(samples, mean) for mean in (0, 2)], prior)

    blank = evidence(rng.normal(size=(300, 300))) if with_blank else None
    found = likelihood_ratio_test(evidence(rng.normal(2.0 * present)), blank, size=0.05).values
    assert found[~present].mean() == pytest.approx(0.05, abs=0.004)
    assert found[present].mean() == pytest.approx(stats.norm.sf(stats.norm.isf(0.05) - 2), abs=0.02)


@pytest.mark.parametrize("powers", [None, [1, 0.5, 2]])
def test_pooling_multiplies_the_ratios(powers):
    prior = Prior(("none", "boundary"), np.array([0.9, 0.1]))
    logs = np.random.default_rng(0).normal(-50, 4, (3, 2, 5, 6))
    pooled = pool_evidence([Likelihood.from_log(each, prior) for each in logs], powers=powers)
    expected = np.tensordot(powers or [1, 1, 1], np.diff(logs, axis=1), 1)
    np.testing.assert_allclose(np.diff(pooled, axis=0), expected, atol=1e-4)
    other = Likelihood.from_log(logs[0], Prior(("none", "corner"), prior.probabilities))
    with pytest.raises(InputError, match="same labels"):
        pool_evidence([pooled, other])
