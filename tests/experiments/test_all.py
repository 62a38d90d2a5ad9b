"""What holds for every built-in experiment."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selbias import BiasVariance, CoinFlippers, Mismatch, Polynomial
from selbias.models.targets import Function
from selbias.study.catalogue import built_in

LECTURE = ["coin-flippers", "polynomial", "bias-variance", "mismatch"]


def series(outcomes):
    for name, levels in outcomes.items():
        for level, values in (levels if isinstance(levels, Mapping) else {"": levels}).items():
            yield (name, level), values


def test_the_lecture_comes_first():
    assert list(built_in())[:4] == LECTURE


@pytest.mark.parametrize("name", [*LECTURE, "bounds"])
def test_a_generator_of_32_bit_words_gives_the_exact_means(name):
    experiment, runs = built_in()[name](), 4000
    outcomes = dict(series(experiment.simulate(np.random.Generator(np.random.MT19937(0)), runs)))
    for key, exact in series(experiment.exact()):
        values = outcomes[key]
        assert abs(values.mean() - exact) <= 4 * values.std() / runs**0.5 + 1e-12, key


@pytest.mark.parametrize("name", [*LECTURE, "bounds"])
def test_every_named_level_has_words(name, rng):
    experiment = built_in()[name]()
    levels = {level for (_, level), _ in series(experiment.simulate(rng, 4))}
    assert {level for level in levels if level and isinstance(level, str)} <= {*experiment.labels()}


def test_the_manual_lists_every_experiment_in_order():
    index = (Path(__file__).parents[2] / "docs/experiments/README.md").read_text("utf-8")
    assert re.findall(r"^\| \[(.+?)\]", index, re.MULTILINE) == list(built_in())


def test_the_manuals_tables_have_the_exact_values():
    def has_row(page, label, *values):
        text = (Path(__file__).parents[2] / f"docs/experiments/{page}.md").read_text("utf-8")
        pattern = re.escape(f"| {label}") + r" \| (\d\.\d{3})" * len(values)
        # A value that ends in a half may be rounded either way.
        rows = re.findall(pattern, text)
        return any(np.allclose(np.array(row, float), values, 0, 0.000501) for row in rows)

    for n_models in 1, 20, 1000:
        cells = [CoinFlippers(n_models=n_models, n_validation=n) for n in (10, 1000)]
        claims = [cell.exact()["validation"] for cell in cells]
        assert has_row("coin-flippers", f"{n_models:,}", *claims)
    train, _, truth = Polynomial().exact().values()
    for degree in 0, 1, 3, 6, 9:
        assert has_row("polynomial", degree, train[degree], truth[degree])
    parts = BiasVariance(n_train=17, max_degree=7, noise=0.45).exact().values()
    for degree in 0, 1, 2, 3, 7:
        assert has_row("bias-variance", degree, *(part[degree] for part in parts))
    for cause in "range", "groups":
        test, truth, _ = Mismatch(cause=cause, strength=0.8).exact().values()
        assert has_row("mismatch", f"`{cause}`", *test.values(), truth["random"])


@given(
    st.sampled_from([Polynomial, BiasVariance, Mismatch]),
    st.sampled_from(get_args(Function)),
    st.sampled_from([0, 1e-8, 0.3, 1e6]),
    st.integers(0, 30),
    st.sampled_from([1, 6, 300]),
    st.booleans(),
    st.sampled_from([1, 4]),
)
def test_any_allowed_polynomial_gives_finite_outcomes(
    kind, function, noise, degree, spare_points, other_way, runs
):
    settings = {"function": function, "noise": noise, "n_train": degree + spare_points}
    if kind is Mismatch:
        settings |= {"degree": degree, "cause": "groups" if other_way else "range"}
    else:
        settings |= {"max_degree": degree, "design": "random" if other_way else "grid"}
    experiment = kind(**settings)
    outcomes = dict(series(experiment.simulate(np.random.default_rng(0), runs)))
    assert all(np.isfinite(values).all() and len(values) == runs for values in outcomes.values())
    assert all(key in outcomes and np.isfinite(value) for key, value in series(experiment.exact()))
    assert experiment.explain(np.random.default_rng(0), runs, 0)
