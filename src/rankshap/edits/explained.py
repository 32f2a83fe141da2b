"""From an explanation back to the list that it explains, under a ranker that the caller hands in."""

from collections.abc import Sequence

import numpy as np

from rankshap.edits.ranked_list import RankedList
from rankshap.errors import InputError
from rankshap.features.documents import Document
from rankshap.features.given import Documents, read_documents
from rankshap.rankers import make_ranker
from rankshap.rankers.base import Ranker
from rankshap.rankers.stacks.stack import Stack
from rankshap.results.result import Result

_SHARE_OF_SPREAD = 1e-3  # by which a score may differ from the saved one
_SHARE_OF_SIZE = 1e-5
_NEEDS_CANDIDATES = (
    "among candidates that the file does not hold: pass those as candidates= (in the command, --dataset or --docs), "
    "or call explain again"
)


def ranker_of(result: Result, ranker: object) -> Ranker:
    """Where one signal was explained, the whole stack may be handed in."""
    built = make_ranker(ranker)
    signal = result.provenance.get("signal")
    return built.signal(signal) if isinstance(built, Stack) and signal in built.parts else built


def read_candidates(result: Result, candidates: Documents) -> list[Document]:
    """As `explain` read them."""
    layouts = {document.text_fields for document in result.documents.values() if isinstance(document, Document)}
    documents = read_documents(candidates, layouts.pop() if len(layouts) == 1 else None)
    doc_ids = {str(document.id) for document in documents}
    if missing := [doc_id for doc_id in result.documents if str(doc_id) not in doc_ids]:
        raise InputError(f"the candidates lack the explained document '{missing[0]}'")
    if len(documents) != (count := result.provenance.get("candidates", len(documents))):
        raise InputError(f"the explained list had {count:,} candidates, and these are {len(documents):,}")
    return documents


def check_scores(result: Result, doc_ids: Sequence[str], scores: np.ndarray, has_candidates: bool) -> None:
    """Refuse a ranker that is not the one explained."""
    saved = result.scores.rename(str)
    again = scores[[list(doc_ids).index(doc_id) for doc_id in saved.index]]
    if not np.allclose(again, saved, atol=_SHARE_OF_SPREAD * np.ptp(saved), rtol=_SHARE_OF_SIZE):
        cause = f"they came from {result.provenance['ranker']}"
        if result.ranks and not has_candidates:
            cause += f", {_NEEDS_CANDIDATES}"
        raise InputError(f"this ranker does not give the saved scores; {cause}")


def ranked_again(result: Result, ranker: Ranker, query: str, candidates: Sequence[Document] | None) -> RankedList:
    """Without the candidates, the explained documents must do, which they do only if the others have no bearing."""
    ranked = RankedList(query, result.documents if candidates is None else candidates, ranker)
    check_scores(result, ranked.doc_ids, ranked.scores, candidates is not None)
    if candidates is None and result.ranks and not ranked.is_pointwise():
        raise InputError(f"'{ranker.name}' ranked these documents {_NEEDS_CANDIDATES}")
    return ranked
