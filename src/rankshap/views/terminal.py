"""An explanation as text: plain for `repr`, coloured for a terminal."""

import numpy as np
import pandas as pd
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rankshap.features.text import segments
from rankshap.results.result import Z_95, DocId, Result
from rankshap.views.escaping import printable
from rankshap.views.names import OPPOSES, SUPPORTS

_BAR = 24
_LONGEST_TEXT = 420
_MARKED_SHARE = 0.2  # of the largest effect in the list


def headline(result: Result) -> str:
    facts = result.provenance
    subject = f"“{printable(result.query)}”" if result.query else "feature vectors"
    return (
        f"{subject}: {len(result.documents)} documents, ranker {facts['ranker']['name']}, method {facts['method']}, "
        f"{result.ranker_calls:,} ranker calls"
    )


def plain_text(result: Result, terms: int = 10) -> str:
    top = result.to_frame().head(terms)
    names = [printable(word)[:40] for word in top["word"]]
    width = max(map(len, names), default=0)
    rows = [f"  {name:<{width}}  {_number(*cells)}" for name, cells in zip(names, top.to_numpy()[:, 1:])]
    return "\n".join(
        [headline(result), "Positive values support this order, negative ones work against it:", *rows, *result.notes]
    )


def _number(value: float, error: float = np.nan) -> str:
    return f"{value:+.4f}" + ("" if np.isnan(error) else f" ± {Z_95 * error:.4f}")


def bar_table(frame: pd.DataFrame, column: str = "attribution") -> Table:
    table, largest = Table(box=None, show_header=False, padding=(0, 1)), frame[column].abs().max() or 1
    errors = frame["standard_error"] if "standard_error" in frame else np.full(len(frame), np.nan)
    for word, value, error in zip(frame["word"], frame[column], errors):
        bar = Text("█" * round(_BAR * abs(value) / largest), SUPPORTS if value > 0 else OPPOSES)
        table.add_row(Text(printable(word)[:50]), _number(value, error), bar)
    return table


def frame_table(frame: pd.DataFrame) -> Table:
    def cell(value: object) -> Text:
        if isinstance(value, float):
            return Text("" if np.isnan(value) else f"{value:.4g}")
        return Text(printable("; ".join(value) if isinstance(value, list) else value))

    table = Table(*(printable(name).replace("_", " ") for name in frame.columns), box=None, padding=(0, 1))
    for row in frame.itertuples(index=False):
        table.add_row(*map(cell, row))
    return table


def marked_text(result: Result, doc_id: DocId, longest: int = _LONGEST_TEXT) -> Text:
    lifts, marked = result.by_document[doc_id], Text()
    threshold = _MARKED_SHARE * np.nan_to_num(np.abs(result.by_document.to_numpy())).max(initial=0)
    for piece, term in segments(result.documents[doc_id], result.spans[doc_id]):
        lift, shown = 0 if term is None else lifts[term], printable(piece)
        style = f"bold {SUPPORTS}" if lift > threshold else f"underline {OPPOSES}" if lift < -threshold else ""
        marked.append(shown.rstrip(), style).append(shown[len(shown.rstrip()) :])
    marked.truncate(longest, overflow="ellipsis")
    return marked


def show(console: Console, result: Result, terms: int = 12, documents: int = 10) -> None:
    console.print(Text(headline(result), "bold"))
    console.print("\nWhy this order? Positive values support it, negative ones work against it (± is a 95% interval).")
    console.print(bar_table(result.to_frame().head(terms)))
    console.print(f"\nWords that [bold {SUPPORTS}]lift[/] or [underline {OPPOSES}]sink[/] each document:")
    table = Table(box=None, show_header=False, padding=(0, 1))
    for rank, doc_id in enumerate(result.order[:documents], 1):
        table.add_row(f"{rank}.", Text(printable(doc_id)), f"{result.scores[doc_id]:.2f}", marked_text(result, doc_id))
    console.print(table)
    for note in result.notes:
        console.print(Text(note, "dim"))
