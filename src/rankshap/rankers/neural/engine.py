"""One model and the fastest way to run it. Copies of a ranker share it, and it loads only what is asked for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from rankshap.errors import RankerError
from rankshap.locks import Lock
from rankshap.rankers.neural import exports
from rankshap.rankers.neural.facts import Facts, Loaded, check_precision
from rankshap.rankers.neural.onnx_runtime import OnnxRuntime
from rankshap.rankers.neural.tokens import Tokens

if TYPE_CHECKING:
    from rankshap.rankers.neural.library import LibraryRanker


class Loader(ABC):
    """The options that load one kind of model. Subclasses are dataclasses, which can be pickled with their ranker."""

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """Of the checkpoints that it reads; none for the user's object."""

    @abstractmethod
    def load(self) -> "Loaded | LibraryRanker":
        """It imports what it needs only now, since that includes torch."""

    def note_path(self, precision: str) -> Path | None:
        """Each precision has a note of its own, since only "auto" checks the lower ones."""
        if not self.names:
            return None
        return exports.note_path(type(self).__name__, self.names, [vars(self), precision])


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
    """

    def __init__(self, facts: Facts, precision: str, batch_tokens: int | None) -> None:
        self.facts = facts
        self.tokens = Tokens(facts)
        self.precision = precision
        self.is_ours = False
        self._was_checked = False
        self._matches_library = True
        self._rounds: bool | None = None  # whether the lower precision passed its check; None before that
        self._batch_tokens = batch_tokens
        self._exports = precision != "bfloat16"
        self._loader: Loader | None = None
        self._loaded: Loaded | None = None
        self._runtime: Runtime | None = None
        self._note_path: Path | None = None
        self._lock = Lock()

    @classmethod
    def opened(cls, loader: Loader, precision: str, batch_tokens: int | None) -> "Engine | LibraryRanker":
        """From the note on a model that has been exported, or else by loading it."""
        check_precision(precision)
        path = loader.note_path(precision)
        note = exports.read_note(path) if path and precision != "bfloat16" else None
        if note is not None:
            engine = cls(note.facts, precision, batch_tokens)
            engine._loader = loader
            engine._runtime = OnnxRuntime(exports.exports_folder() / note.export, batch_tokens)
            engine._was_checked = True
            engine._rounds = note.rounds
        else:
            loaded = loader.load()
            if not isinstance(loaded, Loaded):
                return loaded
            engine = cls(loaded.facts, precision, batch_tokens)
            engine._loaded = loaded
            engine._note_path = loader.note_path(precision)  # loading may have fetched a new revision
        engine.is_ours = bool(loader.names)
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
                assert self._loader is not None
                loaded = self._loader.load()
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
            self._rounds = None

    @property
    def is_exported(self) -> bool:
        return isinstance(self._runtime, OnnxRuntime)

    @property
    def was_checked(self) -> bool:
        """Whether its scores have been compared with its library's."""
        return self._was_checked

    @property
    def matches_library(self) -> bool:
        """True until a comparison finds otherwise. From then on the library scores."""
        return self._matches_library

    def record_comparison(self, matches: bool) -> None:
        """An export that passes its first comparison gets a note, so that later uses need not load the model."""
        if not matches:
            self._matches_library = False
        if matches and not self._was_checked and self._note_path and isinstance(self._runtime, OnnxRuntime):
            exports.write_note(self._note_path, exports.Note(self.facts, self._runtime.folder.name, bool(self._rounds)))
        self._was_checked = True

    def may_round(self, passes: Callable[["Engine"], bool]) -> bool:
        """Whether the lower precision may be used. `passes` checks an engine's, and the answer is kept.

        Where int8 moves the scores too far, bfloat16 may not. Only torch has that, so the export is then left.
        """
        if self._rounds is None:
            rounds = passes(self)
            if not rounds and self.is_exported:
                in_torch = self.with_library(self.loaded.library)
                in_torch.stop_exporting()
                rounds = passes(in_torch)
                if rounds:
                    self.stop_exporting()
            self._rounds = rounds
        return self._rounds
