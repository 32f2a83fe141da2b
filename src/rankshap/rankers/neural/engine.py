"""One model and the fastest way to run it. Copies of a ranker share it, and it loads only what is asked for."""

import importlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from rankshap.errors import RankerError
from rankshap.locks import Lock
from rankshap.rankers.neural import exports
from rankshap.rankers.neural.facts import Facts, Loaded, check_precision
from rankshap.rankers.neural.onnx_runtime import OnnxRuntime
from rankshap.rankers.neural.tokens import Tokens

if TYPE_CHECKING:
    from rankshap.rankers.neural.library import LibraryRanker


class Loader(NamedTuple):
    """A call that loads a model. Its function is given by name, as "module:function", since its module imports torch.

    Attributes:
        names: of the checkpoints that it reads; none for the user's object.
    """

    function: str
    arguments: tuple[object, ...]
    names: Sequence[str]

    def __call__(self) -> "Loaded | LibraryRanker":
        module, _, function = self.function.partition(":")
        return getattr(importlib.import_module(f"{__package__}.{module}"), function)(*self.arguments)

    def note_path(self) -> Path | None:
        return exports.note_path(self.function, self.names, self.arguments) if self.names else None


class Runtime(Protocol):
    batch_tokens: int

    @property
    def lower_precision(self) -> str | None:
        """What `rounded` means, such as "int8"; None if the hardware has nothing faster than float32."""

    def outputs(self, inputs: Sequence[bytes], rounded: bool, report: Callable[[int], None]) -> np.ndarray:
        """By packed input. `report` gets the size of each batch that is done."""


class Engine:
    """It also keeps what the ranker's checks have found.

    Attributes:
        is_ours: whether we loaded the model. The user's object may do anything with a text.
        was_checked: whether its scores have been compared with its library's.
        matches_library: true until a check finds otherwise; from then on the library scores.
        rounds: whether the lower precision passed its check; None before that.
    """

    def __init__(self, facts: Facts, precision: str, batch_tokens: int | None) -> None:
        self.facts = facts
        self.tokens = Tokens(facts)
        self.precision = precision
        self.is_ours = False
        self.was_checked = False
        self.matches_library = True
        self.rounds: bool | None = None
        self._batch_tokens = batch_tokens
        self._exports = precision != "bfloat16"
        self._load: Loader | None = None
        self._loaded: Loaded | None = None
        self._runtime: Runtime | None = None
        self._note_path: Path | None = None
        self._lock = Lock()

    @classmethod
    def opened(cls, load: Loader, precision: str, batch_tokens: int | None) -> "Engine | LibraryRanker":
        """From the note on a model that has been exported, or else by loading it."""
        check_precision(precision)
        path = load.note_path()
        note = exports.read_note(path) if path and precision != "bfloat16" else None
        if note is not None:
            engine = cls(note.facts, precision, batch_tokens)
            engine._load = load
            engine._runtime = OnnxRuntime(exports.exports_folder() / note.export, batch_tokens)
            engine.was_checked = True
            engine.rounds = note.rounds
        else:
            loaded = load()
            if not isinstance(loaded, Loaded):
                return loaded
            engine = cls(loaded.facts, precision, batch_tokens)
            engine._loaded = loaded
            engine._note_path = load.note_path()  # loading may have fetched a new revision
        engine.is_ours = bool(load.names)
        return engine

    def with_library(self, library: "LibraryRanker") -> "Engine":
        """Another engine of the same network, with that library ranker's settings."""
        loaded = self.loaded.with_library(library)
        engine = Engine(loaded.facts, self.precision, self._batch_tokens)
        engine._loaded = loaded
        engine._exports = self._exports
        engine.is_ours = self.is_ours
        return engine

    @property
    def loaded(self) -> Loaded:
        with self._lock:
            if self._loaded is None:
                assert self._load is not None
                loaded = self._load()
                if not isinstance(loaded, Loaded):
                    raise RankerError(f"the files of '{self.facts.name}' changed while it was in use")
                self._loaded = loaded
            return self._loaded

    def runtime(self, calibration: Callable[[], list[bytes]]) -> Runtime:
        """On the first use of a model, this exports it."""
        with self._lock:
            was_evicted = isinstance(self._runtime, OnnxRuntime) and not self._runtime.folder.exists()
            if self._runtime is None or was_evicted:
                folder = exports.exported(self.loaded.network, calibration) if self._exports else None
                self._runtime = self._torch_runtime() if folder is None else OnnxRuntime(folder, self._batch_tokens)
            return self._runtime

    def _torch_runtime(self) -> Runtime:
        from rankshap.rankers.neural.torch_runtime import TorchRuntime

        facts = self.facts
        return TorchRuntime(facts.name, self.loaded.network, facts.pad_id, facts.max_length, self._batch_tokens)

    def stop_exporting(self) -> None:
        """From now on, score with the weights in memory."""
        with self._lock:
            self._exports = False
            self._runtime = None
            self.rounds = None

    @property
    def is_exported(self) -> bool:
        return isinstance(self._runtime, OnnxRuntime)

    @property
    def deserves_note(self) -> bool:
        return self._note_path is not None and self.matches_library and self.is_exported

    def write_note(self) -> None:
        assert self._note_path is not None and isinstance(self._runtime, OnnxRuntime)
        exports.write_note(self._note_path, exports.Note(self.facts, self._runtime.folder.name, bool(self.rounds)))
