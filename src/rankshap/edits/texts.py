"""Deleting words and phrases from a text, as masking does: each word goes with the punctuation and space after it."""

from collections.abc import Collection, Iterable

from rankshap.errors import InputError
from rankshap.features.analyzers import STOP_WORDS, fold, words, written_form
from rankshap.features.text import word_spans


def words_by_term(texts: Iterable[str]) -> dict[str, str]:
    """Each distinct word as it is first written."""
    found: dict[str, str] = {}
    for text in texts:
        for start, end, term in word_spans(text):
            found.setdefault(term, written_form(text[start:end]))
    return found


def is_stop_word(word: str) -> bool:
    return fold(word) in STOP_WORDS


def phrase_terms(phrase: str) -> tuple[str, ...]:
    if not isinstance(phrase, str) or not phrase.strip():
        raise InputError(f"a word or a phrase to drop must be a text that is not empty, not {phrase!r:.60}")
    return tuple(term for _, _, term in words(phrase))


def without_phrases(text: str, phrases: Collection[tuple[str, ...]]) -> str:
    """Each phrase is given as its terms."""
    spans = word_spans(text)
    terms = tuple(term for _, _, term in spans)
    wanted = set(phrases)
    found = [
        (spans[at][0], spans[at + length - 1][1])
        for length in set(map(len, wanted))
        for at in range(len(terms) - length + 1)
        if terms[at : at + length] in wanted
    ]
    return without_extents(text, found)


def without_extents(text: str, extents: Iterable[tuple[int, int]]) -> str:
    """The extents may overlap. One at the end takes the space before it along."""
    kept = []
    at = 0
    for start, end in sorted(extents):
        kept.append(text[at:start])
        at = max(at, end)
    if not kept:
        return text
    if at < len(text):
        return "".join(kept) + text[at:]
    return "".join(kept).rstrip()


def shortened(text: str, kept: int) -> str:
    """Its first characters, and an ellipsis if there are more."""
    return str(text) if len(text) <= kept else f"{text[:kept]}…"
