"""The bar chart of one explanation."""

from typing import Any

import numpy as np
import pandas as pd

from rankshap.errors import require
from rankshap.results.result import Z_95
from rankshap.views.escaping import plot_label
from rankshap.views.names import OPPOSES, SUPPORTS


def new_axes(terms: int) -> Any:
    return require("matplotlib.pyplot", "plot").subplots(figsize=(6, 1.2 + 0.25 * terms), layout="constrained")[1]


def attribution_bars(ax: Any, frame: pd.DataFrame, title: str) -> Any:
    """`frame` has the columns word, attribution and standard_error, largest first."""
    values, errors = frame["attribution"].to_numpy(), Z_95 * frame["standard_error"].to_numpy()
    colours = np.where(values >= 0, SUPPORTS, OPPOSES)
    ax.barh(
        range(len(frame)), values, xerr=None if np.isnan(errors).all() else errors, color=colours, error_kw={"lw": 0.8}
    )
    ax.set_yticks(range(len(frame)), [plot_label(word, 30) for word in frame["word"]])
    ax.set(title=plot_label(title), xlabel="← against the order · supports it →", ylim=(len(frame) - 0.4, -0.6))
    ax.axvline(0, color="black", lw=0.6)
    ax.locator_params(axis="x", nbins=4)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
