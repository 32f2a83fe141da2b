"""Text that many documents share, such as a crawl's menus and notices."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby
from textwrap import shorten

from rankshap.diagnosis.split_run import SplitRun
from rankshap.diagnosis.suspects.suspect import Suspect, in_documents
from rankshap.edits.edit import Edit, quoted
from rankshap.edits.texts import without_extents
from rankshap.features.analyzers import words

_SHINGLE = 6  # words. Shorter runs, such as "the results are compared with", are ordinary language.
_LEAST_SHARE_OF_DOCUMENTS = 0.02
_FEWEST_DOCUMENTS = 4
_FEWEST_QUERIES = 3
_PASSAGES_NAMED = 3
_LONGEST_SUBJECT = 80

Shingle = tuple[str, ...]


def boilerplate(split: SplitRun) -> Iterator[Suspect]:
    queries_of: dict[str, set[str]] = defaultdict(set)
    for query_id, ranked in split.suggesting.items():
        for document in ranked.documents:
            queries_of[document].add(query_id)
    counts = Counter(shingle for text in queries_of for shingle in set(_shingles(split.terms(text))))
    fewest = max(_FEWEST_DOCUMENTS, _LEAST_SHARE_OF_DOCUMENTS * len(queries_of))
    spread: dict[Shingle, set[str]] = {shingle: set() for shingle, count in counts.items() if count >= fewest}
    for text, query_ids in queries_of.items():
        for shingle in spread.keys() & _shingles(split.terms(text)):
            spread[shingle] |= query_ids
    shared = {shingle for shingle, query_ids in spread.items() if len(query_ids) >= _FEWEST_QUERIES}
    if not shared:
        return

    def extents(text: str) -> list[tuple[int, int]]:
        return [] if shared.isdisjoint(_shingles(split.terms(text))) else _covered(text, shared)

    passages = Counter(text[start:end].strip() for text in queries_of for start, end in extents(text))
    commonest = [passage for passage, _ in passages.most_common(_PASSAGES_NAMED)]
    name = f"cut the text that many documents share, such as {', '.join(map(quoted, commonest))}"
    edit = Edit.of_text(name, lambda text: without_extents(text, extents(text)))
    terms = sorted({term for shingle in shared for term in shingle})
    yield in_documents("boilerplate", shorten(commonest[0], _LONGEST_SUBJECT, placeholder=" …"), edit, terms)


def _shingles(terms: tuple[str, ...]) -> list[Shingle]:
    return [terms[at : at + _SHINGLE] for at in range(len(terms) - _SHINGLE + 1)]


def _covered(text: str, shared: Collection[Shingle]) -> list[tuple[int, int]]:
    """Where each unbroken run of shared shingles starts and ends."""
    spans = words(text)
    starts = [at for at, shingle in enumerate(_shingles(tuple(term for _, _, term in spans))) if shingle in shared]
    covered = {at + offset for at in starts for offset in range(_SHINGLE)}
    runs = [list(run) for is_shared, run in groupby(range(len(spans)), covered.__contains__) if is_shared]
    return [(spans[run[0]][0], spans[run[-1]][1]) for run in runs]
