import numpy as np
import pytest

from selbias.validation.winner import best_of, by_outcome, first_best, judge

SCORES = np.array([[3.0, 1.0], [1.0, 2.0], [1.0, 2.0]])


@pytest.mark.parametrize(
    ("better", "winners", "best"), [("higher", [0, 1], [3, 2]), ("lower", [1, 0], [1, 1])]
)
def test_the_first_of_the_best_wins(better, winners, best):
    assert list(first_best(SCORES if better == "lower" else -SCORES)) == winners
    assert list(best_of(SCORES, better=better)) == best


def test_flattery_and_regret_are_positive_whichever_way_scores_improve():
    accuracy = judge(90, test=60, truth=70, best=75, better="higher")
    error = judge(10, test=40, truth=30, best=25, better="lower")
    assert accuracy == {"test": 60, "gap": 30, "truth": 70, "optimism": 20, "regret": 5}
    assert error == {"test": 40, "gap": 30, "truth": 30, "optimism": 20, "regret": 5}


def test_what_was_not_measured_is_left_out():
    assert judge(3, truth=1, better="higher") == {"truth": 1, "optimism": 2}


def test_rounding_does_not_decide_a_choice():
    assert list(first_best(np.array([[1, 1], [1 - 1e-14, 1 - 1e-11]]))) == [0, 1]


def test_levels_are_regrouped_by_outcome():
    levels = {"none": {"truth": 1, "regret": 2}, "ladder": {"truth": 3, "regret": 4}}
    expected = {"truth": {"none": 1, "ladder": 3}, "regret": {"none": 2, "ladder": 4}}
    assert by_outcome(levels) == expected
