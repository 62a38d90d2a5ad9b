"""The audit against BBC-CV with 1,000 resamples, and refitting against a nested search."""

import tracemalloc
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import selbias
from benchmarks.race import ROUNDS, race, report, seconds
from selbias.auditing.method import half_splits

N_RESAMPLES = 1000


def interval(held_out):
    return np.mean(held_out), np.quantile(held_out, [0.025, 0.975])


def draw_counts(rng, n_resamples, n):
    counts = np.empty((n_resamples, n), np.float32)
    for row in counts:
        row[:] = np.bincount(rng.integers(n, size=n), minlength=n)
    return counts


def looped_bbc_cv(rng, n_resamples, scores):
    """The paper's loop."""
    held_out = []
    for _ in range(n_resamples):
        rows = rng.integers(len(scores), size=len(scores))
        winner = scores[rows].mean(axis=0).argmax()
        held_out.append(np.delete(scores[:, winner], rows).mean())
    return interval(held_out)


def tuned_bbc_cv(rng, n_resamples, scores):
    """One product in single precision chooses on every resample. Only winners are scored."""
    scores, counts = scores.astype(np.float32), draw_counts(rng, n_resamples, len(scores))
    winners, which = np.unique((counts @ scores).argmax(axis=1), return_inverse=True)
    columns, held_out = scores.T[winners], []
    for drawn, column in zip(counts, which, strict=True):
        left_out = drawn == 0
        held_out.append(left_out.astype(np.float32) @ columns[column] / np.count_nonzero(left_out))
    return interval(held_out)


def looped_auc(rng, n_resamples, predictions, truth):
    """The paper's loop, on scikit-learn's AUC."""
    held_out = []
    for _ in range(n_resamples):
        rows = rng.integers(len(truth), size=len(truth))
        winner = np.argmax([roc_auc_score(truth[rows], each) for each in predictions[rows].T])
        left_out = np.delete(np.arange(len(truth)), rows)
        held_out.append(roc_auc_score(truth[left_out], predictions[left_out, winner]))
    return interval(held_out)


def tuned_auc(rng, n_resamples, predictions, truth):
    """Each candidate is sorted once. A resample's AUC is then a running sum of its counts.

    It takes no ties, and it sums a stretch of ranks at a time, for all resamples at once.
    """
    counts = np.ascontiguousarray(draw_counts(rng, n_resamples, len(truth)).T)
    orders = np.argsort(np.ascontiguousarray(predictions.T))
    earlier = np.tri(32, dtype=np.float32)

    def ordered_pairs(order):
        pairs, below = np.zeros(n_resamples), np.zeros(n_resamples, np.float32)
        for start in range(0, len(order), len(earlier)):
            rows = order[start : start + len(earlier)]
            positive = truth[rows] == 1
            negatives, positives = counts[rows[~positive]], counts[rows[positive]]
            within = earlier[: len(rows), : len(rows)][positive][:, ~positive] @ negatives
            within += below
            pairs += np.einsum("ij,ij->j", within, positives)
            below += negatives.sum(axis=0)
        return pairs

    winners, held_out = np.argmax([ordered_pairs(order) for order in orders], axis=0), []
    for drawn, winner in zip(np.ascontiguousarray(counts.T), winners, strict=True):
        ranked = truth[orders[winner][drawn[orders[winner]] == 0]]
        held_out.append(np.cumsum(1 - ranked) @ ranked / (ranked.sum() * (1 - ranked).sum()))
    return interval(held_out)


def fresh_audit(*arguments, **options):
    half_splits.cache_clear()
    return selbias.audit(*arguments, **options)


def in_turns(*jobs, rounds=ROUNDS):
    return np.min([[seconds(job, repeats=1) for job in jobs] for _ in range(rounds)], axis=0)


def peak_gigabytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e9


def equal_candidates(rng, n_examples, n_candidates):
    scores = rng.random((n_examples, n_candidates))
    return np.less(scores, 0.8, out=scores)


def plain_scores(rng, n_examples, n_candidates):
    scores, few = equal_candidates(rng, n_examples, n_candidates), 10
    ours, looped, tuned = in_turns(
        partial(fresh_audit, scores),
        partial(looped_bbc_cv, rng, few, scores),
        partial(tuned_bbc_cv, rng, N_RESAMPLES, scores),
    )
    report(
        f"audit, {n_examples:,} examples x {n_candidates:,}",
        ours,
        usual={f"BBC-CV as a loop, from {few} resamples": looped * N_RESAMPLES / few},
        tuned={"BBC-CV as one float32 product": tuned},
    )


def auc_predictions(rng, n_examples, n_candidates):
    truth = (rng.random(n_examples) < 0.3).astype(int)
    predictions = rng.standard_normal((n_examples, n_candidates))
    predictions += truth[:, None]
    return predictions, truth


def check_auc_peers(rng):
    """Fail unless the tuned peer gives the loop's answer on the same resamples."""
    data = auc_predictions(rng, 300, 4)
    looped, tuned = (peer(np.random.default_rng(0), 20, *data) for peer in (looped_auc, tuned_auc))
    assert np.allclose(np.hstack(looped), np.hstack(tuned))


def auc(rng, n_examples, n_candidates):
    predictions, truth = auc_predictions(rng, n_examples, n_candidates)
    audit = partial(fresh_audit, predictions, truth=truth, metric="roc_auc")
    ours = seconds(audit)
    looped, tuned = in_turns(
        partial(looped_auc, rng, 1, predictions, truth),
        partial(tuned_auc, rng, N_RESAMPLES, predictions, truth),
        rounds=1,
    )
    report(
        f"audit of AUC, {n_examples:,} examples x {n_candidates:,}",
        ours,
        usual={"BBC-CV on roc_auc_score, from 1 resample": looped * N_RESAMPLES},
        tuned={"BBC-CV, sorted once": tuned},
    )
    print(
        f"  peak memory, with the table: {peak_gigabytes(audit) + predictions.nbytes / 1e9:.2f} GB"
    )


def large_table(rng):
    scores = equal_candidates(rng, 100_000, 1000)
    report("audit, 100,000 examples x 1,000", seconds(partial(fresh_audit, scores), repeats=1))
    peak = peak_gigabytes(partial(fresh_audit, scores)) + scores.nbytes / 1e9
    print(f"  peak memory, with the table: {peak:.2f} GB")


def text_tables(rng):
    """Files of words, against reading them with pandas and auditing the array."""
    answers = pd.DataFrame(np.where(equal_candidates(rng, 200, 2000), "yes", "no"))
    classes = np.array(["cat", "dog", "owl", "emu"])
    truth = rng.integers(4, size=(50_000, 1))
    labels = pd.DataFrame(classes[np.where(equal_candidates(rng, 50_000, 20), truth, 0)])

    def by_hand(path):
        cells = pd.read_csv(path, index_col=0)
        right = cells.index.to_numpy()[:, None] if cells.index.name == "truth" else "yes"
        return selbias.audit(cells.to_numpy() == right)

    files = {
        "yes and no, 200 x 2,000": (answers.rename_axis("example_id"), {}),
        "labels, 50,000 x 20": (
            labels.set_axis(pd.Index(classes[truth[:, 0]], name="truth")),
            {"truth": "truth", "metric": "accuracy"},
        ),
    }
    with TemporaryDirectory() as folder:
        for name, (table, options) in files.items():
            table.add_prefix("model_").to_csv(path := Path(folder, "table.csv"))
            ours, usual = in_turns(partial(selbias.audit, path, **options), partial(by_hand, path))
            report(f"audit of a file of {name}", ours, usual={"pandas, then the array": usual})


def refitting():
    features, target = make_classification(1000, random_state=0)
    grid = {"max_depth": [2, 4, 8, None], "min_samples_leaf": [1, 5, 20]}
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), grid, scoring="roc_auc")
    search.fit(features, target)
    ours, once, nested = in_turns(
        partial(selbias.audit, search, features, target, workers=1),
        partial(clone(search).fit, features, target),
        partial(cross_val_score, search, features, target),
    )
    report("audit of a search, 12 trees on 1,000 rows", ours, usual={"nested search": nested})
    print(f"  that is {ours / once:.2f} times the search itself")


def main():
    rng = np.random.Generator(np.random.PCG64DXSM(1))
    with threadpool_limits(1):
        for size in [(1000, 100), (10_000, 1000), (100_000, 100)]:
            plain_scores(rng, *size)
        large_table(rng)
        check_auc_peers(rng)
        auc(rng, 100_000, 100)
        text_tables(rng)
        refitting()
    race("corrections", selbias.Corrections())


if __name__ == "__main__":
    main()
