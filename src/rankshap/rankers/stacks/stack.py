"""A stack as the user describes it."""

import copy
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real

import numpy as np
import pandas as pd

from rankshap.errors import InputError
from rankshap.features.documents import Document
from rankshap.features.masking import Pieces
from rankshap.limits import check_whole_number
from rankshap.rankers import is_import_path, ranker_of_entry
from rankshap.rankers.adapters.function import name_of
from rankshap.rankers.base import Ranker, Traits
from rankshap.rankers.lexical.index import Index, index_when_needed
from rankshap.rankers.scorers import Scorer
from rankshap.rankers.stacks import rules
from rankshap.rankers.stacks.scorer import Plan, StackScorer
from rankshap.rankers.stacks.stages import passing, reranked
from rankshap.rankers.tabular import TableRanker
from rankshap.registry import choose, resolve, unknown


class Stack(Ranker):
    """Named signals, combined by a rule.

    Args:
        signals: by name, anything that `make_ranker` takes, or `"field:NAME"` for a numeric field.
        combine: `"rrf"`, weights by signal, a tabular model or its file, or a function from a DataFrame of
            documents by signals to their scores.
        normalise: for weights, `"minmax"` or `"zscore"` rescales each signal within the list first.
        rrf_constant: what reciprocal rank fusion adds to each rank.

    Example:
        >>> Stack({"bm25": "bm25", "clicks": "field:clicks"}, {"bm25": 1, "clicks": 0.01}).then(model, depth=20)
    """

    def __init__(
        self,
        signals: Mapping[str, object],
        combine: object = "rrf",
        *,
        normalise: str = "none",
        rrf_constant: float = rules.RRF_CONSTANT,
    ) -> None:
        if not isinstance(signals, Mapping) or not signals or not all(isinstance(name, str) for name in signals):
            raise InputError("a stack's signals are a mapping from names to rankers, with at least one")
        self.rule = _make_rule(combine, list(signals), normalise, rrf_constant)
        self.signals = list(signals)
        self.parts = {name: _make_part(name, signal) for name, signal in signals.items()}
        self.depths: dict[str, int] = {}
        self._others = pd.DataFrame(columns=self.signals, dtype=float)

    def then(self, ranker: object, depth: int, name: str | None = None) -> "Stack":
        """Add a stage that reorders the best documents.

        Args:
            ranker: anything that `make_ranker` takes.
            depth: how many of the best documents it gets. Documents that tie at the cut all pass.
            name: what it is called among the signals. By default "reranker", then "reranker 2" and so on.

        Returns:
            A new stack. This one stays as it is.
        """
        check_whole_number("a stage's depth", depth, least=1)
        name = name or (f"reranker {len(self.depths) + 1}" if self.depths else "reranker")
        if name in self.parts:
            raise InputError(f"the stack already has a signal called '{name}'")
        longer = self._with_parts({**self.parts, name: _make_part(name, ranker)})
        longer.depths = {**self.depths, name: int(depth)}
        return longer

    def signal(self, name: str) -> Ranker:
        """One signal or stage as a ranker of its own.

        Args:
            name: as the stack calls it.
        """
        return choose("signal", name, self.parts)

    @property
    def name(self) -> str:  # type: ignore[override]
        listed = self.rule.name
        if not isinstance(self.rule, rules.Weighted):  # whose name lists the signals already
            listed += f"({', '.join(self.signals)})"
        return ", then ".join([listed, *self.depths])

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        return joint_traits(part.traits for part in self.parts.values())

    def _with_parts(self, parts: Mapping[str, Ranker]) -> "Stack":
        changed = copy.copy(self)
        changed.parts = dict(parts)
        return changed

    def with_collection(self, open_index: Callable[[], Index]) -> "Stack":
        return self.with_each_part(lambda part: part.with_collection(open_index))

    def with_each_part(self, change: Callable[[Ranker], Ranker]) -> "Stack":
        return self._with_parts({name: change(part) for name, part in self.parts.items()})

    def cut(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        """As far as any signal reads. Each is bound to no more than it reads itself."""
        queries, texts = zip(*(part.cut(query, documents) for part in self.parts.values()))
        return max(queries, key=len), [max(starts, key=len) for starts in zip(*texts)]

    def rank(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        scores, _, _ = self.with_collection(index_when_needed(documents))._run(query, documents)
        return scores

    def _run(self, query: str, documents: Sequence[Document]) -> tuple[np.ndarray, pd.DataFrame, dict[str, list[int]]]:
        """The scores, the table of signals, and the documents that each stage got, in the order it got them."""
        doc_ids = [document.id for document in documents]
        table = pd.DataFrame({name: self.parts[name].rank(query, documents) for name in self.signals}, doc_ids)
        signals = [table[name].to_numpy()[None] for name in self.signals]
        scores = self.rule(rules.Table(signals, np.zeros((0, len(signals))), doc_ids))
        members = {}
        for name, depth in self.depths.items():
            passed = passing(scores, depth)
            members[name] = np.argsort(-scores[0], kind="stable")[: passed.sum()].tolist()
            rescored = np.zeros_like(scores)
            rescored[0, members[name]] = self.parts[name].rank(query, [documents[at] for at in members[name]])
            scores = reranked(scores, passed, rescored)
        return scores[0], table, members

    def among(self, query: str, candidates: Sequence[Document], shown: Sequence[Document]) -> "Stack":
        """The other candidates keep their signals, and a stage keeps as many places for the shown as they had."""
        ready = self.with_collection(index_when_needed(candidates))
        _, table, members = ready._run(query, candidates)
        places = {document.position for document in shown}
        seen = {name: [candidates[at] for at in members.get(name, range(len(candidates)))] for name in self.parts}
        narrowed = self._with_parts({name: part.among(query, seen[name], shown) for name, part in ready.parts.items()})
        narrowed.depths = {name: sum(each.position in places for each in seen[name]) for name in self.depths}
        narrowed._others = table[[document.position not in places for document in candidates]]
        return narrowed

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        scorers = {}
        for name, part in self.parts.items():
            read_query, texts = part.cut(query.text, [pieces.text for pieces in documents])
            read = [pieces.first(len(text)) for pieces, text in zip(documents, texts)]
            scorers[name] = part.bind(query.first(len(read_query)), read)
        originals = [pieces.document for pieces in documents if pieces.document is not None]
        doc_ids = [*(document.id for document in originals), *self._others.index]
        positions = np.array([document.position for document in originals])
        plan = Plan(self.signals, copy.copy(self.rule), self.depths, self._others.to_numpy(), doc_ids, positions)
        return StackScorer(scorers, plan)

    def describe(self) -> dict[str, object]:
        return {
            "name": self.name,
            "signals": {name: part.describe() for name, part in self.parts.items()},
            "combine": self.rule.name,
            "depths": self.depths,
        }

    def notes(self, query: str, documents: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(note for part in self.parts.values() for note in part.notes(query, documents)))


def joint_traits(of_parts: Iterable[Traits]) -> Traits:
    parts = list(of_parts)
    return Traits(
        cost=max(part.cost for part in parts),
        neural=any(part.neural for part in parts),
        paid=any(part.paid for part in parts),
        needs_collection=any(part.needs_collection for part in parts),
    )


def _make_part(name: str, signal: object) -> Ranker:
    try:
        return ranker_of_entry(signal)
    except ValueError as error:
        raise InputError(f"the stack's signal '{name}': {error}") from error


def _make_rule(combine: object, signals: list[str], normalise: str, rrf_constant: float) -> rules.Rule:
    if isinstance(combine, Mapping):
        return rules.Weighted(combine, signals, normalise)
    if normalise != "none":
        raise InputError("normalise goes with weights only")
    if isinstance(combine, str) and combine == "rrf":
        if not isinstance(rrf_constant, Real) or rrf_constant < 0:
            raise InputError(f"rrf_constant must be a number of at least 0, not {rrf_constant!r}")
        return rules.ReciprocalRank(rrf_constant)
    if isinstance(combine, str) and is_import_path(combine):
        combine = resolve("rule", combine, {})
    if isinstance(combine, str) and not os.path.splitext(combine)[1] and not os.path.exists(combine):
        raise unknown("rule", combine, ["rrf", "weights by signal", "a model's file", "module:function"])
    if isinstance(combine, str | os.PathLike) or hasattr(combine, "predict"):
        model = TableRanker(combine)
        return rules.RowByRow(model.name, lambda table: model(table.to_numpy(), table.columns), signals)
    if not callable(combine):
        raise InputError(f"a stack combines by 'rrf', weights, a tabular model or a function, not {combine!r:.60}")
    return rules.OfTable(name_of(combine), _naming_unknown_signals(combine, signals), signals)


def _naming_unknown_signals(
    rule: Callable[[pd.DataFrame], object], signals: list[str]
) -> Callable[[pd.DataFrame], object]:
    def checked(table: pd.DataFrame) -> object:
        try:
            return rule(table)
        except KeyError as error:
            raise unknown(f"signal in the rule '{name_of(rule)}':", error.args[0], signals) from error

    return checked
