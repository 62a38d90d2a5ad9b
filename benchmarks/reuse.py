"""The vote of lucky coin flippers, against plain NumPy and against packed bits."""

from functools import partial

import numpy as np

from benchmarks.race import Peer, race
from selbias.experiments.adaptive_reuse import AdaptiveReuse


def draw_packed(cell, rng):
    """(n_queries, n_validation / 8) bytes, and the accuracies. Sizes are multiples of 32."""
    words = rng.bit_generator.random_raw(cell.n_queries * cell.n_validation // 64)
    models = words.view(np.uint8).reshape(cell.n_queries, -1)
    right = np.bitwise_count(models.view(np.uint32)).sum(axis=1, dtype=np.uint32)
    return models, right / cell.n_validation


def draw_plainly(cell, rng):
    models = rng.integers(2, size=(cell.n_queries, cell.n_validation), dtype=bool)
    return models, models.mean(axis=1)


def majority(rng, right, n_kept):
    """The vote's accuracy, from how many of those kept are right on each example."""
    ties = 0 if n_kept % 2 else np.count_nonzero(right == n_kept // 2)
    return (np.count_nonzero(right > n_kept // 2) + rng.binomial(ties, 0.5)) / len(right)


def vote_packed(rng, kept):
    """Only the models kept are unpacked."""
    right = np.unpackbits(kept, axis=1).sum(axis=0, dtype=np.min_scalar_type(len(kept)))
    return majority(rng, right, len(kept))


def vote_plainly(rng, kept):
    return majority(rng, kept.sum(axis=0), len(kept))


def ladder(models, scores, n):
    moved = [0]
    for query in np.flatnonzero(scores > scores[0]).tolist():
        gain = round(n * (scores[query] - scores[moved[-1]]))
        if gain > 0 and gain**2 > np.bitwise_count(models[query] ^ models[moved[-1]]).sum():
            moved.append(query)
    return [query for query in moved if scores[query] >= 0.5]


def thresholdout(cell, rng, training, scores):
    on_threshold, on_answer = rng.normal(0, cell.noise, (2, *np.shape(scores)))
    far = abs(scores - training) > cell.threshold + on_threshold
    return np.where(far, scores + on_answer, training)


def one_by_one(cell, draw, vote, rng, runs):
    validation, estimates = {name: [] for name in cell.guards}, []
    for _ in range(runs):
        models, scores = draw(cell, rng)
        validation["none"].append(vote(rng, models[scores >= 0.5]))
        if len(cell.guards) == 1:
            continue
        validation["rounded"].append(vote(rng, models[scores >= 0.495]))
        validation["ladder"].append(vote(rng, models[ladder(models, scores, cell.n_validation)]))
        in_training, training = draw(cell, rng)
        kept = thresholdout(cell, rng, training, scores) >= 0.5
        last, trained = (vote(rng, each[kept]) for each in (models, in_training))
        validation["thresholdout"].append(last)
        estimates.append(thresholdout(cell, rng, trained, last))
    return {"validation": validation, "estimate": {"thresholdout": estimates} if estimates else {}}


def main():
    for title, settings in {
        "100 queries, four guards": {},
        "400 queries, four guards": {"n_queries": 400},
        "4,000 queries, four guards": {"n_queries": 4000},
        "400 queries, no guard": {"n_queries": 400, "guards": ["none"]},
    }.items():
        cell = AdaptiveReuse(**settings)
        plain = partial(one_by_one, cell, draw_plainly, vote_plainly)
        packed = partial(one_by_one, cell, draw_packed, vote_packed)
        peers = [
            Peer("plain NumPy, Boolean arrays", plain, batches=[4]),
            Peer("NumPy, packed bits", packed, tuned=True, batches=[16]),
        ]
        race(f"Reuse of 4,000 examples, {title}", cell, peers)


if __name__ == "__main__":
    main()
