"""One call of the library, from its arguments to its game and its explanations."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from rankshap import __version__
from rankshap.edits.explained import Originals
from rankshap.errors import InputError
from rankshap.explainers import Method, attribute, budget_for, early_budgets, find_explainer
from rankshap.explainers.pairwise import pair_budget, pairwise_values
from rankshap.explainers.problem import Attribution, Settings
from rankshap.explanation import Explanation, attach
from rankshap.features.analyzers import Analyzer, make_analyzer
from rankshap.features.documents import DocId
from rankshap.features.given import Documents, read_documents
from rankshap.games.build import Rules, Shortlist, best_of, list_game, whole_list
from rankshap.games.game import Game
from rankshap.limits import check_limit, check_whole_number
from rankshap.measures.grem import GREM, make_measure
from rankshap.progress import Progress, watching
from rankshap.rankers import make_ranker
from rankshap.rankers.base import Ranker, checked_scores
from rankshap.rankers.stacks.stack import Stack
from rankshap.results.assembly import Texts, numbers_of, texts_of
from rankshap.results.provenance import Provenance
from rankshap.results.result import CUT_QUERY_NOTE, ById, table_of_terms

PAIRWISE_DEPTH = 20  # `why_above` is answered in advance for every two of this many best documents

Relevance: TypeAlias = Iterable[float] | ById[float]


@dataclass
class ExplainCall:
    """The arguments of `explain`. They are checked when it is made, before any ranker is loaded."""

    query: str
    documents: Documents
    ranker: object
    method: Method
    budget: int | None
    seed: int
    analyzer: Analyzer | str | None
    by: str
    signal: str | None
    size: int | None
    include: Iterable[DocId]
    text_fields: Sequence[str] | None
    estimator: str
    measure: GREM | str
    relevance: Relevance | None
    tolerance: float | None
    mask_query: bool
    progress: Callable[[Progress], object] | None
    cancel: threading.Event | None
    options: Mapping[str, object]

    def __post_init__(self) -> None:
        candidates = read_documents(self.documents, self.text_fields)
        self.whole = whole_list(self.query, {str(document.id): document for document in candidates})
        include = [self.include] if isinstance(self.include, str | int) else self.include
        self.included = list(map(str, include))
        grades = grades_of(self.relevance, [document.id for document in candidates])
        analyzer = make_analyzer(self.analyzer)
        measure = make_measure(self.measure)
        self.rules = Rules(
            analyzer=analyzer,
            mask_query=self.mask_query,
            measure=measure,
            relevance=grades,
            by=self.by,
            contenders=PAIRWISE_DEPTH,
            included=self.included,
        )
        # The default budget depends on the game, so until there is one the least budget stands in for it.
        settings = Settings(1 if self.budget is None else self.budget, self.seed, self.estimator, self.tolerance)
        self.chosen = ChosenMethod(self.method, self.options, settings)
        if self.size is not None:
            check_whole_number("the size", self.size)
        check_limit("budget x documents", settings.budget * min(self.size or len(candidates), len(candidates)))
        self.built = make_ranker(self.ranker)
        self._ranker_and_rules(self.signal)  # refuses an unknown signal now

    def explanation(self) -> Explanation:
        with watching(self.progress, self.cancel):
            listed, ranks = _shortlist(self.whole, self.built, self.size, self.included)
            return self._explain(self._prepare(listed, ranks, self.signal))

    def estimates(self, scores: Sequence[float] | None) -> Iterator[Explanation]:
        with watching(self.progress, self.cancel):
            candidates = self.whole.candidates
            known = None
            if scores is not None:
                known = checked_scores(self.built.name, scores, len(candidates), candidates.__getitem__)
            listed, ranks = _shortlist(self.whole, self.built, self.size, self.included, known)
            if known is not None and self.signal is None:
                listed = replace(listed, scores={str(each.id): score for each, score in zip(candidates, known)})
            prepared = self._prepare(listed, ranks, self.signal)
            budgets = early_budgets(prepared.game, self.method, prepared.chosen.settings)
        last = prepared.chosen.settings.budget
        for budget in [*budgets, last]:
            later_calls = (last - budget) * len(listed.shown)
            # Neither may reach the caller's own code, which runs between the estimates.
            with watching(self.progress, self.cancel), prepared.game.ahead_of(later_calls):
                explanation = self._explain(replace(prepared, chosen=prepared.chosen.with_budget(budget)))
            yield explanation

    def why_above(self, first: str, second: str) -> pd.DataFrame:
        if first == second:
            raise InputError("choose two different documents")
        ranker, rules = self._ranker_and_rules(self.signal)
        with watching(self.progress, self.cancel):
            if ranker.traits.pointwise and rules.by == "words":
                listed = best_of(self.whole, np.zeros(len(self.whole.candidates)), 0, [first, second])
            else:
                listed, _ = _shortlist(self.whole, self.built, self.size, [*self.included, first, second])
            game = list_game(listed, ranker, rules)
            doc_ids = game.instance.doc_ids
            budget = self.budget or pair_budget(game)
            values, errors = pairwise_values(game, doc_ids.index(first), doc_ids.index(second), budget, self.seed)
        return table_of_terms(pd.Series(game.instance.words, game.instance.terms, object), values, errors)

    def _ranker_and_rules(self, signal: str | None) -> tuple[Ranker, Rules]:
        if signal is None:
            return self.built, self.rules
        if not isinstance(self.built, Stack):
            raise InputError(f"only a stack has signals, and '{self.built.name}' is none")
        return self.built.signal(signal), replace(self.rules, by="words" if self.by == "signals" else self.by)

    def _prepare(self, listed: Shortlist, ranks: dict[DocId, int], signal: str | None) -> "_Prepared":
        ranker, rules = self._ranker_and_rules(signal)
        started = time.perf_counter()
        game = list_game(listed, ranker, rules)
        chosen = self.chosen
        if self.budget is None:
            chosen = chosen.with_budget(budget_for(game, self.method, chosen.settings))
        return _Prepared(listed, ranks if signal is None else {}, signal, game, chosen, started)

    def _explain(self, prepared: "_Prepared") -> Explanation:
        game = prepared.game
        listed = prepared.listed
        ranker, rules = self._ranker_and_rules(prepared.signal)
        attribution = prepared.chosen.attribute(game)
        analyzer = self.analyzer if isinstance(self.analyzer, str) else getattr(rules.analyzer, "__name__", "custom")
        provenance: Provenance = {
            **prepared.chosen.provenance(attribution, rules, prepared.started),
            "ranker": ranker.describe(),
            "analyzer": analyzer,
            "mask_query": rules.mask_query,
            "by": rules.by,
            "candidates": len(listed.candidates),
            "included": self.included,
            "signal": prepared.signal,
        }
        texts = texts_of(game, listed, ranker, rules.mask_query)
        notes = [*attribution.notes, *ranker.notes(self.query, listed.shown), *_cut_notes(texts, self.query)]
        numbers = numbers_of(game, attribution, [document.id for document in listed.shown])
        explanation = Explanation(**numbers, **texts, ranks=prepared.ranks, provenance=provenance, notes=notes)

        def explain_signal(name: str) -> Explanation:
            return self._explain(self._prepare(listed, {}, name))

        originals = Originals(self.query, listed.candidates, ranker)
        return attach(explanation, game, originals, explain_signal if isinstance(self.built, Stack) else None)


@dataclass(frozen=True)
class _Prepared:
    """A call's game, with its budget settled."""

    listed: Shortlist
    ranks: dict[DocId, int]
    signal: str | None
    game: Game
    chosen: "ChosenMethod"
    started: float


@dataclass(frozen=True)
class ChosenMethod:
    """An explainer with its options and settings. It is checked when it is made, before any ranker is loaded."""

    method: Method
    options: Mapping[str, object]
    settings: Settings

    def __post_init__(self) -> None:
        find_explainer(self.method, self.options)

    def with_budget(self, budget: int) -> "ChosenMethod":
        return replace(self, settings=replace(self.settings, budget=budget))

    def attribute(self, game: Game) -> Attribution:
        return attribute(game, self.method, self.settings, **self.options)

    def provenance(self, attribution: Attribution, rules: Rules, started: float) -> Provenance:
        return {
            "budget": self.settings.budget,
            "seed": self.settings.seed,
            "estimator": attribution.estimator,
            "tolerance": self.settings.tolerance,
            "rankshap": __version__,
            "method": getattr(self.method, "__name__", str(self.method)),
            "options": {name: value for name, value in self.options.items() if isinstance(value, str | int | float)},
            "measure": rules.measure.describe(),
            "relevance": "scores" if rules.relevance is None else "judgments",
            "base_value": attribution.base_value,
            "seconds": round(time.perf_counter() - started, 3),
        }


def _shortlist(
    listed: Shortlist, ranker: Ranker, size: int | None, included: list[str], known: np.ndarray | None = None
) -> tuple[Shortlist, dict[DocId, int]]:
    """The documents to explain and, if they are not all of them, their ranks among all."""
    count = len(listed.candidates)
    if size is None or size >= count:
        return best_of(listed, np.zeros(count), count, included), {}
    scores = ranker.rank(listed.query, listed.candidates) if known is None else known
    shortlist = best_of(listed, scores, size, included)
    ranks = {each.id: 1 + int((scores > scores[each.position]).sum()) for each in shortlist.shown}
    return shortlist, ranks


def _cut_notes(texts: Texts, query: str) -> list[str]:
    notes = []
    if texts["cut_documents"]:
        notes.append(f"The ranker reads only the start of {len(texts['cut_documents'])} of the documents.")
    if texts["query"] != query:
        notes.append(CUT_QUERY_NOTE)
    return notes


def grades_of(relevance: Relevance | None, doc_ids: list[DocId]) -> dict[str, float] | None:
    if relevance is None:
        return None
    if isinstance(relevance, str | bytes | pd.DataFrame) or not isinstance(relevance, Iterable):
        raise InputError(f"relevance must be a list or a mapping from id, not {type(relevance).__name__}")
    if hasattr(relevance, "items"):
        grades = {str(doc_id): grade for doc_id, grade in relevance.items()}
        if grades and grades.keys().isdisjoint(map(str, doc_ids)):
            examples = f"compare '{next(iter(grades))}' with '{doc_ids[0]}'"
            raise InputError(f"relevance and the documents share no id: {examples}")
    else:
        values = list(relevance)
        if len(values) != len(doc_ids):
            raise InputError(f"relevance has {len(values)} values for {len(doc_ids)} documents")
        grades = dict(zip(map(str, doc_ids), values))
    try:
        return {doc_id: float(grade) for doc_id, grade in grades.items()}
    except (TypeError, ValueError) as error:
        raise InputError(f"every relevance must be a number: {error}") from error
