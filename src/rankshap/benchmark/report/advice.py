"""Which explainer answers a question best, and whether a cheap one comes close. Nothing here is worded."""

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

import pandas as pd

from rankshap.benchmark.report.results import Results
from rankshap.evaluation.significance import Interval, bootstrap
from rankshap.views.names import QUESTIONS, Question
from rankshap.views.tables import ROW, lower_is_better

# Both are conventions of the report. Neither was tuned.
CHEAP_SHARE = 0.5  # of the calls of the setting's costliest explainer
MARGIN = 0.05  # the loss on a metric that still counts as enough


class Enough(Enum):
    YES = "yes"
    UNCLEAR = "unclear"
    NO = "no"


class Cheap(NamedTuple):
    """One setting's best cheap choice. `loss` is what it gives up against the best other method, by query."""

    setting: str
    title: str
    share_of_calls: float
    loss: Interval
    enough: Enough


class Advice:
    """For one question, judged by one metric.

    Attributes:
        means: the metric's part of the summary, with a `merit` that is higher where the mean is better.
        telling: the part of it for the settings in which a test tells some method from the best.
        choice: the part of `telling` for the method to use. It is empty if no setting tells.
        equals: the titles of the other methods that lead in as many settings.
    """

    def __init__(self, results: Results, question: Question, metric: str) -> None:
        self.question = question
        self.metric = metric
        self._per_query = results.per_query
        self._sign = -1 if lower_is_better(metric) else 1
        means = results.summary[results.summary["metric"] == metric]
        self.means = means.assign(merit=self._sign * means["mean"])
        methods = self.means[~self.means["control"]]
        self.telling = methods[~methods.groupby(ROW)["leads"].transform("all")]
        standings = self._standings()
        self.choice = self.telling[self.telling["explainer_title"].isin(standings.index[:1])]
        self.equals: list[str] = standings.index[standings["leads"] == standings["leads"].max()].tolist()[1:]

    def _standings(self) -> pd.DataFrame:
        """Most leads first, then the best mean rank. Means of different settings are never added up."""
        ranked = self.telling.assign(rank=self.telling.groupby(ROW)["merit"].rank(ascending=False))
        standings = ranked.groupby("explainer_title", sort=False).agg(leads=("leads", "sum"), rank=("rank", "mean"))
        return standings.sort_values(["leads", "rank"], ascending=[False, True])

    def best_besides(self, row: pd.Series) -> pd.Series | None:
        """The best method in this row's setting, other than its own. None where there is no other."""
        methods = self.means[(self.means["setting"] == row["setting"]) & ~self.means["control"]]
        methods = methods[methods["explainer"] != row["explainer"]]
        return methods.loc[methods["merit"].idxmax()] if len(methods) else None

    def controls_ahead(self) -> pd.DataFrame:
        """The part of `means` in which a control has a better mean than every method."""
        of_methods = self.means["merit"].mask(self.means["control"])
        return self.means[self.means["merit"] > of_methods.groupby(self.means["setting"]).transform("max")]

    def cheap_choices(self) -> Iterator[Cheap]:
        """For each setting, the cheapest explainer that is enough, or else the best of the cheap ones."""
        for _, rows in self.means.groupby("setting", sort=False):
            most_calls = rows["ranker_calls"].max()
            cheap = rows[rows["ranker_calls"] <= CHEAP_SHARE * most_calls].sort_values("merit", ascending=False)
            choices = []
            for _, row in cheap.iterrows():
                best = self.best_besides(row)  # against itself it would lose nothing, however few the queries
                if best is not None:
                    choices.append(self._compared(best, row, most_calls))
            enough = [choice for choice in choices if choice.enough is Enough.YES]
            if enough:
                yield min(enough, key=lambda choice: choice.share_of_calls)
            elif choices:
                yield choices[0]

    def _compared(self, best: pd.Series, cheap: pd.Series, most_calls: float) -> Cheap:
        in_setting = self._per_query[(self._per_query[ROW] == best[ROW]).all(axis=1)]
        scores = in_setting.pivot(index="query_id", columns="explainer", values=self.metric)
        loss = bootstrap((self._sign * (scores[best["explainer"]] - scores[cheap["explainer"]])).dropna())
        return Cheap(best["setting"], cheap["explainer_title"], cheap["ranker_calls"] / most_calls, loss, _enough(loss))


def _enough(loss: Interval) -> Enough:
    if loss.ci_high <= MARGIN:
        return Enough.YES
    return Enough.NO if loss.ci_low > MARGIN else Enough.UNCLEAR


def all_advice(results: Results) -> list[Advice]:
    """For each question that the run has a metric for."""
    present = set(results.summary["metric"])
    return [Advice(results, question, metric) for question in QUESTIONS if (metric := question.metric_among(present))]
