"""Runs a network in torch, on any device: padding, batches and bfloat16."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import numpy as np

from rankshap.errors import RankerError
from rankshap.rankers.neural.loading import torch
from rankshap.rankers.neural.networks import Network
from rankshap.rankers.neural.onednn import AVAILABLE, FastLinear
from rankshap.rankers.neural.tokens import lengths_of, unpack

_TOKENS_PER_BATCH = {"cpu": 2048, "cuda": 131_072}
_TOKENS_ON_OTHER_DEVICES = 16_384  # such as Apple's GPU, which shares the machine's memory
# A padded length has this many significant bits. A GPU gains more from large batches than it loses to padding.
_LENGTH_BITS_ON_CPU = 4
_LENGTH_BITS_ON_GPU = 2


def halved_on_full_memory(name: str, error: RuntimeError, pairs: int) -> int:
    """The number of pairs to try next, after this error in a batch. Any other error is raised again."""
    if not (isinstance(error, torch.OutOfMemoryError) or "MPS backend out of memory" in str(error)):
        raise error
    if pairs == 1:
        raise RankerError(f"ranker '{name}' runs out of memory on a single pair") from error
    return pairs // 2


class TorchRuntime:
    """It keeps nothing between calls but the batch size, so several threads can use it at once."""

    def __init__(self, name: str, network: Network, pad_id: int, max_length: int, batch_tokens: int | None) -> None:
        self.name = name
        self.network = network
        self.device = next(network.parameters()).device
        self.batch_tokens = batch_tokens or _TOKENS_PER_BATCH.get(self.device.type, _TOKENS_ON_OTHER_DEVICES)
        self._pad_id = pad_id
        self._max_length = max_length

    @property
    def lower_precision(self) -> str | None:
        if self.device.type == "cuda":
            has_it = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            has_it = self.device.type == "cpu" and AVAILABLE and torch.cpu._is_avx512_bf16_supported()
        return "bfloat16" if has_it else None

    def outputs(self, inputs: Sequence[bytes], rounded: bool, report: Callable[[int], None]) -> np.ndarray:
        lengths = self._padded_lengths(inputs)
        order = np.argsort(-lengths, kind="stable")
        batches = []
        done = 0
        # no_grad, because autocast keeps its rounded weights between batches only outside inference mode.
        with torch.no_grad(), self._in_precision(rounded):
            while done < len(order):
                length = int(lengths[order[done]])
                rows = order[done : done + max(1, self.batch_tokens // length)]
                rows = rows[lengths[rows] == length]
                try:
                    batch = [inputs[row] for row in rows.tolist()]
                    batches.append(self.network(*self._tensors(batch, length)).cpu())
                except RuntimeError as error:
                    self.batch_tokens = halved_on_full_memory(self.name, error, len(rows)) * length
                    continue
                done += len(rows)
                report(len(rows))
        return torch.cat(batches).numpy()[np.argsort(order)]

    def _in_precision(self, rounded: bool) -> AbstractContextManager[object]:
        if self.device.type == "cuda":
            return torch.autocast("cuda", torch.bfloat16, enabled=rounded)
        return FastLinear(rounded)

    def _padded_lengths(self, inputs: Sequence[bytes]) -> np.ndarray:
        """Padding depends on the pair alone, so that its batch does not change how its sums are rounded."""
        lengths = lengths_of(inputs).clip(min=1)
        bits = _LENGTH_BITS_ON_CPU if self.device.type == "cpu" else _LENGTH_BITS_ON_GPU
        _, bit_lengths = np.frexp(lengths)
        steps = 1 << (bit_lengths - bits).clip(min=0)
        padded = (lengths + steps - 1) // steps * steps
        return np.minimum(padded, np.maximum(lengths, min(self._max_length, padded.max())))

    def _tensors(self, inputs: Sequence[bytes], length: int) -> list[torch.Tensor]:
        return [torch.from_numpy(part).to(self.device, torch.int64) for part in unpack(inputs, length, self._pad_id)]
