"""Writes a network's two ONNX graphs. It is a program of its own, since tracing patches torch for every thread.

It takes a folder that holds the network and its calibration inputs, and prints a line after each of its steps.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx_ir as ir
from onnx_ir.passes.common import NameFixPass

from rankshap.rankers.agreement import FLOAT32_TOLERANCE
from rankshap.rankers.neural.exports import INPUT_FILE
from rankshap.rankers.neural.loading import torch, transformers
from rankshap.rankers.neural.narrowing import narrow_to_first_token
from rankshap.rankers.neural.networks import Network
from rankshap.rankers.neural.onnx_runtime import FILES, equal_length_batches, feed, new_session
from rankshap.rankers.neural.quantising import NOTHING_SEEN, Range, products_to_round, quantise

_OPSET = 21
_WEIGHTS_FILE = "weights.bin"
_TRACED_SHAPE = (3, 11)  # any but 0 and 1, which tracing would take for fixed sizes
_TOKENS_PER_BATCH = 256
_COMPARED_BATCHES = 4


def export(folder: Path) -> None:
    network, inputs = torch.load(folder / INPUT_FILE, weights_only=False)
    batches = [feed([inputs[row] for row in rows]) for rows in equal_length_batches(inputs, _TOKENS_PER_BATCH)]
    _step_done()
    model = _traced(network)
    narrow_to_first_token(model.graph)
    NameFixPass()(model)
    ir.save(model, folder / FILES[False], external_data=_WEIGHTS_FILE)
    _step_done()
    _check(network, folder / FILES[False], batches)
    model = ir.load(folder / FILES[False])  # so that both graphs refer to one file of weights
    quantise(model, _ranges(model, folder / FILES[True], batches))
    NameFixPass()(model)
    ir.save(model, folder / FILES[True])
    new_session(folder / FILES[True]).run(None, batches[-1])
    _step_done()


def _step_done() -> None:
    print(flush=True)


def _traced(network: Network) -> ir.Model:
    for module in network.modules():
        if isinstance(module, transformers.PreTrainedModel):
            module.set_attn_implementation("eager")
    example = (torch.ones(_TRACED_SHAPE, dtype=torch.int64), torch.zeros(_TRACED_SHAPE, dtype=torch.int64))
    free = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    options = {"input_names": ["ids", "segments"], "dynamic_shapes": (free, free), "opset_version": _OPSET}
    return torch.onnx.export(network.eval(), example, dynamo=True, verbose=False, **options).model


def _check(network: Network, path: Path, batches: Sequence[dict[str, np.ndarray]]) -> None:
    """From the longest input to the shortest, since tracing can fix a choice that depends on the length."""
    session = new_session(path)
    compared = [batches[at] for at in np.linspace(0, len(batches) - 1, _COMPARED_BATCHES).astype(int)]
    found = np.concatenate([session.run(None, batch)[0] for batch in compared])
    with torch.no_grad():
        expected = np.concatenate([network(*map(torch.from_numpy, batch.values())).numpy() for batch in compared])
    if not np.allclose(found, expected, rtol=0, atol=FLOAT32_TOLERANCE * np.abs(expected).max()):
        sys.exit("the exported graph does not give the network's outputs")


def _ranges(model: ir.Model, scratch: Path, batches: Sequence[dict[str, np.ndarray]]) -> dict[ir.Value, Range]:
    ranges = dict.fromkeys(products_to_round(model.graph), NOTHING_SEEN)
    own_outputs = len(model.graph.outputs)
    model.graph.outputs.extend(ranges)
    ir.save(model, scratch)
    for _ in ranges:
        model.graph.outputs.pop()
    session = new_session(scratch)
    for batch in batches:
        for value, states in zip(ranges, session.run(None, batch)[own_outputs:]):
            ranges[value] = ranges[value].with_states(states)
    return ranges


if __name__ == "__main__":
    export(Path(sys.argv[1]))
