"""Files that are either whole or absent, and that state their format."""

import hashlib
import json
import os
import secrets
import shutil
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from rankshap.errors import InputError

SCRATCH_PREFIX = ".partial-"  # of a file or folder that is still being written

PathLike = str | os.PathLike[str]
JsonObject = dict[str, Any]  # as parsed from JSON or YAML, before its reader has checked the values


def cache_folder() -> Path:
    """Where downloads, exported models and stored scores go."""
    return Path(os.environ.get("RANKSHAP_CACHE") or platformdirs.user_cache_dir("rankshap")).expanduser()


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f"{SCRATCH_PREFIX}{secrets.token_hex(4)}-{target.name}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_folder(target: Path) -> Iterator[Path]:
    """Yield an empty folder, which replaces `target` if the block succeeds. Only one process may build it at a time."""
    scratch = target.with_name(f"{SCRATCH_PREFIX}{target.name}")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        yield scratch
        shutil.rmtree(target, ignore_errors=True)
        scratch.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(path: PathLike, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace", newline="")  # half an emoji cannot be written


def check_format(path: PathLike, header: object, name: str, newest: int) -> None:
    if not isinstance(header, Mapping) or header.get("format") != name:
        raise InputError(f"{path} is not a {name} file")
    if header.get("format_version") not in range(1, newest + 1):
        raise InputError(
            f"{path} has format version {header.get('format_version')!r}, and this release reads up to {newest}: "
            "upgrade rankshap"
        )


def read_stored(path: PathLike, name: str, newest: int) -> JsonObject:
    """One of our JSON formats."""
    try:
        content = json.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path} is not a whole {name} file: {error}") from error
    check_format(path, content, name, newest)
    return content


def read_yaml(path: Path) -> JsonObject:
    """A mapping. A key that is given twice is refused, where YAML would silently keep the last."""
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, object]:
            if (key := repeated(str(key.value) for key, _ in node.value)) is not None:
                raise InputError(f"{path}, near line {node.start_mark.line + 1}: the key '{key}' is given twice")
            return super().construct_mapping(node, deep)

    try:
        with path.open(encoding="utf-8-sig") as file:
            content = yaml.load(file, Loader)
    except (OSError, UnicodeDecodeError, yaml.YAMLError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} must be a mapping of keys to values")
    return content


def repeated(names: Iterable[str]) -> str | None:
    """The first name that comes more than once."""
    return next((name for name, count in Counter(names).items() if count > 1), None)


def strict_json(content: object, indent: int | None = None) -> str:
    """JSON has no NaN, so null stands for it. Without an indent there are no spaces either."""
    plain = json.loads(json.dumps(content, default=str), parse_constant=lambda not_finite: None)
    return json.dumps(plain, indent=indent, separators=(",", ":") if indent is None else None) + "\n"


def digest(*parts: object) -> bytes:
    """The same in every process, which `hash` is not."""
    written = json.dumps(parts, default=lambda part: part.hex() if isinstance(part, bytes) else str(part))
    return hashlib.blake2b(written.encode(), digest_size=16).digest()


def short_digest(content: object) -> str:
    """Stored files hold these, so it must never change."""
    return hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()[:16]
