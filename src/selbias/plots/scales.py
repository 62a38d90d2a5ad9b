"""The scale of an axis, and the choice of Matplotlib's ticks for it."""

from collections.abc import Sequence
from itertools import count, pairwise
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import AutoLocator, FixedLocator, LogLocator, NullLocator, ScalarFormatter
from numpy.typing import ArrayLike

from selbias.arrays import Floats
from selbias.plots.style import em
from selbias.plots.words import number

Which = Literal["x", "y"]
ROUNDING = 1e-12  # A value below this share of the largest is a zero.
MOST_SETTINGS = 12  # Up to this many values of a parameter may themselves be the ticks.


def share(panels: Sequence[Axes], which: Which, groups: Sequence[int] = ()) -> None:
    """Give the panels of each group one axis, unless their owner has already shared theirs."""
    leaders: dict[int, Axes] = {}
    for axes, group in zip(panels, groups or [0] * len(panels), strict=True):
        leader = leaders.setdefault(group, axes)
        shared = axes.get_shared_x_axes() if which == "x" else axes.get_shared_y_axes()
        if leader is not axes and len(shared.get_siblings(axes)) == 1:
            (axes.sharex if which == "x" else axes.sharey)(leader)


def scale_to_settings(axes: Axes, values: ArrayLike) -> None:
    """Give x a scale on which a parameter's values are about evenly spaced."""
    settings = np.unique(np.asarray(values, float))
    _extend(axes, "x", settings)
    if is_geometric := _is_geometric(settings):
        logarithmic(axes, "x", settings)
    if len(settings) <= MOST_SETTINGS and (is_geometric or (settings % 1 == 0).all()):
        axes.xaxis.set_major_locator(FixedLocator(settings.tolist()))


def logarithmic(axes: Axes, which: Which, values: ArrayLike) -> None:
    """Make an axis logarithmic. It is linear near zero if any value is zero or negative."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    sizes = np.abs(values)
    sizes = sizes[sizes > ROUNDING * sizes.max(initial=0)]
    if not len(sizes):
        return
    axis = axes.xaxis if which == "x" else axes.yaxis
    set_scale = axes.set_xscale if which == "x" else axes.set_yscale
    decades = np.log10(np.unique(sizes))
    if len(sizes) < len(values) or values.min() < 0:
        # Zero gets as much room as lies between neighbours, and a tenth of the axis at least.
        room = np.ptp(decades) / np.clip(len(decades) - 1, 1, 10) or 1
        set_scale("symlog", linthresh=10 ** np.floor(decades[0]), linscale=room)
    else:
        set_scale("log")
        if np.ptp(decades) < 2.5:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=10))
    _extend(axes, which, values)
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(_tick_text)


def round_ticks(axis: Axis) -> None:
    """Keep automatic ticks to round steps, and write very large or small ones in full."""
    if isinstance(locator := axis.get_major_locator(), AutoLocator):
        locator.set_params(steps=[1, 2, 5, 10])
    is_usual = 1e-3 < np.abs(axis.get_view_interval()).max() < 1e3
    if not is_usual and isinstance(axis.get_major_formatter(), ScalarFormatter):
        axis.set_major_formatter(_tick_text)


def thin_ticks(axis: Axis) -> None:
    """Keep only every second or third tick, if their labels would touch."""
    low, high = sorted(axis.get_view_interval())
    labels = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
    pad = 0.15 * em() * axis.figure.dpi / 72
    box = {at: text.get_window_extent().padded(pad, 0) for at, text in labels if low <= at <= high}
    ticks = list(box)
    nearest_zero = int(np.argmin(np.abs(ticks))) if ticks else 0
    for stride in count(1):
        kept = ticks[nearest_zero % stride :: stride]
        if not any(box[one].overlaps(box[other]) for one, other in pairwise(kept)):
            break
    if stride > 1:
        axis.set_major_locator(FixedLocator(kept))


def _extend(axes: Axes, which: Which, values: Floats) -> None:
    """Extend an axis to these values, even those at which every run failed."""
    axes.update_datalim(np.c_[values, values], updatex=which == "x", updatey=which == "y")
    axes.autoscale(axis=which)


def _is_geometric(settings: Floats) -> bool:
    """Whether the values other than 0 span a factor of ten, and lie more evenly in logarithm."""
    positive = settings[settings > 0]
    if len(settings) < 3 or settings[0] < 0 or positive[-1] < 10 * positive[0]:
        return False
    steps, log_steps = np.diff(settings), np.diff(np.log(positive))
    return bool(log_steps.min() / log_steps.mean() > 1.5 * (steps.min() / steps.mean()))


def _tick_text(value: float, _position: float) -> str:
    return number(value).replace("-", "−")
