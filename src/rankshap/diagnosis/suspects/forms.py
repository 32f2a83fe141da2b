"""The form of documents: echoes of the query, repeats of its words, length, late answers and duplicates."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import cycle, islice

import numpy as np

from rankshap.diagnosis.remedies import Dropping, Editing
from rankshap.diagnosis.split_run import SplitRun
from rankshap.diagnosis.suspects.cues import STOP_TERMS
from rankshap.diagnosis.suspects.suspect import Suspect, in_documents
from rankshap.edits.edit import Edit, Replacement, field_texts
from rankshap.edits.ranked_list import RankedList
from rankshap.edits.texts import without_extents, without_phrases
from rankshap.evaluation.judged import best_first
from rankshap.features.analyzers import sentences, words
from rankshap.features.documents import Document

_ECHOED_SHARE = 0.7  # of the query's words in the sentence, and of the sentence's words in the query
_SHORTEST_QUOTED_QUERY = 4  # words. A shorter query in a text is just its topic.
_OCCURRENCES_KEPT = 2
_COMMON_LENGTH_QUANTILE = 0.9
_FILLER = ("further", "notes", "follow", "below")
_LATE = 20  # words before a sentence
_DUPLICATE_OVERLAP = 0.8  # Jaccard's, of the two sets of terms
_PLACES_SEARCHED_FOR_DUPLICATES = 50


def echoes(split: SplitRun) -> Iterator[Suspect]:
    def without_echoes(query: str, text: str) -> str:
        asked = _content(split.terms(query))
        if len(asked) < 2 or len(asked.intersection(split.terms(text))) < _ECHOED_SHARE * len(asked):
            return text
        echoing = [
            (start, end)
            for start, end, held in _sentences(text)
            if len(held & asked) >= _ECHOED_SHARE * max(len(asked), len(held))
        ]
        text = without_extents(text, echoing)
        phrase = split.terms(query)
        return without_phrases(text, [phrase]) if len(phrase) >= _SHORTEST_QUOTED_QUERY else text

    edit = _of_fields("cut the sentences that only repeat the query", without_echoes)
    yield in_documents("echo", "sentences that repeat the query", edit)


def repeats(split: SplitRun) -> Iterator[Suspect]:
    def without_repeats(query: str, text: str) -> str:
        asked = _content(split.terms(query))
        if all(split.terms(text).count(term) <= _OCCURRENCES_KEPT for term in asked):
            return text
        seen: Counter[str] = Counter()
        surplus = []
        for start, end, term in words(text):
            seen[term] += 1
            if term in asked and seen[term] > _OCCURRENCES_KEPT:
                surplus.append((start, end))
        return without_extents(text, surplus)

    edit = _of_fields(f"keep each query word at most {_OCCURRENCES_KEPT} times in a document", without_repeats)
    yield in_documents("echo", "repeats of the query's words", edit)


def length(split: SplitRun) -> Iterator[Suspect]:
    """Padding changes a document's length and nothing that it says, which cutting cannot."""
    lengths = [len(split.terms(document)) for ranked in split.suggesting.values() for document in ranked.documents]
    common = int(np.quantile(lengths, _COMMON_LENGTH_QUANTILE))
    if not common or min(lengths) == max(lengths):
        return

    def padded(query: str, document: Document) -> Replacement:
        filler = [word for word in _FILLER if split.terms(word)[0] not in split.terms(query)]
        missing = common - len(split.terms(document))
        if missing <= 0 or not filler or not document.text_fields:
            return document
        return Edit.append(" ".join(islice(cycle(filler), missing))).edited_document(query, document)

    def levelled(query: str, document: Document) -> Replacement:
        is_long = len(split.terms(document)) > common
        return Edit.keep_first(common).edited_document(query, document) if is_long else padded(query, document)

    levelling = Edit(f"cut or pad every document to {common} words", document=levelled)
    padding = Edit(f"pad short documents to {common} words with filler", document=padded)
    yield Suspect("length", "the length of documents", [Editing(levelling)], in_a_few=Editing(padding))


def late_answers(split: SplitRun) -> Iterator[Suspect]:
    """A ranker may stop reading, or pay less heed, without saying so."""

    def best_sentence_first(query: str, text: str) -> str:
        asked = _content(split.terms(query))
        if not asked.intersection(split.terms(text)[_LATE:]) - set(split.terms(text)[:_LATE]):
            return text
        start, end, _ = max(_sentences(text), key=lambda sentence: len(sentence[2] & asked))
        return f"{text[start:end].strip()} {without_extents(text, [(start, end)])}" if start else text

    edit = _of_fields("move the sentence with most query words to the front", best_sentence_first)
    yield in_documents("position", "an answer late in the document", edit)


def duplicates(split: SplitRun) -> Iterator[Suspect]:
    def copies(ranked: RankedList) -> np.ndarray:
        order = best_first(dict(zip(ranked.doc_ids, ranked.scores.tolist())))
        marked = np.zeros(len(order), bool)
        kept: list[set[str]] = []
        for at in map(ranked.position, order[:_PLACES_SEARCHED_FOR_DUPLICATES]):
            held = set(split.terms(ranked.documents[at]))
            marked[at] = any(len(held & other) > _DUPLICATE_OVERLAP * len(held | other) for other in kept)
            if not marked[at]:
                kept.append(held)
        return marked

    remedy = Dropping("keep only the best of documents that are nearly the same", copies)
    yield Suspect("duplicates", "near copies in one list", [remedy])


def _content(terms: tuple[str, ...]) -> set[str]:
    return set(terms) - STOP_TERMS


def _sentences(text: str) -> list[tuple[int, int, set[str]]]:
    return [
        (start, end, _content(tuple(term for _, _, term in words(sentence))))
        for start, end, sentence in sentences(text)
    ]


def _of_fields(name: str, change: Callable[[str, str], str]) -> Edit:
    """`change` takes the query and the text of one field."""

    def changed(query: str, document: Document) -> Replacement:
        old = field_texts(document)
        new = {field: change(query, text) for field, text in old.items()}
        return document if new == old else new

    return Edit(name, document=changed)
