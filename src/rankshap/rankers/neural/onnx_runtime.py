"""Runs an exported network on the processor: one stream for each core, and no padding."""

import contextvars
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rankshap import progress
from rankshap.errors import require
from rankshap.limits import usable_cores
from rankshap.rankers.neural.tokens import lengths_of, unpack

if TYPE_CHECKING:
    import onnxruntime

FILES = {False: "float32.onnx", True: "int8.onnx"}  # by whether it is rounded
_TOKENS_PER_BATCH = 512  # so that a batch's states stay in the core's own cache
_OPEN_SESSIONS = 8
_ERRORS_ONLY = 3


class OnnxRuntime:
    """An input's outputs do not depend on its batch, in either precision. Several threads can use it at once."""

    lower_precision = "int8"

    def __init__(self, folder: Path, batch_tokens: int | None) -> None:
        self.folder = folder
        self.batch_tokens = batch_tokens or _TOKENS_PER_BATCH

    def outputs(self, inputs: Sequence[bytes], rounded: bool, report: Callable[[int], None]) -> np.ndarray:
        session = _shared_session(self.folder / FILES[rounded])
        batches = equal_length_batches(inputs, self.batch_tokens)

        def run(rows: np.ndarray) -> np.ndarray:
            progress.check_cancelled()
            return session.run(None, feed([inputs[row] for row in rows.tolist()]))[0]

        found = []
        with ThreadPoolExecutor(usable_cores()) as pool:
            try:
                submitted = [pool.submit(contextvars.copy_context().run, run, rows) for rows in batches]
                for running in submitted:
                    found.append(running.result())
                    report(len(found[-1]))
            finally:
                pool.shutdown(cancel_futures=True)
        return np.concatenate(found)[np.argsort(np.concatenate(batches))]


def equal_length_batches(inputs: Sequence[bytes], tokens: int) -> list[np.ndarray]:
    """The rows of each batch. The longest come first, so that the streams end together."""
    lengths = lengths_of(inputs)
    batches = []
    for length in np.unique(lengths)[::-1]:
        rows = np.flatnonzero(lengths == length)
        batches += np.array_split(rows, np.clip(round(len(rows) * length / tokens), 1, len(rows)))
    return batches


def feed(inputs: Sequence[bytes]) -> dict[str, np.ndarray]:
    """Inputs of one length, by the graph's names."""
    batch = unpack(inputs, lengths_of(inputs[:1])[0])
    return {"ids": batch.ids, "segments": batch.segments}


def new_session(path: Path) -> "onnxruntime.InferenceSession":
    runtime = require("onnxruntime", "neural")
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _ERRORS_ONLY
    # That fused kernel takes several times as long as the two that it replaces.
    slower = ["SkipLayerNormFusion"]
    return runtime.InferenceSession(path, options, ["CPUExecutionProvider"], disabled_optimizers=slower)


_shared_session = lru_cache(_OPEN_SESSIONS)(new_session)
