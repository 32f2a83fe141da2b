"""Numbered lines of a text file, for readers whose errors name the line."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from rankshap.errors import InputError
from rankshap.storage import PathLike

Line = tuple[int, str]


def all_lines(path: PathLike) -> Iterator[Line]:
    """Lines of a UTF-8 file, gzipped if it ends in .gz, with their endings."""
    opener = gzip.open if is_gzipped(path) else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield from enumerate(file, 1)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text ({error.reason}): save it as UTF-8") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def numbered_lines(path: PathLike) -> Iterator[Line]:
    """The lines that are not blank, without their endings."""
    return ((number, line.rstrip("\n")) for number, line in all_lines(path) if not line.isspace())


def bad_line(path: PathLike, number: int, cause: str) -> InputError:
    return InputError(f"{path}, line {number}: {cause}")


def is_gzipped(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


def suffix_of(path: PathLike) -> str:
    return Path(str(path).lower().removesuffix(".gz")).suffix
