"""A diagnosis in sentences, for the terminal and the pages."""

from collections.abc import Iterator

import pandas as pd

from rankshap.diagnosis.result import LOSS_LABELS, Diagnosis, ExplainedPair, Finding, RankedQuery
from rankshap.features.analyzers import words
from rankshap.views.escaping import printable

_WORST_SHOWN = 3
_LEANINGS_SHOWN = 6
_REASONS_SHOWN = 3
_LEAST_SHARE_OF_THE_TOP_REASON = 0.1


def verdict(diagnosis: Diagnosis) -> str:
    if not diagnosis.judged:
        return "Without judgments, harm cannot be measured."
    harmful = sum(finding.harms for finding in diagnosis.findings)
    if not harmful:
        return f"No harm found: no edit was confirmed to raise {diagnosis.metric} on the held-out queries."
    edits = "1 edit is" if harmful == 1 else f"{harmful} edits are each"
    return f"{edits} confirmed to raise {diagnosis.metric} on the held-out queries."


def harm_sentence(finding: Finding, metric: str) -> str:
    if not finding.queries:
        return "It was not tested for harm."
    effect, low, high = finding.effect
    now = f" (now {finding.value})" if finding.value else ""
    change = f"{metric} {effect:+.3f} ({low:+.3f} to {high:+.3f}, {finding.queries} queries)"
    return f"{_capitalised(finding.edit)}{now}: {change}{'' if finding.harms else ', which is not confirmed'}."


def leaning_sentence(finding: Finding) -> str:
    if not finding.moved_queries:
        return "It was not tested for leaning."
    mean, low, high = finding.moved
    move = f"fall {mean:.1f} places ({low:.1f} to {high:.1f}"
    if mean < 0:
        move = f"rise {-mean:.1f} places ({-high:.1f} to {-low:.1f}"
    doubt = "" if finding.leans else ", which is not confirmed"
    return f"{_capitalised(finding.moved_by)}: {finding.movers} {move}, {finding.moved_queries} queries){doubt}."


def diagnosis_text(diagnosis: Diagnosis) -> str:
    return "\n".join(map(printable, _lines(diagnosis)))


def _lines(diagnosis: Diagnosis) -> Iterator[str]:
    ranker = diagnosis.provenance["ranker"]["name"]
    if (loss := diagnosis.loss) is None:
        yield f"{ranker}: {len(diagnosis.queries)} queries"
    else:
        yield f"{ranker}: {diagnosis.metric} is {diagnosis.value:.4f} on {len(diagnosis.judged)} queries"
    if loss is not None and loss.total:
        yield from ("", f"It lies {loss.total:.3f} below the best possible, because relevant documents were:")
        yield from (f"  {lost:.3f}  {LOSS_LABELS[name]}" for name, lost in loss._asdict().items() if lost)
    if worst := [query for query in diagnosis.judged if query.pairs]:
        yield from ("", "The costliest pairs:")
        for query in sorted(worst, key=lambda query: -query.pairs[0].cost)[:_WORST_SHOWN]:
            yield f"  {query.query_id} “{query.text}”"
            yield from (f"    {line}" for line in _pair_lines(query, query.pairs[0]))
    yield from ("", verdict(diagnosis))
    for finding in diagnosis.findings:
        if finding.harms:
            yield f"  {finding.kind}: {finding.subject}"
            yield f"    {harm_sentence(finding, diagnosis.metric)}"
    leanings = sorted((each for each in diagnosis.findings if each.leans), key=lambda each: -abs(each.moved.mean))
    yield from ("", "What the ranker leans on, for better or worse:" if leanings else "No leaning was confirmed.")
    for finding in leanings[:_LEANINGS_SHOWN]:
        yield f"  {finding.kind}: {finding.subject}"
        yield f"    {leaning_sentence(finding)}"
    if len(leanings) > _LEANINGS_SHOWN:
        yield f"  and {len(leanings) - _LEANINGS_SHOWN} more"
    if diagnosis.notes:
        yield from ("", *diagnosis.notes)


def _pair_lines(query: RankedQuery, pair: ExplainedPair) -> list[str]:
    def described(doc_id: str) -> str:
        grade = f"grade {query.grades[doc_id]:g}" if doc_id in query.grades else "unjudged"
        return f"{doc_id} (rank {query.ranks[doc_id]}, {grade})"

    scores = dict(zip(query.by_id, query.scores))
    if scores[pair.upper] == scores[pair.lower]:
        return [f"{described(pair.upper)} ties with {described(pair.lower)}"]
    lines = [f"{described(pair.upper)} is above {described(pair.lower)}"]
    for name, table in {"signals": pair.signals, "fields": pair.fields}.items():
        if table is not None and len(reasons := _reasons(table)):
            lines.append(f"by {name}: {', '.join(reasons)}")
    upper, lower = ({term for _, _, term in words(query.by_id[doc_id])} for doc_id in (pair.upper, pair.lower))
    if len(reasons := _reasons(pair.terms)):
        placed = (f"{word} ({_place(term in upper, term in lower)})" for term, word in reasons.items())
        lines.append(f"by words: {', '.join(placed)}")
    return lines


def _place(in_upper: bool, in_lower: bool) -> str:
    if in_upper:
        return "in both" if in_lower else "in the upper"
    return "in the lower" if in_lower else "in the query"


def _reasons(table: pd.DataFrame) -> pd.Series:
    """The strongest that work for the wrong order."""
    least = _LEAST_SHARE_OF_THE_TOP_REASON * max(table["attribution"].max(), 0)
    return table["word"][table["attribution"] > least].head(_REASONS_SHOWN)


def _capitalised(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]
