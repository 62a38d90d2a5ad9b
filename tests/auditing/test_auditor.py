import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from selbias import InputError, audit
from selbias.auditing.method import infer_winner
from selbias.auditing.scores import Scores

tables = arrays(
    float,
    array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=9),
    elements=st.sampled_from([0, 0.1, 0.2, 0.3, 1, -7, 1e9]),
)


def numbers(result):
    return np.array([result.observed, result.estimate, result.low, result.high])


@pytest.fixture
def scores(rng):
    return (rng.random((120, 30)) < np.linspace(0.6, 0.75, 30)).astype(float)


@given(tables)
def test_the_estimate_is_in_its_interval_and_never_flatters(table):
    result = audit(table)
    slack = 1e-9 * abs(table).max()
    assert result.low - slack <= result.estimate <= result.observed + slack
    assert result.observed <= result.high + slack
    assert result.observed == pytest.approx(table.mean(axis=0).max())


@given(tables)
def test_copies_add_no_luck(table):
    assert numbers(audit(np.hstack([table, table]))) == pytest.approx(numbers(audit(table)))


def test_it_runs_the_code_that_the_experiment_tests(scores):
    assert tuple(numbers(audit(scores))[1:]) == infer_winner(Scores(scores))[3:]


def test_order_matters_by_monte_carlo_error_at_most(rng, scores):
    result = numbers(audit(scores))
    assert (numbers(audit(scores)) == result).all()
    assert numbers(audit(scores[:, ::-1])) == pytest.approx(result, abs=1e-6)
    # Over row orders, the ends have a standard deviation of at most 2% of the width.
    width = result[3] - result[2]
    assert numbers(audit(rng.permutation(scores))) == pytest.approx(result, abs=0.08 * width)


def test_losses_mirror_scores(scores):
    observed, estimate, low, high = 1 - numbers(audit(scores))
    errors = audit(1 - scores, higher_is_better=False)
    assert numbers(errors) == pytest.approx([observed, estimate, high, low])


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_units_do_not_matter(rng, unit):
    scores = rng.normal(size=(50, 8))
    assert numbers(audit(unit * scores)) / unit == pytest.approx(numbers(audit(scores)))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
def test_narrow_types_give_the_same_answer(scores, dtype):
    narrow, wide = (audit(scores.astype(each), higher_is_better=False) for each in (dtype, float))
    assert numbers(narrow) == pytest.approx(numbers(wide))


@pytest.mark.parametrize("gap", [np.inf, 1e300])
def test_a_failed_candidate_never_wins(scores, gap):
    failed = np.ones((120, 1))
    failed[3] = gap
    result = audit(np.hstack([scores, failed]))
    assert (result.failed, result.n_tried, result.n_candidates) == ([30], 31, 30)
    assert numbers(result) == pytest.approx(numbers(audit(scores)))


def test_rounding_does_not_break_a_tie():
    result = audit(np.array([[0.3, 0.2, 0.1], [0.1, 0.2, 0.3], [0, 0.1, 0]]).T)
    assert (result.winner, result.tied) == (0, [0, 1])


def test_repeating_examples_within_groups_adds_no_evidence(scores):
    result = audit(np.repeat(scores, 5, axis=0), group=np.arange(600) // 5)
    assert (result.n_examples, result.n_groups) == (600, 120)
    assert numbers(result) == pytest.approx(numbers(audit(scores)))


def test_a_large_table_is_not_copied(rng):
    scores = rng.random((20_000, 500))
    tracemalloc.start()
    audit(scores)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < scores.nbytes / 2


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        (np.broadcast_to(0.0, (300_000, 1000)), {}, "limits are"),
        (np.ones((1, 5)), {}, "2 or more examples"),
        (np.ones((5, 0)), {}, "a candidate"),
        (np.ones((2, 2, 2)), {}, "examples x candidates"),
        ([[1, 0], [1]], {}, "table of numbers"),
        ([[1, np.nan], [np.nan, 1]], {}, "gaps are not zeros"),
        ([0.8, 0.9], {}, "examples=N"),
        (np.eye(3, dtype=int) * 9, {}, "If these are predictions"),
        ([["cat"], ["dog"]], {}, "For predictions"),
        (np.eye(3), {"metric": "accuracy"}, "give truth="),
        (np.eye(3), {"y": [1, 0, 1]}, "give truth=y"),
        (np.eye(3), {"examples": 10}, "no effect"),
        (np.eye(3), {"group": [1, 1, 1]}, "2 or more groups"),
        (np.eye(3), {"group": [1, 2, None]}, "no gap"),
        (np.eye(3), {"group": [1, 2]}, "each of the 3 rows"),
    ],
)
def test_bad_input_is_refused(scores, options, message):
    with pytest.raises(InputError, match=message):
        audit(scores, **options)


def test_names_from_a_file_cannot_move_the_cursor():
    table = pd.DataFrame({"model_\x1b[2J": [1, 1, 0], "model_b": [0, 1, 0]})
    assert "\x1b" not in str(audit(table, rows="examples", metric="accuracy"))


def test_the_report_names_the_candidates_and_ends_with_what_to_do(scores):
    result = audit(scores)
    report = " ".join(str(result).split())
    assert f"Candidates, best first: column {result.winner}, column " in report
    assert f"Cannot be told from the winner: column {result.indistinguishable[0]}, " in report
    assert "Taken as independent: the 120 examples." in report
    advice = str(result).split("\n\n")[-1]
    assert f"report {result.number(result.estimate)} " in advice
    assert "simpler" in advice
    assert "simpler" not in str(audit(np.c_[np.ones(99), np.zeros(99)]))
