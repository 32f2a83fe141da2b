"""DeepLIFT's rules for the operations of a transformer.

A batch holds an input and its reference. Each operation that is not linear keeps its value, but has its gradient
replaced by multipliers that turn the difference of its two inputs into exactly the difference of its two outputs.
The chain rule then carries that through the model, whose modules are left alone.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from rankshap.explainers.gradients.embedded import EmbeddedPair

_SMALLEST_STEP = 1e-3  # a secant over less is float noise
_HIDDEN = -1e9  # the logit of a position that is not attended to


class Paired(Tensor):
    """A tensor that depends on the embeddings. Its first half belongs to the input and its second to the reference."""

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., object], types: Sequence[type], args: tuple = (), kwargs: dict | None = None
    ) -> object:
        rule = _RULES.get(getattr(function, "__name__", ""))
        if rule is _product and not all(isinstance(factor, Paired) for factor in args[:2]):
            rule = None
        if rule is None:
            return super().__torch_function__(function, types, args, kwargs)
        with torch._C.DisableTorchFunctionSubclass():
            return rule(function, *args, **(kwargs or {})).as_subclass(Paired)


def deeplift(pair: EmbeddedPair, reference: Tensor, passes: int) -> tuple[np.ndarray, float]:
    both = torch.stack([pair.vectors, reference]).requires_grad_()
    scores = pair.scores(both.as_subclass(Paired)).as_subclass(Tensor)
    (multipliers,) = torch.autograd.grad(scores[0], both)
    return (multipliers[0] * (pair.vectors - reference)).sum(-1).cpu().numpy(), scores[1].item()


def _other(values: Tensor) -> Tensor:
    """The batch with its halves swapped: the reference's values for the input, and the input's for the reference."""
    return values.detach().roll(len(values) // 2, 0)


def _middle(values: Tensor) -> Tensor:
    return (values.detach() + _other(values)) / 2


def _with_gradient_of(linear: Tensor, value: Tensor) -> Tensor:
    return value.detach() + (linear - linear.detach())


def _rescale(function: Callable[..., Tensor], inputs: Tensor, *args: object, **kwargs: object) -> Tensor:
    """The Rescale rule: the slope of the secant."""

    def at(points: Tensor) -> Tensor:
        return function(points.detach().clone(), *args, **kwargs)  # a copy, as the function may work in place

    middle = _middle(inputs)
    step = (inputs.detach() - middle).abs().clamp(min=_SMALLEST_STEP)
    slope = (at(middle + step) - at(middle - step)) / (2 * step)
    return _with_gradient_of(slope * inputs, at(inputs))


def _product(multiply: Callable[[Tensor, Tensor], Tensor], left: Tensor, right: Tensor) -> Tensor:
    """The Shapley value of two factors: each one's difference times the other's mean."""
    linear = multiply(left, _middle(right)) + multiply(_middle(left), right)
    return _with_gradient_of(linear, multiply(left.detach(), right.detach()))


def _softmax(_: object, logits: Tensor, dim: int = -1, **ignored: object) -> Tensor:
    """Rescale on the exponential and on the logarithm of the sum. Their secants are logarithmic means."""
    logits = logits.clamp(min=_HIDDEN)
    logs = logits.detach().log_softmax(dim)
    other_logs = _other(logs)
    gaps = (logs - other_logs).abs().clamp(min=torch.finfo(logs.dtype).eps)
    slopes = torch.maximum(logs, other_logs).exp() * -torch.expm1(-gaps) / gaps
    shift = (slopes * logits).sum(dim, keepdim=True) / slopes.sum(dim, keepdim=True)
    return _with_gradient_of(slopes * (logits - shift), logs.exp())


def _layer_norm(
    _: object,
    inputs: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    centred = inputs - inputs.mean(-1, keepdim=True)
    variance = _product(torch.mul, centred, centred).mean(-1, keepdim=True) + eps
    deviation = variance.detach().sqrt()
    other = _other(deviation)
    secant = -1 / (deviation * other * (deviation + other))
    normed = _product(torch.mul, centred, _with_gradient_of(secant * variance, 1 / deviation))
    return normed * (1 if weight is None else weight) + (0 if bias is None else bias)


def _attention(
    _: object,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
    **ignored: object,
) -> Tensor:
    logits = _product(torch.matmul, query, key.transpose(-1, -2)) * (scale or query.shape[-1] ** -0.5)
    if attn_mask is not None:
        logits = logits.masked_fill(~attn_mask, _HIDDEN) if attn_mask.dtype == torch.bool else logits + attn_mask
    return _product(torch.matmul, _softmax(None, logits), value)


_RULES: dict[str, Callable[..., Tensor]] = {
    **dict.fromkeys(["gelu", "relu", "silu", "sigmoid", "tanh", "erf", "pow"], _rescale),
    **dict.fromkeys(["mul", "matmul", "bmm"], _product),
    "softmax": _softmax,
    "layer_norm": _layer_norm,
    "scaled_dot_product_attention": _attention,
}
