import math

import numpy as np
import pytest

from graphvision import InputError
from graphvision_nodes.evaluation.scores import Counts, Truth


def columns(*xs, side=20):
    mask = np.zeros((side, side), bool)
    mask[:, xs] = True
    return mask


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
@pytest.mark.parametrize(
    ("reported", "false_positives", "false_negatives"),
    [((10,), 0, 0), ((11,), 20, 0), ((9,), 20, 0), ((12,), 20, 20), ((9, 10, 11), 40, 0)],
)
def test_a_miss_beside_a_report_is_forgiven(turn, reported, false_positives, false_negatives):
    counts = Truth(turn(columns(10))).errors(turn(columns(*reported)))
    assert counts.false_positive_rate == false_positives / 380
    assert counts.false_negative_rate == false_negatives / 20
    assert counts.error_rate == (false_positives + false_negatives) / 400


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_a_gap_along_the_boundary_is_not_forgiven(turn):
    dotted = columns(10)
    dotted[::2] = False
    assert Truth(turn(columns(10))).errors(turn(dotted)).false_negatives == 10


@pytest.mark.parametrize("turn", [np.asarray, np.fliplr])
def test_a_diagonal_may_be_one_pixel_off(turn):
    truth = Truth(turn(np.eye(20)))
    assert truth.errors(turn(np.eye(20, k=1))).false_negatives == 0
    assert truth.errors(turn(np.eye(20, k=2))).false_negatives == 20


@pytest.mark.parametrize("tolerance", [0, 1, 3])
def test_precision_and_recall_agree_with_pairwise_distances(tolerance):
    rng = np.random.default_rng(tolerance)
    found, wanted = np.zeros((2, 40, 40), bool)  # isolated points, which thinning keeps
    found[::2, ::2], wanted[::3, ::3] = rng.random((20, 20)) < 0.1, rng.random((14, 14)) < 0.2
    close = abs(np.argwhere(found)[:, None] - np.argwhere(wanted)).max(2) <= tolerance
    counts = Truth(wanted).matches(found, tolerance)
    precision, recall = close.any(1).mean(), close.any(0).mean()
    assert (counts.precision, counts.recall) == (precision, recall)
    assert counts.f_measure == pytest.approx(2 * precision * recall / (precision + recall))


def test_thick_lines_count_once():
    assert Truth(columns(10)).matches(columns(9, 10, 11), 0).precision == 1


def test_reporting_everything_is_not_thinned_into_a_line():
    assert Truth(columns(50, side=101)).matches(np.ones((101, 101))).precision < 0.1


def test_any_labeller_confirms_and_each_is_to_be_recalled():
    counts = Truth([columns(5), columns(15)]).matches(columns(5))
    assert (counts.precision, counts.recall) == (1, 0.5)


def test_only_scored_pixels_count():
    counts = Truth(columns(5, 15), scored=columns(*range(10))).score(columns(5, 12))
    assert (counts.error_rate, counts.f_measure, counts.pixels) == (0, 1, 200)


def test_counts_pool_and_nothing_out_of_nothing_is_nan():
    truth = Truth(columns(10))
    missed = truth.score(np.zeros((20, 20)))
    assert math.isnan(missed.precision)
    assert missed.f_measure == 0
    assert math.isnan(Counts().f_measure)
    assert (missed + truth.score(columns(10))).f_measure == pytest.approx(2 / 3)


def test_reliability_measures_the_gap_between_stated_and_true_probability():
    stated, chance = np.random.default_rng(0).random((2, 300, 300))
    assert Truth(chance < stated).reliability(stated).calibration_error < 0.01
    overconfident = Truth(chance < stated**2).reliability(stated)
    assert (overconfident + overconfident).calibration_error == pytest.approx(1 / 6, abs=0.005)


def test_results_that_do_not_fit_are_refused():
    with pytest.raises(InputError, match="shape"):
        Truth(columns(3)).errors(columns(3, side=21))
    with pytest.raises(InputError, match="from 0 to 1"):
        Truth(columns(3)).reliability(columns(3) * 2.0)
