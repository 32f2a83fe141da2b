"""A decoder's keys and values for the tokens that begin every prompt."""

import inspect
from collections.abc import Sequence
from typing import Self

from rankshap.rankers.agreement import FLOAT32_TOLERANCE
from rankshap.rankers.neural.loading import torch, transformers


class Prefix:
    def __init__(self, model: transformers.PreTrainedModel, ids: torch.Tensor) -> None:
        self.ids = ids
        self.length = ids.shape[1]
        # transformers 5 renamed this argument.
        self._argument = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
        cache = transformers.DynamicCache(config=model.config)
        model(input_ids=ids, use_cache=True, **{self._argument: cache})
        self._layers = [_FixedLayer(layer.keys, layer.values) for layer in cache.layers]

    @classmethod
    def checked(cls, model: transformers.PreTrainedModel, example: Sequence[int], length: int) -> Self | None:
        """That of the example's first tokens. None for a model that remembers a text in another way."""
        ids = torch.tensor([example], device=model.device)
        layers = transformers.DynamicCache(config=model.config).layers
        if not 0 < length < len(example) or any(type(layer) is not transformers.DynamicLayer for layer in layers):
            return None
        with torch.no_grad():
            expected = model(input_ids=ids, use_cache=False).logits[:, -1]
            try:
                prefix = cls(model, ids[:, :length])
                found = prefix.logits_after(model, ids, None)[:, -1]
            except (AttributeError, RuntimeError, TypeError):
                return None
        return prefix if torch.allclose(found, expected, atol=FLOAT32_TOLERANCE) else None

    def begins(self, ids: torch.Tensor) -> bool:
        return ids.shape[1] > self.length and bool((ids[:, : self.length] == self.ids).all())

    def logits_after(
        self, model: transformers.PreTrainedModel, ids: torch.Tensor, attention: torch.Tensor | None
    ) -> torch.Tensor:
        """For the positions past the prefix."""
        cache = transformers.Cache(layers=self._layers)
        return model(input_ids=ids[:, self.length :], attention_mask=attention, **{self._argument: cache}).logits


class _FixedLayer(transformers.DynamicLayer):
    """It never grows, so one serves every batch and thread, and a batch's keys are freed layer by layer."""

    def __init__(self, keys: torch.Tensor, values: torch.Tensor) -> None:
        super().__init__()
        self.keys = keys
        self.values = values
        self.is_initialized = True

    def update(
        self, keys: torch.Tensor, values: torch.Tensor, *_: object, **__: object
    ) -> tuple[torch.Tensor, torch.Tensor]:
        return _after(self.keys, keys), _after(self.values, values)


def _after(fixed: torch.Tensor, new: torch.Tensor) -> torch.Tensor:
    return torch.cat([fixed.to(new.dtype).expand(len(new), -1, -1, -1), new], dim=-2)
