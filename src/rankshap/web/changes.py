"""Between the edits that a page sends and the library's."""

import re
from collections.abc import Mapping, Sequence
from math import isfinite
from numbers import Real
from typing import NamedTuple

from rankshap.edits.edit import Edit, replaced
from rankshap.edits.ranked_list import RankedList
from rankshap.edits.swapping import Swap
from rankshap.edits.texts import without_extents
from rankshap.errors import InputError
from rankshap.features.documents import DocId, Document
from rankshap.features.given import ID_FIELDS
from rankshap.games.build import Rules
from rankshap.web.questions import Change


class Texts(NamedTuple):
    query: str
    documents: list[Document]


def changed(ranked: RankedList, changes: Sequence[Change], rules: Rules) -> Texts:
    """The list after each change in turn."""
    query = ranked.query
    documents = ranked.documents
    for change in changes:
        if change.strike is not None:
            query, documents = _struck(change.strike, Texts(query, documents), rules)
        if change.query is not None:
            query = change.query
        new = {ranked.position(doc_id): fields for doc_id, fields in change.documents.items()}
        documents = [_with_fields(document, new.get(at, {})) for at, document in enumerate(documents)]
    return Texts(query, documents)


def _struck(word: str, texts: Texts, rules: Rules) -> Texts:
    """By the server's analyzer, so that exactly what the page marks as this word goes."""
    terms = {term for _, _, term in rules.analyzer(word)}

    def without_terms(text: str) -> str:
        return without_extents(text, [(start, end) for start, end, term in rules.analyzer(text) if term in terms])

    edit = Edit.of_text(f"strike out {word}", without_terms, "both" if rules.mask_query else "documents")
    struck = Texts(*edit.apply(*texts))
    if struck == texts:
        raise InputError(f"'{word:.80}' is not in the query or in any document")
    return struck


def _with_fields(document: Document, fields: Mapping[str, object]) -> Document:
    """A field that the page does not offer could be anything to the user's ranker, such as a path."""
    if not fields:
        return document
    offered = editable_fields(document)
    for name, value in fields.items():
        if name not in offered or isinstance(value, str) != isinstance(offered[name], str):
            raise InputError(f"the field '{name:.80}' of document '{document.id}' cannot be set to {value!r:.80}")
    return replaced(document, fields)


def editable_fields(document: Document) -> dict[str, str | float]:
    """Its texts, and its numbers."""
    fields = document.fields
    texts: dict[str, str | float] = {name: str(fields[name]) for name in document.text_fields}
    others = {name: value for name, value in fields.items() if name not in (*texts, *ID_FIELDS)}
    numbers = {name: float(value) for name, value in others.items() if isinstance(value, Real) and isfinite(value)}
    return texts | numbers


def swap_payload(swap: Swap, before: Texts) -> dict[str, object]:
    """`steps` leave out what is edited, as the page says that. An id such as 2 would there be taken for a rank."""
    places = "|".join(["the query", *(f"document {re.escape(str(doc_id))}" for doc_id in swap.changed)])
    steps = [re.sub(f" (to|from) ({places})$", "", str(edit)) for edit in swap.edits]
    return {"text": str(swap), "steps": steps, "change": _change_between(before, swap.query, swap.changed)}


def _change_between(before: Texts, query: str, documents: Mapping[DocId, Document]) -> dict[str, object]:
    """The `Change` that gives this query and these documents, as a page sends it."""
    old = {document.id: editable_fields(document) for document in before.documents if document.id in documents}
    new = {
        str(doc_id): {name: value for name, value in editable_fields(document).items() if value != old[doc_id][name]}
        for doc_id, document in documents.items()
    }
    change: dict[str, object] = {"documents": new}
    if query != before.query:
        change["query"] = query
    return change
