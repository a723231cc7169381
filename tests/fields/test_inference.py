"""Each way of solving a field, against the enumeration of every labelling."""

from dataclasses import replace

import numpy as np
import pytest

import graphvision
from graphvision import InputError, Likelihood, PipelineError, Prior, Region
from graphvision_nodes.fields.field import STEPS, curve_field, label_field
from graphvision_nodes.fields.inference import mrf, mrf_labels
from graphvision_nodes.priors.boundaries import boundary_prior

ABC = Prior(("a", "b", "c"), np.array([0.5, 0.3, 0.2]))
STATED = {
    "same": 1.6,
    "pairs": {"a": {"c": 0.5}},
    "rightward": {"b": {"a": 2.0}},
    "downward": {"c": {"b": 0.4}},
}
FIELDS = {
    "four neighbours": (label_field(ABC, **STATED), (3, 3)),
    "eight neighbours": (label_field(ABC, **STATED, neighbours=8), (3, 3)),
    "curves": (curve_field(boundary_prior(), continuity=3), (2, 3)),
}
every_field = pytest.mark.parametrize(("field", "shape"), FIELDS.values(), ids=FIELDS)


def random_evidence(field, shape, seed=0, spread=1.5):
    logs = np.random.default_rng(seed).normal(0, spread, (len(field.labels), *shape))
    prior = Prior(field.labels, field.probabilities)
    return Likelihood.from_log(logs - np.log(prior.per_pixel), prior)


def log_probability(labellings, evidence, field):
    """Of each labelling (n, H, W), but for a constant."""
    _, height, width = labellings.shape
    local = field.evidence_weight * np.asarray(evidence) + np.log(field.per_pixel)
    total = np.zeros(len(labellings))
    for y, x in np.ndindex(height, width):
        total += local[labellings[:, y, x], y, x]
        for (dy, dx), table in zip(STEPS[::2], field.compatibilities[::2], strict=False):
            if y + dy < height and 0 <= x + dx < width:
                total += np.log(table)[labellings[:, y, x], labellings[:, y + dy, x + dx]]
    return total


def enumerated(evidence, field):
    """The exact marginals, and the best labelling."""
    count, shape = len(field.labels), evidence.extent
    labellings = np.indices([count] * np.prod(shape), np.int8).reshape(*shape, -1)
    labellings = np.moveaxis(labellings, -1, 0)
    logs = log_probability(labellings, evidence, field)
    weights = np.exp(logs - logs.max())
    marginals = [np.tensordot(weights, labellings == label, 1) for label in range(count)]
    return np.array(marginals) / weights.sum(), labellings[logs.argmax()]


def test_stated_factors_reach_the_pairs_that_they_name():
    right, left, below, above = label_field(ABC, **STATED).compatibilities
    np.testing.assert_allclose(right, [[1.6, 1, 0.5], [2, 1.6, 1], [0.5, 1, 1.6]])
    np.testing.assert_allclose(below, [[1.6, 1, 0.5], [1, 1.6, 1], [0.5, 0.4, 1.6]])
    np.testing.assert_array_equal([left, above], [right.T, below.T])


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1)])
def test_propagation_is_exact_on_a_chain(shape):
    field = label_field(ABC, **STATED)
    evidence = random_evidence(field, shape)
    exact, _ = enumerated(evidence, field)
    np.testing.assert_allclose(mrf(evidence, field, sweeps=30), exact, atol=1e-5)


@every_field
def test_propagation_passes_the_textbook_messages_round_loops(field, shape):
    evidence = random_evidence(field, shape)
    local = evidence.relative**field.evidence_weight * field.per_pixel
    links = {
        ((y, x), (y + dy, x + dx)): table
        for y, x in np.ndindex(shape)
        for (dy, dx), table in zip(STEPS.tolist(), field.compatibilities, strict=False)
        if 0 <= y + dy < shape[0] and 0 <= x + dx < shape[1]
    }
    messages = dict.fromkeys(links, np.ones(len(local)))

    def belief(site, deaf_to=None):
        heard = [said for (s, to), said in messages.items() if to == site and s != deaf_to]
        product = local[:, *site] * np.prod(heard, 0)
        return product / product.sum()

    for _ in range(60):
        messages = {link: belief(*link) @ table for link, table in links.items()}
    expected = np.transpose([belief(site) for site in np.ndindex(shape)]).reshape(local.shape)
    np.testing.assert_allclose(mrf(evidence, field, sweeps=100), expected, atol=1e-4)


@every_field
def test_propagation_is_close_on_a_grid_where_coupling_is_moderate(field, shape):
    field = replace(field, factors=np.sqrt(field.factors))
    evidence = random_evidence(field, shape)
    exact, _ = enumerated(evidence, field)
    np.testing.assert_allclose(mrf(evidence, field, sweeps=30), exact, atol=0.06)


@every_field
def test_gibbs_sampling_tends_to_the_exact_marginals(field, shape):
    evidence = random_evidence(field, shape)
    exact, _ = enumerated(evidence, field)
    sampled = mrf(evidence, field, method="gibbs", sweeps=40_000)
    np.testing.assert_allclose(sampled, exact, atol=0.01)


@every_field
@pytest.mark.parametrize("seed", range(3))
def test_annealing_finds_the_best_labelling(field, shape, seed):
    evidence = random_evidence(field, shape, seed)
    _, best = enumerated(evidence, field)
    np.testing.assert_array_equal(mrf_labels(evidence, field, sweeps=3000, seed=seed), best)


@every_field
def test_no_single_change_improves_on_icm(field, shape):
    evidence = random_evidence(field, (5, 6), spread=0.7)
    found = np.asarray(mrf_labels(evidence, field, method="icm"))
    changed = np.tile(found, (len(field.labels), found.size, 1, 1))
    for label, site in np.ndindex(changed.shape[:2]):
        changed[label, site].flat[site] = label
    logs = log_probability(changed.reshape(-1, *found.shape), evidence, field)
    assert logs.max() == pytest.approx(log_probability(found[None], evidence, field)[0])


def test_the_seed_decides_a_sample():
    field = label_field(ABC, **STATED)
    evidence = random_evidence(field, (20, 20))
    first, again, other = (
        np.asarray(mrf(evidence, field, method="gibbs", sweeps=4, seed=seed)) for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).mean() > 0.5


@pytest.mark.parametrize(("method", "halo"), [("propagation", 3), ("gibbs", 7)])
@pytest.mark.parametrize("corner", [(10, 10), (11, 10), (10, 11), (11, 11)])
def test_a_part_with_its_halo_gives_what_the_whole_gives(method, halo, corner):
    field = label_field(ABC, same=3, neighbours=8)
    evidence = random_evidence(field, (40, 1500), spread=0.3)  # wider than a strip of messages
    part = Region(*corner, 15, 1400, 40, 1500)
    tile = part.grown(halo)
    whole = mrf(evidence, field, method=method, sweeps=3)
    tiled = mrf(evidence.crop(tile), field, method=method, sweeps=3, tile=tile)
    np.testing.assert_array_equal(tiled.crop(part.within(tile)), whole.crop(part))


@pytest.mark.parametrize("method", ["propagation", "gibbs"])
@pytest.mark.parametrize("same", [1e-4, 1e4])
def test_extreme_factors_and_evidence_still_give_probabilities(method, same):
    field = label_field(ABC, same=same, neighbours=8)
    evidence = random_evidence(field, (30, 40), spread=200)
    belief = np.asarray(mrf(evidence, field, method=method))
    np.testing.assert_allclose(belief.sum(0), 1, atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("pairs: {a: {d: 2}}", "unknown label 'd'"),
        ("pairs: {a: {b: 2}, b: {a: 3}}", "a beside b is both 2 and 3"),
        ("pairs: {a: {b: 0}}", "0.0001"),
        ("same: 1e3, pairs: {a: {a: 1e3}}", "multiply to more than"),
        ("neighbours: 6", "4 or 8"),
    ],
)
def test_faults_in_a_field_are_found_before_it_runs(settings, message):
    text = f"""
        nodes:
          prior: {{use: stated_prior, probabilities: {{a: 0.5, b: 0.5}}}}
          field: {{use: label_field, model: prior, {settings}}}
        outputs: {{field: field}}"""
    with pytest.raises(PipelineError, match=message):
        graphvision.from_yaml(text)


def test_labels_that_are_not_curves_need_a_field_of_their_own():
    evidence = random_evidence(ABC, (2, 2))
    with pytest.raises(InputError, match="label_field"):
        mrf(evidence)
    with pytest.raises(InputError, match="the field is over"):
        mrf(evidence, curve_field(boundary_prior()))
