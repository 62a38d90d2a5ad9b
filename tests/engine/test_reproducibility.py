import os
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import selbias
from selbias.engine.cell import Cell
from tests.toys import Dice, Logged, Single, assert_same, calls


@pytest.mark.parametrize(
    ("experiment", "sweep"),
    [
        (selbias.CoinFlippers(), {"n_models": [2, 20]}),
        (selbias.Polynomial(), {"design": ["grid", "random"]}),
    ],
)
def test_workers_do_not_change_a_bit(experiment, sweep, eager_workers):
    one, two, three = (
        selbias.run(experiment, sweep=sweep, runs=40_001, workers=count) for count in (1, 2, 3)
    )
    assert_same(one, two)
    assert_same(one, three)


def test_workers_are_other_processes_and_stop_where_one_would(eager_workers):
    alone = selbias.run(Logged, runs=10**6, precision={"x": 0.007}, workers=1)
    assert calls()[0] == {os.getpid()}
    assert_same(alone, selbias.run(Logged, runs=10**6, precision={"x": 0.007}, workers=2))
    assert calls()[0] > {os.getpid()}


def test_a_job_of_one_batch_starts_no_workers(eager_workers):
    selbias.run(Logged, runs=4)
    assert calls()[0] == {os.getpid()}


def test_a_users_experiment_keeps_its_numbers_from_release_to_release():
    assert list(selbias.run(Dice, sweep={"n_dice": [1, 3]}, runs=1000).summary["mean"]) == (
        pytest.approx([3.513, 4.919])
    )


def test_a_cell_ignores_its_neighbours_and_their_order():
    def cell(values):
        rows = selbias.run(Dice, sweep={"n_dice": values}, runs=500).summary
        return rows[rows.n_dice == 3].drop(columns="cell").to_csv(index=False)

    assert cell([3]) == cell([1, 2, 3]) == cell([3, 9, 1])


def test_seeds_and_cells_draw_different_numbers():
    cells = [Cell(Dice(n_dice=n), seed) for n in (1, 2) for seed in (0, 1, 2**32)]
    draws = {cell.stream(start).random() for cell in cells for start in (0, 4, 2**32)}
    assert len(draws) == 18


@pytest.mark.parametrize("experiment", [Dice(), Single(), selbias.Polynomial(max_degree=2)])
def test_a_run_is_the_same_in_any_number_of_runs_and_in_its_replay(experiment):
    def runs(count):
        selbias.run(experiment, runs=count, out=f"{count}", keep_runs=True, figures=False)
        return pd.read_parquet(f"{count}/runs.parquet")

    few, many = runs(777), runs(12_345)
    pd.testing.assert_frame_equal(few, many[:777], check_exact=True)
    for run in (0, 5, 776, 12_344):
        told = selbias.replay(experiment, run=run).outcomes
        assert list(told["value"]) == list(many.iloc[run, 2:])


@given(st.none() | st.integers(1, 10**6), st.integers(0, 10**12))
def test_groups_are_aligned_and_hold_whole_blocks(block_size, run):
    class Sized(Dice):
        def block_size(self):
            return block_size

    cell = Cell(Sized(), seed=0)
    size = cell.group_size(run)
    start = run - run % size
    assert cell.group_size(start) == cell.group_size(start + size - 1) == size
    assert size % cell.block_size(run) == 0
    assert cell.block_size(run) <= (block_size or np.inf)
    for first, last in pairwise(cell.group_edges(0, 5000)[:-1]):
        assert first % (last - first) == 0


def test_a_slow_experiment_pays_for_little_more_than_it_was_asked():
    selbias.run(Logged, runs=100)
    assert 100 <= calls()[1] <= 116
