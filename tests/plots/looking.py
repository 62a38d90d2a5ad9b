"""Reading a drawn figure back."""

from itertools import combinations

import numpy as np
from matplotlib.text import Text

import selbias


def only_axes(result, **keys):
    (figure,) = selbias.plot(result, **keys)
    (axes,) = figure.axes
    return axes


def marks(axes, gid):
    return [each for each in axes.get_children() if each.get_gid() == gid]


def mark(axes, gid):
    (artist,) = marks(axes, gid)
    return artist


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def drawn_values(figures):
    """The value of each dot of a sweep that lies inside its panel."""
    values = []
    for axes in (axes for figure in figures for axes in figure.axes):
        (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
        for line in axes.lines:
            for x, y in line.get_xydata() if str(line.get_gid()).startswith("value:") else ():
                if left < x < right and min(bottom, top) < y < max(bottom, top):
                    values.append(x if axes.yaxis_inverted() else y)
    return values


def bars(axes, name):
    """The left edges, widths and heights."""
    corners = np.array([path.vertices[:4] for path in mark(axes, f"bars:{name}").get_paths()])
    return corners[:, 0, 0], corners[:, 2, 0] - corners[:, 0, 0], corners[:, 1, 1]


def shown_texts(figure):
    """The words that reach the page, with their boxes."""
    drawn, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            drawn[id(text)] = text.get_text(), Text.get_window_extent(text, renderer)

    Text.draw = record
    try:
        figure.draw_without_rendering()
    finally:
        Text.draw = draw
    return list(drawn.values())


def words(figure):
    return " ".join(text.replace("\n", " ") for text, _ in shown_texts(figure))


def assert_legible(figure):
    """No word leaves the page or lies on another, and the panels keep a fair share of it."""
    texts, page = shown_texts(figure), figure.bbox.padded(1)
    for text, box in texts:
        assert page.contains(*box.min), text
        assert page.contains(*box.max), text
    shrunk = [(text, box.padded(-1.5)) for text, box in texts]
    for (one, here), (other, there) in combinations(shrunk, 2):
        assert not here.overlaps(there), (one, other)
    assert sum(np.prod(axes.get_position().size) for axes in figure.axes) > 0.15
