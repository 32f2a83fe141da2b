"""Linear layers through oneDNN. On AMD processors torch's float32 default, MKL, runs at half this speed."""

import platform
from typing import Any

from rankshap.rankers.neural.loading import torch

_AVAILABLE = (
    platform.machine().lower() in ("x86_64", "amd64")
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
_FEWEST_ROWS = 128  # each new shape compiles a kernel, which a small product does not repay


class FastLinear(torch.overrides.TorchFunctionMode):
    """Sends any model's float32 linear layers to oneDNN, without touching the model."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        plain = (
            function is torch.nn.functional.linear
            and not kwargs
            and type(args[1]) in (torch.nn.Parameter, torch.Tensor)
        )
        if plain and args[1].dtype == torch.float32 and not torch.is_autocast_enabled("cpu"):
            states, weight, *more = args
            if _AVAILABLE and states.is_cpu and states.numel() >= _FEWEST_ROWS * states.shape[-1]:
                return torch.ops.mkldnn._linear_pointwise(states, weight, more[0] if more else None, "none", [], "")
        return function(*args, **(kwargs or {}))
