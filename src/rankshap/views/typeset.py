"""A table, set in Markdown or, if it holds only numbers, in LaTeX."""

from collections.abc import Iterable
from itertools import groupby
from math import isnan
from typing import NamedTuple

from rankshap.views import escaping

_SMALLEST_SHOWN_P = 0.001


class Cell(NamedTuple):
    """A number or, if it `is_text`, words. `note` is set small after it."""

    value: str = ""
    note: str = ""
    bold: bool = False
    is_text: bool = False


class Table(NamedTuple):
    """Each column has a heading, and may stand with its neighbours under a wider one."""

    title: str
    caption: str
    corner: str
    columns: list[tuple[str, str]]
    rows: list[tuple[str, list[Cell]]]
    narrow: bool = False  # fits one column of a two-column paper
    is_folded: bool = False  # on a page, until the reader opens it

    @property
    def headings(self) -> list[str]:
        return [self.corner, *(f"{group}: {name}" if group else name for group, name in self.columns)]


def decimals(number: float, sign: str = "") -> str:
    return f"{round(number, 2) + 0.0:{sign}.2f}"  # adding 0 turns -0.00 into 0.00


def interval(low: float, high: float) -> str:
    """Empty where one query gave no interval."""
    return "" if isnan(low) else f"[{decimals(low)}, {decimals(high)}]"


def listing(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def p_value(p: float) -> str:
    return f"p < {_SMALLEST_SHOWN_P}" if p < _SMALLEST_SHOWN_P else f"p = {p:.3f}"


def as_markdown(tables: Iterable[Table]) -> str:
    lines = []
    for table in tables:
        lines += [
            f"## {escaping.markdown(table.title)}",
            "",
            *markdown_rows(table),
            "",
            escaping.markdown(table.caption),
            "",
        ]
    return "\n".join(lines)


def markdown_rows(table: Table) -> list[str]:
    header = [*map(escaping.markdown, table.headings)]
    body = [[escaping.markdown(name), *map(_markdown_cell, cells)] for name, cells in table.rows]
    return [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body]]


def _markdown_cell(cell: Cell) -> str:
    escaped = escaping.markdown if cell.is_text else str
    value = f"**{escaped(cell.value)}**" if cell.bold else escaped(cell.value)
    return f"{value} {escaped(cell.note)}".strip()


def as_latex(tables: Iterable[Table]) -> str:
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for table in tables:
        environment = "table" if table.narrow else "table*"
        groups = [(group, len(list(members))) for group, members in groupby(group for group, _ in table.columns)]
        wider = ["", *(rf"\multicolumn{{{count}}}{{c}}{{{escaping.latex(group)}}}" for group, count in groups)]
        headings = [escaping.latex(name) for name in [table.corner, *(name for _, name in table.columns)]]
        head = [wider, headings] if any(group for group, _ in groups) else [headings]
        # In braces, a name that starts with [ or * is no argument of the line break before it.
        body = [[f"{{{escaping.latex(name)}}}", *map(_latex_cell, cells)] for name, cells in table.rows]
        lines += [
            rf"\begin{{{environment}}}",
            r"\centering",
            rf"\caption{{{escaping.latex(f'{table.title}. {table.caption}')}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'c' * len(table.columns)}}}",
            r"\toprule",
            *map(_latex_row, head),
            r"\midrule",
            *map(_latex_row, body),
            r"\bottomrule",
            r"\end{tabular}}",
            rf"\end{{{environment}}}",
            "",
        ]
    return "\n".join(lines)


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _latex_cell(cell: Cell) -> str:
    if not cell.value:
        return ""
    number = rf"$\mathbf{{{cell.value}}}$" if cell.bold else f"${cell.value}$"
    return rf"{number} {{\scriptsize ${cell.note}$}}" if cell.note else number
