"""One query in two diagnosed runs: how its documents moved, and whose weight changed."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankshap.diagnosis.comparison_records import PairRecord, QueryRecord
from rankshap.edits.texts import phrase_terms
from rankshap.evaluation.judged import best_first


@dataclass(frozen=True, eq=False)
class QueryChange:
    """How one query's ranking differs between two runs.

    Attributes:
        query_id: The query's id.
        query: Its text.
        before: Its metric in the first run.
        after: Its metric in the second run.
        documents: A row for each document near the top of either run. `rank_before` and `rank_after` are missing
            where it was no candidate, `grade` is NaN if it is unjudged, and `text` is how it begins.
        weights: A row for each signal and each query word, largest change first, with the columns `kind`, `name`,
            `before`, `after` and `change`. In each run the signals' weights add up to 1, and so do the words'.
        pair: Two documents that only the worse run has in the wrong order, if its diagnosis explained such a pair.
    """

    query_id: str
    query: str
    before: float
    after: float
    documents: pd.DataFrame
    weights: pd.DataFrame
    pair: PairRecord | None = None

    @property
    def change(self) -> float:
        """The metric in the second run minus that in the first."""
        return self.after - self.before

    @property
    def decisive(self) -> pd.DataFrame:
        """Two rows of `documents`: the relevant one whose move weighs most, and a worse one that went the other way."""
        table = self.documents
        discounts = 1 / np.log2(1 + table[["rank_before", "rank_after"]].astype(float).fillna(np.inf))
        moves = (discounts["rank_after"] - discounts["rank_before"]) * np.sign(self.change)  # positive with the metric
        grades = table["grade"].fillna(0).clip(lower=0)
        effects = grades * moves
        if not effects.max() > 0:
            return table.iloc[:0]
        relevant = effects.idxmax()
        opposed = (grades[relevant] - grades).clip(lower=0) * -moves
        if opposed.max() > 0:
            return table.loc[[relevant, opposed.idxmax()]]
        return table.loc[[relevant]]


def document_table(first: QueryRecord, second: QueryRecord) -> pd.DataFrame:
    texts = first.excerpts | second.excerpts
    columns = {
        "rank_before": _ranks(first),
        "rank_after": _ranks(second),
        "grade": pd.Series(first.grades, dtype=float),
        "text": pd.Series(texts, dtype=object),
    }
    table = pd.DataFrame(columns, pd.Index(list(texts), name="doc_id", dtype=object))
    return table.sort_values(["rank_after", "rank_before"])


def flipped_pair(pairs: list[PairRecord], scores: Mapping[str, float]) -> PairRecord | None:
    return next((pair for pair in pairs if scores.get(pair.lower, -np.inf) > scores.get(pair.upper, -np.inf)), None)


def _ranks(record: QueryRecord) -> pd.Series:
    return pd.Series(range(1, len(record.scores) + 1), best_first(record.scores), dtype="Int64")


def weight_table(first: QueryRecord, second: QueryRecord, signals: tuple[dict[str, float], ...]) -> pd.DataFrame:
    """A word that the two runs write differently goes by its spelling in the second."""
    spellings = {phrase_terms(word): word for word in second.words}
    first_words = {spellings.get(phrase_terms(word), word): weight for word, weight in first.words.items()}
    tables = {"signal": weight_changes(*signals), "word": weight_changes(first_words, second.words)}
    table = pd.concat(tables, names=["kind", "name"]).reset_index()
    return table.sort_values("change", key=abs, ascending=False, kind="stable", ignore_index=True)


def weight_changes(before: Mapping[str, float], after: Mapping[str, float]) -> pd.DataFrame:
    """What one run lacks has no weight there."""
    names = pd.Index(list({**before, **after}), dtype=object)
    table = pd.DataFrame({"before": dict(before), "after": dict(after)}, names, dtype=float).fillna(0.0)
    return table.assign(change=table["after"] - table["before"])
