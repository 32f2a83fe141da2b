"""An explanation as text: plain for `repr`, coloured for a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
import rich.progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rankshap.features.documents import DocId
from rankshap.progress import Progress
from rankshap.results.result import Z_95, Result
from rankshap.views.escaping import printable
from rankshap.views.marking import other_fields, text_fields, which_list
from rankshap.views.names import OPPOSES, SUPPORTS

# In characters.
_LONGEST_BAR = 24
_LONGEST_PLAIN_WORD = 40
_LONGEST_WORD_BESIDE_A_BAR = 50
_LONGEST_TEXT = 420
_MARKED_SHARE = 0.2  # of the largest effect in the list


def headline(result: Result) -> str:
    facts = result.provenance
    subject = f"“{printable(result.query)}”" if result.unit != "feature" else "feature vectors"
    return (
        f"{subject}: {len(result.documents)} documents, ranker {facts['ranker']['name']}, method {facts['method']}, "
        f"{result.ranker_calls:,} ranker calls"
    )


def plain_text(result: Result, terms: int = 10) -> str:
    top = result.to_frame().head(terms)
    names = [printable(word)[:_LONGEST_PLAIN_WORD] for word in top["word"]]
    width = max(map(len, names), default=0)
    rows = [f"  {name:<{width}}  {_number(*cells)}" for name, cells in zip(names, top.to_numpy()[:, 1:])]
    legend = "Positive values support this order, negative ones work against it:"
    return "\n".join([*filter(None, [headline(result), which_list(result)]), legend, *rows, *result.notes])


def _number(value: float, error: float = np.nan) -> str:
    return f"{value:+.4f}" + ("" if np.isnan(error) else f" ± {Z_95 * error:.4f}")


def bar_table(frame: pd.DataFrame, column: str = "attribution") -> Table:
    table = Table(box=None, show_header=False, padding=(0, 1))
    largest = frame[column].abs().max() or 1
    errors = frame["standard_error"] if "standard_error" in frame else np.full(len(frame), np.nan)
    for word, value, error in zip(frame["word"], frame[column], errors):
        bar = Text("█" * round(_LONGEST_BAR * abs(value) / largest), SUPPORTS if value > 0 else OPPOSES)
        table.add_row(Text(printable(word)[:_LONGEST_WORD_BESIDE_A_BAR]), _number(value, error), bar)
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


def marked_text(result: Result, doc_id: DocId, console: Console, longest: int = _LONGEST_TEXT) -> Text:
    """Without colour, a word that lifts stands as [+word] and one that sinks as [-word]."""
    lifts = result.by_document[doc_id]
    threshold = _MARKED_SHARE * np.nan_to_num(np.abs(result.by_document.to_numpy())).max(initial=0)
    marked = Text()
    for name, pieces in text_fields(result, doc_id).items():
        if name:
            marked.append(f"{' ' if marked else ''}{printable(name)}: ", "italic")
        for before, word, after, term in pieces:
            lift = 0 if term is None else lifts[term]
            marked.append(printable(before))
            marked.append(_marked(printable(word), lift, console) if abs(lift) > threshold else printable(word))
            marked.append(printable(after))
    marked.truncate(longest, overflow="ellipsis")
    values = [f"{printable(name)}: {printable(value)}" for name, value in other_fields(result, doc_id).items()]
    return marked.append("\n" + " · ".join(values), "dim") if values else marked


def _marked(word: str, lift: float, console: Console) -> Text:
    if console.color_system is None or console.no_color:
        return Text(f"[{'+' if lift > 0 else '-'}{word}]")
    return Text(word, f"bold {SUPPORTS}" if lift > 0 else f"underline {OPPOSES}")


def show(console: Console, result: Result, terms: int = 12, documents: int = 10) -> None:
    console.print(Text(headline(result), "bold"))
    if shown := which_list(result):
        console.print(Text(printable(shown)))
    console.print("\nWhy this order? Positive values support it, negative ones work against it (± is a 95% interval).")
    console.print(bar_table(result.to_frame().head(terms)))
    lift = _marked("lift", 1, console)
    sink = _marked("sink", -1, console)
    console.print(Text.assemble(f"\n{result.unit.capitalize()}s that ", lift, " or ", sink, " each document:"))
    table = Table(box=None, show_header=False, padding=(0, 1))
    included = result.provenance.get("included", [])
    for place, doc_id in enumerate(result.order):
        if place < documents or str(doc_id) in included:
            text = marked_text(result, doc_id, console)
            if result.unit != "word":
                text = Text("\n").join(filter(None, [_parts(result, doc_id, console), text]))
            table.add_row(f"{result.rank_of(doc_id)}.", Text(printable(doc_id)), f"{result.scores[doc_id]:.4g}", text)
    console.print(table)
    for note in result.notes:
        console.print(Text(note, "dim"))


def _parts(result: Result, doc_id: DocId, console: Console, most: int = 5) -> Text:
    """The signals, fields or features that move this document most."""
    lifts = result.by_document[doc_id].dropna()
    strongest = lifts[lifts != 0].sort_values(key=abs, ascending=False).head(most)
    return Text(" ").join(
        _marked(f"{printable(name)} {abs(lift):.2f}", lift, console) for name, lift in strongest.items()
    )


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[Progress], None]]:
    """On standard error, and gone once the work is done."""
    console = Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda now: bar.update(task, description=f"{title}: {now.stage}", completed=now.done, total=now.total)
