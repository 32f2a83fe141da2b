"""The one reader of documents, queries, runs and judgments. A file's content tells its format."""

from itertools import chain, islice

import regex

from rankshap.datasets.lines import all_lines, suffix_of
from rankshap.datasets.tables.delimited import read_delimited
from rankshap.datasets.tables.structured import read_json_array, read_json_lines, read_parquet, read_topics
from rankshap.datasets.tables.table import Expected, Table
from rankshap.errors import InputError
from rankshap.storage import PathLike

_FIRST_LINES = 40
_JSON_ARRAY = regex.compile(r"\[\s*(\{|\]\s*$)")
_JSON_OBJECT = regex.compile(r'\{\s*"')


def open_table(path: PathLike, expected: Expected) -> Table:
    suffix = suffix_of(path)
    if suffix in (".parquet", ".pq"):
        return read_parquet(path)
    if suffix in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a workbook: save the sheet as CSV in UTF-8")
    remaining = all_lines(path)
    head = list(islice(remaining, _FIRST_LINES))
    lines = chain(head, remaining)
    start = "".join(line for _, line in head).lstrip()
    if _JSON_ARRAY.match(start):
        return read_json_array(path, lines)
    if _JSON_OBJECT.match(start) or suffix in (".json", ".jsonl", ".ndjson"):
        return read_json_lines(path, lines)
    if start.lower().startswith("<top>"):
        return read_topics(path, lines)
    return read_delimited(path, head, lines, expected)
