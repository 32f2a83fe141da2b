"""The workflow's attribution files: tidy Parquet tables that carry their provenance."""

from typing import Any

import pandas as pd

from rankshap.errors import InputError, require
from rankshap.storage import PathLike, atomic, check_format

FORMAT, VERSION = "rankshap-attributions", 1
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
}


def write_attributions(path: PathLike, frames: list[pd.DataFrame], provenance: dict[str, Any]) -> None:
    rows = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=[*COLUMNS])
    table = rows[[*COLUMNS]].astype(COLUMNS)
    table.attrs = {"format": FORMAT, "format_version": VERSION, **provenance}
    with atomic(path) as scratch:
        table.to_parquet(scratch, index=False)


def read_attributions(path: PathLike) -> pd.DataFrame:
    """One row for each query, seed and term. The settings are in `.attrs`."""
    require("pyarrow", "benchmark")
    try:
        table = pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the attribution file {path}: {error}") from error
    check_format(path, table.attrs, FORMAT, VERSION)
    return table
