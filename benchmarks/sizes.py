"""Every experiment's cost per run beside that of its random draws: tiny, default, and ten times."""

import numpy as np

import selbias
from benchmarks.race import seconds_per_run, timed
from selbias.engine.cell import Cell
from selbias.parameters import describe
from selbias.study.catalogue import built_in

TINY = {
    "adaptive-reuse": {"n_validation": 10, "n_queries": 2},
    "bias-variance": {"n_train": 2, "max_degree": 1},
    "mismatch": {},
    "bounds": {"n_models": 1, "n_validation": 1},
    "coin-flippers": {"n_models": 1, "n_validation": 1, "n_test": 1},
    "corrections": {"n_examples": 10, "n_models": 2},
    "cross-validation": {
        "n_samples": 10,
        "n_folds": 2,
        "n_resamples": 2,
        "problem.max_variables": 1,
    },
    "feature-screening": {"n_samples": 6, "n_features": 2, "n_kept": 1, "n_folds": 2},
    "polynomial": {"n_train": 2, "n_validation": 1, "n_test": 1, "max_degree": 1},
    "split-sizes": {"n_samples": 10, "n_variables": 1},
    "variable-selection": {"n_train": 4, "n_variables": 1, "n_relevant": 1},
}
# Where ten times one size is impossible alone, or past its limit; and the other code paths.
OTHERS = {
    "coin-flippers": [{"spread": 0.1}, {"correlation": 0.5}],
    "cross-validation": [
        {"n_folds": 100, "n_samples": 600},
        {"problem.n_variables": 100, "n_samples": 600},
        {"problem": "polynomial"},
    ],
    "polynomial": [{"max_degree": 30, "n_train": 150}, {"design": "random"}],
    "variable-selection": [
        {"n_variables": 20},
        {"n_variables": 100, "n_train": 500, "strategies": ["forward", "backward"]},
    ],
}


class Timed:
    """Stands in for a generator, and adds up the time spent in its methods."""

    def __init__(self, inner, times):
        self._inner, self._times = inner, times

    def __getattr__(self, name):
        member = getattr(self._inner, name)
        return (timed if callable(member) else Timed)(member, self._times)


def draws_per_run(experiment):
    cell, totals = Cell(experiment, seed=0), []
    runs = cell.block_size(2**20)
    for block in range(3):
        experiment.simulate(Timed(cell.stream(block), times := []), runs)
        totals.append(np.sum(times) / runs)
    return min(totals)


def settings_of(name, kind):
    yield from (TINY[name], {})
    for parameter, value in kind().settings().items():
        if parameter.rpartition(".")[2].startswith("n_") and value:
            yield {parameter: 10 * value}
    yield from OTHERS.get(name, [])


def main():
    print(f"{'':<70}{'us a run':>12}{'its draws':>12}{'ratio':>8}")
    for name, kind in built_in().items():
        if name == "tuning":  # Its cost is the learner's, which tuning.py times.
            continue
        for settings in settings_of(name, kind):
            try:
                experiment = kind.parse(settings)
            except selbias.InputError:
                continue
            selbias.run(experiment, runs=1)
            cost = seconds_per_run(lambda runs, e=experiment: selbias.run(e, runs=runs, workers=1))
            draws, title = draws_per_run(experiment), f"{name} {describe(settings)}"
            print(
                f"{title:<70.69}{cost * 1e6:>12.4g}{draws * 1e6:>12.3g}{cost / draws:>8.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
