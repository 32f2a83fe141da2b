"""Our own copy of a model, so that the user's is never changed. The weights are shared, so it costs little."""

import copy
from typing import TypeVar

from rankshap.rankers.neural.loading import torch

Model = TypeVar("Model", bound=torch.nn.Module)

_HALF = (torch.float16, torch.bfloat16)
_LARGE_TABLE = 4096  # rows of an embedding, past which it is cheaper to widen only those that are looked up


def private_copy(model: Model) -> Model:
    """New modules, configs and tokenizers, ready to score. What is done to them does not reach `model`."""
    shared: dict[int, object] = {}
    for weights in model.parameters():
        is_plain = type(weights) is torch.nn.Parameter  # quantised weights carry state of their own
        shared[id(weights)] = torch.nn.Parameter(weights.detach(), weights.requires_grad) if is_plain else weights
    if hasattr(model, "model_card_data"):
        # Of sentence-transformers' outermost object, only the modules and prompts are ours to change.
        shared |= {id(value): value for value in vars(model).values() if not isinstance(value, dict)}
        if model.backend != "torch":
            shared[id(model.transformers_model)] = model.transformers_model
    return ready(copy.deepcopy(model, shared))


def ready(model: Model) -> Model:
    """Turns dropout off and makes the model compute in float32. Half-precision weights are widened as they are used."""
    for module in list(model.modules()):
        if isinstance(module, torch.nn.utils.parametrize.ParametrizationList):
            continue
        for name, buffer in list(module.named_buffers(recurse=False)):
            if buffer.dtype in _HALF:
                setattr(module, name, buffer.float())
        for name, weights in list(module.named_parameters(recurse=False)):
            if weights.dtype in _HALF:
                _widen(module, name)
    return model.eval()


def stored_type(model: torch.nn.Module) -> str:
    """The type of the weights in memory, such as "float32"."""
    return str(next((weights.dtype for weights in model.parameters()), torch.float32)).removeprefix("torch.")


def _widen(module: torch.nn.Module, name: str) -> None:
    if type(module) is torch.nn.Embedding and module.num_embeddings > _LARGE_TABLE:
        module.register_forward_hook(lambda module, ids, vectors: vectors.float())
    else:
        torch.nn.utils.parametrize.register_parametrization(module, name, _Widened(), unsafe=True)


class _Widened(torch.nn.Module):
    def forward(self, weights: torch.Tensor) -> torch.Tensor:
        return weights.float()
