"""Analyzers turn a text into spans `(start, end, term)`.

Spans with the same term are one feature, and are deleted together. Spans must not overlap. Text outside every span is
never deleted.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import regex
import sentencex
import Stemmer

from rankshap.features.boundaries import LETTERS, word_pattern
from rankshap.registry import resolve, unknown

Span = tuple[int, int, str]
Analyzer = Callable[[str], Sequence[Span]]

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{LB=Complex_Context}]"
_LETTERS = rf"{LETTERS}[[\p{{L}}\p{{No}}\p{{Nl}}]--{_UNSPACED}--\p{{WB=Katakana}}]"
_NAME_ENDING = r"(?<=\p{L})(?:\+\+|[+#](?!\w))"  # C++, C#, Na+
# No word ends inside one of Lucene's tokens, except that unspaced scripts split into characters.
WORD = regex.compile(
    rf"{word_pattern(_LETTERS)}(?:{_NAME_ENDING})?|(?={_UNSPACED}|\p{{Extended_Pictographic}}|\p{{WB=Regional_Indicator}})\X",
    regex.VERSION1,
)
_SURROGATE = regex.compile(r"\p{Surrogate}")
_LINE = regex.compile(r"[^\n]+")
_MOST_CACHED_STEMS = 2**16
SHORTEST_STEMMED = 3  # letters, as in Lucene

STOP_WORDS = frozenset(
    "a an and are as at be but by for if in into is it no not of on or such that the their then there these they "
    "this to was will with".split()
)


@cache
def _stemmer(language: str) -> Callable[[str], str]:
    algorithm = Stemmer.Stemmer(language)

    @lru_cache(maxsize=_MOST_CACHED_STEMS)
    def stem(word: str) -> str:
        word = fold(word)
        return word if len(word) < SHORTEST_STEMMED else algorithm.stemWord(word)

    return stem


def fold(word: str) -> str:
    """Lower-cased, and without a possessive ending."""
    return word.replace("İ", "i").lower().replace("’", "'").removesuffix("'s")


def porter(word: str) -> str:
    return _stemmer("porter")(word)


def _tile(text: str, term_of: Callable[[str], str]) -> list[Span]:
    """One span for each word, stretched so that the spans cover the text."""
    matches = list(WORD.finditer(text))
    if not matches:
        return [(0, len(text), text.strip())] if text.strip() else []
    edges = [0, *(match.start() for match in matches[1:]), len(text)]
    return [(start, end, term_of(match.group())) for start, end, match in zip(edges, edges[1:], matches)]


def words(text: str) -> list[Span]:
    """The default analyzer: Porter-stemmed words, each with the punctuation and space after it.

    Args:
        text: a query or a document.

    Returns:
        A `(start, end, term)` for each word. Together they cover the text.
    """
    return _tile(text, porter)


def unstemmed(text: str) -> list[Span]:
    """Lower-cased words, so that "boil" and "boiling" are two features.

    Args:
        text: a query or a document.

    Returns:
        A `(start, end, term)` for each word. Together they cover the text.
    """
    return _tile(text, str.lower)


def content_words(text: str) -> list[Span]:
    """Like `words`, but stop words are no features and stay in the text.

    Args:
        text: a query or a document.

    Returns:
        A `(start, end, term)` for each word that is no stop word.
    """
    return [span for span in words(text) if fold(written_form(text[span[0] : span[1]])) not in STOP_WORDS]


def sentences(text: str) -> list[Span]:
    """Whole sentences, for long documents. The query is then left whole.

    A line break ends a sentence too, as after a heading or an item of a list.

    Args:
        text: a query or a document.

    Returns:
        A `(start, end, term)` for each sentence, whose term is its own text.
    """
    starts = []
    for line in _LINE.finditer(_SURROGATE.sub("\ufffd", text)):
        for found in sentencex.get_sentence_boundaries("en", line.group()):
            if found["text"].strip():
                starts.append(line.start() + found["start_index"])
    edges = [0, *starts[1:], len(text)] if text.strip() else []
    return [(start, end, text[start:end].strip()) for start, end in zip(edges, edges[1:])]


sentences.keeps_query_whole = True  # type: ignore[attr-defined]


def written_form(span_text: str) -> str:
    """What a reader calls this span: its one word, or else its whole text."""
    stripped = span_text.strip()
    if stripped.isascii() and stripped.isalpha():  # most are, and the pattern is slow
        return stripped
    found = WORD.findall(span_text)
    return found[0] if len(found) == 1 else stripped


ANALYZERS = {
    "words": f"{__name__}:words",
    "unstemmed": f"{__name__}:unstemmed",
    "content-words": f"{__name__}:content_words",
    "sentences": f"{__name__}:sentences",
}


def make_analyzer(analyzer: Analyzer | str | None) -> Analyzer:
    """Find an analyzer by its name.

    Args:
        analyzer: "words", "unstemmed", "content-words" or "sentences"; a Snowball language, such as "german";
            an import path; or the function itself. None means "words".

    Returns:
        A function from a text to its spans `(start, end, term)`.
    """
    if analyzer is None:
        return words
    if not isinstance(analyzer, str):
        return analyzer
    if analyzer in Stemmer.algorithms():
        stem = _stemmer(analyzer)
        return lambda text: _tile(text, stem)
    if analyzer not in ANALYZERS and ":" not in analyzer:
        raise unknown("analyzer", analyzer, [*ANALYZERS, *Stemmer.algorithms()])
    return resolve("analyzer", analyzer, ANALYZERS)
