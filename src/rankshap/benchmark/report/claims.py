"""The third answer in words: which of the paper's claims hold."""

import re
from collections.abc import Iterator, Sequence

import pandas as pd

from rankshap.benchmark.experiments.verdicts import FAILS, HOLDS, UNDECIDED, UNTESTABLE
from rankshap.benchmark.report.advice import Advice
from rankshap.benchmark.report.answers import controls_ahead
from rankshap.benchmark.report.results import Results, counted
from rankshap.views.document import Block
from rankshap.views.typeset import Cell, Table, decimals, interval, listing, p_value

_MAIN_CLAIM = "1a"
_COUNTED = {
    HOLDS: ("holds", "hold"),
    FAILS: ("does not hold", "do not hold"),
    UNDECIDED: ("is undecided", "are undecided"),
    UNTESTABLE: ("cannot be made in this run", "cannot be made in this run"),
}
_NO_LEDGER = "This run did not test them. The experiment 'claims' does."


def claims_in_short(results: Results, advice: Sequence[Advice]) -> str:
    ledger = results.experiment("claims")
    if ledger is None:
        return _NO_LEDGER
    sentences = list(_main_claim(results, ledger[(ledger["number"] == _MAIN_CLAIM) & ledger["ours"].notna()]))
    sentences += [text for each in advice if not each.question.asks_the_ranker for text in controls_ahead(each)]
    counts = ledger["verdict"].value_counts()
    verdicts = [counted(counts[verdict], *forms) for verdict, forms in _COUNTED.items() if verdict in counts]
    return " ".join([*sentences, f"Of {len(ledger)} checks of the paper's claims, {listing(verdicts)}."])


def _main_claim(results: Results, rows: pd.DataFrame) -> Iterator[str]:
    if rows.empty:
        return
    found = []
    for collection, percents in rows.groupby("collection", sort=False)["ours"]:
        extremes = dict.fromkeys([percents.min(), percents.max()])
        found.append(f"{' to '.join(map(_lead, extremes))} on {results.naming.title(collection)}")
    yield f"The paper has RankSHAP {_lead(rows['paper'].iloc[0])} of its best rival in fidelity."
    yield f"Here it is {listing(found)}."


def _lead(percent: float) -> str:
    return f"{abs(percent):.0f}% {'behind' if percent < 0 else 'ahead'}"


def claims(results: Results) -> Iterator[Block]:
    ledger = results.experiment("claims")
    if ledger is None:
        yield _NO_LEDGER
        return
    yield (
        "Each check states what must be found for its claim to hold. A claim does not hold if the effect is "
        "significant the other way, if the paper's figure lies outside our 95% interval, or if there is a "
        "counterexample. Where the evidence shows neither, it is undecided."
    )
    ledger = ledger.fillna({"setting": ""})
    is_tested = ledger["verdict"] != UNTESTABLE
    if is_tested.any():
        yield Table(
            "The claims that this run tests",
            "Significant means p < 0.05 in a paired test over queries, after Holm's correction over this table. "
            "Each collection stands apart, and so do its rankers and sizes where two of them have significant effects "
            "in opposite directions. Fits with fewer equations than features are left out.",
            "Claim",
            [("", name) for name in ("Verdict", "Paper", "Ours", "It holds if", "Measured on")],
            [(_claim(row), _tested_cells(results, row)) for _, row in ledger[is_tested].iterrows()],
        )
    if not is_tested.all():
        yield Table(
            "The claims that this run cannot test",
            "They name a model, a collection or a study that the run lacks. Where another one stands in, its figure "
            "is given without a verdict.",
            "Claim",
            [("", name) for name in ("Why not", "Paper", "Stand-in")],
            [(_claim(row), _untested_cells(results, row)) for _, row in ledger[~is_tested].iterrows()],
        )


def _claim(row: pd.Series) -> str:
    return f"{row['number']}. {row['claim']}"


def _figures(row: pd.Series) -> list[Cell]:
    """The paper's and ours."""
    paper = Cell() if pd.isna(row["paper"]) else Cell(decimals(row["paper"]))
    ours = Cell() if pd.isna(row["ours"]) else Cell(decimals(row["ours"]), interval(row["ci_low"], row["ci_high"]))
    return [paper, ours]


def _tested_cells(results: Results, row: pd.Series) -> list[Cell]:
    reason = row["reason"] if pd.isna(row["p_holm"]) else f"{row['reason']}; {p_value(row['p_holm'])}"
    queries = "" if pd.isna(row["queries"]) else f"; {row['queries']:.0f} queries"
    return [
        Cell(row["verdict"].capitalize(), f"({reason})", bold=True, is_text=True),
        *_figures(row),
        Cell(note=row["rule"], is_text=True),
        Cell(note=with_titles(results, row["setting"]) + queries, is_text=True),
    ]


def _untested_cells(results: Results, row: pd.Series) -> list[Cell]:
    where = f"({with_titles(results, row['setting'])})" if pd.notna(row["ours"]) else ""
    return [Cell(with_titles(results, row["reason"]), where, is_text=True), *_figures(row)]


def with_titles(results: Results, text: str) -> str:
    """An experiment's table has the config's names of collections and rankers, even within its sentences."""
    names = {entry["name"] for entry in [*results.config["datasets"], *results.config["rankers"]]}
    return re.sub(r"[\w.+-]+", lambda word: results.naming.title(word[0]) if word[0] in names else word[0], text)
