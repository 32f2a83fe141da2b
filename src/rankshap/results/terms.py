"""From a word as a user types it to the terms of an explanation."""

import regex

from rankshap.errors import InputError
from rankshap.features.analyzers import Span, porter, written_form
from rankshap.results.result import Result


def find_terms(result: Result, typed: str) -> list[str]:
    """Tries it as a written word, as a term, as several words in a row, and last as another form of a word."""
    texts = [(result.query, result.query_spans)]
    texts += [(text, result.spans[doc_id]) for doc_id, text in result.documents.items()]
    term_of = {text[start:end].strip().lower(): term for text, spans in texts for start, end, term in spans}
    term_of |= {word.lower(): term for term, word in result.words.items()}
    for candidate in (term_of.get(typed.lower()), typed):
        if candidate is not None and candidate in result.words.index:
            return [candidate]
    pattern = regex.compile(rf"(?<!\w){regex.escape(typed.strip())}(?!\w)", regex.IGNORECASE)
    for text, spans in texts:
        for match in pattern.finditer(text):
            if found := _terms_between(text, spans, match.start(), match.end()):
                return found
    if porter(typed) in result.words.index:
        return [porter(typed)]
    raise InputError(f"'{typed}' is not a feature of this query or these documents")


def _terms_between(text: str, spans: list[Span], first: int, last: int) -> list[str]:
    """Those whose word, without the punctuation and space around it, lies between these two places."""
    terms = []
    for start, end, term in spans:
        word = written_form(text[start:end])
        word_start = text.find(word, start, end)
        if first <= word_start and word_start + len(word) <= last:
            terms.append(term)
    return terms
