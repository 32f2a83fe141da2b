"""A classifier reads one token's last state, so most of its last layer need not run on the other tokens."""

import numpy as np
import onnx_ir as ir

_POSITIONS = 1  # the axis, in a tensor by row, position and unit
_ELEMENTWISE = {"Add", "Cast", "Div", "Erf", "Gelu", "Mul", "Pow", "Relu", "Sigmoid", "Sub", "Tanh"}
_ALONG_AN_AXIS = {"LayerNormalization", "Split"}


def narrow_to_first_token(graph: ir.Graph) -> None:
    """Operations that work token by token, and of whose result only the first token is read, get that token alone."""
    narrowed: set[ir.Node] = set()
    for node in reversed(graph):
        readers = [reader for output in node.outputs for reader in output.consumers()]
        is_hidden = readers and not any(output.is_graph_output() for output in node.outputs)
        if is_hidden and _is_by_token(node) and all(each in narrowed or _takes_first(each) for each in readers):
            narrowed.add(node)
    zero = constant(graph, np.array([0]))
    for node in [node for node in graph if node in narrowed]:
        for at, value in enumerate(node.inputs):
            if value is not None and _has_positions(value) and value.producer() not in narrowed:
                first = ir.node("Gather", [value, zero], {"axis": _POSITIONS})
                graph.insert_before(node, first)
                node.replace_input_with(at, first.outputs[0])
    for output in (output for node in narrowed for output in node.outputs):
        output.shape = None


def constant(graph: ir.Graph, array: np.ndarray) -> ir.Value:
    name = f"added_constant_{len(graph.initializers)}"
    value = ir.val(name, const_value=ir.tensor(array, name=name))
    graph.register_initializer(value)
    return value


def _has_positions(value: ir.Value) -> bool:
    return value.shape is not None and len(value.shape) == 3


def _is_by_token(node: ir.Node) -> bool:
    states, *others = (value for value in node.inputs if value is not None)
    if not all(map(_has_positions, node.outputs)):
        return False
    if node.op_type == "MatMul":
        return _has_positions(states) and _rank(others[0]) == 2
    if node.op_type in _ALONG_AN_AXIS:
        return node.attributes.get_int("axis") in (-1, 2)
    return node.op_type in _ELEMENTWISE and all(_rank(value) in (0, 1, 3) for value in (states, *others))


def _rank(value: ir.Value) -> int | None:
    return None if value.shape is None else len(value.shape)


def _takes_first(node: ir.Node) -> bool:
    if node.op_type != "Gather" or node.attributes.get_int("axis") != _POSITIONS or node.inputs[1] is None:
        return False
    index = ir.convenience.get_const_tensor(node.inputs[1])
    return index is not None and not index.numpy().any()
