"""Users' text stays text in spreadsheets, LaTeX, Markdown, plots and terminals."""

from typing import Any

import pandas as pd
import regex

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def spreadsheet_csv(frame: pd.DataFrame, index: bool = True) -> str:
    """A text cell that a spreadsheet would run as a formula gets a leading apostrophe."""

    def defused(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        text = cell.encode(errors="replace").decode()  # half an emoji cannot be written
        return f"'{text}" if regex.match(r"\s*[=+\-@]|[\t\r]", text) else text

    table = frame.reset_index() if index else frame
    return (
        table.apply(lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(defused))
        .rename(columns=defused)
        .to_csv(index=False)
    )


def latex(text: object) -> str:
    return regex.sub(r"[\\~^<>|&%$#_{}]", lambda found: _LATEX.get(found[0], f"\\{found[0]}"), str(text))


def markdown(text: object) -> str:
    return regex.sub(r"[\\`*_<>|$\[\]&]", lambda found: f"\\{found[0]}", str(text))


def printable(text: object) -> str:
    """On one line, and without the control characters that a terminal would obey."""
    return regex.sub(r"[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]", " ", str(text))


def plot_label(text: object, longest: int = 70) -> str:
    shown = printable(text)
    return (shown if len(shown) <= longest else shown[: longest - 1] + "…").replace("$", r"\$")
