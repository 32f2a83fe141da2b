"""Files of documents and of queries."""

from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import regex

from rankshap.datasets.columns import KNOWN, OF_THE_PAIR, Columns, Roles
from rankshap.datasets.lines import suffix_of
from rankshap.datasets.tables import open_table
from rankshap.datasets.tables.cells import FIRST_SPACE, MARKS, WHOLE_LINE
from rankshap.datasets.tables.table import Expected, Row, Table, plain_name
from rankshap.errors import InputError
from rankshap.features.documents import TEXT_FIELD, Document
from rankshap.storage import PathLike

_SAMPLED_ROWS = 50
_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_INTEGER = regex.compile(r"[+-]?(0|[1-9][0-9]{0,17})")
_FLOAT = regex.compile(r"(?i)[+-]?(((0|[1-9][0-9]{0,17})(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?|nan|inf(inity)?)")
_POINT_OR_THOUSANDS = regex.compile(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}")
_PANDAS_INDEX_COLUMNS = ("column 1", "__index_level_0__")  # in a delimited file it is a first column without a name
_TOTALS = ("total", "totals", "grandtotal", "sum")


class _Record(NamedTuple):
    number: int
    id: str
    row: Row
    roles: Roles


def read_listed(
    path: PathLike, most: int | None = None, id_column: str | None = None, text_columns: Sequence[str] | None = None
) -> dict[str, Document]:
    """Read the documents of one ranked list from a file, in a form that `explain` takes.

    Args:
        path: A table (CSV, TSV, JSON or Parquet), or a text file with a document on each line.
        most: How many documents to read at most. By default, all.
        id_column: The column that holds the ids, if its name does not show that.
        text_columns: The columns that make up the ranked text, if their names do not show that.

    Returns:
        The documents by id, with the other columns as their fields. Without an id column they are numbered from 1.

    Raises:
        InputError: The file is malformed, or could be read in two ways. The message names the line or the columns.
    """
    table, records = _open_documents(path, id_column, text_columns, needs_ids=False, is_list=True)
    documents: dict[str, Document] = {}
    for record in islice(records, most):
        if record.id in documents:
            raise table.bad_row(record.number, f"the id '{record.id}' is used twice")
        documents[record.id] = _document(table, record)
    return documents


def iter_documents(
    path: PathLike,
    only: Container[str] | None = None,
    id_column: str | None = None,
    text_columns: Sequence[str] | None = None,
    needs_ids: bool = True,
) -> Iterator[tuple[str, Document]]:
    """A collection's documents, or `only` those ids. Memory holds a number for each one given, and no text.

    In a table of results a document may come again, and the query, rank and score are no fields of it.
    """
    table, records = _open_documents(path, id_column, text_columns, needs_ids, is_list=False)
    seen: dict[int, int | None] = {}
    for record in records:
        if only is not None and record.id not in only:
            continue
        content = None
        if record.roles.is_results:
            own = {name: value for name, value in record.row.items() if _is_of_the_document(name, record.roles)}
            record = record._replace(row=own)
            content = hash(repr(sorted(own.items())))
        if hash(record.id) not in seen:
            seen[hash(record.id)] = content
            yield record.id, _document(table, record)
        elif content is None or seen[hash(record.id)] != content:
            raise table.bad_row(record.number, f"the id '{record.id}' is used twice")


def _is_of_the_document(column: str, roles: Roles) -> bool:
    """In a table of results, the other columns are about the query, the pair or the row."""
    return column in roles.texts or not (plain_name(column) in OF_THE_PAIR or column in _PANDAS_INDEX_COLUMNS)


def read_texts(
    path: PathLike,
    only: Container[str] | None = None,
    id_column: str | None = None,
    text_columns: Sequence[str] | None = None,
) -> dict[str, str]:
    """Documents by id. With `only`, memory holds just those ids, however large the file is."""
    return dict(iter_documents(path, only, id_column, text_columns))


def read_queries(path: PathLike, query_field: str | None = None, needs_ids: bool = True) -> dict[str, str]:
    """Queries by id. Those without one are numbered from 1, or if `needs_ids` are known by their text."""
    table = open_table(path, _expected(path, [query_field], is_list=False))
    queries: dict[str, str] = {}
    for record in _records(table, lambda columns: columns.of_queries(query_field), "keep one of them"):
        (query,) = _texts(table, record).values()
        query_id = query.strip() if needs_ids and not record.roles.ids else record.id
        if query_id in queries and not (record.roles.is_results and queries[query_id] == query):
            raise table.bad_row(record.number, f"the id '{query_id}' is used twice")
        queries[query_id] = query
    return queries


def _open_documents(
    path: PathLike, id_column: str | None, text_columns: Sequence[str] | None, needs_ids: bool, is_list: bool
) -> tuple[Table, Iterator[_Record]]:
    id_name = None if id_column is None else str(id_column)
    text_names = [text_columns] if isinstance(text_columns, str) else [str(name) for name in text_columns or ()]
    table = open_table(path, _expected(path, [id_name, *text_names], is_list))
    advice = "choose one with id_column (--id-column)"
    return table, _records(table, lambda columns: columns.of_documents(id_name, text_names, needs_ids), advice)


def _expected(path: PathLike, asked: Sequence[str | None], is_list: bool) -> Expected:
    names = KNOWN | {plain_name(name) for name in asked if name and not name.isdigit()}
    return Expected(names, partial(_separator, suffix_of(path), is_list))


def _separator(suffix: str, is_list: bool, lines: Sequence[str]) -> str:
    """What follows the id in a file without a header. Prose has commas too, but a space after them."""
    is_table = suffix in _SEPARATORS
    with_tabs = sum("\t" in line.strip() for line in lines)
    if 2 * with_tabs > len(lines) or (is_table and "\t" in lines[0]):
        return "\t"
    no_space = "" if is_table else "(?! )"
    for mark in MARKS[1:]:
        if all(regex.match(rf'\s*"?[^\s,;|]*\d[^\s,;|]*[{mark}]{no_space}', line) for line in lines):
            return mark
    if not is_list and all(regex.match(r"\s*[^\s,;|]*\d[^\s,;|]* +\S", line) for line in lines):
        return FIRST_SPACE
    first_mark = regex.match(r"[^\s,;|]+([,;|])", lines[0])
    if first_mark and is_table and (suffix == ".csv" or not is_list):
        return first_mark[1]
    return _SEPARATORS.get(suffix, WHOLE_LINE)


def _records(table: Table, roles_of: Callable[[Columns], Roles], advice: str) -> Iterator[_Record]:
    head = list(islice(table.rows, _SAMPLED_ROWS))
    if not head:
        raise InputError(f"{table.path} holds no records")
    sample = [row for _, row in head]
    names = {name for row in sample for name in row}
    roles = roles_of(Columns(table, sample))
    for position, (number, row) in enumerate(chain(head, table.rows), 1):
        if not names.issuperset(row):  # a JSON record may bring a key that those before it lack
            names.update(row)
            sample.append(row)
            roles = roles_of(Columns(table, sample))
        record_id = _id(table, number, row, roles.ids, advice) if roles.ids else str(position)
        yield _Record(number, record_id, row, roles)


def _id(table: Table, number: int, row: Row, names: list[str], advice: str) -> str:
    found = table.id_in(number, row, names[0])
    for name in names[1:]:
        if (other := table.id_in(number, row, name)) != found:
            raise table.bad_row(number, f"both {names[0]} ('{found}') and {name} ('{other}') could be the id: {advice}")
    return found


def _texts(table: Table, record: _Record) -> dict[str, str]:
    texts = {}
    for name in record.roles.texts:
        value = record.row.get(name)
        if isinstance(value, list | dict | bytes):
            raise table.bad_row(record.number, f"expected a text in {name}, not {value!r:.60}")
        if value is not None and value == value:  # pandas writes NaN for a missing text
            texts[name] = str(value)
    if not texts:
        raise table.bad_row(record.number, f"expected a text in {' or '.join(record.roles.texts)}: {record.row!r:.80}")
    if not any(texts.values()) and plain_name(record.id) in _TOTALS:
        raise table.bad_row(record.number, "this looks like a row of totals: delete it")
    return {name: texts.get(name, "") for name in record.roles.texts}


def _document(table: Table, record: _Record) -> Document:
    texts = _texts(table, record)
    others = {
        name: _typed(value, table.separator)
        for name, value in record.row.items()
        if name not in texts and name not in record.roles.ids
    }
    if len(texts) == 1 and not others:
        return Document.of(record.id, {TEXT_FIELD: texts.popitem()[1]})
    return Document.of(record.id, texts | others, texts)


def _typed(value: object, separator: str | None) -> object:
    """A cell that is plainly a number becomes one. `007`, `1,200` and `12 kg` stay text, so no signal takes them."""
    if separator is None or not isinstance(value, str):
        return float(value) if isinstance(value, float) else value
    cell = value.strip()
    if _INTEGER.fullmatch(cell):
        return int(cell)
    # Where semicolons separate, a point often groups the thousands.
    if _FLOAT.fullmatch(cell) and not (separator == ";" and _POINT_OR_THOUSANDS.fullmatch(cell)):
        return float(cell)
    return value if cell else None
