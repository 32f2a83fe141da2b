"""Runs a network on tokenised pairs: padding, batches, precision and the device."""

from collections.abc import Mapping, Sequence

import numpy as np

from rankshap import progress
from rankshap.errors import RankerError
from rankshap.rankers.neural.loading import torch
from rankshap.rankers.neural.networks import Network
from rankshap.rankers.neural.onednn import FastLinear

_SEGMENT_SHIFT = 28  # a packed pair is 32-bit units: the token id, with its segment in the top bits
_UNIT_BYTES = 4
_TOKENS_PER_BATCH = {"cpu": 2048, "cuda": 131_072}
_TOKENS_ON_OTHER_DEVICES = 16_384  # such as Apple's GPU, which shares the machine's memory
# A padded length has this many significant bits. A GPU gains more from large batches than it loses to padding.
_LENGTH_BITS_ON_CPU = 4
_LENGTH_BITS_ON_GPU = 2


def pack(tokenized: Mapping[str, Sequence[Sequence[int]]]) -> list[bytes]:
    rows = [np.array(ids, np.uint32) for ids in tokenized["input_ids"]]
    for row, segments in zip(rows, tokenized.get("token_type_ids", [])):
        row |= np.array(segments, np.uint32) << _SEGMENT_SHIFT
    return [row.tobytes() for row in rows]


def halved_on_full_memory(name: str, error: RuntimeError, pairs: int) -> int:
    """The number of pairs to try next, after this error in a batch. Any other error is raised again."""
    if not (isinstance(error, torch.OutOfMemoryError) or "MPS backend out of memory" in str(error)):
        raise error
    if pairs == 1:
        raise RankerError(f"ranker '{name}' runs out of memory on a single pair") from error
    return pairs // 2


class Runtime:
    """It keeps nothing between calls but the batch size, so several threads can use it at once."""

    def __init__(self, name: str, network: Network, pad_id: int, max_length: int, batch_tokens: int | None) -> None:
        self.name = name
        self.network = network
        self.device = next(network.parameters()).device
        self.batch_tokens = batch_tokens or _TOKENS_PER_BATCH.get(self.device.type, _TOKENS_ON_OTHER_DEVICES)
        self._pad_id = pad_id
        self._max_length = max_length

    @property
    def rounds(self) -> bool:
        """Whether this network can run in bfloat16 on this device."""
        if not self.network.rounds:
            return False
        if self.device.type == "cuda":
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
        return self.device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())

    def logits(self, inputs: Sequence[bytes], rounded: bool) -> np.ndarray:
        """By packed pair and label."""
        lengths = self._padded_lengths(inputs)
        order = np.argsort(-lengths, kind="stable")
        batches = []
        done = 0
        # no_grad, because autocast keeps its rounded weights between batches only outside inference mode.
        with torch.no_grad(), torch.autocast(self.device.type, torch.bfloat16, enabled=rounded), FastLinear():
            while done < len(order):
                length = int(lengths[order[done]])
                rows = order[done : done + max(1, self.batch_tokens // length)]
                rows = rows[lengths[rows] == length]
                try:
                    batches.append(self.network(*self._tensors([inputs[row] for row in rows.tolist()], length)).cpu())
                except RuntimeError as error:
                    self.batch_tokens = halved_on_full_memory(self.name, error, len(rows)) * length
                    continue
                done += len(rows)
                progress.advance(len(rows))
        return torch.cat(batches).numpy()[np.argsort(order)]

    def _padded_lengths(self, inputs: Sequence[bytes]) -> np.ndarray:
        """Padding depends on the pair alone, so that its batch does not change how its sums are rounded."""
        lengths = _lengths(inputs).clip(min=1)
        bits = _LENGTH_BITS_ON_CPU if self.device.type == "cpu" else _LENGTH_BITS_ON_GPU
        steps = 1 << (np.frexp(lengths)[1] - bits).clip(min=0)
        padded = -(-lengths // steps) * steps
        return np.minimum(padded, np.maximum(lengths, min(self._max_length, padded.max())))

    def _tensors(self, inputs: Sequence[bytes], length: int) -> list[torch.Tensor]:
        attention = np.arange(length) < _lengths(inputs)[:, None]
        units = np.full(attention.shape, self._pad_id, np.int64)
        units[attention] = np.frombuffer(b"".join(inputs), np.int32)
        segments, ids = np.divmod(units, 1 << _SEGMENT_SHIFT)
        return [torch.from_numpy(part).to(self.device) for part in (ids, segments, attention)]


def _lengths(inputs: Sequence[bytes]) -> np.ndarray:
    return np.fromiter(map(len, inputs), np.int64, len(inputs)) // _UNIT_BYTES
