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


class _Line(NamedTuple):
    query_id: str
    doc_id: str
    grade: float
    cells: dict[int, float]  # by feature number


def read_svmlight(paths: Sequence[PathLike]) -> list[Vectors]:
    """Files that are read together get the same columns.

    scikit-learn's reader is not used: it drops document ids, makes query ids integers and names no line.
    """
    files = [_read_lines(path) for path in paths]
    numbers = {number for lines in files for line in lines for number in line.cells}
    first = min(numbers | {1})  # a file may count from 0
    last = max(numbers, default=1)
    check_limit("features", last)
    columns = range(first, last + 1)
    is_sparse = any(len(line.cells) < len(columns) for lines in files for line in lines)
    return [_vectors(lines, columns, is_sparse) for lines in files]


def _vectors(lines: list[_Line], columns: range, is_sparse: bool) -> Vectors:
    matrix = np.full((len(lines), len(columns)), np.nan)
    for row, line in zip(matrix, lines):
        row[np.fromiter(line.cells, int) - columns.start] = list(line.cells.values())
    index = pd.MultiIndex.from_tuples([(line.query_id, line.doc_id) for line in lines], names=["query_id", "doc_id"])
    features = pd.DataFrame(matrix, index, [str(number) for number in columns])
    if is_sparse:
        features = features.astype(pd.SparseDtype(float))
    return Vectors(features, pd.Series([line.grade for line in lines], index))


def _read_lines(path: PathLike) -> list[_Line]:
    lines: dict[tuple[str, str], _Line] = {}
    for number, text in numbered_lines(path):
        if text.lstrip().startswith("#"):
            continue
        try:
            line = _parse(text, f"line-{number}")
        except ValueError as error:
            raise bad_line(path, number, f"expected 'grade qid:ID 1:value 2:value ...': {text!r:.80}") from error
        if (line.query_id, line.doc_id) in lines:
            raise bad_line(path, number, f"document '{line.doc_id}' is listed twice for query '{line.query_id}'")
        lines[line.query_id, line.doc_id] = line
    if not lines:
        raise InputError(f"{path} holds no records")
    return list(lines.values())


def _parse(text: str, default_id: str) -> _Line:
    """Raises ValueError for a malformed line."""
    data, _, comment = text.partition("#")
    grade, query, *fields = data.split()
    label, colon, query_id = query.partition(":")
    cells = {int(name): float(value) for name, value in (field.split(":") for field in fields)}
    if label.lower() != "qid" or not colon:
        raise ValueError("no query id")
    if len(cells) < len(fields) or min(cells, default=0) < 0:
        raise ValueError("a feature's number is repeated or negative")
    named = _DOC_ID.search(comment)
    return _Line(query_id, named[1] if named else default_id, float(grade), cells)
