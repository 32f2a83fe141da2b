"""Users' text stays text in spreadsheets, LaTeX, Markdown, plots and terminals."""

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

    def defused(cell: object) -> object:
        if not isinstance(cell, str):
            return cell
        text = cell.encode(errors="replace").decode()  # half an emoji cannot be written
        return f"'{text}" if regex.match(r"\s*[=+\-@]|[\t\r]", text) else text

    def defused_column(column: pd.Series) -> pd.Series:
        return column if pd.api.types.is_numeric_dtype(column) else column.map(defused)

    table = frame.reset_index() if index else frame
    return table.apply(defused_column).rename(columns=defused).to_csv(index=False)


def latex(text: object) -> str:
    return regex.sub(r"[\\~^<>|&%$#_{}]", lambda found: _LATEX.get(found[0], f"\\{found[0]}"), str(text))


def markdown(text: object) -> str:
    return regex.sub(r"[\\`*_<>|$\[\]&]", lambda found: f"\\{found[0]}", str(text))


def printable(text: object) -> str:
    """On one line, and without the control characters that a terminal would obey."""
    return regex.sub(r"[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]", " ", str(text))


def fitted(text: str, longest: int) -> str:
    """At most so many characters, of which the last is an ellipsis if any were cut."""
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def plot_label(text: object, longest: int = 70) -> str:
    return fitted(printable(text), longest).replace("$", r"\$")
