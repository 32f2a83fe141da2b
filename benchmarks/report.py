"""Draw docs/images/performance.png and print the tables of docs/performance.md, from benchmarks/results."""

import numpy as np
import pandas as pd
from cases import CASES, HERE, RESULTS
from peers import BUDGET

from rankshap.views import figures

PLOTTED = ("minilm, dl20, top 10", "tinybert, dl20, top 10", "tinybert, dl20, top 100")
OUR_COLOUR = "#0072B2"
PEER_STYLES = {"shap": ("#D55E00", "s"), "LeverageSHAP": ("#E69F00", "D"), "RegressionMSR": ("#009E73", "^")}


def first_budget(errors: pd.Series, target: float) -> float:
    """The smallest measured budget from which on the error is at most the target."""
    reached = errors.iloc[::-1].cummax() <= target
    return reached[reached].index.min()


def speed_table(speed: pd.DataFrame, errors: pd.Series, peers: pd.DataFrame) -> pd.DataFrame:
    rows = []
    by_shap = speed["estimator"] == "shap"
    for (group, estimator, precision), ours in speed[~by_shap].groupby(["group", "estimator", "precision"]):
        measured = group if group in peers.index else group.replace("minilm", "tinybert")  # no reference at top 100
        needed = first_budget(errors[measured], peers["shap"][measured])
        seconds = ours[ours["budget"] >= needed].groupby("budget")["seconds"].mean()
        shap = speed[by_shap & (speed["group"] == group)]["seconds"].mean()
        rows.append((group, estimator, precision, seconds.index[0], seconds.iloc[0], shap, shap / seconds.iloc[0]))
    return pd.DataFrame(rows, columns=["group", "timed", "precision", "budget", "seconds", "shap seconds", "ratio"])


def draw(errors: pd.Series, peers: pd.DataFrame, speed: pd.DataFrame) -> None:
    figure, axes = figures.panels(2 * len(PLOTTED), 2.1, len(PLOTTED), sharey=True)
    for group, by_calls, by_seconds in zip(PLOTTED, axes, axes[len(PLOTTED) :]):
        size = int(group.split()[-1])
        timed = speed[speed["group"] == group]
        seconds = timed.groupby(["estimator", "budget"])["seconds"].mean()
        ours = {"color": OUR_COLOUR, "marker": "o", "ms": 3, "label": "rankshap"}
        by_calls.loglog(errors[group].index * size, errors[group], **ours)
        by_seconds.loglog(seconds["rankshap"], errors[group].reindex(seconds["rankshap"].index), **ours)
        for peer, (colour, marker) in PEER_STYLES.items():
            by_calls.plot(BUDGET * size, peers[peer][group], marker, color=colour, ms=4, label=peer)
            by_seconds.plot(seconds["shap"], peers[peer][group], marker, color=colour, ms=4)
        by_calls.set(title=group, xlabel="Ranker calls allowed")
        by_seconds.set(xlabel="Seconds on two cores")
    for ax in axes:
        ax.set_yticks(ticks := [0.05, 0.1, 0.2, 0.4, 0.8], map(str, ticks))
        ax.minorticks_off()
        ax.grid()
    for ax in axes[:: len(PLOTTED)]:
        ax.set_ylabel("Relative error")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figures.save(figure, HERE.parent / "docs" / "images" / "performance.png")


if __name__ == "__main__":
    accuracy = pd.read_csv(RESULTS / "accuracy.csv").query("precision == 'auto'")
    errors = accuracy.groupby(["group", "budget"])["error"].mean()
    referenced = [case for case in CASES if case.group in errors.index and case.peer_errors]
    peers = pd.DataFrame([{"group": case.group, **case.peer_errors} for case in referenced]).groupby("group").mean()
    saving = {group: BUDGET / first_budget(errors[group], np.nanmin(peers.loc[group])) for group in peers.index}
    print(peers.assign(fewer_calls_than_the_best=saving).round(3).to_string(), end="\n\n")
    for column in ("error", "coverage"):
        print(accuracy.pivot_table(column, "group", "budget").round(3).to_string(na_rep=""), end="\n\n")
    print(speed_table(pd.read_csv(RESULTS / "speed-cpu.csv"), errors, peers).round(3).to_string(), end="\n\n")
    with figures.matplotlib.rc_context(figures.STYLE):
        draw(errors, peers, pd.read_csv(RESULTS / "speed-cpu.csv"))
