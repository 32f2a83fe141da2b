"""From the lines of a delimited file to cells.

The `csv` module does the splitting. pandas and pyarrow drop the quotes of `"Hi" he said` without a word. pandas also
pads a short row, pyarrow lets an open quote swallow the rows after it, and neither knows a row's line.
"""

import csv
from collections import deque
from collections.abc import Iterable, Iterator

from rankshap.datasets.lines import Line, bad_line
from rankshap.limits import LIMITS
from rankshap.storage import PathLike

MARKS = ("\t", ",", ";", "|")
SPACES = " "
FIRST_SPACE = "first space"
WHOLE_LINE = "whole line"

Cells = Iterator[tuple[int, list[str]]]


def split_line(line: str, separator: str) -> list[str]:
    """One line by itself, to learn a file's layout from."""
    if separator == SPACES:
        return line.split()
    if separator == FIRST_SPACE:
        return line.rstrip("\n").split(maxsplit=1)
    if separator == WHOLE_LINE:
        return [line.rstrip("\n")]
    return next(csv.reader([line[: csv.field_size_limit()].rstrip("\n")], delimiter=separator, skipinitialspace=True))


def split_lines(path: PathLike, lines: Iterable[Line], separator: str, width: int, header: str | None) -> Cells:
    """The cells of each record, with the number of its first line."""
    csv.field_size_limit(max(csv.field_size_limit(), LIMITS["characters in one text"]))
    if separator == "\t":
        return _TabSeparated(path, lines, width, header).records()
    if separator in MARKS:
        return _quoted_records(path, lines, separator)
    return ((number, split_line(line, separator)) for number, line in lines)


def _quoted_records(path: PathLike, lines: Iterable[Line], separator: str) -> Cells:
    numbers = []

    def texts() -> Iterator[str]:
        for number, line in lines:
            numbers.append(number)
            yield line

    try:
        for cells in csv.reader(texts(), delimiter=separator, skipinitialspace=True, strict=True):
            yield numbers[0], cells
            numbers.clear()
    except csv.Error as error:
        raise bad_line(path, numbers[0], f"the quotes do not balance ({error})") from error


class _TabSeparated:
    """The field's TSV files never quote, and those of spreadsheets and pandas do.

    So quotes are text, unless they were needed (the cell holds a quote, a tab or a line break) or are on every cell.
    """

    def __init__(self, path: PathLike, lines: Iterable[Line], width: int, header: str | None) -> None:
        self._path = path
        self._lines = iter(lines)
        self._width = width
        self._has_header = header is not None
        self._always_quotes = header is not None and header.startswith('"')
        self._put_back: deque[Line] = deque()

    def _next_line(self) -> Line | None:
        return self._put_back.popleft() if self._put_back else next(self._lines, None)

    def records(self) -> Cells:
        for number, line in iter(self._next_line, None):
            cells = line.rstrip("\n").split("\t")
            if '\t"' in line or line.startswith('"'):
                cells = self._unquoted(number, line, cells) or cells
            yield number, cells

    def _unquoted(self, number: int, line: str, as_typed: list[str]) -> list[str] | None:
        """The record that starts here, if its quotes are a spreadsheet's."""
        further: list[Line] = []

        def texts() -> Iterator[str]:
            yield line
            for following in iter(self._next_line, None):
                further.append(following)
                yield following[1]

        try:
            cells = next(csv.reader(texts(), delimiter="\t", strict=True))
        except csv.Error:
            cells = []
        if len(cells) >= self._width and self._is_quoted(number, cells, as_typed, further):
            return cells
        self._put_back.extendleft(reversed(further))
        return None

    def _is_quoted(self, number: int, cells: list[str], as_typed: list[str], further: list[Line]) -> bool:
        if self._always_quotes or all(cell.startswith('"') for cell in as_typed):
            return True
        if not further:
            return any(cell != typed and ('"' in cell or "\t" in cell) for cell, typed in zip(cells, as_typed))
        widths = {len(as_typed), *(text.count("\t") + 1 for _, text in further if not text.isspace())}
        if widths != {self._width}:
            return True
        if self._has_header:
            cause = f"the quotes from here to line {further[-1][0]} could hold one cell, or be text in several rows"
            raise bad_line(self._path, number, f"{cause}: save the file as CSV or JSON lines")
        return False
