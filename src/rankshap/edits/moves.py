"""The single edits that may lift one document over another, for each lever, the likeliest first."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from rankshap.edits.edit import Edit, field_texts, quoted, written_fields
from rankshap.edits.texts import is_stop_word, phrase_terms, words_by_term
from rankshap.features.analyzers import sentences
from rankshap.features.documents import Document
from rankshap.features.text import word_spans

_LONGEST_QUOTED_SENTENCE = 60  # characters


class Kind(IntEnum):
    """Moves are applied in this order, so that a sentence is still whole when it is dropped."""

    DROP_SENTENCE = 0
    DROP_WORD = 1
    ADD_WORD = 2


class Move(NamedTuple):
    edit: Edit
    kind: Kind
    terms: tuple[str, ...]  # that it adds or drops


class Texts(NamedTuple):
    """As far as the ranker reads them: an edit past that would change nothing."""

    query: str
    upper: Document
    lower: Document


def _of_query(texts: Texts) -> list[Move]:
    """Drop a word, or add one of the lower document's."""
    asked = words_by_term([texts.query])
    in_upper = _words_of(texts.upper)
    in_lower = _words_of(texts.lower)
    counts = Counter(term for _, _, term in word_spans(texts.lower))
    dropped = sorted(asked, key=lambda term: (term in in_lower) - (term in in_upper))
    added = sorted(in_lower.keys() - asked, key=lambda term: (term in in_upper, -counts[term], -len(term), term))
    drops = [_move(Kind.DROP_WORD, asked[term], None) for term in dropped]
    adds = [_move(Kind.ADD_WORD, in_lower[term], None) for term in added if not is_stop_word(in_lower[term])]
    return drops + adds


def _of_lower(texts: Texts) -> list[Move]:
    """Add a word of the query, or drop a word or a sentence."""
    asked = words_by_term([texts.query])
    held = _words_of(texts.lower)
    added = sorted(asked, key=lambda term: (is_stop_word(asked[term]), term in held))
    adds = [_move(Kind.ADD_WORD, asked[term], texts.lower) for term in added if texts.lower.text_fields]
    dropped = sorted(held, key=lambda term: term in asked or is_stop_word(held[term]))
    drops = [_move(Kind.DROP_WORD, held[term], texts.lower) for term in dropped]
    return adds + _sentence_drops(texts.lower) + drops


def _of_upper(texts: Texts) -> list[Move]:
    """Drop a word or a sentence."""
    asked = words_by_term([texts.query])
    held = _words_of(texts.upper)
    dropped = sorted(held, key=lambda term: is_stop_word(held[term]))
    matched = [_move(Kind.DROP_WORD, held[term], texts.upper) for term in dropped if term in asked]
    others = [_move(Kind.DROP_WORD, held[term], texts.upper) for term in dropped if term not in asked]
    return matched + _sentence_drops(texts.upper) + others


MOVES: dict[str, Callable[[Texts], list[Move]]] = {"query": _of_query, "lower": _of_lower, "upper": _of_upper}


def edits_of(moves: Sequence[Move], chosen: Iterable[int]) -> list[Edit]:
    """Those of the moves with these numbers, in the order to apply them."""
    return [moves[number].edit for number in sorted(chosen, key=lambda number: (moves[number].kind, number))]


def smaller_moves(moves: Sequence[Move]) -> list[list[int]]:
    """For each move that drops a sentence, the numbers of those that drop one of its words."""
    word_drops = {move.terms[0]: number for number, move in enumerate(moves) if move.kind is Kind.DROP_WORD}
    smaller = []
    for move in moves:
        terms = move.terms if move.kind is Kind.DROP_SENTENCE else ()
        smaller.append(sorted({word_drops[term] for term in terms if term in word_drops}))
    return smaller


def _words_of(document: Document) -> dict[str, str]:
    return words_by_term(field_texts(document).values())


def _sentence_drops(document: Document) -> list[Move]:
    found = dict.fromkeys(sentence for text in field_texts(document).values() for _, _, sentence in sentences(text))
    if len(found) < 2:  # no swap deletes a whole text
        return []
    return [_move(Kind.DROP_SENTENCE, text, document) for text in found if len(word_spans(text)) > 1]


def _move(kind: Kind, text: str, document: Document | None) -> Move:
    """Without a document, the move edits the query."""
    edit = _query_edit(kind, text) if document is None else _document_edit(kind, text, document)
    return Move(edit, kind, phrase_terms(text))


def _query_edit(kind: Kind, word: str) -> Edit:
    if kind is Kind.ADD_WORD:
        return Edit.append(word, "queries").named(f"add {quoted(word)} to the query")
    return Edit.drop(word, where="queries").named(f"drop {_quoted_start(word)} from the query")


def _document_edit(kind: Kind, text: str, document: Document) -> Edit:
    """A new word goes to the start, which the ranker always reads."""
    target = f"document {document.id}"
    if kind is Kind.ADD_WORD:
        if len(document.text_fields) > 1:
            first_field, _ = written_fields(document)[0]
            target = f"the {first_field} of {target}"
        return Edit.prefix(f"{text} ").only(document.id).named(f"add {quoted(text)} to {target}")
    what = f"the sentence {_quoted_start(text)}" if kind is Kind.DROP_SENTENCE else _quoted_start(text)
    return Edit.drop(text).only(document.id).named(f"drop {what} from {target}")


def _quoted_start(text: str) -> str:
    if len(text) <= _LONGEST_QUOTED_SENTENCE:
        return quoted(text)
    return quoted(f"{text[:_LONGEST_QUOTED_SENTENCE].rstrip()}…")
