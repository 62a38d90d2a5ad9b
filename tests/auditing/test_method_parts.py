"""Each part of the method, against a plain loop, SciPy or theory."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from selbias.auditing.method import (
    ABOVE,
    BELOW,
    Leads,
    Tail,
    choose_on_halves,
    half_splits,
    hybrid_bound,
    max_z,
    mean_correlation,
)
from selbias.auditing.scores import Scores, ScoreStack


def table(values, **options):
    return ScoreStack.of(Scores(np.asarray(values), **options))


def halves_of(values, max_lag=100.0):
    return choose_on_halves(table(values), np.array([max_lag]))


def tail(tables, side):
    return Tail.of(tables, tables.winner_weights, side)


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    """Any table of more than 128 rows is then read in several blocks."""
    monkeypatch.setattr("selbias.auditing.scores.BLOCK_SIZE", 1)


def test_distinct_keeps_the_first_of_each_copy_and_all_that_merely_tie(rng):
    scores = np.array([rng.permutation(20) < 9 for _ in range(30)]).T.astype(float)
    copied = np.hstack([scores, scores[:, [4, 4, 0]], scores[:, [0]] + 1e-14])
    for distinct in table([copied, copied]).distinct:
        assert np.flatnonzero(distinct).tolist() == [*range(30), 33]


@pytest.mark.parametrize(
    ("ends", "limits"),
    [
        ([0, 1], [0, 1]),
        ([0.2, 0.9], [-np.inf, np.inf]),
        ([20, 100], [-np.inf, 100]),
        ([0, 99], [0, np.inf]),
        ([-3, 0], [-np.inf, 0]),
        ([-3, 0.5], [-np.inf, np.inf]),
    ],
)
def test_a_limit_is_the_metrics_or_else_one_that_a_score_has_reached(ends, limits):
    assert table(np.c_[ends]).limits.ravel().tolist() == limits
    losses = table(np.c_[ends], limits=(-5, 200), higher_is_better=False)
    assert losses.limits.ravel().tolist() == [-200, 5]


def test_overlapping_rows_get_the_error_of_fewer(rng):
    scores = rng.normal(size=(20, 3))
    spread = table(scores, n_independent=4).values[0]
    assert stats.sem(spread) == pytest.approx(scores.std(axis=0, ddof=1) / 2)


def test_groups_keep_the_means_and_give_the_jackknife_error(rng):
    groups = rng.permutation(np.repeat(np.arange(6), [1, 90, 2, 4, 200, 3]))
    scores = rng.normal(size=(300, 2))
    grouped = table(scores, higher_is_better=False, groups=groups).values[0]
    without = np.array([scores[groups != group].mean(axis=0) for group in range(6)])
    assert grouped.mean(axis=0) == pytest.approx(scores.mean(axis=0))
    assert stats.sem(grouped) == pytest.approx(np.sqrt(5 * without.var(axis=0)))


def test_the_floor_under_unequal_groups_is_the_true_variance_on_average(rng):
    sizes = np.array([40, 20, 5, 2, 2, 1])
    groups = np.repeat(np.arange(6), sizes)
    scores = rng.normal(0, 0.5, (6, 4000))[groups] + rng.normal(size=(70, 4000))
    floors = table(scores, groups=groups).min_variance[0] / 5
    expected = 0.25 * np.sum((sizes / 70) ** 2) + 1 / 70
    assert abs(floors.mean() - expected) < 4 * stats.sem(floors)


def test_unequal_groups_never_shorten_a_margin(rng):
    groups = np.repeat(np.arange(5), [50, 50, 3, 2, 1])
    scores = np.array([0, 0, 9, 9, 9.0])[groups, None]  # The two large groups agree.
    grouped = table(scores, limits=(-np.inf, np.inf), groups=groups)
    least = stats.t.ppf(0.975, 4) * np.sqrt(grouped.min_variance.item() / 4)
    assert least > 2 * stats.t.ppf(0.975, 4) * stats.sem(grouped.values.ravel())
    assert min(tail(grouped, side).margin() for side in (BELOW, ABOVE)) >= 0.999 * least


def test_a_margin_is_longer_towards_the_long_tail(rng):
    tables = table(rng.lognormal(size=(300, 1)))
    assert tail(tables, ABOVE).margin() > 1.2 * tail(tables, BELOW).margin()


def test_right_or_wrong_scores_get_the_variance_of_a_moved_mean():
    below = tail(table(np.c_[np.arange(1000) < 900]), BELOW)
    assert below.moved(0.01).variance == pytest.approx(0.89 * 0.11, abs=1.01e-4)  # To first order.


@pytest.mark.parametrize(("n_examples", "n_candidates"), [(5, 7), (41, 7), (300, 60)])
def test_choices_match_a_plain_loop(rng, n_examples, n_candidates):
    scores = np.unique(rng.random((n_examples, n_candidates)) < 0.7, axis=1).astype(float)
    halves = np.concatenate([half_splits(n_examples) == 1, half_splits(n_examples) == 0])
    best = scores.sum(axis=0) == scores.sum(axis=0).max()
    wins, held_out, win_share = np.zeros(scores.shape[1]), [], []
    for half in halves:
        totals = half @ scores
        won = totals == totals.max()
        wins += won / won.sum() / len(halves)
        held_out.append(scores[:, won][~half].mean())
        win_share.append(won[best].mean())

    ours = halves_of(scores, max_lag=1)
    assert ours.wins[0] == pytest.approx(wins, abs=1e-6)  # Single precision.
    assert ours.held_out == pytest.approx(np.mean(held_out), abs=1e-6)
    assert ours.win_share == pytest.approx(np.mean(win_share))


def test_a_long_table_is_folded_without_changing_the_choices(rng, monkeypatch):
    scores = rng.normal(size=(15_000, 20)) * rng.uniform(1, 2, 20)
    scores[::2] += 2  # A pattern in the order of the rows, which folding must not add up.
    folded, weights = halves_of(scores), np.full((1, 20), 0.05)
    monkeypatch.setattr("selbias.auditing.method.MAX_ROWS", 2**14)
    whole = halves_of(scores)
    # Each is a mean over 256 splits, of terms whose sd is about one standard error, or 1/3.
    tolerance = 4 * np.sqrt(2 / 256)
    error = stats.sem(scores).mean()
    assert folded.held_out == pytest.approx(whole.held_out, abs=tolerance * error)
    assert mean_correlation(folded.z, weights) == pytest.approx(
        mean_correlation(whole.z, weights), abs=tolerance / 3
    )


def test_few_examples_are_split_in_every_way():
    assert [tuple(np.flatnonzero(half)) for half in half_splits(5)] == list(
        combinations(range(5), 2)
    )
    assert (half_splits(101).sum(axis=1) == 50).all()


def test_all_the_halves_give_the_weighted_mean_correlation(rng):
    scores, wins = rng.normal(size=(11, 4)) + rng.normal(size=(11, 1)), np.array([0.5, 0, 0.3, 0.2])
    expected = wins @ np.corrcoef(scores.T) @ wins
    assert mean_correlation(halves_of(scores).z, wins[None]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("n_candidates", [1, 30])
def test_the_largest_z_score_is_that_of_so_many_normals(rng, n_candidates):
    scores = rng.normal(size=(400, n_candidates)) * rng.uniform(1, 9, n_candidates)
    chance = 1 - stats.norm.cdf(max_z(halves_of(scores).z, 0.2)) ** n_candidates
    assert abs(chance - 0.2) < 4 * np.sqrt(0.2 * 0.8 / 512)


def test_candidates_out_of_reach_add_no_luck(rng):
    scores = rng.normal(size=(50, 30)) - 9 * (np.arange(30) > 0)
    alone = max_z(halves_of(scores[:, :1]).z, 0.05)
    assert max_z(halves_of(scores, max_lag=1).z, 0.05) == pytest.approx(alone)


def test_rivals_match_paired_t_tests(rng):
    scores = 5 * rng.normal(size=(300, 1)) + rng.normal(np.linspace(0, 0.6, 61), size=(300, 61))
    winner = scores[:, [scores.mean(axis=0).argmax()]]
    told_apart = stats.ttest_rel(scores, winner).pvalue < 0.05 / 60
    assert 0 < told_apart.sum() < 60
    assert (Leads.of(table(scores)).indistinguishable()[0] == ~told_apart).all()


def test_a_winner_that_loses_its_distance_to_a_tie_is_just_caught(rng):
    scores = rng.normal(size=(300, 1)) * rng.uniform(0, 3, 8) + rng.normal(size=(300, 8))
    means = scores.mean(axis=0)
    winner = means.argmax()
    error = stats.sem(scores[:, winner])
    falls = np.cov(scores.T)[winner] / 300 / error  # For each standard error of the winner's.
    fallen = means - falls * Leads.of(table(scores)).distance_to_tie(np.array([error]))
    assert fallen[winner] == pytest.approx(np.delete(fallen, winner).max())


def test_tied_winners_are_no_distance_from_a_tie():
    assert Leads.of(table(np.eye(4)[:, :2])).distance_to_tie(np.ones(1)) == 0


@pytest.mark.parametrize("distance", [0.01, 0.5, 3, np.inf])
def test_the_hybrid_bound_cuts_its_chance_off_a_truncated_normal(distance):
    luck = hybrid_bound(np.array([2.8]), np.array([distance]), 0.03)
    assert stats.truncnorm.sf(luck, luck - distance, 2.8) == pytest.approx(0.03, rel=1e-3)
