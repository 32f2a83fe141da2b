"""Feature vectors in SVMlight's ranking format: `grade qid:ID 1:value 2:value ... # comment`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

from rankshap.datasets.lines import bad_line, numbered_lines
from rankshap.errors import InputError
from rankshap.limits import check_limit
from rankshap.storage import PathLike

_DOC_ID = regex.compile(r"(?i)doc_?id\s*[=:]\s*(\S+)")


class Vectors(NamedTuple):
    """Features are indexed by query id and document id. Columns are the file's feature numbers.

    Where lines leave cells out, the columns are sparse and those cells NaN, since XGBoost takes them as missing.
    """

    features: pd.DataFrame
    grades: pd.Series


def read_svmlight(paths: Sequence[PathLike]) -> list[Vectors]:
    """Files that are read together get the same columns.

    scikit-learn's reader is not used: it drops document ids, makes query ids integers and names no line.
    """
    parsed = [_parse(path) for path in paths]
    numbers = {number for rows in parsed for _, _, cells in rows for number in cells}
    first, last = min(1, *numbers, 1), max(numbers, default=1)
    check_limit("features", last)
    leaves_cells_out = any(len(cells) < last - first + 1 for rows in parsed for _, _, cells in rows)
    tables = []
    for rows in parsed:
        matrix = np.full((len(rows), last - first + 1), np.nan)
        for row, (_, _, cells) in zip(matrix, rows):
            row[np.fromiter(cells, int) - first] = list(cells.values())
        index = pd.MultiIndex.from_tuples([ids for ids, _, _ in rows], names=["query_id", "doc_id"])
        features = pd.DataFrame(matrix, index, [str(number) for number in range(first, last + 1)])
        if leaves_cells_out:
            features = features.astype(pd.SparseDtype(float))
        tables.append(Vectors(features, pd.Series([grade for _, grade, _ in rows], index)))
    return tables


def _parse(path: PathLike) -> list[tuple[tuple[str, str], float, dict[int, float]]]:
    rows, seen = [], set()
    for number, line in numbered_lines(path):
        data, _, comment = line.partition("#")
        if not data.strip():
            continue
        try:
            grade, query, *fields = data.split()
            cells = {int(name): float(value) for name, value in (field.split(":") for field in fields)}
            if not query.lower().startswith("qid:") or len(cells) < len(fields) or min(cells, default=0) < 0:
                raise ValueError
            ids = query[4:], found[1] if (found := _DOC_ID.search(comment)) else f"line-{number}"
            rows.append((ids, float(grade), cells))
        except ValueError as error:
            raise bad_line(path, number, f"expected 'grade qid:ID 1:value 2:value ...': {line!r:.80}") from error
        if ids in seen:
            raise bad_line(path, number, f"document '{ids[1]}' is listed twice for query '{ids[0]}'")
        seen.add(ids)
    if not rows:
        raise InputError(f"{path} holds no records")
    return rows
