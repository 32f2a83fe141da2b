"""The table of queries on a site's index, which the browser sorts and searches."""

from collections.abc import Iterable, Sequence
from itertools import islice
from math import isnan
from typing import Literal, NamedTuple

from rankshap.edits.texts import shortened

_DECIMALS = 6
_WORDS_IN_A_CELL = 3
_LONGEST_WORD = 60

Cell = str | float | None


class Column(NamedTuple):
    """`key` names it in the address. A `score` has a bar, and a `change` a sign and a bar to either side."""

    key: str
    label: str
    kind: Literal["text", "number", "count", "score", "change"] = "text"
    on_phones: bool = True


class Row(NamedTuple):
    query_id: str
    query: str
    address: str
    cells: Sequence[Cell]


def query_table(columns: Sequence[Column], rows: Iterable[Row], sorted_by: str = "") -> dict[str, object]:
    """`sorted_by` is the key that the rows come sorted by, after a minus if the largest is first."""
    return {
        "columns": [
            column._asdict() for column in [Column("query", "Query"), Column("id", "Id", on_phones=False), *columns]
        ],
        "rows": [[row.address, row.query, row.query_id, *map(_plain, row.cells)] for row in rows],
        "sortedBy": sorted_by,
    }


def listed_words(words: Iterable[str]) -> str:
    """The first few, for a cell."""
    return ", ".join(isolated(shortened(word, _LONGEST_WORD)) for word in islice(words, _WORDS_IN_A_CELL))


def isolated(text: str) -> str:
    """Right-to-left text would otherwise reorder what stands beside it."""
    return f"\N{FIRST STRONG ISOLATE}{text}\N{POP DIRECTIONAL ISOLATE}"


def _plain(cell: Cell) -> Cell:
    if cell is None or isinstance(cell, str):
        return cell
    return None if isnan(cell) else round(float(cell), _DECIMALS)
