"""The benchmark's figures, sized for a paper's full width."""

from collections.abc import Iterator
from itertools import cycle
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankshap.errors import require
from rankshap.evaluation.metrics import LOWER_IS_BETTER
from rankshap.explainers import CONTROLS
from rankshap.storage import atomic
from rankshap.views.bars import attribution_bars
from rankshap.views.escaping import plot_label
from rankshap.views.names import COLOURS, SPARE_COLOURS, label
from rankshap.views.tables import headline_rows

matplotlib = require("matplotlib", "plot")
STYLE = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    "pdf.fonttype": 42,
}
_WIDTH = 7.0
_MARKERS = "osD^vP<>X"


def panels(count: int, height: float, across: int = 3, **options: Any) -> tuple[Any, list[Any]]:
    columns = min(count, across)
    rows = ceil(count / columns)
    figure = require("matplotlib.figure", "plot").Figure(figsize=(_WIDTH, height * rows + 0.6), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def save(figure: Any, *paths: Path) -> None:
    for path in paths:
        with atomic(path) as scratch:
            figure.savefig(scratch, dpi=170, metadata={"CreationDate": None} if path.suffix == ".pdf" else None)


def _styled(frame: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, str, str]]:
    spare = cycle(SPARE_COLOURS)
    for (name, rows), marker in zip(frame.groupby("explainer", sort=False), cycle(_MARKERS)):
        yield name, rows, COLOURS.get(name) or next(spare), marker


def _whiskers(rows: pd.DataFrame) -> np.ndarray:
    return np.abs([rows["mean"] - rows["ci_low"], rows["ci_high"] - rows["mean"]])


def _axis_name(metric: str) -> str:
    return plot_label(label(metric)) + (" (lower is better)" if metric in LOWER_IS_BETTER else "")


def _legend(figure: Any, ax: Any) -> Any:
    handles, names = ax.get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=ceil(len(names) / ceil(len(names) / 4)))
    return figure


def _plain(summary: pd.DataFrame) -> pd.DataFrame:
    return summary[~summary["metric"].str.contains("@")]


def _main_metrics(summary: pd.DataFrame) -> list[str]:
    present = list(_plain(summary)["metric"].unique())
    return [metric for metric in ("fidelity", "preservation") if metric in present] or present[:1]


def methods(summary: pd.DataFrame) -> Any:
    """Every metric of every explainer, for each ranker on its first dataset."""
    firsts = headline_rows(summary).drop_duplicates("ranker")
    shown = _plain(summary.merge(firsts))
    metrics, names = list(shown["metric"].unique()), list(shown["explainer"].unique())
    figure, axes = panels(len(firsts) * len(metrics), 0.45 + 0.16 * len(names), len(metrics), sharey=True, sharex="col")
    for row, ((dataset, ranker, size), group) in enumerate(shown.groupby(["dataset", "ranker", "size"], sort=False)):
        for metric, ax in zip(metrics, axes[row * len(metrics) :]):
            for name, rows, colour, _ in _styled(group[group["metric"] == metric]):
                ax.barh(
                    names.index(name),
                    rows["mean"],
                    xerr=_whiskers(rows),
                    color=colour,
                    error_kw={"lw": 0.7, "ecolor": "#555555"},
                )
            ax.set_yticks(range(len(names)), [plot_label(label(name)) for name in names])
            ax.set(ylim=(len(names) - 0.4, -0.6), title=_axis_name(metric).replace(" (", "\n(") if row == 0 else "")
            ax.grid(axis="x")
            if metric not in set(group["metric"]):
                ax.text(0.5, 0.5, "not measured", transform=ax.transAxes, ha="center", color="#777777")
        axes[row * len(metrics)].set_ylabel(f"{ranker}\n{dataset}, top {size}", fontweight="bold")
    return figure


def lines(ax: Any, frame: pd.DataFrame, x: str) -> None:
    """One line for each explainer over the values of `x`, nudged apart so that the intervals can be read."""
    points, count = sorted(frame[x].unique()), frame["explainer"].nunique()
    for number, (name, rows, colour, marker) in enumerate(_styled(frame)):
        rows = rows.sort_values(x)
        ax.errorbar(
            rows[x] * (1 + 0.015 * (number - count / 2)), rows["mean"], _whiskers(rows), color=colour, marker=marker,
            ms=3, lw=1, elinewidth=0.6, ls=":" if name in CONTROLS else "-", label=plot_label(label(name)),
        )  # fmt: skip
    ax.set_xscale("log")
    ax.set_xticks(points, [f"{point:,}" for point in points])
    ax.minorticks_off()
    ax.grid(axis="y")


def by_size(summary: pd.DataFrame) -> Any:
    metric = _main_metrics(summary)[0]
    groups = list(summary[summary["metric"] == metric].groupby(["dataset", "ranker"], sort=False))
    groups = [(key, group) for key, group in groups if group["size"].nunique() > 1] or groups
    figure, axes = panels(len(groups), 2.3, sharey=True)
    for number, (((dataset, ranker), group), ax) in enumerate(zip(groups, axes)):
        lines(ax, group, "size")
        ax.set(
            title=f"{ranker} on {dataset}",
            xlabel="Documents in the list",
            ylabel="" if number % 3 else _axis_name(metric),
        )
    return _legend(figure, axes[0])


def across(summary: pd.DataFrame, varied: str, fixed: str) -> Any:
    """Explainers side by side for each value of `varied`, where the most of them share a `fixed` value and a size."""
    metrics = _main_metrics(summary)
    value, size = summary.groupby([fixed, "size"], sort=False)[varied].nunique().idxmax()
    shown = summary[(summary[fixed] == value) & (summary["size"] == size)]
    places = shown.drop_duplicates(varied).set_index(varied)
    figure, axes = panels(len(metrics), 1.8, 1, sharex=True)
    count = shown["explainer"].nunique()
    for metric, ax in zip(metrics, axes):
        for number, (name, rows, colour, _) in enumerate(_styled(shown[shown["metric"] == metric])):
            at = places.index.get_indexer(rows[varied]) + 0.8 * (number + 0.5 - count / 2) / count
            ax.bar(
                at,
                rows["mean"],
                0.8 / count,
                yerr=_whiskers(rows),
                color=colour,
                label=plot_label(label(name)),
                error_kw={"lw": 0.7, "ecolor": "#555555"},
            )
        ax.set_xticks(
            range(len(places)),
            [f"{row.Index}\n{row.queries} queries\nbudget {row.budget:,}" for row in places.itertuples()],
        )
        ax.set_ylabel(_axis_name(metric))
        ax.axhline(0, color="black", lw=0.6)
        ax.grid(axis="y")
    axes[0].set_title(f"{value}, top {size}")
    return _legend(figure, axes[0])


def curves(summary: pd.DataFrame) -> Any:
    """Preservation and deletion against the number of terms, for each ranker on its first dataset."""
    firsts = headline_rows(summary).drop_duplicates("ranker")
    shown = summary[summary["metric"].str.fullmatch(r"(preservation|deletion)@\d+")].merge(firsts)
    parts = shown["metric"].str.extract(r"(\w+)@(\d+)")
    groups = list(
        shown.assign(metric=parts[0], terms=parts[1].astype(int)).groupby(
            ["ranker", "dataset", "size", "metric"], sort=False
        )
    )
    figure, axes = panels(max(len(groups), 1), 1.8, 2)
    for ((ranker, dataset, size, metric), group), ax in zip(groups, axes):
        lines(ax, group, "terms")
        verb = "kept" if metric == "preservation" else "deleted"
        ax.set(title=f"{ranker} on {dataset}, top {size}", xlabel=f"Top terms {verb}", ylabel=_axis_name(metric))
    return _legend(figure, axes[0]) if groups else figure


def one_query(title: str, by_explainer: dict[str, pd.DataFrame], terms: int = 8) -> Any:
    figure, axes = panels(len(by_explainer), 1.75)
    for (name, frame), ax in zip(by_explainer.items(), axes):
        attribution_bars(
            ax,
            frame[frame["attribution"] != 0].sort_values("attribution", key=abs, ascending=False).head(terms),
            label(name),
        )
        ax.set(xlabel="", ylim=(terms - 0.4, -0.6))
    figure.suptitle(plot_label(title, 120))
    figure.supxlabel("Attribution, each on its method's own scale. Whiskers are 95% intervals.", fontsize=8)
    return figure
