"""Runs and judgments: TREC's formats, or any table whose header names the columns.

ir_measures' readers are not used: they name no line, keep a document that is listed twice, and take only spaces.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

from rankshap.datasets.columns import DOCUMENT_IDS, GRADES, QUERY_IDS, QUERY_TEXTS, Columns
from rankshap.datasets.tables import open_table
from rankshap.datasets.tables.cells import MARKS, SPACES, split_line
from rankshap.datasets.tables.table import Expected, Table, plain_name
from rankshap.errors import InputError
from rankshap.storage import PathLike, write_text

Qrels = dict[str, dict[str, float]]
Preferences = Sequence[Collection[str]]  # groups of plain names; the first group that a table has is taken

_QUERY: Preferences = (QUERY_IDS, ["topic"], QUERY_TEXTS)
# In PyTerrier's results docno is the collection's id, and docid a position in the index.
_DOCUMENT: Preferences = (["docno"], DOCUMENT_IDS, ["doc", "document", "sku", "productid", "itemid", "id"])


class _Kind(NamedTuple):
    layout: str
    positions: Mapping[int, tuple[str, str, str]]  # the query, document and value, by the number of columns
    values: Preferences


_TREC_RUN = ("1", "3", "5")
_THREE_COLUMNS = ("1", "2", "3")
_RUN = _Kind("query Q0 document rank score tag", {6: _TREC_RUN, 5: _TREC_RUN, 3: _THREE_COLUMNS}, (["score"], ["rank"]))
_QRELS = _Kind("query 0 document grade", {4: ("1", "3", "4"), 3: _THREE_COLUMNS}, (GRADES, ["score"]))


class Hit(NamedTuple):
    """One document in a query's ranked list.

    Attributes:
        doc_id: The document's id.
        score: Its score in the run.
        line: The line of the run's file that lists it, for error messages. It is 0 if there is none.
    """

    doc_id: str
    score: float
    line: int = 0


Run = dict[str, list[Hit]]


def trec_order(hits: list[Hit]) -> list[Hit]:
    """As trec_eval orders a list: by score, then by id, both descending."""
    return sorted(hits, key=lambda hit: (hit.score, hit.doc_id), reverse=True)


def read_run(path: PathLike) -> Run:
    """A run that has ranks and no scores gets minus the rank as its score."""
    run, column = _read(path, _RUN)
    if plain_name(column) == "rank" or (column == _THREE_COLUMNS[-1] and _holds_ranks(path, run.values())):
        run = {query_id: [hit._replace(score=-hit.score) for hit in hits] for query_id, hits in run.items()}
    return {query_id: trec_order(hits) for query_id, hits in run.items()}


def _holds_ranks(path: PathLike, lists: Collection[list[Hit]]) -> bool:
    """Whether the last of three columns is a rank, as in MS MARCO's runs, or a score."""
    if not all(hit.score.is_integer() and hit.score >= 0 for hits in lists for hit in hits):
        return False
    if all(hits[0].score <= 1 and all(b.score == a.score + 1 for a, b in pairwise(hits)) for hits in lists):
        return True
    raise InputError(
        f"{path}: the third column could be a rank or a score: add the header 'qid docno rank' or 'qid docno score'"
    )


def read_qrels(path: PathLike) -> Qrels:
    judged, _ = _read(path, _QRELS)
    return {query_id: {hit.doc_id: hit.score for hit in hits} for query_id, hits in judged.items()}


def write_run(path: PathLike, run: Mapping[str, list[Hit]], tag: str) -> None:
    rows = ((query_id, rank, hit) for query_id, hits in run.items() for rank, hit in enumerate(hits, 1))
    write_text(path, "".join(f"{query} Q0 {hit.doc_id} {rank} {hit.score!r} {tag}\n" for query, rank, hit in rows))


def _number(value: object) -> float | None:
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return None
    return number if math.isfinite(number) else None


def _separator(kind: _Kind, lines: Sequence[str]) -> str:
    """The first that gives one of the layouts. Spaces come last, as an id between other marks may hold them."""
    for line in lines:
        for separator in (*MARKS, SPACES):
            cells = split_line(line.strip().rstrip(separator), separator)
            if _has_a_layout(cells, kind):
                return separator
    # None fits, so reading will fail. The likeliest one gives the clearest error.
    for mark in ("\t", ";"):
        if mark in lines[0]:
            return mark
    return SPACES if SPACES in lines[0].strip() else ","


def _has_a_layout(cells: list[str], kind: _Kind) -> bool:
    if len(cells) not in kind.positions:
        return False
    _, _, value_column = kind.positions[len(cells)]
    return _number(cells[int(value_column) - 1]) is not None


def _columns(table: Table, columns: Columns, kind: _Kind) -> Sequence[str]:
    if not table.has_header:
        if len(columns.names) not in kind.positions:
            raise columns.refusal(f"expected '{kind.layout}', or a header that names the columns")
        return kind.positions[len(columns.names)]
    chosen = []
    for preferences in (_QUERY, _DOCUMENT, kind.values):
        found = next(filter(None, map(columns.called, preferences)), [])
        if len(found) > 1:
            raise columns.refusal(f"only one of {' and '.join(found)} can be used: rename the other")
        if not found:
            raise columns.refusal(f"expected a column called {' or '.join(_all_names(preferences))}")
        chosen += found
    return chosen


def _all_names(preferences: Iterable[Collection[str]]) -> list[str]:
    return list(dict.fromkeys(chain(*preferences)))


def _read(path: PathLike, kind: _Kind) -> tuple[Run, str]:
    """Each query's documents in the file's order, and the column that their values are from."""
    names = _all_names([*_QUERY, *_DOCUMENT, *kind.values])
    table = open_table(path, Expected(names, partial(_separator, kind), trec=True))
    first = next(table.rows, None)
    if first is None:
        raise InputError(f"{path} holds no records")
    query_column, document_column, value_column = _columns(table, Columns(table, [first[1]]), kind)
    listed: dict[str, dict[str, Hit]] = defaultdict(dict)
    for number, row in chain([first], table.rows):
        value = _number(row.get(value_column))
        if value is None:
            expected = f"in the column {value_column}," if table.has_header else f"expected '{kind.layout}', but"
            raise table.bad_row(number, f"{expected} {row.get(value_column)!r} is not a number such as 1.5")
        query_id = table.id_in(number, row, query_column)
        doc_id = table.id_in(number, row, document_column)
        if doc_id in listed[query_id]:
            raise table.bad_row(number, f"document '{doc_id}' is listed twice for query '{query_id}'")
        listed[query_id][doc_id] = Hit(doc_id, value, number if table.unit == "line" else 0)
    return {query_id: list(hits.values()) for query_id, hits in listed.items()}, value_column
