"""Values that the dissertation prints."""

import numpy as np
import pytest

import graphvision
from graphvision import Likelihood, Prior
from graphvision_nodes.evidence.max_entropy import max_entropy, model_fit
from graphvision_nodes.priors.boundaries import cluttered_scene, corner_probability, sparse_scene


@pytest.mark.parametrize(
    ("side", "boundary", "corner"), [(10, 0.36, "0.97"), (100, 0.0396, "0.038")]
)
def test_cluttered_squares_of_section_2_3(side, boundary, corner):
    found = cluttered_scene(area=side**2, perimeter=4 * side - 4)
    assert found == pytest.approx(boundary)
    assert f"{corner_probability(boundary=found, window=5):.2g}" == corner


def test_sparse_squares_of_section_2_3():
    assert sparse_scene(area=100, perimeter=36, density=0.001) == pytest.approx(0.033696)


def test_the_coin_of_figure_68():
    result = graphvision.load("coin").run()
    heads, tails = np.exp(result["either"])[:, 0]
    columns = [np.exp(result["biased"])[0, 0], np.exp(result["fair"])[0, 0], heads, tails]
    figure = [
        [0.0001, 0.0625, 0.0224, 0.0521, 0.5006],
        [0.0009, 0.0625, 0.0229, 0.0522, 0.5057],
        [0.0081, 0.0625, 0.0275, 0.0534, 0.5459],
        [0.0729, 0.0625, 0.0692, 0.0642, 0.7154],
        [0.6561, 0.0625, 0.4441, 0.1614, 0.8652],
    ]
    table = np.column_stack([*columns, np.asarray(result["heads"])[0]])
    np.testing.assert_allclose(table, figure, atol=5e-5)
    assert result["either"].prior.probabilities == pytest.approx([0.7, 0.3])


def test_the_fallback_of_section_5_6():
    prior = Prior(("none", "boundary"), np.array([0.5, 0.5]))
    logs = np.log([[[1e-14, 1e-4]], [[1e-17, 1e-7]]])
    model = Likelihood.from_log(logs, prior, support=4, levels=256)
    none, boundary = np.exp(max_entropy(model, failure=0.5))[:, 0]
    assert none / boundary == pytest.approx([1, 1000], rel=0.01)
    assert model_fit(model, failure=0.5).values[0] == pytest.approx([0, 1], abs=1e-4)
