"""The library of a checkpoint that transformers alone loads."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from rankshap.rankers.base import Pair
from rankshap.rankers.neural.library import LibraryRanker
from rankshap.rankers.neural.loading import torch, transformers
from rankshap.rankers.neural.networks import answering_inputs


class PlainForward(LibraryRanker):
    """What transformers gives for each pair alone, with no padding and no shortcut."""

    def __init__(
        self,
        name: str,
        model: transformers.PreTrainedModel,
        tokenizer: transformers.PreTrainedTokenizerBase,
        max_length: int,
    ) -> None:
        super().__init__(name, model, batch_size=1)
        self.tokenizer = tokenizer
        self.max_length = max_length

    @abstractmethod
    def tokenized(self, pairs: list[Pair]) -> transformers.BatchEncoding: ...

    @abstractmethod
    def relevance(self, logits: torch.Tensor) -> torch.Tensor:
        """The scores, from what the model's own forward pass gives."""

    def read(self, pairs: list[Pair]) -> list[bytes]:
        return [np.array(parts).tobytes() for parts in zip(*self.tokenized(pairs).values())]

    def predictor(self) -> Callable[[list[Pair]], Sequence[float]]:
        return self._predict

    def _predict(self, pairs: list[Pair]) -> list[float]:
        inputs = {name: torch.tensor(rows, device=self.model.device) for name, rows in self.tokenized(pairs).items()}
        outputs = self.model(**inputs, **answering_inputs(self.model, inputs["input_ids"]))
        return self.relevance(outputs.logits).tolist()

    def describe(self) -> dict[str, object]:
        return {**super().describe(), "max_length": self.max_length}
