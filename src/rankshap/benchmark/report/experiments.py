"""A section for each experiment that the run has."""

from collections.abc import Callable, Iterator

import pandas as pd

from rankshap.benchmark.experiments.common import AGREEMENTS, ALL_PAIRS
from rankshap.benchmark.report.claims import with_titles
from rankshap.benchmark.report.results import Results, capitalised
from rankshap.explainers import EXPLAINERS
from rankshap.views.document import Block, Section
from rankshap.views.names import label
from rankshap.views.typeset import Cell, Table, decimals, interval, listing

_GAMES = {"ndcg": "NDCG", "tau": "tau"}
_GREM_COLUMNS = {
    "grem": "A GREM",
    "relevance_sensitive": "Relevance sensitivity",
    "position_sensitive": "Position sensitivity",
    "sum_over_positions": "A sum over positions",
}


def _mean(row: pd.Series, prefix: str = "") -> Cell:
    return Cell(decimals(row[f"{prefix}mean"]), interval(row[f"{prefix}ci_low"], row[f"{prefix}ci_high"]))


def _yes_or_no(is_so: bool) -> Cell:
    return Cell("yes" if is_so else "no", is_text=True)


def _known_answers(results: Results, table: pd.DataFrame) -> Iterator[Block]:
    yield (
        "Here the right answer is known. Each ranker was built, on real passages, so that a few planted terms decide "
        "its order. A decoy is a word that stands in the best passages and has no effect."
    )
    kinds = table.drop_duplicates("planted")
    percents = (100 * table["mean"]).map("{:.0f}".format).groupby([table["explainer"], table["planted"]]).agg(", ".join)
    yield Table(
        "Planted terms that were found",
        "The percentage of the planted terms that stand among an explanation's top terms, at each of the budgets "
        f"{listing([f'{budget:,}' for budget in table['budget'].unique()])}. The lists are those of "
        f"{results.setting_of(table)}.",
        "Explainer",
        [
            ("", capitalised(with_titles(results, each.planted)) + " (lower is better)" * each.lower_is_better)
            for each in kinds.itertuples()
        ],
        [
            (label(explainer), [Cell(percents.get((explainer, kind), "")) for kind in kinds["planted"]])
            for explainer in table["explainer"].unique()
        ],
    )


def _sensitivity(results: Results, table: pd.DataFrame) -> Iterator[Block]:
    yield (
        "The paper leaves some choices open. Our defaults were fixed beforehand, and never moved toward its figures. "
        "The table shows what each other choice would do to fidelity."
    )
    explainers = [name for name in table if name in EXPLAINERS]
    yield Table(
        "Fidelity under each open choice",
        f"{results.setting_of(table)}. One choice is changed at a time, but for the last row. The distance is the root "
        "mean square of the gaps to the paper's figures for its five methods. The last column says whether those "
        "methods come out in the paper's order.",
        "Choice",
        [("", name) for name in [*map(label, explainers), "Distance", "The paper's order"]],
        [
            (
                f"{row['choice']}: {row['setting']}",
                [
                    *(Cell(decimals(row[name])) for name in [*explainers, "distance_to_paper"]),
                    _yes_or_no(row["papers_order"]),
                ],
            )
            for _, row in table.iterrows()
        ],
    )


def _references(results: Results, table: pd.DataFrame) -> Iterator[Block]:
    (entry,) = (each for each in results.config["experiments"] if each["name"] == "deepshap")
    yield (
        f"{label(entry.get('options', {}).get('method', 'deepshap'))} measures each document against a reference. The "
        "paper says that the attributions change much with that choice. The five references are made of unknown "
        "tokens, of the commonest words (lowest-idf), of the words least likely under the query, of a random "
        "document, and of one from the bottom of the list."
    )
    yield Table(
        "Agreement between references",
        f"Means with 95% intervals, for {results.setting_of(table)}. 1 is full agreement. A few large values can carry "
        "Pearson's correlation alone.",
        "References",
        [("", capitalised(agreement.label)) for agreement in AGREEMENTS.values()],
        [
            (
                "all pairs" if row["first"] == ALL_PAIRS else f"{row['first']} and {row['second']}",
                [_mean(row, agreement.prefix) for agreement in AGREEMENTS.values()],
            )
            for _, row in table.iterrows()
        ],
    )


def _agreement(results: Results, table: pd.DataFrame) -> Iterator[Block]:
    pairs = table[table["first"] != ALL_PAIRS]
    means = pairs.set_index(["first", "second"])["mean"].map(decimals)
    explainers = list(dict.fromkeys([*pairs["first"], *pairs["second"]]))
    yield Table(
        "Agreement between explainers",
        f"The mean of Pearson's correlation between two explainers' attributions, for {results.setting_of(table)}. "
        "A column's number is that of a row.",
        "Explainer",
        [("", str(number)) for number in range(1, len(explainers))],
        [
            (
                f"{number}. {results.naming.title(name)}",
                [Cell(means.get((other, name), "")) for other in explainers[:-1]],
            )
            for number, name in enumerate(explainers, 1)
        ],
    )


def _randomisation(results: Results, table: pd.DataFrame) -> Iterator[Block]:
    yield (
        "An explanation of a model must change when the model does. So the ranker's weights are made random, from "
        "the top layer down, and each explainer is run again."
    )
    yield Table(
        "Attributions under random weights",
        "Pearson's correlation with the trained ranker's attributions, with its 95% interval, for "
        f"{results.setting_of(table)}. Lower is better. The first column shows what the seed alone does.",
        "Explainer",
        [("Made random", stage) for stage in table["randomised"].unique()],
        [
            (label(explainer), [_mean(row) for _, row in rows.iterrows()])
            for explainer, rows in table.groupby("explainer", sort=False)
        ],
    )


def _axioms(results: Results, table: pd.DataFrame) -> Iterator[Block]:
    table = table.assign(who=table["explainer"].map(label) + ", against " + table["game"].map(_GAMES))
    yield Table(
        "The four axioms",
        f"Tried on {table['games'].max():,} rankers and lists that are small enough to score every mask. A mask's "
        "worth is the NDCG of the order that it gives, or its tau. A search can refute an axiom, but cannot prove one.",
        "Explainer",
        [("", axiom.capitalize()) for axiom in table["axiom"].unique()],
        [(who, [_axiom_cell(row) for _, row in rows.iterrows()]) for who, rows in table.groupby("who", sort=False)],
    )
    yield Table(
        "A counterexample to each axiom that fails",
        "The smallest among the cases tried.",
        "Explainer and axiom",
        [("", "Counterexample")],
        [
            (f"{each.who}: {each.axiom}", [Cell(each.counterexample, is_text=True)])
            for each in table[~table["holds"]].itertuples()
        ],
        is_folded=True,
    )


def _axiom_cell(row: pd.Series) -> Cell:
    if row["holds"]:
        return Cell("met", f"(in all {row['checks']:,} checks)", bold=True, is_text=True)
    return Cell("fails", f"(in {row['failures']:,} of {row['checks']:,})", is_text=True)


def _grem_form(results: Results, table: pd.DataFrame) -> Iterator[Block]:
    yield Table(
        "Which measures have both sensitivities",
        f"Tried on all {table['lists'].max():,} short lists of grades. A GREM that lacks one would refute sufficiency. "
        "A measure that has both and is no sum over positions refutes necessity.",
        "Measure",
        [("", name) for name in [*_GREM_COLUMNS.values(), "Counterexample"]],
        [
            (
                row["measure"],
                [*map(_yes_or_no, row[list(_GREM_COLUMNS)]), Cell(note=row["counterexample"], is_text=True)],
            )
            for _, row in table.fillna({"counterexample": ""}).iterrows()
        ],
    )


_SECTIONS: dict[str, tuple[str, Callable[[Results, pd.DataFrame], Iterator[Block]]]] = {
    "known-answers": ("Known answers", _known_answers),
    "sensitivity": ("Why the figures differ", _sensitivity),
    "deepshap": ("Agreement across references", _references),
    "agreement": ("Agreement between explainers", _agreement),
    "randomisation": ("Random weights", _randomisation),
    "axioms": ("The axioms", _axioms),
    "grem": ("The GREM form", _grem_form),
}


def experiment_sections(results: Results) -> Iterator[Section]:
    for name, (title, blocks_of) in _SECTIONS.items():
        if (table := results.experiment(name)) is not None:
            yield Section(title, list(blocks_of(results, table)))
