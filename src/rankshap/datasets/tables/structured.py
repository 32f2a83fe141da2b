"""Formats that name their own columns: JSON, Parquet and TREC topics."""

import json
from collections.abc import Iterable, Iterator

import regex

from rankshap.datasets.lines import Line, bad_line
from rankshap.datasets.tables.table import Row, Rows, Table
from rankshap.errors import InputError
from rankshap.storage import PathLike

LONGEST_JSON_ARRAY = 300_000_000  # characters; an array is read whole
_PARQUET_ROWS_AT_ONCE = 2000
_PARQUET_BUFFER_BYTES = 2**20
_TOPIC_COLUMNS = {"num": "qid", "desc": "description", "narr": "narrative"}
_TOPIC_FIELD = regex.compile(r"(?is)<(\w+)>\s*(?:(?:number|topic|description|narrative):)?(.*?)(?=</?\w+>|\Z)")


class WrittenFloat(float):
    """Remembers its spelling, so that the id 1e5 does not become 100000.0."""

    def __init__(self, written: str) -> None:
        self._written = written

    def __str__(self) -> str:
        return str(self._written)


_decode = json.JSONDecoder(parse_float=WrittenFloat).decode


def read_json_lines(path: PathLike, lines: Iterable[Line]) -> Table:
    return Table(path, _flattened(_json_objects(path, lines)))


def _json_objects(path: PathLike, lines: Iterable[Line]) -> Rows:
    expected = "expected one JSON object on each line, or one array of objects"
    for number, line in lines:
        if line.isspace():
            continue
        try:
            record = _decode(line)
        except json.JSONDecodeError as error:
            raise bad_line(path, number, f"{expected} ({error.msg})") from error
        if not isinstance(record, dict):
            raise bad_line(path, number, expected)
        yield number, record


def read_json_array(path: PathLike, lines: Iterable[Line]) -> Table:
    parts = []
    length = 0
    for _, line in lines:
        parts.append(line)
        length += len(line)
        if length > LONGEST_JSON_ARRAY:
            raise InputError(f"{path} is a JSON array of over {LONGEST_JSON_ARRAY:,} characters: save it as JSON lines")
    try:
        records = _decode("".join(parts))
    except json.JSONDecodeError as error:
        raise bad_line(path, error.lineno, f"expected one JSON array of objects ({error.msg})") from error
    table = Table(path, _flattened(enumerate(records, 1)), "record")
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise table.bad_row(number, f"expected a JSON object, not {record!r:.40}")
    return table


def _flattened(records: Iterable[tuple[int, Row]]) -> Rows:
    """rank_llm keeps a query and its hits in one record. That becomes a row for each hit."""
    for number, record in records:
        hits = record.get("hits", record.get("candidates")) if "query" in record else None
        if not (isinstance(hits, list) and all(isinstance(hit, dict) for hit in hits)):
            yield number, record
            continue
        shared = _spread({name: value for name, value in record.items() if value is not hits}, "query", "query")
        for hit in hits:
            yield number, shared | _spread(hit, "doc", "text")


def _spread(record: Row, name: str, text_name: str) -> Row:
    """Lift the values of the object called `name` into the record."""
    inner = record.get(name)
    if not isinstance(inner, dict):
        return record
    lifted = {text_name if key == "text" else key: value for key, value in inner.items()}
    return lifted | {key: value for key, value in record.items() if key != name}


def read_parquet(path: PathLike) -> Table:
    return Table(path, _flattened(enumerate(_parquet_rows(path), 1)), "row")


def _parquet_rows(path: PathLike) -> Iterator[Row]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=_PARQUET_BUFFER_BYTES, pre_buffer=False) as file:
            for batch in file.iter_batches(_PARQUET_ROWS_AT_ONCE):
                yield from batch.to_pylist()
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(f"cannot read {path} as Parquet: {error}") from error


def read_topics(path: PathLike, lines: Iterable[Line]) -> Table:
    """ir_datasets' reader is not used: it needs a description and a narrative, and drops a topic that is cut off."""
    rows: list[tuple[int, Row]] = []
    _, *topics = regex.split(r"(?i)<top>", "".join(line for _, line in lines))
    table = Table(path, iter(rows), "topic")
    for number, topic in enumerate(topics, 1):
        if "</top>" not in topic.lower():
            raise table.bad_row(number, "it has no </top>")
        fields = ((tag.lower(), " ".join(text.split())) for tag, text in _TOPIC_FIELD.findall(topic))
        rows.append((number, {_TOPIC_COLUMNS.get(tag, tag): text for tag, text in fields}))
    return table
