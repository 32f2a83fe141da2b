"""An explanation's documents as the terminal and the page both show them."""

from collections.abc import Sequence
from typing import NamedTuple

from rankshap.features.analyzers import Span, written_form
from rankshap.features.documents import DocId, Document
from rankshap.features.given import ID_FIELDS, is_missing
from rankshap.features.text import segments, spans_between
from rankshap.results.result import Result


class Marked(NamedTuple):
    """A feature's word between the punctuation and space that go with it. Other text has no word and no term."""

    before: str
    word: str
    after: str
    term: str | None


def marked_pieces(text: str, spans: Sequence[Span]) -> list[Marked]:
    return [_marked(piece, term) for piece, term in segments(text, spans)]


def _marked(piece: str, term: str | None) -> Marked:
    if term is None:
        return Marked(piece, "", "", None)
    before, word, after = piece.partition(written_form(piece) or piece or " ")  # an empty separator is an error
    return Marked(before, word, after, term)


def text_fields(result: Result, doc_id: DocId) -> dict[str, list[Marked]]:
    """By name. A plain text has the name ""."""
    document = result.documents[doc_id]
    spans = result.spans.get(doc_id, [])
    if not isinstance(document, Document) or document.is_plain:
        return {"": marked_pieces(document, spans)}
    fields = {}
    for name, (first, last) in document.extents.items():
        fields[name] = marked_pieces(document[first:last], spans_between(spans, first, last))
    return fields


def other_fields(result: Result, doc_id: DocId) -> dict[str, str]:
    document = result.documents[doc_id]
    if not isinstance(document, Document):
        return {}
    hidden = (*document.text_fields, *ID_FIELDS)
    return {name: str(value) for name, value in document.fields.items() if name not in hidden and not is_missing(value)}


def which_list(result: Result) -> str:
    """Empty if all the candidates are shown in the ranker's own order."""
    facts = result.provenance
    shown = len(result.documents)
    candidates = facts.get("candidates", 0)
    if facts.get("signal"):
        return f"The stack's {shown} documents, in the order that its signal '{facts['signal']}' alone gives them."
    if shown >= candidates:
        return ""
    top = 0
    while top < shown and result.rank_of(result.order[top]) <= top + 1:
        top += 1
    deep = [f"{doc_id} at rank {result.rank_of(doc_id)}" for doc_id in result.order[top:]]
    return f"The ranker's top {top} of {candidates} candidates" + (f", and {', '.join(deep)}." if deep else ".")
