"""Digests of what Snakemake cannot see, so that a change to code or to a local model reruns what depends on it."""

import hashlib
import importlib.util
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parents[1]
_COMPUTING = (
    "features",
    "rankers",
    "measures",
    "games",
    "estimators",
    "explainers",
    "evaluation",
    "datasets",
    "benchmark",
)


@cache
def code_digest(*more_folders: str) -> str:
    """Of the code that computes results, and of these folders too. Restyling a figure then reruns no ranker."""
    files = [file for name in (*_COMPUTING, *more_folders) for file in sorted((_PACKAGE / name).rglob("*"))]
    kept = (file for file in files if file.is_file() and "__pycache__" not in file.parts)
    return hashlib.sha256(b"".join(file.read_bytes() for file in kept)).hexdigest()[:12]


def linked_package(folder: Path) -> Path:
    """A folder that holds nothing but a link to this package, for another environment's PYTHONPATH."""
    link = folder / hashlib.sha256(bytes(_PACKAGE)).hexdigest()[:12] / "rankshap"
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(_PACKAGE)
    return link.parent.absolute()


def settings_digest(settings: Any) -> str:
    """Of the user's modules and local models that these settings name."""
    return hashlib.sha256(b"".join(_fingerprints(settings, ""))).hexdigest()[:12]


def _fingerprints(value: Any, key: str) -> Iterator[bytes]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _fingerprints(item, name)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _fingerprints(item, key)
    elif isinstance(value, str) and key in ("model", "index") and Path(value).exists():
        for file in sorted([Path(value), *Path(value).rglob("*")]):
            yield repr((file.name, file.stat().st_size, file.stat().st_mtime) if file.is_file() else "").encode()
    elif isinstance(value, str) and (key == "register" or ":" in value):
        yield _module_source(value.partition(":")[0])


@cache
def _module_source(module: str) -> bytes:
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        return b""
    return Path(spec.origin).read_bytes() if spec and spec.origin and spec.has_location else b""
