"""A diagnosis as plain data."""

from dataclasses import dataclass, field
from functools import cached_property
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankshap.diagnosis.comparison_records import RunRecord
from rankshap.evaluation.judged import best_first
from rankshap.evaluation.significance import Interval
from rankshap.features.documents import Document
from rankshap.storage import JsonObject

NO_INTERVAL = Interval(nan, nan, nan)
FINDING_COLUMNS = (
    "kind", "subject", "effect", "ci_low", "ci_high", "queries", "harms", "p_value", "judged_effect",
    "leans", "moved", "moved_low", "moved_high", "moved_p_value", "moved_queries", "moved_by",
    "edit", "setting", "value", "better",
)  # fmt: skip
_WORDS_IN_A_CELL = 3


class Loss(NamedTuple):
    """How far a query's metric lies below the best that its judgments allow, in four parts that add up."""

    not_retrieved: float  # relevant documents that are not among the candidates
    not_passed_on: float  # relevant candidates that never reached a stack's last stage
    misranked: float  # relevant documents below ones that were judged worse
    unjudged: float  # relevant documents below unjudged ones, which cannot be called wrong

    @property
    def total(self) -> float:
        return sum(self)


LOSS_LABELS = {
    "not_retrieved": "never retrieved",
    "not_passed_on": "cut before the last stage",
    "misranked": "ranked below worse documents",
    "unjudged": "ranked below unjudged documents",
}


@dataclass(eq=False)
class ExplainedPair:
    """Why `upper` is above `lower`. Each table has `word`, `attribution` and `standard_error`, largest effect first.

    Positive values put `upper` above. The terms are those of the analyzer `words`.
    """

    upper: str
    lower: str
    cost: float  # what the metric would gain if they swapped places; NaN without judgments
    terms: pd.DataFrame
    signals: pd.DataFrame | None = None  # of a stack
    fields: pd.DataFrame | None = None  # of documents that have several


@dataclass(eq=False)
class RankedQuery:
    """One query with its candidates. `documents` and `scores` are in the order that the ranker was given them."""

    query_id: str
    text: str
    documents: list[Document]  # whole, with string ids
    scores: np.ndarray
    grades: dict[str, float] = field(default_factory=dict)  # all its judgments, of candidates or not
    value: float = nan  # of the metric; NaN if it has no judgments
    loss: Loss | None = None
    signals: pd.DataFrame = field(default_factory=pd.DataFrame)  # by document id; NaN where a stage did not see it
    read: dict[str, int] = field(default_factory=dict)  # for each document that was cut, the characters read
    pairs: list[ExplainedPair] = field(default_factory=list)
    held_out: bool = False  # whether it served to confirm findings, and not to suggest them

    @cached_property
    def order(self) -> list[str]:
        """Document ids, best first."""
        return best_first(dict(zip(self.by_id, self.scores.tolist())))

    @cached_property
    def ranks(self) -> dict[str, int]:
        return {doc_id: place for place, doc_id in enumerate(self.order, 1)}

    @cached_property
    def by_id(self) -> dict[str, Document]:
        return {str(document.id): document for document in self.documents}


class Example(NamedTuple):
    """A document that a finding's edit moved, on a held-out query."""

    query_id: str
    doc_id: str
    rank_before: int
    rank_after: int
    metric_change: float = nan  # of the whole query
    excerpt: str = ""  # what the edit cut from this document, if anything


@dataclass(eq=False)
class Finding:
    """A suspected cause, and what its edit did on held-out queries. P-values are corrected for the number tried.

    Attributes:
        kind: such as "word", "phrase", "cues", "boilerplate", "echo", "length", "signal", "field" or "setting".
        subject: which one.
        edit: what was tried, as an instruction.
        harms: whether the edit is confirmed to raise the metric. `effect` is by how much; NaN if it was not measured.
        judged_effect: the same change with unjudged documents left out of both lists.
        leans: whether the edit `moved_by` is confirmed to move documents. `moved` is the places that the `movers`
            fell: the edited documents, or the best ones if the edit was to the whole list.
        setting: the ranker's setting that is the cause, if any, with its `value` and a `better` one.
        terms: the terms behind it, for marking in texts.
        mended: the misranked pairs that the edit puts right, each as query id, upper and lower document.
    """

    kind: str
    subject: str
    edit: str
    harms: bool = False
    effect: Interval = NO_INTERVAL
    p_value: float = nan
    judged_effect: float = nan
    queries: int = 0
    leans: bool = False
    moved_by: str = ""
    movers: str = ""
    moved: Interval = NO_INTERVAL
    moved_p_value: float = nan
    moved_queries: int = 0
    setting: str = ""
    value: str = ""
    better: str = ""
    terms: list[str] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    mended: list[tuple[str, str, str]] = field(default_factory=list)


class Triple(NamedTuple):
    """A training example, under the column names of sentence-transformers."""

    anchor: str
    positive: str
    negative: str


@dataclass(eq=False)
class Diagnosis:
    """Where a ranker fails on a run, and why.

    Attributes:
        metric: its name in ir_measures.
        queries: by id, in the order given.
        findings: the confirmed ones, the most harmful first, and then those that the ranker only leans on.
        unconfirmed: what was suspected and tried, but failed both tests.
        provenance: the ranker, the dataset, the settings and the cost.
        notes: what a reader should know about this diagnosis, such as that few queries were held out.
        record: what `rankshap.compare` reads.
    """

    metric: str
    queries: dict[str, RankedQuery]
    findings: list[Finding] = field(default_factory=list)
    unconfirmed: list[Finding] = field(default_factory=list)
    provenance: JsonObject = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    record: RunRecord | None = None

    @property
    def judged(self) -> list[RankedQuery]:
        """The queries that have judgments, the largest loss first. Empty for a run without any."""
        scored = [(query.loss.total, query) for query in self.queries.values() if query.loss is not None]
        return [query for _, query in sorted(scored, key=lambda each: -each[0])]

    @property
    def value(self) -> float:
        """The metric's mean over the judged queries; NaN if there are none."""
        return float(np.mean([query.value for query in self.judged])) if self.judged else nan

    @property
    def loss(self) -> Loss | None:
        """The mean over the judged queries."""
        losses = [query.loss for query in self.queries.values() if query.loss is not None]
        return Loss(*np.mean(losses, axis=0).tolist()) if losses else None

    def queries_table(self) -> pd.DataFrame:
        """The table of `queries.csv`.

        Returns:
            One row for each query, the largest loss first, with its costliest pair.
        """
        unjudged = [query for query in self.queries.values() if query.loss is None]
        return _table([_query_row(query, self.metric) for query in [*self.judged, *unjudged]])

    def findings_table(self) -> pd.DataFrame:
        """The table of `findings.csv`.

        Returns:
            One row for each confirmed finding, the most harmful first.
        """
        return _table(list(map(_finding_row, self.findings)), list(FINDING_COLUMNS))

    def triples(self) -> list[Triple]:
        """Training examples from the misranked pairs that were explained, or that a confirmed edit puts right.

        Returns:
            Triples of a query, a better and a worse document. Both are judged, so a document that nobody has looked
            at is never a negative.
        """
        explained = [(query.query_id, pair.upper, pair.lower) for query in self.judged for pair in query.pairs]
        triples = []
        for query_id, upper, lower in [*(pair for finding in self.findings for pair in finding.mended), *explained]:
            query = self.queries[query_id]
            if upper in query.grades and query.by_id[upper] != query.by_id[lower]:
                triples.append(Triple(query.text, str(query.by_id[lower]), str(query.by_id[upper])))
        return list(dict.fromkeys(triples))

    def __repr__(self) -> str:
        metric = f"{self.metric} {self.value:.4f}" if self.judged else "no judgments"
        return f"<Diagnosis of {len(self.queries)} queries: {metric}, {len(self.findings)} findings>"


def _table(rows: list[dict[str, object]], columns: list[str] | None = None) -> pd.DataFrame:
    """Texts stay Python's own strings, since Arrow's cannot hold half an emoji."""
    table = pd.DataFrame(rows, columns=columns, dtype=object)
    numbers = {name: type(rows[0][name]) for name in table if rows and not isinstance(rows[0][name], str)}
    return table.astype(numbers)


def _query_row(query: RankedQuery, metric: str) -> dict[str, object]:
    loss = query.loss or Loss(nan, nan, nan, nan)
    row = {"query_id": query.query_id, "query": query.text, metric: query.value, "loss": loss.total, **loss._asdict()}
    row |= {"held_out": query.held_out, "upper": "", "lower": "", "pair_cost": nan, "words": ""}
    if query.pairs:
        pair = query.pairs[0]
        words = pair.terms["word"][pair.terms["attribution"] > 0].head(_WORDS_IN_A_CELL)
        row |= {"upper": pair.upper, "lower": pair.lower, "pair_cost": pair.cost, "words": " | ".join(words)}
    return row


def _finding_row(finding: Finding) -> dict[str, object]:
    effect = dict(zip(("effect", "ci_low", "ci_high"), finding.effect))
    moved = dict(zip(("moved", "moved_low", "moved_high"), finding.moved))
    return {**vars(finding), **effect, **moved}
