"""The benchmark's figures, from a summary with titles. Each is None where the run has nothing for it to show."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from math import ceil
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from rankshap.errors import require
from rankshap.storage import atomic
from rankshap.views.bars import attribution_bars, from_the_top
from rankshap.views.escaping import plot_label
from rankshap.views.names import EXPLAINER_NAMES, KEEPING, REBUILDING, SPARE_COLOURS, WEIGHING, Question, label
from rankshap.views.tables import ROW, heading, headline_rows, is_point, papers_place

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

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
# In inches, for a two-column paper.
PAGE_WIDTH = 7.0
COLUMN_WIDTH = 3.3
_LINE_HEIGHT = 0.15
_MARGIN = 0.6
_DOTS_PER_INCH = 170
_LONGEST_FIGURE_TITLE = 120
_MARKERS = "osD^vP<>Xph*"
_WHISKERS = {"lw": 0.7, "ecolor": "#555555"}
_MOST_METRICS_ACROSS = 5
_LONGEST_CHART_TITLE = 14
_MAIN_QUESTIONS = (REBUILDING, KEEPING, WEIGHING)
_MOST_CHARTS_AGAINST_CALLS = 2


class _Look(NamedTuple):
    title: str
    colour: str
    marker: str
    line: str


def _new_figure(width: float, height: float) -> "Figure":
    return require("matplotlib.figure", "plot").Figure(figsize=(width, height), layout="constrained")


def panels(
    count: int, height: float, across: int = 3, width: float = PAGE_WIDTH, sharex: bool = False, sharey: bool = False
) -> tuple["Figure", list["Axes"]]:
    columns = min(count, across)
    rows = ceil(count / columns)
    figure = _new_figure(width, height * rows + _MARGIN)
    axes = list(figure.subplots(rows, columns, squeeze=False, sharex=sharex, sharey=sharey).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def save(figure: "Figure", *paths: Path) -> None:
    for path in paths:
        with atomic(path) as scratch:
            figure.savefig(
                scratch, dpi=_DOTS_PER_INCH, metadata={"CreationDate": None} if path.suffix == ".pdf" else None
            )


def _looks(summary: pd.DataFrame) -> dict[str, _Look]:
    """An explainer looks the same in every panel. Controls come last."""
    explainers = summary.drop_duplicates("explainer").sort_values("control", kind="stable")
    colours = {name: known.colour for name, known in EXPLAINER_NAMES.items()}
    spare = cycle(SPARE_COLOURS)
    return {
        each.explainer: _Look(
            plot_label(each.explainer_title),
            colours.get(each.explainer) or next(spare),
            marker,
            ":" if each.control else "-",
        )
        for each, marker in zip(explainers.itertuples(), cycle(_MARKERS))
    }


def _whiskers(rows: pd.DataFrame) -> np.ndarray:
    return np.abs([rows["mean"] - rows["ci_low"], rows["ci_high"] - rows["mean"]])


def _axis_name(metric: str) -> str:
    return plot_label(heading(metric)).replace(" (", "\n(")


def _with_legend(figure: "Figure", across: int = 3) -> "Figure":
    handles = {name: handle for ax in figure.axes for handle, name in zip(*ax.get_legend_handles_labels())}
    lines = ceil(len(handles) / across)
    figure.legend(
        handles.values(), handles, loc="outside lower center", ncols=ceil(len(handles) / lines), columnspacing=1
    )
    figure.set_figheight(figure.get_figheight() + lines * _LINE_HEIGHT)
    return figure


def _chosen_metrics(summary: pd.DataFrame, questions: Sequence[Question]) -> list[str]:
    present = [metric for metric in summary["metric"].unique() if not is_point(metric)]
    chosen = (question.metric_among(present) for question in questions)
    return [metric for metric in chosen if metric] or present[:1]


def _headline(summary: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each ranker on its first dataset, with a title."""
    firsts = headline_rows(summary).drop_duplicates("ranker")
    for (_, _, size), rows in summary.merge(firsts).groupby(ROW, sort=False):
        yield plot_label(f"{rows['place'].iloc[0]}, top {size}"), rows


def _bars(ax: "Axes", rows: pd.DataFrame, names: list[str], looks: Mapping[str, _Look]) -> None:
    """One bar for each explainer, from the top down."""
    places = [names.index(name) for name in rows["explainer"]]
    colours = [looks[name].colour for name in rows["explainer"]]
    ax.barh(places, rows["mean"], xerr=_whiskers(rows), color=colours, error_kw=_WHISKERS)
    ax.set_yticks(range(len(names)), [looks[name].title for name in names])
    for place in set(range(len(names))) - set(places):
        ax.text(0, place, " n/a", va="center", color=_WHISKERS["ecolor"], fontsize=6)
    from_the_top(ax, len(names))
    ax.axvline(0, color="black", lw=0.6)
    ax.locator_params(axis="x", nbins=3)
    ax.grid(axis="x")


def _blocks(
    blocks: list[tuple[str, list[tuple[str, pd.DataFrame]]]], looks: Mapping[str, _Look], sharex: bool = False
) -> "Figure":
    """Titled blocks of titled bar charts. A long block is folded into even lines."""
    lines = []
    for title, charts in blocks:
        line_count = ceil(len(charts) / _MOST_METRICS_ACROSS)
        across = ceil(len(charts) / line_count)
        names = [name for name in looks if any(name in set(rows["explainer"]) for _, rows in charts)]
        for start in range(0, len(charts), across):
            lines.append((title if start == 0 else "", names, charts[start : start + across]))
    heights = [_MARGIN + _LINE_HEIGHT * (len(names) + 2 * bool(title)) for title, names, _ in lines]
    figure = _new_figure(PAGE_WIDTH, sum(heights))
    parts = figure.subfigures(len(lines), squeeze=False, height_ratios=heights).flat
    for part, (title, names, charts) in zip(parts, lines):
        if title:
            part.suptitle(title, fontweight="bold")
        axes = part.subplots(1, len(charts), squeeze=False, sharex=sharex, sharey=True).flat
        for ax, (chart_title, rows) in zip(axes, charts):
            _bars(ax, rows, names, looks)
            ax.set_title(chart_title)
    return figure


def methods(summary: pd.DataFrame) -> "Figure":
    """Every metric of every explainer, for each ranker on its first dataset."""
    blocks = [
        (title, [(_folded(_axis_name(metric)), own) for metric, own in rows.groupby("metric", sort=False)])
        for title, rows in _headline(summary[~summary["metric"].map(is_point)])
    ]
    return _blocks(blocks, _looks(summary))


def _folded(title: str) -> str:
    return title if "\n" in title else fill(title, _LONGEST_CHART_TITLE, break_long_words=False)


def across(summary: pd.DataFrame, varied: str, fixed: str) -> "Figure | None":
    """A chart for each value of `varied`, where the most of them share a `fixed` value and a size."""
    counts = summary.groupby([fixed, "size"], sort=False)[varied].nunique()
    if counts.max() < 2:
        return None
    value, size = counts.idxmax()
    shown = summary[(summary[fixed] == value) & (summary["size"] == size)]
    blocks = []
    for metric in _chosen_metrics(shown, _MAIN_QUESTIONS):
        charts = [
            (f"{_folded(plot_label(name))}\n{rows['queries'].max()} queries\nbudget {rows['budget'].max():,}", rows)
            for name, rows in shown[shown["metric"] == metric].groupby(f"{varied}_title", sort=False)
        ]
        blocks.append((plot_label(f"{label(metric)}: {shown[f'{fixed}_title'].iloc[0]}, top {size}"), charts))
    return _blocks(blocks, _looks(summary), sharex=True)


def _lines(ax: "Axes", frame: pd.DataFrame, x: str, looks: Mapping[str, _Look], nudge: float = 0.01) -> None:
    """One line for each explainer over the values of `x`, nudged apart so that the intervals can be read."""
    for name, unsorted in frame.groupby("explainer", sort=False):
        look = looks[name]
        rows = unsorted.sort_values(x)
        places = rows[x] * (1 + nudge * (list(looks).index(name) - len(looks) / 2))
        ax.errorbar(
            places, rows["mean"], _whiskers(rows), label=look.title, color=look.colour, marker=look.marker,
            ls=look.line, ms=3.5, lw=1, elinewidth=0.4,
        )  # fmt: skip
    ax.set_xscale("log")
    ax.grid(axis="y")


def _tick_each(ax: "Axes", values: pd.Series) -> None:
    points = sorted(values.unique())
    ax.set_xticks(points, [f"{point:,}" for point in points])
    ax.minorticks_off()


def by_size(summary: pd.DataFrame) -> "Figure | None":
    metric = _chosen_metrics(summary, _MAIN_QUESTIONS)[0]
    pairings = summary[summary["metric"] == metric].groupby(["dataset", "ranker"], sort=False)
    groups = [rows for _, rows in pairings if rows["size"].nunique() > 1]
    if not groups:
        return None
    figure, axes = panels(len(groups), 2.8)
    for rows, ax in zip(groups, axes):
        _lines(ax, rows, "size", _looks(summary))
        queries = rows.groupby("size")["queries"].max()
        ax.set_xticks(queries.index, [f"{size:,}\n({count:,})" for size, count in queries.items()])
        ax.minorticks_off()
        ax.set(title=plot_label(rows["place"].iloc[0]), xlabel="Documents in the list (queries)")
    figure.supylabel(_axis_name(metric), fontsize=STYLE["font.size"])
    return _with_legend(figure)


def curves(summary: pd.DataFrame) -> "Figure | None":
    """Preservation and deletion against the number of terms, for each ranker on its first dataset."""
    parts = summary["metric"].str.extract(r"^(preservation|deletion)@(\d+)$").dropna()
    if parts.empty:
        return None
    points = summary.loc[parts.index].assign(metric=parts[0], terms=parts[1].astype(int))
    charts = [
        (title, metric, own) for title, rows in _headline(points) for metric, own in rows.groupby("metric", sort=False)
    ]
    figure, axes = panels(len(charts), 2.2, across=2)
    for (title, metric, rows), ax in zip(charts, axes):
        _lines(ax, rows, "terms", _looks(summary))
        _tick_each(ax, rows["terms"])
        verb = "kept" if metric == "preservation" else "deleted"
        ax.set(title=title, xlabel=f"Top terms {verb}", ylabel=_axis_name(metric))
    return _with_legend(figure)


def against_calls(by_budget: pd.DataFrame) -> "Figure":
    """Quality against the pairs that were really scored, with a point for each budget."""
    charts = [
        (title, metric, rows[rows["metric"] == metric])
        for title, rows in _headline(by_budget)
        for metric in _chosen_metrics(rows, (WEIGHING, KEEPING, REBUILDING))[:_MOST_CHARTS_AGAINST_CALLS]
    ]
    figure, axes = panels(len(charts), 2.6, across=2)
    for (title, metric, rows), ax in zip(charts, axes):
        _lines(ax, rows, "ranker_calls", _looks(by_budget), nudge=0)
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.set(title=title, xlabel="Ranker calls for one explanation", ylabel=_axis_name(metric))
    return _with_legend(figure)


def beside_paper(both: pd.DataFrame) -> "Figure | None":
    """Our fidelity and the printed one, at a column's width, for each ranker on its first dataset.

    A kernel fit with fewer equations than features is not what the paper ran, and is left out.
    """
    fidelity = both[(both["metric"] == "fidelity") & (both["underdetermined"] == 0)]
    if fidelity.empty:
        return None
    charts = list(_headline(fidelity))
    looks = _looks(both)
    height = _MARGIN + _LINE_HEIGHT * fidelity["explainer"].nunique()
    figure, axes = panels(len(charts), height, across=1, width=COLUMN_WIDTH, sharex=True)
    for (title, rows), ax in zip(charts, axes):
        _bars(ax, rows, list(rows["explainer"]), looks)
        ax.errorbar([], [], xerr=[], fmt="s", color=_WHISKERS["ecolor"], lw=0.7, label="Ours, with 95% interval")
        ax.plot(rows["printed"], range(len(rows)), "D", color="black", mfc="white", ms=4, label="Printed in the paper")
        ax.set_title(f"{title}\n(paper: {papers_place(rows.iloc[0])})", fontsize=STYLE["font.size"])
        ax.locator_params(axis="x", nbins=5)
    axes[-1].set_xlabel(label("fidelity"))
    return _with_legend(figure, across=2)


def one_query(title: str, by_explainer: Mapping[str, pd.DataFrame], terms: int = 8) -> "Figure | None":
    """`by_explainer` has each one's attributions under its title."""
    nonzero = {name: frame[frame["attribution"] != 0] for name, frame in by_explainer.items()}
    shown = {name: frame for name, frame in nonzero.items() if len(frame)}
    if not shown:
        return None
    figure, axes = panels(len(shown), 1.7)
    for (name, frame), ax in zip(shown.items(), axes):
        attribution_bars(ax, frame.sort_values("attribution", key=abs, ascending=False).head(terms), name)
        ax.set(title=plot_label(name).replace(" (", "\n("), xlabel="")
        from_the_top(ax, terms)
        ax.locator_params(axis="x", nbins=3)
    figure.suptitle(plot_label(title, _LONGEST_FIGURE_TITLE))
    figure.supxlabel("Attribution, each on its method's own scale. Whiskers are 95% intervals.", fontsize=8)
    return figure
