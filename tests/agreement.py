"""Checks of simulated means, each at four standard errors: a false alarm once in 16,000."""

import textwrap
from collections.abc import Mapping
from types import SimpleNamespace

import numpy as np
import pandas as pd


def row(result, outcome, level="overall"):
    """The summary's one row for this outcome and level."""
    rows = result.summary
    (found,) = rows[(rows.outcome == outcome) & (rows.level == str(level))].itertuples()
    return found


def agrees(result, outcome, value, mcse=0.0, *, level="overall"):
    """Whether the mean is within four combined standard errors of a value from elsewhere."""
    ours = row(result, outcome, level)
    return abs(ours.mean - value) <= 4 * np.hypot(ours.mcse, mcse) + 1e-12


def assert_matches_theory(result):
    """Every mean that has an exact value is within four standard errors of it."""
    rows = result.summary.dropna(subset="exact")
    assert len(rows)
    off = rows[(rows["mean"] - rows.exact).abs() > 4 * rows.mcse + 1e-9]
    assert off.empty, off.to_string()


def told(experiment, runs, run):
    """One run's outcomes, and the tables of its story, from the same stream."""
    outcomes = experiment.simulate(np.random.default_rng(1), runs)
    steps = experiment.explain(np.random.default_rng(1), runs, run)
    values = {
        name: {level: each[run] for level, each in found.items()}
        if isinstance(found, Mapping)
        else found[run]
        for name, found in outcomes.items()
    }
    return values, {name: pd.DataFrame(dict(step.table)) for name, step in steps.items()}


def plain_numpy(module, **inputs):
    """The variables left by the code with which a module's docstring opens."""
    code = module.__doc__.split("::\n\n")[1].split("\n\n")[0]
    variables = {"np": np, **inputs}
    exec(textwrap.dedent(code), variables)
    return SimpleNamespace(**variables)
