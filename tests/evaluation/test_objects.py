import numpy as np
import pytest

from graphvision import InputError
from graphvision_nodes.evaluation.objects import ObjectCounts, score_objects


def digits(text):
    return np.array([int(digit) for digit in text])


def test_each_kind_of_error_is_counted():
    truth = digits("1111 0 22222 0 3344 0 55 000".replace(" ", ""))
    found = digits("1110 0 22033 0 4444 0 00 066".replace(" ", ""))
    counts = score_objects(found, truth)
    assert counts == ObjectCounts(matched=1, found=5, wanted=5, splits=1, merges=1, images=1)
    assert counts.f_measure == 0.2


def test_count_errors_of_opposite_sign_do_not_cancel():
    one, two = digits("1100"), digits("1102")
    assert (score_objects(one, two) + score_objects(two, one)).count_error == 2 / 3


@pytest.mark.parametrize("shape", [(40,), (9, 8), (4, 5, 6)])
def test_matches_agree_with_brute_force_whatever_the_numbers(shape):
    rng = np.random.default_rng(len(shape))
    truth = rng.integers(8, size=shape)
    found = np.where(rng.random(shape) < 0.3, rng.integers(8, size=shape), truth)
    expected = sum(
        ((found == a) & (truth == b)).sum() > ((found == a) | (truth == b)).sum() / 2
        for a in range(1, 8)
        for b in range(1, 8)
    )
    assert 0 < expected < 7
    assert score_objects(found, truth).matched == expected
    assert score_objects(found * 2**40, -truth) == score_objects(found, truth)


def test_what_lies_in_unlabelled_pixels_is_no_error():
    truth, known = digits("1100000000"), digits("1110011000") > 0
    counts = score_objects(digits("1101122033"), truth, known)
    assert (counts.matched, counts.found, counts.wanted) == (1, 2, 1)


def test_shapes_must_agree():
    with pytest.raises(InputError, match="shape"):
        score_objects(np.zeros((2, 3), int), np.zeros((3, 2), int))
