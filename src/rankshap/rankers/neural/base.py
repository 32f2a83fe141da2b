"""What all Hugging Face rankers share: cutting, batching, precision and the device."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from rankshap import progress
from rankshap.errors import InputError, RankerError
from rankshap.rankers.base import Pair
from rankshap.rankers.neural import TRAITS
from rankshap.rankers.neural.hub import revision_of, torch
from rankshap.rankers.neural.onednn import FastLinear
from rankshap.rankers.pairs import PairRanker
from rankshap.registry import unknown

PRECISIONS = ("auto", "float32", "bfloat16")
SEGMENT_SHIFT = 28  # an encoded pair is 32-bit units: the token id, with its segment in the top bits
_TOKENS_PER_BATCH = {"cpu": 2048, "cuda": 131_072}
_LENGTH_BITS = {"cpu": 4, "cuda": 2}  # a padded length has this many significant bits


class NeuralRanker(PairRanker):
    """`precision="auto"` uses bfloat16 only for a surrogate's training pairs. Hardware without it keeps float32."""

    traits = TRAITS

    def __init__(
        self,
        name: str,
        model: Any,
        tokenizer: Any,
        max_length: int,
        precision: str = "auto",
        batch_tokens: int | None = None,
    ) -> None:
        if precision not in PRECISIONS:
            raise unknown("precision", precision, PRECISIONS)
        self.name, self.model, self.tokenizer = name, model, tokenizer
        self.max_length, self.precision = max_length, precision
        self.device = next(model.parameters()).device
        self._kind = "cpu" if self.device.type == "cpu" else "cuda"
        self.batch_tokens = batch_tokens or _TOKENS_PER_BATCH[self._kind]

    @abstractmethod
    def tokenize(self, pairs: Sequence[Pair]) -> Any:
        """The tokenizer's output for these pairs, neither cut nor padded."""

    @abstractmethod
    def forward(self, ids: Any, segments: Any, attention: Any) -> Any:
        """One float32 logit for each row of a batch that is padded on the right."""

    def encode(self, pairs: list[Pair]) -> list[bytes]:
        return pack(self.tokenize(pairs))

    def is_rounded(self, draft: bool) -> bool:
        wanted = self.precision == "bfloat16" or (self.precision == "auto" and draft)
        return wanted and _has_bfloat16(self.device)

    def cut(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        lengths = [len(ids) for ids in self.tokenize([(query, text) for text in documents])["input_ids"]]
        if max(lengths) <= self.max_length:
            return query, documents
        room = self.max_length - self._length("", "")
        if room < 2:
            raise InputError(f"max_length {self.max_length} leaves ranker '{self.name}' no room for text")
        if (shortened := first_tokens(self.tokenizer, query, room // 2)) != query:
            return self.cut(shortened, documents)
        return query, [self._fit(query, text, length) for text, length in zip(documents, lengths)]

    def _fit(self, query: str, text: str, length: int) -> str:
        while text and length > self.max_length:
            text = first_tokens(self.tokenizer, text, self.max_length - length)
            length = self._length(query, text)
        return text

    def _length(self, query: str, text: str) -> int:
        return len(self.tokenize([(query, text)])["input_ids"][0])

    def score_encoded(self, inputs: list[bytes], rounded: bool) -> np.ndarray:
        lengths = self._padded_lengths(inputs)
        order, scores, done = np.argsort(-lengths, kind="stable"), np.empty(len(inputs)), 0
        autocast = torch.autocast(self.device.type, torch.bfloat16, enabled=rounded)
        # no_grad, because autocast keeps its rounded weights between batches only outside inference mode.
        with evaluating(self.model), torch.no_grad(), autocast, FastLinear():
            while done < len(order):
                length = lengths[order[done]]
                rows = order[done : done + max(1, self.batch_tokens // length)]
                rows = rows[lengths[rows] == length]
                try:
                    batch = self._tensors([inputs[row] for row in rows.tolist()], length)
                    scores[rows] = self.forward(*batch).cpu().numpy()
                    done += len(rows)
                    progress.advance(len(rows))
                except torch.OutOfMemoryError as error:
                    if len(rows) == 1:
                        raise RankerError(f"ranker '{self.name}' runs out of memory on a single pair") from error
                    self.batch_tokens = int(len(rows) * length) // 2
        return scores

    def _padded_lengths(self, inputs: Sequence[bytes]) -> np.ndarray:
        """Padding depends on the pair alone, so that its batch does not change how its sums are rounded."""
        lengths = _lengths(inputs).clip(min=1)
        steps = 1 << (np.frexp(lengths)[1] - _LENGTH_BITS[self._kind]).clip(min=0)
        return np.minimum(-(-lengths // steps) * steps, np.maximum(lengths, self.max_length))

    def _tensors(self, inputs: Sequence[bytes], length: int) -> tuple[Any, Any, Any]:
        attention = np.arange(length) < _lengths(inputs)[:, None]
        units = np.full(attention.shape, self.tokenizer.pad_token_id or 0, np.int32)
        units[attention] = np.frombuffer(b"".join(inputs), np.int32)
        tensor = torch.from_numpy(units).to(self.device).long()
        return tensor % (1 << SEGMENT_SHIFT), tensor >> SEGMENT_SHIFT, torch.from_numpy(attention).to(self.device)

    def full_precision(self) -> Any:
        """For a model's last layer: bfloat16 logits would tie documents that differ."""
        return torch.autocast(self.device.type, enabled=False)

    def last_position(self, decoder: Any, head: Any, ids: Any, attention: Any) -> Any:
        """The rows of `head` applied to a decoder's state at each sequence's last real token."""
        states = decoder(input_ids=ids, attention_mask=attention.long(), use_cache=False).last_hidden_state
        with self.full_precision():
            return states[torch.arange(len(ids)), attention.sum(1) - 1].float() @ head.T

    def describe(self) -> dict[str, Any]:
        precision = "float32, surrogate pairs in bfloat16" if self.is_rounded(draft=True) else "float32"
        return {
            "name": self.name,
            "revision": revision_of(self.name),
            "max_length": self.max_length,
            "precision": "bfloat16" if self.is_rounded(draft=False) else precision,
            "device": self.device.type,
        }


def first_tokens(tokenizer: Any, text: str, count: int) -> str:
    """The text of the first `count` tokens; a negative count drops that many from the end."""
    offsets = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    kept, dropped = offsets["offset_mapping"][:count], offsets["offset_mapping"][count:]
    if not dropped:
        return text if count > 0 else ""
    return text[: min(kept[-1][1], dropped[0][0], len(text) - 1)] if kept else ""


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """Score in float32 and without dropout, then hand the model back as it came."""
    training = [module for module in model.modules() if module.training]
    tensors = [*model.parameters(), *model.buffers()]
    halved = [(tensor, tensor.dtype) for tensor in tensors if tensor.dtype in (torch.float16, torch.bfloat16)]
    try:
        model.eval()
        for tensor, _ in halved:
            tensor.data = tensor.data.float()
        yield
    finally:
        for module in training:
            module.training = True
        for tensor, dtype in halved:
            tensor.data = tensor.data.to(dtype)


def pack(tokenized: Any) -> list[bytes]:
    rows = [np.array(ids, np.uint32) for ids in tokenized["input_ids"]]
    for row, segments in zip(rows, tokenized.get("token_type_ids", [])):
        row |= np.array(segments, np.uint32) << SEGMENT_SHIFT
    return [row.tobytes() for row in rows]


def _lengths(inputs: Sequence[bytes]) -> np.ndarray:
    return np.fromiter(map(len, inputs), np.int64, len(inputs)) // 4


def _has_bfloat16(device: Any) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())
