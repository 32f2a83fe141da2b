"""CSV, TSV and TREC's files: the header, the separator and the rows."""

from collections.abc import Iterable, Sequence
from itertools import chain, dropwhile
from typing import NamedTuple

import regex

from rankshap.datasets.lines import Line, bad_line
from rankshap.datasets.tables.cells import MARKS, SPACES, WHOLE_LINE, Cells, split_line, split_lines
from rankshap.datasets.tables.table import Expected, Rows, Table, plain_name
from rankshap.errors import InputError
from rankshap.storage import PathLike, repeated

_LINES_SEARCHED_FOR_HEADER = 8
_BLANK = " \t\n,;"
_SPACE_BEFORE_ID = regex.compile(r"(?i) (?=id\b)")


class _Header(NamedTuple):
    known: int  # how many of its names are
    number: int
    line: str
    separator: str
    names: list[str]


def read_delimited(path: PathLike, head: Sequence[Line], lines: Iterable[Line], expected: Expected) -> Table:
    """`lines` is the whole file and `head` its start."""
    filled = [(number, line) for number, line in head if line.strip(_BLANK)]
    header = _find_header(filled[:_LINES_SEARCHED_FOR_HEADER], expected)
    if header:
        names = _checked_names(path, header)
        below = dropwhile(lambda line: line[0] <= header.number, lines)
        records = split_lines(path, below, header.separator, len(names), header.line)
        return Table(path, _rows(path, records, names, expected), separator=header.separator)
    sample = [line for _, line in filled]
    if expected.trec:
        sample = [line for line in sample if not line.startswith("#")] or sample
    if not sample:
        raise InputError(f"{path} holds no records")
    separator = expected.separator(sample)
    cells = split_line(sample[0], separator)
    width = max(len(_trimmed(cells)), min(len(cells), 2))  # an id may have an empty text after it
    names = [str(position) for position in range(1, width + 1)]
    rows = _rows(path, split_lines(path, lines, separator, width, None), names, expected)
    return Table(path, rows, separator=separator, has_header=False)


def _find_header(lines: Sequence[Line], expected: Expected) -> _Header | None:
    """The line with the most names that we know. The lines above it are a title."""
    found = []
    separators = (*MARKS, SPACES) if expected.trec else MARKS
    for position, (number, line) in enumerate(lines):
        for separator in separators:
            cells = split_line(_SPACE_BEFORE_ID.sub("_", line) if separator == SPACES else line, separator)
            names = _trimmed([cell.strip() for cell in cells])
            known = sum(plain_name(name) in expected.names for name in names)
            header = _Header(known, number, line, separator, names)
            if _is_header(header, position == 0, lines, expected):
                found.append(header)
    # A header of one column shows no separator, and reads as CSV.
    return max(found, key=lambda header: (header.known, header.separator in f",{header.line}"), default=None)


def _is_header(header: _Header, is_first: bool, lines: Sequence[Line], expected: Expected) -> bool:
    """A record may hold a word such as `title` too, but its id or its score gives it away."""
    if not header.known:
        return False
    if expected.trec:
        return header.known > 1 and not any(name.replace(".", "", 1).isdigit() for name in header.names)
    could_be_prose = expected.separator([line for _, line in lines]) == WHOLE_LINE
    if could_be_prose and (len(header.names) == 1 or (", " in header.line and header.known < len(header.names))):
        return False
    starts_with_an_id = regex.search(r"\d", header.names[0])
    return header.known > 1 or (is_first and not starts_with_an_id)


def _trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells that a separator at the end of the line leaves."""
    return list(dropwhile(lambda cell: not cell.strip(), reversed(cells)))[::-1]


def _checked_names(path: PathLike, header: _Header) -> list[str]:
    names = [name or f"column {position}" for position, name in enumerate(header.names, 1)]
    if (name := repeated(names)) is not None:
        raise bad_line(path, header.number, f"the column '{name}' is there twice")
    return names


def _rows(path: PathLike, records: Cells, names: list[str], expected: Expected) -> Rows:
    width = len(names)
    for number, cells in records:
        if not any(cell.strip(_BLANK) for cell in cells):
            continue
        if expected.trec and cells[0].startswith("#") and _is_comment(cells, width):
            continue
        if len(cells) != width:
            cells = _fitted(path, number, cells, width, expected)
        if cells != names or names[0] == "1":  # files that were joined repeat their header
            yield number, dict(zip(names, cells))


def _is_comment(cells: list[str], width: int) -> bool:
    """An id may start with `#` too."""
    return len(cells) != width or cells[0].split()[0] == "#" or not any(map(str.isdigit, chain(*cells[1:])))


def _fitted(path: PathLike, number: int, cells: list[str], width: int, expected: Expected) -> list[str]:
    if len(cells) > width and len(_trimmed(cells)) <= width:
        return cells[:width]
    spaced = " ".join(cells).split()
    if expected.trec and len(cells) < width and len(spaced) == width:
        return spaced
    advice = "; a text that holds the separator needs quotes" if len(cells) > width and not expected.trec else ""
    raise bad_line(path, number, f"found {len(cells)} columns, where the file has {width}{advice}: {cells!r:.80}")
