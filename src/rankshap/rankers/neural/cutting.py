"""How much of a text a model reads, found by asking it and not by knowing its format."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np

from rankshap.features.masking import MaskableTexts, Pieces
from rankshap.rankers.base import Pair
from rankshap.rankers.pairs import CachingScorer, PairRanker

Reader = Callable[[list[Pair]], Sequence[Hashable]]  # what reaches the network, for each pair
_QUERY = 0
_DOCUMENT = 1
_PROBE_CHARACTERS = 40


def cut_as_read(read: Reader, query: str, documents: list[str]) -> tuple[str, list[str]]:
    """The starts of the texts that give the network what the whole texts give it."""
    pairs = _shortened(read, [(query, text) for text in documents], _DOCUMENT)
    query_starts = [start for start, _ in _shortened(read, pairs, _QUERY)]
    return max(query_starts, key=len), [text for _, text in pairs]


class ReadPartsScorer(CachingScorer):
    """A model may read less of a long query beside a longer document. Masking must not pull the rest in."""

    def __init__(self, ranker: PairRanker, query: Pieces, documents: Sequence[Pieces]) -> None:
        pairs = _shortened(ranker.encode, [(query.text, pieces.text) for pieces in documents], _QUERY)
        if any(start != query.text for start, _ in pairs):
            pairs = _shortened(ranker.encode, pairs, _DOCUMENT)
        super().__init__(ranker, query, [pieces.first(len(text)) for pieces, (_, text) in zip(documents, pairs)])
        self._queries = MaskableTexts([query.first(len(start)) for start, _ in pairs])

    def pairs(self, documents: np.ndarray, masks: np.ndarray) -> list[Pair]:
        return list(zip(self._queries.masked(documents, masks), self._documents.masked(documents, masks)))


def _shortened(read: Reader, pairs: list[Pair], side: int) -> list[Pair]:
    """Each pair with one side cut to the least that reads the same, by bisection."""
    texts = [pair[side] for pair in pairs]
    whole = read(pairs)

    def with_text(row: int, text: str) -> Pair:
        return (text, pairs[row][_DOCUMENT]) if side == _QUERY else (pairs[row][_QUERY], text)

    def read_alike(changed: dict[int, str]) -> list[int]:
        found = read([with_text(row, text) for row, text in changed.items()]) if changed else []
        return [row for row, tokens in zip(changed, found) if tokens == whole[row]]

    def is_full(row: int) -> bool:
        """Whether more words go unread. Two lengths are tried, since the longer text of a pair gets the odd token."""
        more = f" {texts[row][:_PROBE_CHARACTERS]} more"
        longer, longest = read([with_text(row, texts[row] + more), with_text(row, texts[row] + 2 * more)])
        return longer in (whole[row], longest)

    # An unknown word can lose its last letter and read the same, so that alone does not show a text to be too long.
    ends_unread = read_alike({row: text.rstrip()[:-1] for row, text in enumerate(texts) if text.strip()})
    overlong = list(filter(is_full, ends_unread))
    too_few = dict.fromkeys(overlong, -1)
    enough = {row: len(texts[row].rstrip()) - 1 for row in overlong}
    while open_rows := [row for row in overlong if enough[row] - too_few[row] > 1]:
        middles = {row: (too_few[row] + enough[row]) // 2 for row in open_rows}
        alike = set(read_alike({row: texts[row][:middle] for row, middle in middles.items()}))
        for row, middle in middles.items():
            if row in alike:
                enough[row] = middle
            else:
                too_few[row] = middle
    return [with_text(row, text[: enough.get(row)]) for row, text in enumerate(texts)]
