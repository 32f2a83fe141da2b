"""The first two answers in words: which explainer to use, and when a cheap one is enough."""

from collections.abc import Iterator, Sequence

import pandas as pd

from rankshap.benchmark.report.advice import CHEAP_SHARE, MARGIN, Advice, Cheap, Enough
from rankshap.benchmark.report.results import Results, counted
from rankshap.views.document import Block, Point
from rankshap.views.names import label
from rankshap.views.tables import heading
from rankshap.views.typeset import Cell, Table, decimals, interval, listing

_WHOLE_SECONDS_FROM = 10
_TOO_FEW = "no test tells the explainers apart. That takes more queries, or more explainers"


def choice_in_short(results: Results, advice: Sequence[Advice]) -> str:
    told = [each for each in advice if each.question.asks_the_ranker and len(each.choice)]
    if not told:
        return "This run cannot say: on the metrics that ask the ranker, it lacks the queries or the explainers."
    first, *others = told
    sentences = [f"To {first.question.aim}, use {_name(first)}."]
    shown = first.choice.merge(results.headline)
    if len(shown):
        slowest = shown.loc[shown["seconds"].idxmax()]
        cost = f"{slowest['ranker_calls']:,.0f} ranker calls and {_seconds(slowest)}"
        sentences.append(f"One explanation takes {cost} for {slowest['setting']}.")
    if first.equals:
        sentences.append(f"{listing(first.equals)} {'does' if len(first.equals) == 1 else 'do'} about as well.")
    aims: dict[str, list[str]] = {}
    for each in others:
        aims.setdefault(_name(each), []).append(each.question.aim)
    return " ".join(sentences + [f"To {', or to '.join(own)}, use {name}." for name, own in aims.items()])


def which_explainer(results: Results, advice: Sequence[Advice]) -> Iterator[Block]:
    yield (
        "It depends on what you ask of an explanation. Each question below is judged by one metric. The advice is the "
        "method that leads in the most settings, and of several such, the one with the best mean rank."
    )
    for each in advice:
        yield Point(f"To {each.question.aim}", " ".join(_reasons(each)))
    if told := [each for each in advice if len(each.choice)]:
        yield Table(
            "The advised explainers, and what they cost",
            "Each cell has the explainer's mean over the queries, and then the ranker calls of one explanation "
            "and its processor seconds. Each ranker is shown on its first collection.",
            "Setting",
            [(_name(each), heading(each.metric)) for each in told],
            [(setting, [_cost_cell(each, setting) for each in told]) for setting in results.headline["setting"]],
        )


def _name(advice: Advice) -> str:
    return advice.choice["explainer_title"].iloc[0]


def _seconds(row: pd.Series) -> str:
    return f"{row['seconds']:.2g} s" if row["seconds"] < _WHOLE_SECONDS_FROM else f"{row['seconds']:,.0f} s"


def _cost_cell(advice: Advice, setting: str) -> Cell:
    rows = advice.means[(advice.means["setting"] == setting) & (advice.means["explainer_title"] == _name(advice))]
    if rows.empty:
        return Cell()
    row = rows.iloc[0]
    return Cell(decimals(row["mean"]), f"({row['ranker_calls']:,.0f} calls, {_seconds(row)})")


def _settings(count: int, total: int) -> str:
    return f"{count} of {counted(total, 'setting', 'settings')}"


def _reasons(advice: Advice) -> Iterator[str]:
    metric = _within_a_sentence(advice.metric)
    if advice.choice.empty:
        yield f"On {metric}, {_TOO_FEW}."
    else:
        leads = _settings(advice.choice["leads"].sum(), advice.telling["setting"].nunique())
        yield f"Use {_name(advice)}. It leads on {metric} in {leads}."
        if advice.equals:
            yield f"As often in the lead: {listing(advice.equals)}."
        if behind := list(_ahead_elsewhere(advice)):
            yield f"It is behind {'; '.join(behind)}."
        if silent := advice.means["setting"].nunique() - advice.telling["setting"].nunique():
            yield f"In {silent} more, no test tells the methods apart."
    yield from controls_ahead(advice)
    yield advice.question.caveat


def _within_a_sentence(metric: str) -> str:
    return label(metric)[0].lower() + label(metric)[1:]


def _ahead_elsewhere(advice: Advice) -> Iterator[str]:
    for _, behind in advice.choice[~advice.choice["leads"]].iterrows():
        best = advice.best_besides(behind)
        assert best is not None
        yield f"{best['explainer_title']} for {behind['setting']}"


def controls_ahead(advice: Advice) -> Iterator[str]:
    for control, rows in advice.controls_ahead().groupby("explainer_title", sort=False):
        where = _settings(len(rows), advice.means["setting"].nunique())
        yield f"{control} masks nothing, yet beats every method on {_within_a_sentence(advice.metric)} in {where}."


def cheap_in_short(advice: Sequence[Advice]) -> str:
    first = next((each for each in advice if each.question.asks_the_ranker), None)
    choices = list(first.cheap_choices()) if first else []
    if first is None or not choices:
        return "This run has no cheap explainer to compare."
    # By the interval's worse end, so that a lucky mean over a few queries makes no headline.
    nearest = min(choices, key=lambda choice: (choice.enough is not Enough.YES, choice.loss.ci_high))
    enough = sum(choice.enough is Enough.YES for choice in choices)
    return (
        f"To {first.question.aim}, a cheap explainer is shown to be enough in {_settings(enough, len(choices))}. "
        f"{nearest.title} fares best, for {nearest.setting}: it {_loss(nearest)} on "
        f"{_within_a_sentence(first.metric)}, with {_share(nearest)} of the calls."
    )


def cheap_baselines(results: Results, advice: Sequence[Advice]) -> Iterator[Block]:
    yield (
        f"An explainer is cheap if it makes at most {CHEAP_SHARE:.0%} of the ranker calls of the costliest one. "
        "Its loss is the best other method's score minus its own, query by query. It is enough if the whole 95% "
        f"interval of that loss is at most {MARGIN}, and not enough if the whole interval is above. Otherwise the run "
        "leaves it unclear. The margin is our convention, so the table gives each loss for you to judge."
    )
    by_question = [{choice.setting: choice for choice in each.cheap_choices()} for each in advice]
    if not any(by_question):
        yield "This run has no cheap explainer."
        return
    yield Table(
        "Is a cheap explainer enough?",
        "Each cell names the cheapest explainer that is enough, or else the best cheap one. It gives its share of the "
        "costliest explainer's calls, and its loss with the 95% interval.",
        "Setting",
        [("", f"To {each.question.aim} ({_within_a_sentence(each.metric)})") for each in advice],
        [
            (setting, [_cheap_cell(choices.get(setting)) for choices in by_question])
            for setting in results.settings["setting"]
        ],
    )


def _cheap_cell(choice: Cheap | None) -> Cell:
    if choice is None:
        return Cell()
    verdict = f"{choice.enough.value.capitalize()}: {choice.title}"
    return Cell(verdict, f"({_share(choice)} of the calls; {_loss(choice)})", choice.enough is Enough.YES, is_text=True)


def _share(choice: Cheap) -> str:
    return f"{100 * choice.share_of_calls:.2g}%"


def _loss(choice: Cheap) -> str:
    mean, low, high = choice.loss
    if mean == low == high == 0:
        return "loses nothing"
    if mean < 0:
        return f"gains {decimals(-mean)} {interval(-high, -low)}".strip()
    return f"loses {decimals(mean)} {interval(low, high)}".strip()
