"""From an explanation back to the list and the game that it explains."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankshap.edits.ranked_list import RankedList
from rankshap.errors import InputError
from rankshap.features.analyzers import Analyzer
from rankshap.features.documents import Document
from rankshap.features.given import Documents, read_documents
from rankshap.features.text import spans_between
from rankshap.games.build import Rules, best_of, list_game, whole_list
from rankshap.games.game import Game
from rankshap.rankers import make_ranker
from rankshap.rankers.agreement import reproduces
from rankshap.rankers.base import Ranker
from rankshap.rankers.stacks.stack import Stack
from rankshap.results.result import Result

NEEDS_RANKER = "this needs the ranker, which a saved explanation does not hold: pass ranker= (in the command, --ranker)"
_NEEDS_CANDIDATES = (
    "among candidates that the file does not hold: pass those as candidates= (in the command, --dataset or --docs), "
    "or call explain again"
)


@dataclass
class Originals:
    """What `explain` was given: the query and all the candidates, uncut, and the ranker. No file holds these."""

    query: str
    candidates: Sequence[Document]
    ranker: Ranker

    @cached_property
    def ranked(self) -> RankedList:
        return RankedList(self.query, self.candidates, self.ranker)


def ranked_list_of(
    result: Result, originals: Originals | None, ranker: object, candidates: Documents | None
) -> RankedList:
    """Without the candidates, the explained documents must do, which they do only if the others have no bearing."""
    if result.unit == "feature":
        raise InputError("feature vectors have no text to edit: change the rows, and call explain_features again")
    if ranker is None:
        if originals is None:
            raise InputError(NEEDS_RANKER)
        return originals.ranked
    built = _ranker_of(result, ranker)
    query = result.query if originals is None else originals.query
    everyone = _all_candidates(result, originals, candidates)
    ranked = RankedList(query, result.documents if everyone is None else everyone, built)
    _check_scores(result, ranked.doc_ids, ranked.scores, everyone is not None)
    if everyone is None and result.ranks and not ranked.is_pointwise():
        raise InputError(f"'{built.name}' ranked these documents {_NEEDS_CANDIDATES}")
    return ranked


def rebuilt_game(result: Result, originals: Originals | None, ranker: object, candidates: Documents | None) -> Game:
    """The explanation's game, with a ranker that the caller hands in."""
    if result.unit == "feature":
        raise InputError("a saved explanation holds no feature vectors: call explain_features again")
    rules = Rules(_saved_analyzer(result), result.provenance["mask_query"], by=result.provenance.get("by", "words"))
    everyone = _all_candidates(result, originals, candidates)
    uncut = {str(document.id): document for document in everyone or []}
    explained = {str(doc_id): text for doc_id, text in result.documents.items()}
    whole = whole_list(result.query, uncut | explained)
    listed = best_of(whole, np.zeros(len(whole.candidates)), 0, explained)
    game = list_game(listed, _ranker_of(result, ranker), rules)
    _check_scores(result, game.instance.doc_ids, game.payoff.unmasked, everyone is not None)
    return game


def _saved_analyzer(result: Result) -> Analyzer:
    """A file holds no analyzer, but it holds the spans that the analyzer gave for each text."""
    spans_of = {result.query: result.query_spans}
    for doc_id, text in result.documents.items():
        extents = list(text.extents.values()) if isinstance(text, Document) else [(0, len(text))]
        for first, last in extents:
            spans_of[text[first:last]] = spans_between(result.spans[doc_id], first, last)
    return lambda text: spans_of.get(text, [])


def _ranker_of(result: Result, ranker: object) -> Ranker:
    """Where one signal was explained, the whole stack may be handed in."""
    built = make_ranker(ranker)
    signal = result.provenance.get("signal")
    if isinstance(built, Stack) and signal is not None and signal in built.parts:
        return built.signal(signal)
    return built


def _all_candidates(
    result: Result, originals: Originals | None, candidates: Documents | None
) -> Sequence[Document] | None:
    """Those handed in, read as `explain` read them, or else the original ones if they are at hand."""
    if candidates is None:
        return None if originals is None else originals.candidates
    layouts = {document.text_fields for document in result.documents.values() if isinstance(document, Document)}
    documents = read_documents(candidates, layouts.pop() if len(layouts) == 1 else None)
    doc_ids = {str(document.id) for document in documents}
    if missing := [doc_id for doc_id in result.documents if str(doc_id) not in doc_ids]:
        raise InputError(f"the candidates lack the explained document '{missing[0]}'")
    count = result.provenance.get("candidates", len(documents))
    if len(documents) != count:
        raise InputError(f"the explained list had {count:,} candidates, and these are {len(documents):,}")
    return documents


def _check_scores(result: Result, doc_ids: Sequence[str], scores: np.ndarray, has_candidates: bool) -> None:
    """Refuse a ranker that is not the one explained."""
    saved = result.scores.rename(str)
    again = scores[[list(doc_ids).index(doc_id) for doc_id in saved.index]]
    if not reproduces(again, saved.to_numpy()):
        cause = f"they came from {result.provenance['ranker']}"
        if result.ranks and not has_candidates:
            cause += f", {_NEEDS_CANDIDATES}"
        raise InputError(f"this ranker does not give the saved scores; {cause}")
