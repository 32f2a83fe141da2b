"""Linear layers through oneDNN. On AMD processors torch's float32 default, MKL, runs at half this speed."""

import platform
from collections.abc import Callable, Mapping, Sequence

from rankshap.rankers.neural.loading import torch

AVAILABLE = (
    platform.machine().lower() in ("x86_64", "amd64")
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
_FEWEST_ROWS = 128  # each new shape compiles a kernel, which a small product does not repay
_USUAL_ROWS = 1024
_WIDEST_HEAD = 16  # a layer with so few outputs gives logits, which bfloat16 would tie


class FastLinear(torch.overrides.TorchFunctionMode):
    """Sends any model's float32 linear layers on the processor to oneDNN, without touching the model.

    With `rounded`, the products alone are in bfloat16. That is quicker than autocast, and moves scores less.
    """

    def __init__(self, rounded: bool = False) -> None:
        super().__init__()
        self._rounded = rounded
        self._packed: dict[int, torch.Tensor] = {}

    def __torch_function__(
        self,
        function: Callable[..., object],
        types: object,
        args: Sequence[torch.Tensor] = (),
        kwargs: Mapping[str, object] | None = None,
    ) -> object:
        if function is torch.nn.functional.linear and not kwargs and _suits(args[1]):
            states, weight, *more = args
            bias = more[0] if more else None
            if self._rounded and len(weight) > _WIDEST_HEAD:
                return _product(states.bfloat16(), self._in_bfloat16(weight), bias).float()
            if states.numel() >= _FEWEST_ROWS * states.shape[-1]:
                return _product(states, weight, bias)
        return function(*args, **(kwargs or {}))

    def _in_bfloat16(self, weight: torch.Tensor) -> torch.Tensor:
        if type(weight) is not torch.nn.Parameter:  # widened for this one use, from a model that must stay small
            return weight.bfloat16()
        if id(weight) not in self._packed:
            self._packed[id(weight)] = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16(), _USUAL_ROWS)
        return self._packed[id(weight)]


def _suits(weight: torch.Tensor) -> bool:
    is_plain = type(weight) in (torch.nn.Parameter, torch.Tensor)
    return AVAILABLE and is_plain and weight.is_cpu and weight.dtype == torch.float32


def _product(states: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(states, weight, bias, "none", [], "")
