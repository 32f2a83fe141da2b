"""Two runs compared, as plain text, as Markdown for a pull request, and as JSON for programs."""

from collections.abc import Callable, Sequence

import pandas as pd
import regex

from rankshap.diagnosis.comparison import RunComparison
from rankshap.diagnosis.comparison_queries import QueryChange
from rankshap.storage import strict_json
from rankshap.views.escaping import fitted, printable

FORMAT = "rankshap-comparison"
VERSION = 1
_LONGEST_TEXT = 120  # characters
_WEIGHTS_NAMED = 3
_LEAST_NAMED_CHANGE = 0.05  # of a weight
_FINDINGS_NAMED = 5
_SIGNALS_NAMED = 8
_COLUMNS = {"id": "-", "query": "-", "before": "-:", "after": "-:", "change": "-:", "documents": "-", "why": "-"}

Quote = Callable[[object], str]  # how users' text is set apart from ours


def to_json(comparison: RunComparison) -> str:
    def detail(query: QueryChange) -> dict[str, object]:
        documents = query.documents.drop(columns="text").reset_index()
        pair = query.pair and query.pair._asdict()
        return {
            "query_id": query.query_id,
            "weights": _rows(query.weights),
            "documents": _rows(documents),
            "pair": pair,
        }

    content = {
        "format": FORMAT,
        "format_version": VERSION,
        "metric": comparison.metric,
        "runs": [{"name": name, "ranker": ranker} for name, ranker in zip(comparison.names, comparison.rankers)],
        **comparison.change._asdict(),
        "max_drop": comparison.max_drop,
        "passed": comparison.passed,
        "notes": comparison.notes,
        "settings": comparison.settings,
        "signals": _rows(comparison.signals.reset_index()),
        "new_findings": comparison.new_findings,
        "gone_findings": comparison.gone_findings,
        "lost": list(map(detail, comparison.lost)),
        "won": list(map(detail, comparison.won)),
        "by_query": _rows(comparison.by_query.reset_index()),
    }
    return strict_json(content, indent=1)


def _rows(table: pd.DataFrame) -> list[dict[str, object]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def plain_text(comparison: RunComparison) -> str:
    blocks = [_runs(comparison, _short), _summary(comparison), _across_queries(comparison, _short)]
    for title, queries in _listed(comparison):
        lines = [f"{title}:"]
        for query in queries:
            lines.append(f"  {query.change:+.4f}  {_short(query.query_id)}  {_short(query.query)}")
            details = [_moves(query, _short), _weights(query, _short), _reasons(query, _short)]
            lines += [f"           {'; '.join(parts)}" for parts in details if parts]
        blocks.append(lines)
    if comparison.max_drop is not None:
        blocks.append([_verdict(comparison)])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def to_markdown(comparison: RunComparison) -> str:
    """Users' text stands in code spans, where GitHub makes no link, mention or markup of it."""
    blocks = [f"### {_code(comparison.metric)} {comparison.change.effect:+.4f}"]
    if comparison.max_drop is not None:
        blocks.append(f"**{_verdict(comparison)}**")
    blocks.append(" ".join(_summary(comparison)))
    blocks.append("\n".join(f"- {line}" for line in [*_runs(comparison, _code), *_across_queries(comparison, _code)]))
    for heading, queries in _listed(comparison):
        rows = [list(_COLUMNS), list(_COLUMNS.values())]
        for query in queries:
            figures = [f"{query.before:.4f}", f"{query.after:.4f}", f"{query.change:+.4f}"]
            details = ["<br>".join(_moves(query, _code)), "<br>".join(_weights(query, _code) + _reasons(query, _code))]
            rows.append([_code(query.query_id), _code(query.query), *figures, *details])
        blocks += [f"#### {heading}", "\n".join(map(_table_row, rows))]
    if comparison.lost or comparison.won:
        blocks.append("Percentages are weights: a signal's share of the order, or a query word's of the top scores.")
    return "\n\n".join(filter(None, blocks)) + "\n"


def _short(text: object) -> str:
    return fitted(" ".join(printable(text).split()), _LONGEST_TEXT)


def _code(text: object) -> str:
    shown = _short(text)
    if "`" not in shown:
        return f"`{shown or ' '}`"
    fence = "`" * (1 + max(map(len, regex.findall("`+", shown))))
    return f"{fence} {shown} {fence}"


def _table_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _runs(comparison: RunComparison, quote: Quote) -> list[str]:
    runs = zip(("Before", "After"), comparison.names, comparison.rankers)
    return [f"{label}: {quote(name)}, ranked by {quote(ranker['name'])}" for label, name, ranker in runs]


def _summary(comparison: RunComparison) -> list[str]:
    won = len(comparison.winners)
    lost = len(comparison.losers)
    counts = f"Queries: {won:,} won, {lost:,} lost, {comparison.change.queries - won - lost:,} unchanged."
    return [comparison.change.sentence(comparison.metric), counts, *comparison.notes]


def _verdict(comparison: RunComparison) -> str:
    if comparison.passed:
        return f"Passed: the metric does not fall by more than {comparison.max_drop:g}."
    return f"Failed: the metric falls by more than {comparison.max_drop:g}."


def _across_queries(comparison: RunComparison, quote: Quote) -> list[str]:
    lines = []
    if settings := comparison.settings:
        changes = (f"{quote(name)} {quote(before)} → {quote(after)}" for name, (before, after) in settings.items())
        lines.append(f"Settings: {'; '.join(changes)}")
    signals = comparison.signals.sort_values("change", key=abs, ascending=False, kind="stable").head(_SIGNALS_NAMED)
    if len(signals):
        weights = (f"{quote(row.Index)} {row.before:.0%} → {row.after:.0%}" for row in signals.itertuples())
        lines.append(f"Mean weight of the signals: {'; '.join(weights)}")
    for title, findings in [("New findings", comparison.new_findings), ("Findings gone", comparison.gone_findings)]:
        if findings:
            named = (quote(f"{each['kind']}: {each['subject']}") for each in findings[:_FINDINGS_NAMED])
            lines.append(f"{title}: {'; '.join(named)}")
    return lines


def _listed(comparison: RunComparison) -> list[tuple[str, list[QueryChange]]]:
    sections = [("Queries that lost most", comparison.lost), ("Queries that won most", comparison.won)]
    return [(title, queries) for title, queries in sections if queries]


def _moves(query: QueryChange, quote: Quote) -> list[str]:
    def place(rank: object) -> str:
        return "absent" if pd.isna(rank) else str(rank)

    return [
        f"{quote(row.Index)} ({'unjudged' if pd.isna(row.grade) else f'grade {row.grade:g}'}) "
        f"rank {place(row.rank_before)} → {place(row.rank_after)}"
        for row in query.decisive.itertuples()
    ]


def _weights(query: QueryChange, quote: Quote) -> list[str]:
    changed = query.weights[query.weights["change"].abs() >= _LEAST_NAMED_CHANGE].head(_WEIGHTS_NAMED)
    return [f"{row.kind} {quote(row.name)} {row.before:.0%} → {row.after:.0%}" for row in changed.itertuples()]


def _reasons(query: QueryChange, quote: Quote) -> list[str]:
    if query.pair is None or not query.pair.words:
        return []
    upper, lower, words = query.pair
    tense = "is now" if query.change < 0 else "was"
    return [f"{quote(upper)} {tense} above {quote(lower)} owing to: {', '.join(map(quote, words))}"]
