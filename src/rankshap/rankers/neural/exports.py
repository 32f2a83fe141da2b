"""The cache of exported networks, and the notes that let a model's name lead to its export without loading it."""

import hashlib
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

import filelock

from rankshap import __version__, progress
from rankshap.rankers.neural import hub
from rankshap.rankers.neural.facts import Facts
from rankshap.rankers.neural.onnx_runtime import FILES
from rankshap.storage import cache_folder, digest, write_text

if TYPE_CHECKING:
    from rankshap.rankers.neural.networks import Network

INPUT_FILE = "input.pt"  # the network and its calibration inputs, for the exporter
FAILURE_FILE = "failure.txt"
_LAYOUT = 1  # raise it when a graph or a note is written differently
_LIBRARIES = ("torch", "transformers", "sentence-transformers", "tokenizers", "onnxruntime", "onnxscript")
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")
_IDLE_KEYS = ("_", "use_cache", "sbert_", "sentence_transformers")  # of a config: they change no output
_STEPS = 3
_SECONDS_BETWEEN_LOOKS = 0.2
_MOST_EXPORTS = 12
_FEWEST_WEIGHTS = 1_000_000  # a smaller network never repays its export
_MOST_WEIGHTS = 1_000_000_000  # a larger one would fill the disk


@dataclass(frozen=True)
class Note:
    """What was learned of a named model, once its export had matched its library."""

    facts: Facts
    export: str
    rounds: bool


def exports_folder() -> Path:
    return cache_folder() / "exports"


def exported(network: "Network", calibration: Callable[[], list[bytes]]) -> Path | None:
    """The folder of this network's graphs, which are written if need be. None if it is to run in torch."""
    weights = list(network.parameters())
    is_float32 = all(each.is_cpu and each.is_floating_point() and each.element_size() == 4 for each in weights)
    count = sum(each.numel() for each in weights)
    if not (network.exports and is_float32 and _FEWEST_WEIGHTS <= count <= _MOST_WEIGHTS):
        return None
    folder = exports_folder() / _digest_of(network)
    try:
        if not folder.exists():
            with progress.interlude("exporting", _STEPS), _only_writer(folder):
                if not folder.exists():
                    _write(network, calibration(), folder)
                    _evict()
    except (OSError, pickle.PicklingError, AttributeError, RuntimeError, TypeError):  # no room, or no way to pickle it
        return None
    return usable(folder.name)


def usable(export: str) -> Path | None:
    folder = exports_folder() / export
    if not all((folder / file).exists() for file in FILES.values()):
        return None
    with suppress(OSError):
        folder.touch()  # those that were used longest ago make room
    return folder


def note_path(kind: str, names: Sequence[str], options: object) -> Path | None:
    """Where the note on these files, loaded so on this machine, belongs. None if their versions cannot be told."""
    versions = [hub.version_of(name) for name in names]
    if None in versions:
        return None
    # Which device is best cannot be asked without torch, but it stays the same while these do.
    gpus = [os.environ.get("CUDA_VISIBLE_DEVICES"), *map(os.path.exists, _GPU_DRIVERS)]
    return exports_folder() / f"{digest(kind, names, versions, options, gpus, _versions()).hex()}.json"


def read_note(path: Path) -> Note | None:
    try:
        written = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    written["facts"]["prefixes"] = tuple(written["facts"]["prefixes"])  # JSON has only lists
    facts = Facts(**written["facts"])
    return Note(facts, written["export"], written["rounds"]) if usable(written["export"]) else None


def write_note(path: Path, note: Note) -> None:
    with suppress(OSError):  # then the next use loads the model again
        write_text(path, json.dumps(asdict(note)))


@cache
def _versions() -> list[object]:
    return [_LAYOUT, __version__, sys.platform, *map(_installed_version, _LIBRARIES)]


def _installed_version(library: str) -> str | None:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return None


def _digest_of(network: "Network") -> str:
    configs = [module.config.to_dict() for module in network.modules() if hasattr(module, "config_class")]
    settings = [{key: value for key, value in config.items() if not key.startswith(_IDLE_KEYS)} for config in configs]
    found = hashlib.sha256(digest(repr(network), network.settings, settings, _versions()))
    for tensor in [*network.parameters(), *network.buffers()]:
        found.update(tensor.detach().contiguous().numpy())
    return found.hexdigest()[:32]


@contextmanager
def _only_writer(folder: Path) -> Iterator[None]:
    """Jobs that start together wait for one export, and can be cancelled meanwhile."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder.with_suffix(".lock"))
    while not lock.is_locked:
        progress.check_cancelled()
        with suppress(filelock.Timeout):
            lock.acquire(_SECONDS_BETWEEN_LOOKS)
    try:
        yield
    finally:
        lock.release()


def _write(network: "Network", calibration: list[bytes], folder: Path) -> None:
    """A network that cannot be exported gets a folder that says why, so that it is not tried again."""
    from rankshap.rankers.neural.loading import torch

    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as scratch:
        work = Path(scratch, "export")
        work.mkdir()
        torch.save((network, calibration), work / INPUT_FILE)
        log = Path(scratch, FAILURE_FILE)
        status = _run_exporter(work, log)
        if status < 0:
            raise OSError("the exporter was killed, which says nothing of the network")
        (work / INPUT_FILE).unlink()
        if status:
            shutil.rmtree(work)
            work.mkdir()
            log.replace(work / FAILURE_FILE)
        work.replace(folder)


def _run_exporter(work: Path, log: Path) -> int:
    steps = log.with_name("steps")
    command = [sys.executable, "-P", "-m", f"{__package__}.exporting", str(work)]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    with log.open("w") as errors, steps.open("w") as output:
        exporter = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, env=environment)
    reported = 0
    try:
        while exporter.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                exporter.wait(_SECONDS_BETWEEN_LOOKS)
            done = len(steps.read_bytes().splitlines())
            progress.advance(done - reported)
            reported = done
    finally:
        exporter.kill()
    return exporter.wait()


def _evict() -> None:
    with suppress(OSError):  # another process is making room too
        newest_first = sorted(exports_folder().iterdir(), key=lambda path: -path.stat().st_mtime)
        for folder in [path for path in newest_first if path.is_dir()][_MOST_EXPORTS:]:
            shutil.rmtree(folder)
        for path in exports_folder().glob("*.json"):
            if not (exports_folder() / json.loads(path.read_bytes())["export"]).exists():
                path.unlink()
