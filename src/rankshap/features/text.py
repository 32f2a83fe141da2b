"""A query and its documents as features."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

import numpy as np

from rankshap.errors import InputError
from rankshap.features.analyzers import Analyzer, Span, words, written_form
from rankshap.features.documents import FIELD_SEPARATOR, Document, as_document
from rankshap.features.instance import Instance, check_documents, check_features
from rankshap.features.masking import ALWAYS, Pieces
from rankshap.limits import check_limit

# A passage comes back at each list size, for other queries and in each step of a search for edits.
# These bound the memory that its spans take.
_MOST_CACHED_TEXTS = 1024
_LONGEST_CACHED_TEXT = 2000  # characters
_cached_words = lru_cache(maxsize=_MOST_CACHED_TEXTS)(words)


class TextInstance(Instance):
    """The words of a query and its documents.

    Documents are sorted by text, so that no estimate depends on their ids or on the order they came in.

    Attributes:
        query: its text, as far as the ranker reads it.
        documents: likewise, in the order of `doc_ids`.
        query_spans: the analyzer's spans of the query.
        spans: those of each document.
        query_features: the features that stand in the query.
    """

    unit = "word"

    def __init__(
        self, query: str, documents: Mapping[str, str], analyzer: Analyzer = words, mask_query: bool = True
    ) -> None:
        check_texts(query, documents)
        given = {doc_id: as_document(doc_id, text, at) for at, (doc_id, text) in enumerate(documents.items())}
        doc_ids = sorted(given, key=given.__getitem__)
        self.query = query
        self.documents = [given[doc_id] for doc_id in doc_ids]
        self.texts = [str(document) for document in self.documents]
        self.query_spans = _checked_spans(query, analyzer)
        masked_query_spans = self.query_spans if mask_query else []
        shared = _numbered(term for _, _, term in masked_query_spans)
        index = dict(shared)
        self.query_pieces = _pieces(query, masked_query_spans, shared)
        self.spans: list[list[Span]] = []
        self.pieces: list[Pieces] = []
        pair_terms = []
        frequencies = []
        for document, text in zip(self.documents, self.texts):
            spans = _field_spans(document, analyzer)
            held = dict.fromkeys(shared, 0) | Counter(term for _, _, term in spans)
            pair_terms.append([index.setdefault(term, len(index)) for term in held])
            check_features(len(doc_ids), len(index))
            frequencies.append(list(held.values()))
            self.spans.append(spans)
            self.pieces.append(_pieces(text, spans, _numbered(held), document))
        counts = np.zeros((len(doc_ids), len(index)), np.float32)
        for row, held_terms, frequency in zip(counts, pair_terms, frequencies):
            row[held_terms] = frequency
        self.query_features = sorted({index[term] for _, _, term in self.query_spans if term in index})
        super().__init__(list(index), doc_ids, len(shared), pair_terms, counts)

    @cached_property
    def presence(self) -> np.ndarray:
        return (self.values > 0).astype(np.float32)

    @cached_property
    def words(self) -> list[str]:
        """Each term as the query has it, or else as it is most often written."""
        seen = Counter(
            [(term, text[start:end]) for text, spans in zip(self.texts, self.spans) for start, end, term in spans]
        )
        forms: dict[str, dict[str, int]] = defaultdict(dict)
        for (term, span_text), count in seen.items():
            form = written_form(span_text) or term
            forms[term][form] = forms[term].get(form, 0) + count
        asked = {term: written_form(self.query[start:end]) or term for start, end, term in reversed(self.query_spans)}
        return [asked.get(term) or max(forms[term], key=forms[term].__getitem__) for term in self.terms]


def _numbered(terms: Iterable[str]) -> dict[str, int]:
    """In the order of first appearance."""
    return {term: number for number, term in enumerate(dict.fromkeys(terms))}


def check_texts(query: str, documents: Mapping[str, str]) -> None:
    check_documents(list(documents))
    _check_text("the query", query)
    for doc_id, text in documents.items():
        _check_text(f"document '{doc_id}'", text)
    check_limit("characters in all texts", sum(map(len, documents.values())))


def _check_text(name: str, text: object) -> None:
    if not isinstance(text, str):
        raise InputError(f"{name} must be a string, not {type(text).__name__}")
    check_limit("characters in one text", len(text))


def _field_spans(document: Document, analyzer: Analyzer) -> list[Span]:
    """No span crosses from one field into the next. The space after a field goes with its last word."""
    if len(document.text_fields) == 1:
        return _checked_spans(str(document), analyzer)
    spans = []
    for first, last in document.extents.values():
        after_separator = min(last + len(FIELD_SEPARATOR), len(document))
        for start, end, term in _checked_spans(document[first:last], analyzer):
            spans.append((first + start, after_separator if first + end == last else first + end, term))
    return spans


def word_spans(text: str) -> list[Span]:
    """What `words` gives. The list may be shared, so it must not be changed."""
    if len(text) > _LONGEST_CACHED_TEXT:
        return words(text)
    return _cached_words(str(text))


def _checked_spans(text: str, analyzer: Analyzer) -> list[Span]:
    if analyzer is words:
        return word_spans(text)
    spans = sorted((int(start), int(end), str(term)) for start, end, term in analyzer(text))
    previous_end = 0
    for start, end, term in spans:
        if not previous_end <= start <= end <= len(text):
            raise InputError(f"the analyzer's span {(start, end, term)} overlaps another or leaves {text[:60]!r}")
        previous_end = end
    return spans


def spans_between(spans: Sequence[Span], first: int, last: int) -> list[Span]:
    """One field's spans, counted from its start and without the separator after it."""
    return [(start - first, min(end, last) - first, term) for start, end, term in spans if first <= start < last]


def segments(text: str, spans: Sequence[Span]) -> Iterator[tuple[str, str | None]]:
    """The whole text as (piece, term); the term is None outside the spans."""
    at = 0
    for start, end, term in spans:
        if start > at:
            yield text[at:start], None
        yield text[start:end], term
        at = end
    if at < len(text):
        yield text[at:], None


def _pieces(text: str, spans: Sequence[Span], bits: Mapping[str, int], document: Document | None = None) -> Pieces:
    parts = list(segments(text, spans))
    owners = [ALWAYS if term is None else bits[term] for _, term in parts]
    return Pieces([piece for piece, _ in parts], owners, document)
