from itertools import islice

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from selbias.models import flippers
from selbias.models.draws import random_bits
from selbias.models.flippers import EqualFlippers, binomial_pmf, right_answers
from tests.agreement import plain_numpy


@pytest.mark.parametrize(("n_models", "alike"), [(20, True), (24, False)])
def test_equal_flippers_are_the_plain_numpy_in_the_docstring(n_models, alike, rng):
    runs = 20_000
    sizes = {"n_models": n_models, "n_validation": 10, "n_test": 7, "runs": runs}
    plain = plain_numpy(flippers, rng=rng, accuracy=0.6, **sizes)
    ours = EqualFlippers(rng, runs, 20, 0.6, (10, 7))
    pairs = [each.right_on_validation + each.right_on_test / 8 for each in (ours, plain)]
    assert (scipy.stats.ks_2samp(*pairs, method="asymp").pvalue > 1e-4) == alike


@given(st.integers(1, 10**6), st.sampled_from([0, 1e-7, 0.01, 0.5, 0.9, 1]))
def test_the_binomial_is_scipys(n, p):
    counts, pmf = binomial_pmf(n, p)
    np.testing.assert_allclose(pmf, scipy.stats.binom.pmf(counts, n, p), 1e-9, 1e-25)


def distance(scores, cdf):
    """From their distribution to `cdf`, over Dvoretzky, Kiefer and Wolfowitz's limit at 1e-4."""
    seen = np.bincount(scores, minlength=len(cdf)).cumsum() / len(scores)
    return np.abs(seen - cdf).max() / np.sqrt(np.log(2 / 1e-4) / (2 * len(scores)))


def binomial_cdf(n, p):
    return scipy.stats.binom.cdf(np.arange(n + 1), n, p)


@pytest.mark.parametrize(
    ("n_models", "n", "p"), [(20, 10, 0.5), (3, 17, 0.5), (1000, 100_000, 0.9), (70_000, 50, 0.2)]
)
def test_the_best_score_is_that_of_a_loop_over_the_models_draws(n_models, n, p):
    runs = min(300, 10**6 // n_models)
    models = EqualFlippers(np.random.default_rng(1), runs, n_models, p, (n, 1))
    rng = np.random.default_rng(1)
    first_bytes = random_bits(rng, np.uint8, n_models * runs)
    by_run = first_bytes.reshape(-1, runs).T if runs >= n_models else first_bytes.reshape(runs, -1)
    n_leaders = [(each == each.max()).sum() for each in by_run]
    first_rests = random_bits(rng, np.uint32, runs)
    other_rests = iter(random_bits(rng, np.uint32, sum(n_leaders) - runs))
    highest = [
        (each.max() + max([first, *islice(other_rests, count - 1)]) / 2**32) / 256
        for each, first, count in zip(by_run, first_rests, n_leaders, strict=True)
    ]
    assert list(models.right_on_validation) == list(scipy.stats.binom.ppf(highest, n, p))
    in_stories = [models.models_in(run, rng)[0].max() for run in range(runs)]
    assert list(models.right_on_validation) == in_stories


@pytest.mark.parametrize(("n_models", "runs"), [(1, 10**5), (20, 10**5), (200_000, 600)])
def test_the_best_score_has_the_distribution_of_a_maximum(n_models, runs, rng):
    blocks = [EqualFlippers(rng, runs // 20, n_models, 0.5, (1000, 1)) for _ in range(20)]
    best = np.concatenate([each.right_on_validation for each in blocks])
    cdf = binomial_cdf(1000, 0.5)
    assert distance(best, cdf**n_models) < 1 < distance(best, cdf ** (2 * n_models))


def test_in_a_story_every_model_is_binomial_and_as_likely_to_win(rng):
    """With 600 models, two or three share the lead."""
    models = EqualFlippers(rng, 1000, 600, 0.5, (10**6, 1))
    scores = np.array([models.models_in(run, rng)[0] for run in range(1000)])
    scores -= 495_000  # No score is ten standard deviations from the mean.
    cdf = scipy.stats.binom.cdf(np.arange(495_000, 505_000), 10**6, 0.5)
    assert distance(scores.ravel(), cdf) < 1
    assert distance(np.sort(scores)[:, -2], cdf**600 + 600 * cdf**599 * (1 - cdf)) < 1
    assert distance(scores.argmax(axis=1), np.arange(1, 601) / 600) < 1


@pytest.mark.parametrize(("n", "p"), [(10, 0.5), (17, 0.5), (10**7, 0.3)])
def test_the_test_score_is_the_inverse_of_one_uniform_number(n, p):
    """Seventeen flips have steps in the middle of buckets."""
    runs, rng = 20_000, np.random.default_rng(1)
    ours = EqualFlippers(np.random.default_rng(1), runs, 1, p, (1, n)).right_on_test
    *_, buckets = (random_bits(rng, word, runs) for word in (np.uint8, np.uint32, np.uint16))
    steps = 2**16 * scipy.stats.binom.cdf([ours - 1, ours], n, p)
    assert ((steps[0] < buckets + 1) & (buckets < steps[1])).all()


def test_a_step_within_a_bucket_is_taken_with_its_own_chance(rng):
    """One flip goes wrong in a quarter of the first bucket."""
    runs, chance = 4_000_000, 2**-18
    wrong = (EqualFlippers(rng, runs, 1, 1 - chance, (1, 1)).right_on_test == 0).sum()
    assert scipy.stats.binomtest(wrong, runs, chance).pvalue > 1e-4


@pytest.mark.parametrize("accuracies", [(0.7, 0.7, 0.7), (0.9, 0.3, 0.6)])
def test_shared_luck_matches_flipping_every_coin(accuracies, rng):
    runs, n, correlation = 40_000, 12, 0.4
    ours = right_answers(rng, np.tile(accuracies, (runs, 1)), n, correlation)
    follows = rng.random((runs, n, 3)) < np.sqrt(correlation)
    difficulty = np.where(follows, rng.random((runs, n, 1)), rng.random((runs, n, 3)))
    plain = (difficulty < accuracies).sum(axis=1)
    # Four standard errors of a difference. Per run, a score has sd < 1.8 and a correlation < 1.
    np.testing.assert_allclose(
        ours.mean(axis=0), plain.mean(axis=0), atol=4 * 1.8 * (2 / runs) ** 0.5
    )
    np.testing.assert_allclose(
        np.corrcoef(ours.T), np.corrcoef(plain.T), atol=4 * (2 / runs) ** 0.5
    )
