"""The workflow's attribution files: tidy Parquet tables that carry their provenance, and compact copies to publish."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankshap.errors import InputError, require
from rankshap.storage import JsonObject, PathLike, atomic, check_format, short_digest

FORMAT = "rankshap-attributions"
VERSION = 2
COMPACT_FORMAT = "rankshap-published-attributions"
COMPACT_VERSION = 1
COLUMNS = {
    "query_id": "str",
    "seed": "int64",
    "term": "str",
    "word": "str",
    "attribution": "float64",
    "standard_error": "float64",
    "documents": "int64",
    "cut_documents": "int64",
    "estimator": "str",
    "ranker_calls": "int64",
    "seconds": "float64",
    "notes": "str",
    "by_document": "object",
}
_FACTS = ["documents", "estimator", "ranker_calls", "seconds", "notes"]

Key = tuple[str, int]  # a query's id and a seed


@dataclass(frozen=True)
class Explained:
    """One explanation, as far as a metric needs it. `terms` is a digest of the features, in order."""

    terms: str
    values: np.ndarray
    facts: Mapping[str, object]
    by_document: np.ndarray | None = None
    intercepts: np.ndarray | None = None


def terms_digest(terms: Iterable[str]) -> str:
    return short_digest(list(terms))


def write_attributions(path: PathLike, frames: list[pd.DataFrame], provenance: JsonObject) -> None:
    rows = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
    table = rows.reindex(columns=[*COLUMNS]).astype(COLUMNS)
    table.attrs = {"format": FORMAT, "format_version": VERSION, **provenance}
    with atomic(path) as scratch:
        table.to_parquet(scratch, index=False)


def read_attributions(path: PathLike) -> pd.DataFrame:
    """One row for each query, seed and term. The settings are in `.attrs`."""
    table = _read_parquet(path)
    check_format(path, table.attrs, FORMAT, VERSION)
    return table


def read_explained(path: PathLike) -> dict[Key, Explained]:
    """From an attribution file or from a compact copy."""
    table = _read_parquet(path)
    if table.attrs.get("format") == COMPACT_FORMAT:
        check_format(path, table.attrs, COMPACT_FORMAT, COMPACT_VERSION)
        return {
            (row["query_id"], row["seed"]): Explained(row["terms"], row["attribution"].astype(float), _facts(row))
            for row in table.to_dict("records")
        }
    check_format(path, table.attrs, FORMAT, VERSION)
    intercepts = table.attrs.get("intercepts", {})
    table.attrs = {}  # pandas would copy them for each group
    return {key: _explained(rows, intercepts.get(key[0])) for key, rows in table.groupby(["query_id", "seed"])}


def write_compact(path: PathLike, explained: Mapping[Key, Explained]) -> None:
    """Without the terms, which in their order would spell out the passages."""
    rows = [
        {"query_id": query_id, "seed": seed, "terms": each.terms, "attribution": each.values.astype("f4"), **each.facts}
        for (query_id, seed), each in explained.items()
    ]
    table = pd.DataFrame(rows)
    table.attrs = {"format": COMPACT_FORMAT, "format_version": COMPACT_VERSION}
    with atomic(path) as scratch:
        table.to_parquet(scratch, index=False, compression="zstd", use_dictionary=False, write_statistics=False)


def _explained(rows: pd.DataFrame, intercepts: list[float] | None) -> Explained:
    first = rows.iloc[0]
    terms = terms_digest(rows["term"])
    values = rows["attribution"].to_numpy()
    if not isinstance(first.get("by_document"), np.ndarray):
        return Explained(terms, values, _facts(first))
    by_document = np.stack(rows["by_document"].tolist()).astype(float)
    return Explained(terms, values, _facts(first), by_document, None if intercepts is None else np.array(intercepts))


def _facts(row: Mapping[str, object]) -> dict[str, object]:
    return {name: row[name] for name in _FACTS}


def _read_parquet(path: PathLike) -> pd.DataFrame:
    require("pyarrow", "benchmark")
    try:
        return pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the attribution file {path}: {error}") from error
