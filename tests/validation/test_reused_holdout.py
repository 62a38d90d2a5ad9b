from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from selbias.models.draws import quick_normals
from selbias.validation import reused_holdout
from selbias.validation.reused_holdout import (
    NO_ANSWER,
    Guard,
    Ladder,
    Picker,
    Queries,
    Rounded,
    Thresholdout,
    Voter,
    count_bits,
    majority,
    packed_flips,
)
from tests.agreement import plain_numpy

N_EXAMPLES, RUNS = 128, 5000


@pytest.mark.parametrize(("n_queries", "alike"), [(12, True), (18, False)])
def test_the_voter_is_the_plain_numpy_in_the_docstring(n_queries, alike, rng):
    sizes = {"n_queries": n_queries, "n_examples": 70}
    plain = [plain_numpy(reused_holdout, rng=rng, **sizes).validation for _ in range(600)]
    voter = Voter(rng, 70, 12, RUNS, n_sets=1)
    last = voter.last_model(Guard(70).answer(voter.queries), n_sets=1)
    assert (ks_2samp(last.query.right[0] / 70, plain, method="asymp").pvalue > 1e-4) == alike


def submit(guard, queries):
    """The answers to all the queries but the last, and the final report for that one."""
    answers = guard.answer(Queries(*(each[:-1] for each in queries)))
    return answers, guard.answer_last(Queries(*(each[-1:] for each in queries)))


def draw(rng, n_examples, n_queries, progress, runs=30):
    accuracies = np.linspace(0.5, 0.5 + progress, n_queries)
    right = rng.random((2, n_queries, runs, 512)) < accuracies[:, None, None]
    right[..., n_examples:] = False
    holdout, training = np.packbits(right, axis=-1, bitorder="little").view(np.uint64)
    return Queries(holdout, count_bits(holdout), count_bits(training))


def test_rounding_takes_halves_up():
    right = np.array([[0, 1979, 1980, 2019, 2020, 4000]])
    answers = Rounded(4000, 2).answer(Queries(None, right))
    assert answers.tolist() == [[0, 0.49, 0.5, 0.5, 0.51, 1]]


@pytest.mark.parametrize(
    ("n_examples", "n_queries", "progress"), [(10, 20, 0), (300, 90, 0), (300, 90, 0.4), (64, 2, 0)]
)
def test_the_ladder_is_a_paired_t_test_against_the_leader(rng, n_examples, n_queries, progress):
    queries = draw(rng, n_examples, n_queries, progress)
    answers, final = submit(Ladder(n_examples, lambda a, b: count_bits(a ^ b)), queries)
    right = np.unpackbits(queries.models.view(np.uint8), axis=-1, bitorder="little")
    for run, models in enumerate(right[..., :n_examples].astype(int).swapaxes(0, 1)):
        leader, expected = models[0], [models[0].mean()]
        for model in models[1:]:
            step = (model - leader).std(ddof=1) / np.sqrt(n_examples)
            moves = model.mean() > leader.mean() + step + 1e-12
            leader = model if moves else leader
            expected.append(model.mean() if moves else NO_ANSWER)
        assert answers[:, run].tolist() == expected[:-1]
        assert final[run] == leader.mean()


@pytest.mark.parametrize("budget", [2, 6, None])
def test_thresholdout_matches_a_plain_loop(rng, budget):
    queries, threshold, noise = draw(rng, 500, 41, 0), 0.04, 0.01
    twin = deepcopy(rng)
    answers, final = submit(Thresholdout(500, rng, threshold, noise, budget), queries)
    draws = np.hstack([quick_normals(twin, 2, n_queries, 30) for n_queries in (40, 1)])
    on_threshold, on_answer = noise * draws
    for run in range(30):
        left, expected = budget or np.inf, []
        for query in range(41):
            holdout, training = (each[query, run] / 500 for each in queries[1:])
            if left == 1 and query < 40:
                expected.append(NO_ANSWER)
            elif abs(holdout - training) > threshold + on_threshold[query, run]:
                expected.append(holdout + on_answer[query, run])
                left -= 1
            else:
                expected.append(training)
        np.testing.assert_allclose([*answers[:, run], final[run]], expected)
    assert (answers == NO_ANSWER).any() == (budget is not None)


@pytest.mark.parametrize(("share", "alike"), [(1, True), (0.8, False)])
def test_counts_alone_climb_the_ladder_as_whole_predictions_do(rng, share, alike):
    def climb(queries, disagreements):
        answers = Ladder(N_EXAMPLES, disagreements).answer(queries)
        return [answers.max(axis=0), answers.argmax(axis=0), (answers > NO_ANSWER).sum(axis=0)]

    accuracies = np.linspace(0.5, 0.9, 12)
    right = rng.random((12, RUNS, N_EXAMPLES), np.float32) < accuracies[:, None, None]
    words = np.packbits(right, axis=-1).view(np.uint64)
    plain = climb(Queries(words, count_bits(words)), lambda a, b: count_bits(a ^ b))
    picker = Picker(rng, N_EXAMPLES, accuracies, RUNS, n_sets=1)
    ours = climb(picker.queries, lambda a, b: share * picker.disagreements(a, b))
    assert (ks_2samp(ours, plain, axis=1, method="asymp").pvalue.min() > 1e-4) == alike


def test_the_picker_resubmits_the_first_model_with_the_best_report(rng):
    picker = Picker(rng, 1000, np.array([0.5, 0.6, 0.7]), 2, n_sets=2)
    query, truth, kept = picker.last_model(np.array([[1, 1], [3, 2], [3, 4]]), n_sets=2)
    assert truth.tolist() == [0.6, 0.7]
    assert (query.right == picker.queries.right[kept]).all()
    assert (query.right_in_training == picker.queries.right_in_training[kept]).all()


def test_the_vote_of_one_model_is_that_model_on_both_sets(rng):
    voter = Voter(rng, 1000, 3, 4, n_sets=2)
    query, _, _ = voter.last_model(np.tile([[0.499], [0.5], [NO_ANSWER]], 4), n_sets=2)
    for ours, submitted in zip(query, voter.queries, strict=True):
        assert (ours == submitted[1]).all()
    assert (query.right != query.right_in_training).any()


def unpack(words):
    return np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little")


@given(st.integers(1, 200), st.integers(1, 70), st.floats(0, 1), st.integers(0, 99))
def test_counts_and_votes_match_a_plain_loop(n_examples, n_models, share, seed):
    rng = np.random.default_rng(seed)
    models, coins = packed_flips(rng, n_examples, n_models, 5), packed_flips(rng, n_examples, 5)
    kept, right = rng.random((n_models, 5)) < share, unpack(models)
    assert not right[..., n_examples:].any()
    assert (count_bits(models) == right.sum(axis=-1)).all()
    votes = unpack(majority(models, kept, coins))
    assert (unpack(models) == right).all()
    for run in range(5):
        lead = 2 * right[kept[:, run], run].sum(axis=0, dtype=int) - kept[:, run].sum()
        expected = np.where(lead == 0, unpack(coins[run]), lead > 0)
        assert (votes[run] == expected).all()


def test_counts_do_not_overflow():
    assert count_bits(np.full(20_000, 2**64 - 1, np.uint64)) == 1_280_000


def test_packed_flips_are_fair_on_any_bit_generator():
    rng, runs = np.random.Generator(np.random.MT19937(0)), 2000
    shares = unpack(packed_flips(rng, 70, runs))[:, :70].mean(axis=0)
    np.testing.assert_allclose(shares, 0.5, atol=4.5 * np.sqrt(0.25 / runs))
