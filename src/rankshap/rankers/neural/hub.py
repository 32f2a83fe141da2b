"""A model's files, in a folder or on the Hugging Face hub. Nothing here loads weights or imports torch."""

import json
from pathlib import Path
from typing import Any

from rankshap.errors import RankerError, require

_hub = require("huggingface_hub", "neural")
_errors = require("huggingface_hub.errors", "neural")

_CONFIG = "config.json"
_MODULES = "modules.json"
_ADAPTER = "adapter_config.json"
# sentence-transformers looks for a name without an owner under these.
_USUAL_OWNERS = ("cross-encoder", "sentence-transformers")
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken", "*.py", "README.md"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*", "original/*", "consolidated*"]


def cannot_load(name: str, cause: object) -> RankerError:
    return RankerError(f"cannot load '{name}' as a Hugging Face name or folder: {cause}")


def read_json(name: str, file: str) -> Any:
    """One of a model's files, or None if it has none such or cannot be reached."""
    try:
        path = Path(name, file) if Path(name).is_dir() else _cached_or_downloaded(name, file)
        text = path.read_bytes()
    except (OSError, ValueError, _errors.EntryNotFoundError):
        return None
    try:
        return json.loads(text)
    except ValueError as error:
        raise cannot_load(name, f"its {file} is not JSON: {error}") from error


def _cached_or_downloaded(name: str, file: str) -> Path:
    """The cache also knows which files a model lacks, so one that has been used needs no request."""
    cached = _hub.try_to_load_from_cache(name, file)
    if cached is None:
        return Path(_hub.hf_hub_download(name, file))
    if not isinstance(cached, str):
        raise FileNotFoundError(file)
    return Path(cached)


def full_name(name: str) -> str:
    if "/" in name or Path(name).exists():
        return name
    for owner in _USUAL_OWNERS:
        if any(read_json(f"{owner}/{name}", file) for file in (_CONFIG, _MODULES)):
            return f"{owner}/{name}"
    return name


def saved_class(name: str) -> str | None:
    """The class of sentence-transformers that saved this model, by that library's own rule."""
    if read_json(name, _MODULES) is None:
        return None
    config = read_json(name, "config_sentence_transformers.json") or {}
    return config.get("model_type", "SentenceTransformer")


def architecture_of(name: str) -> str:
    """Such as "BertForSequenceClassification"; empty if the checkpoint does not say."""
    config = read_json(name, _CONFIG) or {}
    architectures = config.get("architectures")
    return architectures[0] if architectures else ""


def revision_of(name: str) -> str | None:
    """The commit of a model in the hub's cache; None for a folder."""
    try:
        paths = [_hub.try_to_load_from_cache(name, file) for file in (_CONFIG, _ADAPTER, _MODULES)]
    except ValueError:  # no name that the hub could have
        return None
    cached = (Path(path).parent.name for path in paths if isinstance(path, str))
    return None if Path(name).exists() else next(cached, None)


def version_of(name: str) -> str | None:
    """What changes whenever the model does. None for an adapter, whose base lies elsewhere, or an unknown name."""
    folder = Path(name)
    if not folder.is_dir():
        revision = revision_of(name)
        return None if revision is None or read_json(name, _ADAPTER) else revision
    if (folder / _ADAPTER).exists():
        return None
    states = {str(path.resolve()): path.stat() for path in sorted(folder.rglob("*")) if path.is_file()}
    return str([(path, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for path, state in states.items()])


def download(name: str, weights: bool = True) -> dict[str, str | None]:
    """Fill the hub's cache with what loading this model reads. Returns its revision, and that of an adapter's base."""
    name = full_name(name)
    found = {name: None if Path(name).is_dir() else _snapshot(name, weights).name}
    if weights and (adapter := read_json(name, _ADAPTER)):
        return found | download(adapter["base_model_name_or_path"])
    return found


def _snapshot(name: str, weights: bool) -> Path:
    """Many models hold their weights in two formats, and safetensors is the one that is read."""

    def fetch(patterns: list[str]) -> Path:
        try:
            return Path(_hub.snapshot_download(name, allow_patterns=patterns, ignore_patterns=_OTHER_RUNTIMES))
        except (OSError, ValueError) as error:
            raise cannot_load(name, error) from error

    if not weights:
        return fetch(_SMALL_FILES)
    folder = fetch([*_SMALL_FILES, "*.safetensors"])
    parts = {folder, *(config.parent for config in folder.rglob(_CONFIG))}
    lacking = [part.relative_to(folder) for part in parts if not any(part.glob("*.safetensors"))]
    patterns = [(part / file).as_posix() for part in lacking for file in ("pytorch_model*.bin", "adapter_model.bin")]
    return fetch(patterns) if patterns else folder
