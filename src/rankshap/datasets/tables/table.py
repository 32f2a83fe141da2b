"""Rows by column name, whatever format they were read from."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import regex

from rankshap.errors import InputError
from rankshap.storage import PathLike

Row = dict[str, object]
Rows = Iterator[tuple[int, Row]]

_NOT_ALPHANUMERIC = regex.compile(r"[\W_]")


def plain_name(column: str) -> str:
    """`Doc ID`, `doc_id` and `#docid` are one name."""
    return _NOT_ALPHANUMERIC.sub("", column).lower()


@dataclass(frozen=True)
class Table:
    """An open file of records.

    Attributes:
        rows: each with its number. They are read as they are asked for.
        unit: what the numbers count.
        separator: that of a delimited file, whose cells are all strings. None where values have types.
        has_header: if not, the columns are called 1, 2 and so on.
    """

    path: PathLike
    rows: Rows
    unit: str = "line"
    separator: str | None = None
    has_header: bool = True

    def bad_row(self, number: int, cause: str) -> InputError:
        return InputError(f"{self.path}, {self.unit} {number}: {cause}")

    def id_in(self, number: int, row: Row, column: str) -> str:
        """An id is a string, as it was typed."""
        value = row.get(column)
        if value is None or value != value or isinstance(value, bool | list | dict | bytes):
            raise self.bad_row(number, f"expected an id in {column}: {row!r:.80}")
        if not (found := str(value).strip()):
            raise self.bad_row(number, f"the id is empty: {row!r:.80}")
        return found


@dataclass(frozen=True)
class Expected:
    """What a kind of file holds, for the delimited files that do not say.

    Attributes:
        names: the plain names by which a header is known.
        separator: gives that of a file without a header, from its first lines.
        trec: spaces may separate the columns, and a line may be a `#` comment.
    """

    names: Collection[str]
    separator: Callable[[Sequence[str]], str]
    trec: bool = False
