"""The look of every figure: colours, line widths, and text that fits its room.

Lengths are in points, or in ems: multiples of the font size, so that they scale with it.
"""

import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.text import Annotation
from matplotlib.textpath import text_to_path

INK, GREY, PALE, STRIPE, PURPLE = "#222222", "#666666", "#c4c4c4", "#f4f4f4", "#5B3FA8"
ORANGE, BLUE, GREEN = "#D55E00", "#0072B2", "#009E73"

# Okabe and Ito's colours, then some of Tol's. All are safe for colour-blind readers.
PALETTE = [ORANGE, BLUE, GREEN, "#CC79A7", "#E69F00", "#56B4E9"]
PALETTE += ["#332288", "#882255", "#999933", "#44AA99", "#888888", INK]
COLOURS = {
    "train": GREEN,
    **dict.fromkeys(["validation", "estimate", "claim"], ORANGE),
    **dict.fromkeys(["test", "untouched"], BLUE),
    "truth": INK,
    "gap": "#CC79A7",
    "optimism": "#882255",
}
"""The colour that each standard outcome has in every figure."""
SPARE_COLOURS = [PURPLE, "#C98A00", "#3A9BD5", "#CC79A7", "#999933", "#44AA99"]
SHADES = LinearSegmentedColormap.from_list("shades", ["#440154", "#3b528b", "#21918c", "#54af50"])
"""The colours of ordered values: viridis, as far as text in it is legible on white."""
MARKERS = "os^DvP<X>ph*"
DASHES = (0, (4, 2.5))

PAPER_POINTS = 10
SMALL = 0.833  # Matplotlib's font size "small", in ems.
LINE = 1.25  # The height of a line of text, in ems.
LONGEST_WORD = 16

_FALLBACK_FONTS = ["Noto Sans CJK JP", "Noto Sans", "Arial Unicode MS", "Microsoft YaHei"]
_LENGTHS_IN_EMS = {
    "font.size": 1,
    "lines.linewidth": 0.18,
    "lines.markersize": 0.52,
    "lines.markeredgewidth": 0.1,
    "patch.linewidth": 0.1,
    "axes.linewidth": 0.08,
    "axes.labelpad": 0.5,
    "axes.titlepad": 0.6,
    "grid.linewidth": 0.08,
    **{f"{axis}tick.major.{name}": 0.35 for axis in "xy" for name in ("size", "pad")},
    **{f"{axis}tick.major.width": 0.08 for axis in "xy"},
}


@contextmanager
def styled(points: float = PAPER_POINTS) -> Iterator[None]:
    """Apply selbias's style at this font size, and restore Matplotlib's settings afterwards."""
    with matplotlib.style.context(["default", _style_sheet() | lengths(points)]):
        yield


def lengths(points: float) -> dict[Any, Any]:
    """Matplotlib's settings for line widths, markers and padding at this font size."""
    return {name: ems * points for name, ems in _LENGTHS_IN_EMS.items()}


def em() -> float:
    """The current font size in points."""
    return float(matplotlib.rcParams["font.size"])


def dotted() -> dict[str, Any]:
    """The properties of a reference line, such as zero or a nominal rate."""
    return {"color": GREY, "lw": 0.09 * em(), "ls": (0, (1, 2)), "zorder": 1.5}


def draw_bars(axes: Axes, left: Any, width: Any, height: Any, base: Any = 0, **look: Any) -> None:
    """Draw bars as one collection, which is far faster than `Axes.bar`."""
    corners = [
        [(x, y), (x, y + tall), (x + wide, y + tall), (x + wide, y)]
        for x, wide, tall, y in np.broadcast(left, width, height, base)
    ]
    axes.add_collection(PolyCollection(corners, **look))


def write(
    axes: Axes, text: str, at: tuple[float, float], offset: tuple[float, float], **look: Any
) -> Annotation:
    """Write text at an offset in ems from a point, given as fractions of the panel by default."""
    look = {"xycoords": "axes fraction", "annotation_clip": False, **look}
    points = offset[0] * em(), offset[1] * em()
    return axes.annotate(text, at, points, textcoords="offset points", **look)


def figure_width(axes: Axes) -> float:
    """The width in points of the figure that holds a panel."""
    return axes.figure.bbox.width * 72 / axes.figure.dpi


def size_of(axes: Axes) -> tuple[float, float]:
    """A panel's width and height in points."""
    points_per_pixel = 72 / axes.figure.dpi
    return axes.bbox.width * points_per_pixel, axes.bbox.height * points_per_pixel


def width_of(text: str, ems: float = 1, weight: str = "normal") -> float:
    """The width in points of text of this size."""
    family = tuple(matplotlib.rcParams["font.family"])
    lines = text.split("\n")
    return max(sum(_advance(each, family, weight) for each in line) for line in lines) * ems * em()


def height_of(text: str, ems: float = 1) -> float:
    """The height in points of text of this size."""
    return len(text.splitlines()) * LINE * ems * em()


def wrapped(text: str, width: float, ems: float = 1, weight: str = "normal") -> str:
    """Text on as few lines as fit this width in points. Only a very long word is broken."""
    if "\n" in text:
        return "\n".join(wrapped(line, width, ems, weight) for line in text.split("\n"))
    if (whole := width_of(text, ems, weight)) <= width:
        return text
    longest_word = max(map(len, text.replace("-", "- ").split()), default=1)
    fewest = min(longest_word, LONGEST_WORD)
    columns = max(int(len(text) * width / whole) + 2, fewest)
    while columns > fewest and width_of(textwrap.fill(text, columns), ems, weight) > width:
        columns -= 1
    return textwrap.fill(text, columns)


@lru_cache(maxsize=4096)
def _advance(character: str, family: tuple[str, ...], weight: str) -> float:
    """A character's width in ems. It is measured between two bars, so that a space has one."""
    font = FontProperties(family=list(family), weight=weight, size=1)
    measure = text_to_path.get_text_width_height_descent
    with warnings.catch_warnings(action="ignore"):  # Saving reports a missing character.
        return float(measure(f"|{character}|", font, False)[0] - measure("||", font, False)[0])


@cache
def _style_sheet() -> dict[Any, Any]:
    sheet = Path(__file__).with_name("selbias.mplstyle")
    installed = fontManager.get_font_names()
    fonts = ["sans-serif", *(font for font in _FALLBACK_FONTS if font in installed)]
    settings = matplotlib.rc_params_from_file(sheet, use_default_template=False)
    return {**settings, "font.family": fonts}
