"""Masking: cut the absent features' units (characters or token ids) out of a sequence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from rankshap.features.documents import Document

ALWAYS = -1  # in place of a bit, for text that no mask deletes
_UNIT_BYTES = 4


class Pieces(NamedTuple):
    """A text in consecutive pieces. Each belongs to one bit of the pair's mask, or is kept ALWAYS."""

    texts: list[str]
    bits: list[int]
    document: Document | None = None  # what the text belongs to, unless it is a query or a passage

    @property
    def text(self) -> str:
        return "".join(self.texts)

    @property
    def character_bits(self) -> np.ndarray:
        """For each character, the bit that owns it."""
        return np.repeat(self.bits, [len(text) for text in self.texts])

    def between(self, start: int, end: int) -> "Pieces":
        """The characters from `start` up to `end`, each still owned by its bit."""
        texts = []
        bits = []
        at = 0
        for text, bit in zip(self.texts, self.bits):
            if part := text[max(start - at, 0) : max(end - at, 0)]:
                texts.append(part)
                bits.append(bit)
            at += len(text)
        return Pieces(texts, bits)

    def first(self, characters: int) -> "Pieces":
        if characters >= len(self.text):
            return self
        document = None if self.document is None else self.document.first(characters)
        return self.between(0, characters)._replace(document=document)

    def masked(self, mask: np.ndarray) -> str:
        return "".join(text for text, bit in zip(self.texts, self.bits) if bit == ALWAYS or mask[bit])


class Sequences:
    """Sequences of 32-bit units, each unit owned by one bit of a mask."""

    def __init__(self, units: Sequence[np.ndarray], bits: Sequence[np.ndarray]) -> None:
        self._starts = np.cumsum([0, *map(len, units)])
        self._units = np.concatenate(units).astype(np.uint32)
        self._bits = np.concatenate(bits).astype(np.int32)

    def masked(self, rows: np.ndarray, masks: np.ndarray) -> list[bytes]:
        units, ends = _gather(self._units, self._bits, self._starts, rows, masks)
        packed = units.tobytes()
        edges = (_UNIT_BYTES * ends).tolist()
        return [packed[start:end] for start, end in zip(edges, edges[1:])]


class MaskableTexts:
    def __init__(self, texts: Sequence[Pieces]) -> None:
        self._characters = Sequences(
            [np.frombuffer(pieces.text.encode("utf-32-le", "surrogatepass"), np.uint32) for pieces in texts],
            [pieces.character_bits for pieces in texts],
        )

    def masked(self, rows: np.ndarray, masks: np.ndarray) -> list[str]:
        return [text.decode("utf-32-le", "surrogatepass") for text in self._characters.masked(rows, masks)]


@njit(cache=True)
def _gather(
    units: np.ndarray, bits: np.ndarray, starts: np.ndarray, rows: np.ndarray, masks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The kept units of all these rows in one array, and where each row ends in it."""
    room = 0
    for row in rows:
        room += starts[row + 1] - starts[row]
    kept = np.empty(room, np.uint32)
    ends = np.zeros(len(rows) + 1, np.int64)
    count = 0
    for pair in range(len(rows)):
        for unit in range(starts[rows[pair]], starts[rows[pair] + 1]):
            kept[count] = units[unit]  # the next overwrites it unless it is counted, which spares a branch
            count += bits[unit] == ALWAYS or masks[pair, bits[unit]]
        ends[pair + 1] = count
    return kept[:count], ends
