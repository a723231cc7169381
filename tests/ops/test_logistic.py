import numpy as np
from scipy.special import expit

from graphvision_nodes.ops.logistic import Observations, logistic_regression

TRUE = np.array([[0.5, -1.0, -3.0], [0.3, 0.0, 0.0], [0.0, 0.6, 1.0]])


def groups(conditions):
    rng = np.random.default_rng(0)
    for each in conditions:
        features = rng.normal([[3], [-1]], [[2], [1]], (2, 20_000))
        odds = each @ TRUE @ np.vstack([features, np.ones(20_000)])
        yield Observations(features, rng.random(20_000) < expit(odds), each)


def test_it_recovers_coefficients_that_vary_with_the_conditions():
    samples = list(groups([(1, 0, 0), (1, 1, 0), (1, 0, 1)]))
    for start in (None, -20 * TRUE):
        np.testing.assert_allclose(logistic_regression(samples, 1e-7, start), TRUE, atol=0.12)


def test_what_the_samples_do_not_determine_stays_at_the_start():
    start = np.array([[0, 0, 0], [2.0, 1, 4], [0, 0, 0]])
    fitted = logistic_regression(list(groups([(1, 0, 0)])), start=start)
    np.testing.assert_allclose(fitted, [TRUE[0], *start[1:]], atol=0.1)
