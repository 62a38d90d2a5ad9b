"""Words and labels fit the room that they are given."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from selbias.plots.drawing import spread
from selbias.plots.style import styled, width_of, wrapped


@given(st.lists(st.tuples(st.floats(-1, 2), st.floats(0.01, 0.1)), min_size=1, max_size=10))
def test_spread_labels_keep_their_order_apart_and_within_the_panel(labels):
    wanted, heights = np.array(sorted(labels)).T
    centres = spread(wanted, heights)
    edges = np.c_[centres - heights / 2, centres + heights / 2].ravel()
    assert (np.diff([0, *edges, 1]) > -1e-9).all()


def test_labels_with_room_stay_where_they_are():
    np.testing.assert_allclose(spread(np.array([0.2, 0.7]), np.array([0.1, 0.2])), [0.2, 0.7])


@given(st.lists(st.text("iWm$é", min_size=1, max_size=9), min_size=1), st.floats(100, 400))
def test_wrapped_text_fits_and_keeps_its_words(words, width):
    with styled():
        lines = wrapped(" ".join(words), width)
        assert width_of(lines) <= width
    assert lines.split() == words
