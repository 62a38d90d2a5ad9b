import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq

from selbias.auditing import method
from selbias.auditing.method import infer_winner, winner_intervals
from selbias.auditing.scores import Scores


def interval(values, **options):
    return infer_winner(Scores(values, **options))[3:]


def normal(rng, leads, sds=1, *, n=60, runs=600):
    """Tables of normal scores whose truths are `leads` standard errors, and the winners' truths."""
    truth = np.array(leads) / np.sqrt(n)
    values = truth + sds * rng.standard_normal((runs, n, len(truth)), np.float32)
    return Scores(values), truth[values.mean(axis=1).argmax(axis=1)]


def holds(scores, truth):
    """Whether coverage is no more than three standard errors short of 95%."""
    _, low, high = winner_intervals(scores)
    return np.mean((low <= truth) & (truth <= high)) >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / len(low))


def test_two_valued_symmetric_scores_get_the_t_interval():
    scores = np.tile([[-1.0], [3.0]], (6, 1))
    expected = stats.ttest_1samp(scores[:, 0], 0).confidence_interval()
    assert interval(scores)[1:] == pytest.approx(expected)


@pytest.mark.parametrize("right", [0, 3, 500, 990, 1000])
def test_one_candidate_gets_nearly_wilsons_interval(right):
    wilson = stats.binomtest(right, 1000).proportion_ci(method="wilson")
    # The two differ by terms of order z**2 / n = 0.4% of the margin.
    tolerance = 0.01 * (wilson.high - wilson.low)
    found = interval(np.c_[np.arange(1000) < right])
    assert found == pytest.approx((right / 1000, *wilson), abs=tolerance)


def test_a_mistake_never_made_gets_wilsons_bound():
    wilson = stats.binomtest(12, 12).proportion_ci(method="wilson")
    assert interval(np.ones((500, 1)), mistake_size=1 / 12) == pytest.approx((1, wilson.low, 1))


def test_the_estimate_is_never_better_than_the_observed_score(rng):
    values = rng.normal(size=(20, 15, 1))  # Halves of 7 and 8 do not cancel to the last digit.
    assert (winner_intervals(Scores(values)).estimate <= values.mean(axis=(1, 2))).all()


def test_a_winner_that_never_varies_has_no_luck_to_bound(monkeypatch):
    scores = np.c_[np.ones(40), 1 - np.eye(40)]
    found = interval(scores)
    monkeypatch.setattr(method, "hybrid_bound", lambda *_, chance: 9)
    assert interval(scores) == found


def test_a_candidate_with_one_wild_loss_does_not_drag_the_estimate(rng):
    scores = rng.normal(size=(60, 5))
    wild = np.column_stack([scores, scores[:, 0] + 1])
    wild[7, -1] = -1e80
    assert interval(wild) == pytest.approx(interval(scores))


def test_a_stack_is_judged_as_its_tables_are(rng):
    tables = (rng.random((6, 30, 12)) < np.linspace(0.5, 1, 6)[:, None, None]) * 1.0
    tables[0] = rng.normal(size=(30, 12))
    for options in ({}, {"groups": np.arange(30) ** 2 // 200}):
        stacked = np.transpose(winner_intervals(Scores(tables, **options)))
        assert stacked == pytest.approx(np.array([interval(each, **options) for each in tables]))


def plain_margin(scores, weights, side, z, luck=0):
    deviations, n = scores - scores.mean(axis=0), len(scores)
    beyond = np.maximum(side * deviations, 0)
    variance = scores.var(axis=0) @ weights
    distance = (beyond**3 @ weights).sum() / (beyond**2 @ weights).sum()
    slope = distance - variance / distance
    variance += max(0, slope * luck)
    t = z / stats.norm.ppf(0.975) * stats.t.ppf(0.975, n - 1)
    return np.roots([(n - 1) / t**2, -slope, -variance]).max()


def plain_interval(scores):
    """The steps of docs/audit-method.md, for an even number of examples, split in every way."""
    n, means, errors = len(scores), scores.mean(axis=0), stats.sem(scores)
    winner, z = means.argmax(), stats.norm.ppf(0.975)
    alone = np.eye(len(means))[winner]
    halves = [half for half in np.ndindex(*[2] * n) if sum(half) == n // 2]
    on_half = np.array(halves) @ scores / (n // 2)
    chosen = on_half.argmax(axis=1)
    wins = np.bincount(chosen, minlength=len(means)) / len(halves)
    held_out = (2 * means - on_half)[np.arange(len(halves)), chosen].mean()
    same, win_share, luck = wins @ wins, wins[winner], wins @ means - held_out
    shared = max(same, wins @ np.corrcoef(scores.T) @ wins)
    z_low = z * np.sqrt(shared + (1 - shared) * max(same / 3, 0.06))

    c = np.quantile(np.tile(((on_half - means) / errors).max(axis=1), 2), 0.95)
    b = 1 - np.cov(scores.T)[winner] / n / errors[winner] ** 2 - alone
    g = np.min((means[winner] - means)[b > 0] / b[b > 0], initial=np.inf) / errors[winner]
    phi = stats.norm.cdf
    k = brentq(lambda k: (phi(c) - phi(k)) / (phi(c) - phi(k - g)) - 0.025 / 0.95, 0, c)
    lows = (
        held_out - plain_margin(scores, wins, -1, z_low, luck),
        means[winner] - plain_margin(scores, alone, -1, k),
    )
    high = means[winner] + plain_margin(scores, alone, 1, z)
    return (held_out + 0.7 * win_share**2 * luck, min(lows), high), lows


def test_the_interval_is_the_one_that_the_manual_describes(rng):
    bound_decides = set()
    for n_candidates in [2, 5, 12, 40] * 5:
        scores = 1 - rng.lognormal(0, 0.3, (10, n_candidates)) * rng.uniform(0.9, 1.1, n_candidates)
        expected, (under_held_out, without_luck) = plain_interval(scores)
        assert interval(scores) == pytest.approx(expected, abs=1e-5)
        bound_decides.add(without_luck < under_held_out)
    assert bound_decides == {True, False}


def test_a_winner_that_repeats_gets_back_some_of_its_lead(rng, monkeypatch):
    """Half of the examples often miss a real standout, so the held-out score sells it short."""
    scores, truth = normal(rng, [4.5] + [0] * 49, runs=200)
    with_credit = winner_intervals(scores).estimate
    monkeypatch.setattr(method, "MAX_OPTIMISM_RETURNED", 0)
    gain = (winner_intervals(scores).estimate - truth) ** 2 - (with_credit - truth) ** 2
    assert gain.mean() > 4 * stats.sem(gain)


@pytest.mark.parametrize(
    ("n", "n_models", "lead"),
    [(50, 2, 0), (50, 3, 2), (60, 80, 0), (60, 80, 3), (60, 80, 4.5), (5, 20, 3), (2000, 5, 1)],
)
def test_coverage_whatever_the_lead_of_the_best(rng, n, n_models, lead):
    assert holds(*normal(rng, [lead] + [0] * (n_models - 1), n=n))


def test_coverage_with_unequal_noise_rests_on_the_hybrid_bound(rng, monkeypatch):
    leads, sds = np.repeat([0, -1.25], [60, 10]), np.repeat([1 / 3, 1], [60, 10])
    scores, truth = normal(rng, leads, sds, n=60, runs=1500)
    assert holds(scores, truth)
    monkeypatch.setattr(method, "hybrid_bound", lambda *_, chance: 0)
    assert not holds(scores, truth)


@pytest.mark.parametrize("n_models", [1, 10])
@pytest.mark.parametrize("sizes", [[50, 20, 6, 4, 2, 1], [40, 40] + [2] * 10])
def test_coverage_with_unequal_groups(rng, sizes, n_models):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    effects = rng.normal(size=(1000, len(sizes), n_models))
    values = effects[:, groups] + rng.normal(size=(1000, len(groups), n_models))
    assert holds(Scores(values, groups=groups), 0)
    assert not holds(Scores(values), 0)
