"""A collection's statistics, stated in a file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from rankshap.errors import InputError
from rankshap.storage import PathLike


class Statistics(NamedTuple):
    """What BM25 needs to know of a collection.

    Attributes:
        documents: how many hold at least one token.
        tokens: the sum of their lengths.
        document_frequencies: by Lucene's token, how many documents hold it. Only the queries' tokens are needed.
    """

    documents: int
    tokens: int
    document_frequencies: Mapping[str, int]


def read_statistics(path: PathLike) -> Statistics:
    try:
        content = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{path} is not whole JSON: {error}") from error
    if not isinstance(content, dict) or not isinstance(content.get("document_frequencies"), dict):
        raise InputError(f"{path} must be an object with {', '.join(Statistics._fields)}, the last of them by token")
    for name in ("documents", "tokens"):
        if not _is_count(content.get(name)) or content[name] == 0:
            raise InputError(f"{path}: '{name}' must be a whole number above 0, not {content.get(name)!r}")
    statistics = Statistics(*(content[name] for name in Statistics._fields))
    if statistics.tokens < statistics.documents:
        raise InputError(f"{path}: 'tokens' is the sum of all lengths, so it cannot be less than 'documents'")
    for token, frequency in statistics.document_frequencies.items():
        if not _is_count(frequency) or frequency > statistics.documents:
            raise InputError(f"{path}: '{token}' must be in 0 to {statistics.documents} documents, not {frequency!r}")
    return statistics


def _is_count(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and value >= 0 and value % 1 == 0
