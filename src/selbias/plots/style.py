"""The look of every figure: its colours, and its lengths, which are multiples of the font size."""

import math
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.text import Annotation
from matplotlib.textpath import text_to_path
from numpy.typing import ArrayLike

from selbias.arrays import Floats

INK = "#222222"
GREY = "#666666"
PALE = "#c4c4c4"
STRIPE = "#f4f4f4"
PURPLE = "#5B3FA8"

# Okabe and Ito's colours, then some of Tol's. All are safe for colour-blind readers.
PALETTE = ["#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
PALETTE += ["#332288", "#882255", "#999933", "#44AA99", "#888888", INK]
COLOURS = {
    "train": "#009E73",
    "validation": "#D55E00",
    "estimate": "#D55E00",
    "claim": "#D55E00",
    "test": "#0072B2",
    "untouched": "#0072B2",
    "truth": INK,
    "gap": "#CC79A7",
    "optimism": "#882255",
}
"""A standard outcome has the same colour in every figure."""
OTHER_OUTCOMES = [PURPLE, "#C98A00", "#3A9BD5", "#CC79A7", "#999933", "#44AA99"]
SHADES = LinearSegmentedColormap.from_list("shades", ["#440154", "#3b528b", "#21918c", "#54af50"])
"""For ordered values: viridis, as far as text in it is legible on white."""
MARKERS = "os^DvP<X>ph*"
DASHES = (0, (4, 2.5))

PAPER_POINTS = 10

_OTHER_SCRIPTS = ["Noto Sans CJK JP", "Noto Sans", "Arial Unicode MS", "Microsoft YaHei"]
_IN_EMS = {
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
    """Apply our style at this font size. Matplotlib's settings are as before afterwards."""
    with matplotlib.style.context(["default", _style_sheet() | _lengths(points)]):
        yield


def lightly_styled() -> AbstractContextManager[None]:
    """Apply only our lengths, for a user's axes, whose fonts and frame stay theirs."""
    return matplotlib.rc_context(_lengths(em()) | {"text.parse_math": False})


def em() -> float:
    """The font size in points."""
    return float(matplotlib.rcParams["font.size"])


def dotted() -> dict[str, Any]:
    """The look of a line of reference, such as zero or a nominal rate."""
    return {"color": GREY, "lw": 0.09 * em(), "ls": (0, (1, 2)), "zorder": 1.5}


def boxes(left: ArrayLike, width: ArrayLike, height: ArrayLike) -> list[Floats]:
    """The corners of bars that stand on zero. One collection of them draws far faster than many."""
    return [
        np.array([(x, 0), (x, y), (x + wide, y), (x + wide, 0)])
        for x, wide, y in zip(*np.broadcast_arrays(left, width, height), strict=True)
    ]


def _lengths(points: float) -> dict[Any, Any]:
    return {"font.size": points} | {name: ems * points for name, ems in _IN_EMS.items()}


@cache
def _style_sheet() -> dict[Any, Any]:
    sheet = Path(__file__).with_name("selbias.mplstyle")
    installed = fontManager.get_font_names()
    fonts = ["sans-serif", *(font for font in _OTHER_SCRIPTS if font in installed)]
    settings = matplotlib.rc_params_from_file(sheet, use_default_template=False)
    return {**settings, "font.family": fonts}


SMALL = 0.833
"""Matplotlib's "small", in ems."""
LINE = 1.25
"""The height of a line of text, in ems."""
LONGEST_WORD = 16
MOST_DECIMALS = 7


def write(
    axes: Axes, text: str, at: tuple[float, float], offset: tuple[float, float], **look: Any
) -> Annotation:
    """Write text at an offset in ems from a point, given as fractions of the panel by default."""
    look = {"xycoords": "axes fraction", "annotation_clip": False, **look}
    points = offset[0] * em(), offset[1] * em()
    return axes.annotate(text, at, points, textcoords="offset points", **look)


def page_width(axes: Axes) -> float:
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
    return len(text.splitlines()) * LINE * ems * em()


def wrapped(text: str, width: float, ems: float = 1, weight: str = "normal") -> str:
    """Text on as few lines as fit this width in points. Only a very long word is broken."""
    if "\n" in text:
        return "\n".join(wrapped(line, width, ems, weight) for line in text.split("\n"))
    whole = width_of(text, ems, weight)
    if whole <= width:
        return text
    longest_word = max(map(len, text.replace("-", "- ").split()), default=1)
    fewest = min(longest_word, LONGEST_WORD)
    columns = max(int(len(text) * width / whole) + 2, fewest)
    while columns > fewest and width_of(textwrap.fill(text, columns), ems, weight) > width:
        columns -= 1
    return textwrap.fill(text, columns)


def fixed_point(largest: float, digits: int) -> str:
    """The format for a column of numbers, in which the largest has this many significant digits."""
    exponent = math.floor(math.log10(largest)) if 0 < largest < math.inf else 0
    return f"z.{min(max(digits - 1 - exponent, 0), MOST_DECIMALS)}f"


@lru_cache(maxsize=4096)
def _advance(character: str, family: tuple[str, ...], weight: str) -> float:
    """A character's width in ems."""
    font = FontProperties(family=list(family), weight=weight, size=1)

    def measured(text: str) -> float:
        return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])

    with warnings.catch_warnings(action="ignore"):  # Saving reports a missing character.
        return measured(f"|{character}|") - measured("||")
