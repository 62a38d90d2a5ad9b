from copy import deepcopy

import numpy as np
import pytest

from selbias.models import bits
from selbias.models.draws import quick_normals
from selbias.validation.guards import SILENCE, Ladder, Queries, Rounded, Thresholdout


def submit(guard, queries):
    """The answers to all the queries but the last, and the final report for that one."""
    answers = guard.answer(Queries(*(each[:-1] for each in queries)))
    return answers, guard.final(Queries(*(each[-1:] for each in queries)))


def draw(rng, n_examples, n_queries, progress, runs=30):
    accuracies = np.linspace(0.5, 0.5 + progress, n_queries)
    right = rng.random((2, n_queries, runs, 512)) < accuracies[:, None, None]
    right[..., n_examples:] = False
    holdout, training = np.packbits(right, axis=-1, bitorder="little").view(np.uint64)
    return Queries(holdout, bits.count(holdout), bits.count(training))


def test_rounding_takes_halves_up():
    right = np.array([[0, 1979, 1980, 2019, 2020, 4000]])
    answers = Rounded(4000, 2).answer(Queries(None, right))
    assert answers.tolist() == [[0, 0.49, 0.5, 0.5, 0.51, 1]]


@pytest.mark.parametrize(
    ("n_examples", "n_queries", "progress"), [(10, 20, 0), (300, 90, 0), (300, 90, 0.4), (64, 2, 0)]
)
def test_the_ladder_is_a_paired_t_test_against_the_leader(rng, n_examples, n_queries, progress):
    queries = draw(rng, n_examples, n_queries, progress)
    answers, final = submit(Ladder(n_examples, lambda a, b: bits.count(a ^ b)), queries)
    right = np.unpackbits(queries.models.view(np.uint8), axis=-1, bitorder="little")
    for run, models in enumerate(right[..., :n_examples].astype(int).swapaxes(0, 1)):
        leader, expected = models[0], [models[0].mean()]
        for model in models[1:]:
            step = (model - leader).std(ddof=1) / np.sqrt(n_examples)
            moves = model.mean() > leader.mean() + step + 1e-12
            leader = model if moves else leader
            expected.append(model.mean() if moves else SILENCE)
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
                expected.append(SILENCE)
            elif abs(holdout - training) > threshold + on_threshold[query, run]:
                expected.append(holdout + on_answer[query, run])
                left -= 1
            else:
                expected.append(training)
        np.testing.assert_allclose([*answers[:, run], final[run]], expected)
    assert (answers == SILENCE).any() == (budget is not None)
