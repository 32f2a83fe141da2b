"""Matrix products in int8, with ranges that are fixed in advance so that no score depends on its batch.

A few units of a transformer's states are far larger than the rest. As in SmoothQuant (Xiao et al. 2023), part of each
unit's size is moved from the states into the weights before both are rounded.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass

from rankshap.rankers.neural.narrowing import constant

_OWN_DOMAIN = "com.microsoft"  # ONNX Runtime's own operators
_MOVED_POWER = 0.5  # SmoothQuant's alpha
_STATE_STEPS = 255
_LARGEST_WEIGHT = 63  # seven bits, since processors without VNNI overflow on eight
_TINY = 1e-12


class Range(NamedTuple):
    """By unit, what some states were seen to lie between."""

    low: np.ndarray
    high: np.ndarray

    def with_states(self, states: np.ndarray) -> "Range":
        rows = states.reshape(-1, states.shape[-1])
        return Range(np.minimum(self.low, rows.min(0)), np.maximum(self.high, rows.max(0)))


NOTHING_SEEN = Range(np.zeros(()), np.zeros(()))


class _Rounded(NamedTuple):
    """States in eight bits. The weights must be multiplied by `moved`."""

    states: ir.Value
    scale: ir.Value
    zero: ir.Value
    moved: np.ndarray


def products_to_round(graph: ir.Graph) -> dict[ir.Value, list[ir.Node]]:
    """By their states, the products with fixed weights that run on every token. The head stays in float32."""
    found: dict[ir.Value, list[ir.Node]] = {}
    for node in graph:
        if node.op_type == "MatMul" and (states := node.inputs[0]) is not None and states.shape is not None:
            weights = _fixed(node.inputs[1])
            if len(states.shape) == 3 and weights is not None and weights.ndim == 2:
                found.setdefault(states, []).append(node)
    return found


def quantise(model: ir.Model, ranges: Mapping[ir.Value, Range]) -> None:
    graph = model.graph
    graph.opset_imports[_OWN_DOMAIN] = 1
    for states, products in products_to_round(graph).items():
        rounded = _rounded(graph, products[0], ranges[states])
        for product in products:
            _replace(graph, product, rounded)
    RemoveUnusedNodesPass()(model)


def _rounded(graph: ir.Graph, product: ir.Node, seen: Range) -> _Rounded:
    sizes = np.maximum(seen.high, -seen.low)
    # A unit that the sample hardly woke may be as large as any usual one on other texts.
    moved = np.maximum(sizes, np.median(sizes) + _TINY) ** _MOVED_POWER
    low = (seen.low / moved).min()
    step = ((seen.high / moved).max() - low) / _STATE_STEPS + _TINY
    scale = constant(graph, np.array(step, np.float32))
    zero = constant(graph, np.array(round(-low / step), np.uint8))
    smoothed = ir.node("Mul", [product.inputs[0], constant(graph, (1 / moved).astype(np.float32))])
    rounding = ir.node("QuantizeLinear", [smoothed.outputs[0], scale, zero])
    graph.insert_before(product, [smoothed, rounding])
    return _Rounded(rounding.outputs[0], scale, zero, moved)


def _replace(graph: ir.Graph, product: ir.Node, rounded: _Rounded) -> None:
    weights = _fixed(product.inputs[1]) * rounded.moved[:, None]
    steps = np.abs(weights).max(0) / _LARGEST_WEIGHT + _TINY
    whole_numbers = constant(graph, np.round(weights / steps).astype(np.int8))
    inputs = [rounded.states, whole_numbers, rounded.scale, constant(graph, steps.astype(np.float32)), rounded.zero]
    result = product.outputs[0]
    readers = result.consumers()
    is_only_added_to = len(readers) == 1 and readers[0].op_type == "Add"
    bias = _bias_among(readers[0].inputs, len(steps)) if is_only_added_to else None
    replacement = ir.node("MatMulIntegerToFloat", [*inputs, None, bias], domain=_OWN_DOMAIN)
    graph.insert_before(product, replacement)
    replaced = result if bias is None else readers[0].outputs[0]
    replaced.replace_all_uses_with(replacement.outputs[0])


def _bias_among(values: Iterable[ir.Value | None], width: int) -> ir.Value | None:
    for value in values:
        array = _fixed(value)
        if array is not None and array.shape == (width,):
            return value
    return None


def _fixed(value: ir.Value | None) -> np.ndarray | None:
    """The exporter leaves large weights behind their transposition."""
    if value is None:
        return None
    if value.const_value is not None:
        return value.const_value.numpy()
    producer = value.producer()
    if producer is not None and producer.op_type == "Transpose" and producer.attributes.get_ints("perm") == (1, 0):
        source = _fixed(producer.inputs[0])
        return None if source is None else source.T
    return None
