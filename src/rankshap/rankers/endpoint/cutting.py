"""Finding out how much text a service reads, with no knowledge of its tokenizer.

A server that truncates in silence gives itself away: text added past its limit no longer moves the score. One that
refuses long text says by how much it is over.
"""

from collections.abc import Callable, Sequence
from math import ceil, log2

import numpy as np

from rankshap.rankers.endpoint.protocols import Answer, TooLong
from rankshap.rankers.endpoint.session import Session, request_for

SHORT_PAIR = 500  # bytes, which any reranker reads
_ADDED_CHARACTERS = 100
_SAME_INPUT = 1e-5  # relative; within one request, equal tokens get all but equal scores
_SATURATED = (0.0, 1.0)
_TEXTS_PER_CHECK = 3
_TEXTS_PER_STEP = 2
_MARGINS = (0.003, 0.01, 0.03, 0.1, 0.3, 0.5, 0.5)  # by try, how far below the limit to aim
_SHARE_WITHOUT_COUNTS = 0.7  # of a text, to try next where a refusal does not say by how much it is over
_LONGEST_WORD = 30  # characters: so far back a cut may move to fall between two words


def size_of(text: str) -> int:
    """No tokenizer makes more tokens than there are bytes."""
    return len(text.encode(errors="replace"))


def is_long(query: str, text: str) -> bool:
    return size_of(query) + size_of(text) > SHORT_PAIR


def cut_where_truncated(session: Session, query: str, texts: Sequence[str]) -> list[str]:
    """Each text up to the place where the server stops reading. One bisection serves all the texts."""
    enough = {text: len(text) for text in _truncated(session, query, texts)}  # characters that score as the whole
    too_few = dict.fromkeys(enough, 0)
    while open_texts := [text for text in enough if enough[text] - too_few[text] > 1]:
        starts = {text: text[: (too_few[text] + enough[text]) // 2] for text in open_texts}
        rows = _scores(session, query, [(text, f"{start} {_addition(query, text)}") for text, start in starts.items()])
        if rows is None:
            break
        for (text, start), (whole, other_end) in zip(starts.items(), rows):
            if _is_same_input(whole, other_end):
                enough[text] = len(start)
            else:
                too_few[text] = len(start)
    return [text[: enough.get(text)] for text in texts]


def _truncated(session: Session, query: str, texts: Sequence[str]) -> list[str]:
    """The texts whose score an addition moves from the front, but not from the end."""
    longest_first = sorted(dict.fromkeys(text for text in texts if is_long(query, text)), key=size_of, reverse=True)
    at_once = _checked_at_once(session.batch_size or len(texts))
    found: list[str] = []
    for at in range(0, len(longest_first), at_once):
        some = longest_first[at : at + at_once]
        variants = [(text, f"{text} {_addition(query, text)}", f"{_addition(query, text)} {text}") for text in some]
        rows = _scores(session, query, variants)
        if rows is None:
            break
        more = [
            text
            for text, (whole, extended, fronted) in zip(some, rows)
            if whole not in _SATURATED and _is_same_input(whole, extended) and not _is_same_input(whole, fronted)
        ]
        if not more:  # the rest are shorter still
            break
        found += more
    return found


def _checked_at_once(batch_size: int) -> int:
    return max(batch_size // _TEXTS_PER_CHECK, 1)


def _addition(query: str, text: str) -> str:
    """What is likeliest to move any ranker's score."""
    return f"{query[:_ADDED_CHARACTERS]} {text[:_ADDED_CHARACTERS]}"


def _is_same_input(first: float, second: float) -> bool:
    """A sigmoid packs very different inputs close to 0 and to 1."""
    return abs(first - second) <= _SAME_INPUT * min(abs(first), abs(1 - first))


def _scores(session: Session, query: str, variants: Sequence[Sequence[str]]) -> np.ndarray | None:
    """By text and variant. None if the server refuses long text after all."""
    flat = [variant for of_text in variants for variant in of_text]
    answers = session.answers(session.requests(query, flat, may_truncate=True, together=len(variants[0])))
    if any(isinstance(answer, TooLong) for answer in answers):
        return None
    return np.concatenate(answers).reshape(len(variants), -1)


def cut_until_accepted(session: Session, query: str, texts: Sequence[str]) -> tuple[str, list[str]]:
    """The query gets at most half of the room, and each document the rest."""
    answers = session.answers(session.requests(query, texts))
    refusals = [answer for answer in answers if isinstance(answer, TooLong)]
    if not refusals:
        return query, list(texts)
    limit = min(refusal.limit for refusal in refusals)

    def ask(of_query: str, text: str) -> Answer:
        return session.answers([request_for(of_query, [text])])[0]

    if 2 * size_of(query) > (limit or SHORT_PAIR):
        query = _shortened(session, query, 0, lambda start: ask(start, start))
    fitted = {
        text: _shortened(session, text, len(query), lambda start: ask(query, start))
        for text in dict.fromkeys(texts)
        if 2 * (size_of(query) + size_of(text)) > limit  # twice, for the server's own tokens and prompt
    }
    return query, [fitted.get(text, text) for text in texts]


def _shortened(session: Session, text: str, beside: int, ask: Callable[[str], Answer]) -> str:
    """`beside` is how many other characters the pair has."""
    for margin in _MARGINS:
        refusal = ask(text)
        if not isinstance(refusal, TooLong):
            return text
        share = refusal.limit / refusal.tokens if refusal.tokens > refusal.limit else _SHARE_WITHOUT_COUNTS
        length = max(int((len(text) + beside) * share * (1 - margin)) - beside, 0)
        last_space = text.rfind(" ", max(length - _LONGEST_WORD, 0), length + 1)
        text = text[: last_space if last_space > 0 else length]
    raise session.service.failure("refuses text as too long, however much is cut: set max_characters")


def most_cutting_requests(lengths: Sequence[int], batch_size: int) -> tuple[int, int]:
    """For long texts of these lengths: to learn that the server reads them whole, and further to cut them."""
    if not lengths:
        return 0, 0
    checks = ceil(len(lengths) / _checked_at_once(batch_size)) * ceil(_TEXTS_PER_CHECK / batch_size)
    steps = ceil(log2(max(*lengths, 2))) * ceil(len(lengths) / max(batch_size // _TEXTS_PER_STEP, 0.5))
    return ceil(_TEXTS_PER_CHECK / batch_size), checks + steps + (len(lengths) + 1) * len(_MARGINS)
