"""Texts to packed tokens and back to arrays, with the `tokenizers` library alone."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rankshap.errors import require
from rankshap.rankers.base import Pair
from rankshap.rankers.neural.facts import Facts

if TYPE_CHECKING:
    import tokenizers
else:
    tokenizers = require("tokenizers", "neural")

_SEGMENT_SHIFT = 28  # a packed input is 32-bit units: the token id, with its segment in the top bits
_UNIT_BYTES = 4


class Batch(NamedTuple):
    """By row and position. Rows are padded on the right."""

    ids: np.ndarray
    segments: np.ndarray
    attention: np.ndarray


class Tokens:
    """Nothing is set on its tokenizers after they are made, so any thread may use them."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._whole = self._new_tokenizer()
        self._cutting = self._whole
        if facts.truncation_side:
            self._cutting = self._new_tokenizer()
            self._cutting.enable_truncation(facts.max_length, direction=facts.truncation_side)

    def _new_tokenizer(self) -> "tokenizers.Tokenizer":
        tokenizer = tokenizers.Tokenizer.from_str(self._facts.tokenizer)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = self._facts.splits_special_tokens
        return tokenizer

    def __reduce__(self) -> tuple[type["Tokens"], tuple[Facts]]:
        return Tokens, (self._facts,)

    @property
    def splits_as_bert(self) -> bool:
        """At every space and punctuation mark, whatever stands around it."""
        return isinstance(self._whole.pre_tokenizer, tokenizers.pre_tokenizers.BertPreTokenizer)

    @property
    def special_tokens(self) -> list[str]:
        return [token.content for token in self._whole.get_added_tokens_decoder().values()]

    def of_text(self, text: str) -> "tokenizers.Encoding":
        """Uncut, and without special tokens."""
        return self._whole.encode(text, add_special_tokens=False)

    def uncut_lengths(self, inputs: Sequence[str | Pair]) -> list[int]:
        return [len(each) for each in self._whole.encode_batch_fast(inputs, **self._options)]

    def located(self, inputs: Sequence[str | Pair]) -> list["tokenizers.Encoding"]:
        """What the network reads, with each token's place in its text."""
        return self._cutting.encode_batch(inputs, **self._options)

    def packed(self, inputs: Sequence[str | Pair]) -> list[bytes]:
        """What the network reads."""
        return list(map(self.pack, self._cutting.encode_batch_fast(inputs, **self._options)))

    def pack(self, encoding: "tokenizers.Encoding") -> bytes:
        units = np.array(encoding.ids, np.uint32)
        if self._facts.takes_segments:
            units |= np.array(encoding.type_ids, np.uint32) << _SEGMENT_SHIFT
        return units.tobytes()

    @property
    def _options(self) -> dict[str, bool]:
        return {"add_special_tokens": self._facts.adds_special_tokens}


def lengths_of(inputs: Sequence[bytes]) -> np.ndarray:
    return np.fromiter(map(len, inputs), np.int64, len(inputs)) // _UNIT_BYTES


def unpack(inputs: Sequence[bytes], length: int, pad_id: int = 0) -> Batch:
    attention = np.arange(length) < lengths_of(inputs)[:, None]
    units = np.full(attention.shape, pad_id, np.int64)
    units[attention] = np.frombuffer(b"".join(inputs), np.int32)
    segments, ids = np.divmod(units, 1 << _SEGMENT_SHIFT)
    return Batch(ids, segments, attention)
