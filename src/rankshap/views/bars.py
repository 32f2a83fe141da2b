"""The bar chart of one explanation."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rankshap.errors import require
from rankshap.results.result import Z_95
from rankshap.views.escaping import plot_label
from rankshap.views.names import OPPOSES, SUPPORTS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# In inches.
_WIDTH = 6
_MARGIN = 1.2
_BAR_HEIGHT = 0.25
_LONGEST_WORD = 30


def new_axes(terms: int) -> "Axes":
    pyplot = require("matplotlib.pyplot", "plot")
    _, ax = pyplot.subplots(figsize=(_WIDTH, _MARGIN + _BAR_HEIGHT * terms), layout="constrained")
    return ax


def from_the_top(ax: "Axes", bars: int) -> None:
    """Make room for so many bars, with the first at the top."""
    ax.set_ylim(bars - 0.4, -0.6)


def attribution_bars(ax: "Axes", frame: pd.DataFrame, title: str) -> "Axes":
    """`frame` has the columns word, attribution and standard_error, largest first."""
    values = frame["attribution"].to_numpy()
    margins = Z_95 * frame["standard_error"].to_numpy()
    whiskers = None if np.isnan(margins).all() else margins
    colours = [SUPPORTS if value >= 0 else OPPOSES for value in values]
    ax.barh(range(len(frame)), values, xerr=whiskers, color=colours, error_kw={"lw": 0.8})
    ax.set_yticks(range(len(frame)), [plot_label(word, _LONGEST_WORD) for word in frame["word"]])
    ax.set(title=plot_label(title), xlabel="← against the order · supports it →")
    from_the_top(ax, len(frame))
    ax.axvline(0, color="black", lw=0.6)
    ax.locator_params(axis="x", nbins=4)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
