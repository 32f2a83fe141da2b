"""What a diagnosed run keeps of every query, so that it can be compared with another when both rankers are gone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd

from rankshap.diagnosis.comparison_weights import signal_weights, word_weights
from rankshap.edits.ranked_list import RankedList
from rankshap.edits.texts import shortened
from rankshap.errors import InputError
from rankshap.evaluation.judged import Metric, best_first
from rankshap.storage import JsonObject, PathLike, read_stored, strict_json, write_text

FORMAT = "rankshap-run"
VERSION = 1
FILE_NAME = "run.json"
SHOWN_DOCUMENTS = 10
_LONGEST_EXCERPT = 400  # characters
_WORDS_OF_A_PAIR = 4


@dataclass(frozen=True)
class QueryRecord:
    """One query of a run.

    Attributes:
        scores: of all its candidates, by document id.
        grades: all its judgments, of candidates or not.
        excerpts: how its best documents begin.
        signals: each signal's weight, if the ranker is a stack.
        words: each query word's weight.
    """

    query: str
    scores: dict[str, float]
    grades: dict[str, float]
    excerpts: dict[str, str]
    signals: dict[str, float]
    words: dict[str, float]

    def to_dict(self) -> dict[str, object]:
        return dict(vars(self))

    @classmethod
    def from_dict(cls, stored: JsonObject) -> Self:
        def numbers(name: str) -> dict[str, float]:
            return {key: float(value) for key, value in stored[name].items()}

        excerpts = {doc_id: str(text) for doc_id, text in stored["excerpts"].items()}
        return cls(
            str(stored["query"]), numbers("scores"), numbers("grades"), excerpts, numbers("signals"), numbers("words")
        )


def record_query(ranked: RankedList, grades: Mapping[str, float], metric: Metric | None = None) -> QueryRecord:
    """The documents down to the metric's cutoff get an excerpt, and at least the best ten."""
    scores = dict(zip(ranked.doc_ids, ranked.scores.tolist()))
    texts = dict(zip(ranked.doc_ids, ranked.documents))
    cutoff = metric.cutoff if metric else None
    depth = max(SHOWN_DOCUMENTS, cutoff or 0)
    excerpts = {doc_id: shortened(texts[doc_id], _LONGEST_EXCERPT) for doc_id in best_first(scores)[:depth]}
    signals = signal_weights(ranked)
    grades = {doc_id: float(grade) for doc_id, grade in grades.items()}
    return QueryRecord(ranked.query, scores, grades, excerpts, signals, word_weights(ranked, signals))


class PairRecord(NamedTuple):
    """A misranked pair that the diagnosis explained, with the words that do most to put `upper` above."""

    upper: str
    lower: str
    words: list[str]

    @classmethod
    def of(cls, upper: str, lower: str, terms: pd.DataFrame) -> "PairRecord":
        lifting = terms[terms["attribution"] > 0].nlargest(_WORDS_OF_A_PAIR, "attribution")
        return cls(upper, lower, lifting["word"].tolist())


@dataclass(frozen=True, repr=False)
class RunRecord:
    """A whole run.

    Attributes:
        ranker: what it says of itself.
        findings: those that do harm, each with a `kind`, a `subject` and an `effect` on the metric.
        pairs: by query id, for the worst queries.
    """

    ranker: JsonObject
    metric: str
    queries: dict[str, QueryRecord]
    findings: list[JsonObject] = field(default_factory=list)
    pairs: dict[str, list[PairRecord]] = field(default_factory=dict)

    def save(self, folder: PathLike) -> None:
        content = {
            "format": FORMAT,
            "format_version": VERSION,
            "ranker": self.ranker,
            "metric": self.metric,
            "findings": self.findings,
            "pairs": {query_id: [pair._asdict() for pair in pairs] for query_id, pairs in self.pairs.items()},
            "queries": {query_id: record.to_dict() for query_id, record in self.queries.items()},
        }
        write_text(Path(folder, FILE_NAME), strict_json(content))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """From a diagnosis's folder, or from the `run.json` in it."""
        file = Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
        if Path(path).is_dir() and not file.exists():
            raise InputError(f"{path} has no {FILE_NAME}: it must be a folder that `rankshap diagnose` has finished")
        content = read_stored(file, FORMAT, VERSION)
        try:
            queries = {query_id: QueryRecord.from_dict(stored) for query_id, stored in content["queries"].items()}
            ranker = {**content["ranker"], "name": str(content["ranker"]["name"])}
            findings = [{**each, "kind": each["kind"], "subject": each["subject"]} for each in content["findings"]]
            pairs = {key: [PairRecord(**pair) for pair in stored] for key, stored in content.get("pairs", {}).items()}
            return cls(ranker, content["metric"], queries, findings, pairs)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{file} is damaged: {error!r}") from error
