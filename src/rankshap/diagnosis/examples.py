"""What a confirmed edit did to single documents."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from math import nan

import numpy as np

from rankshap.diagnosis.losses import costliest_pairs
from rankshap.diagnosis.remedies import Editing, Remedy
from rankshap.diagnosis.result import Example, RankedQuery
from rankshap.diagnosis.split_run import SplitRun
from rankshap.diagnosis.trying import Outcome, TriedEdit
from rankshap.evaluation.judged import best_first

_EXAMPLES = 5
_PAIRS_OF_A_QUERY = 5
_LONGEST_EXCERPT = 200


def examples_of(
    split: SplitRun,
    remedy: Remedy,
    outcomes: Mapping[str, Outcome],
    strength: Mapping[str, float],
    trial: TriedEdit | None = None,
) -> list[Example]:
    """From each of the queries with the greatest `strength`, the document whose place changed most in worth."""
    examples = []
    for query_id in sorted(strength, key=lambda query_id: -strength[query_id])[:_EXAMPLES]:
        query = split.queries[query_id]
        outcome = outcomes[query_id]
        after = _ranks_after(query, outcome)
        edited = [doc_id for doc_id, is_edited in zip(query.by_id, outcome.edited) if is_edited]
        shifts = {each: abs(1 / np.log1p(after[each]) - 1 / np.log1p(query.ranks[each])) for each in edited or after}
        doc_id = max(shifts, key=shifts.__getitem__)
        if strength[query_id] > 0 and shifts[doc_id]:
            change = nan if trial is None else float(trial.by_query["change"][query_id])
            excerpt = _cut_from(query, doc_id, remedy) if isinstance(remedy, Editing) else ""
            examples.append(Example(query_id, doc_id, query.ranks[doc_id], after[doc_id], change, excerpt))
    return examples


def mended_pairs(split: SplitRun, outcomes: Mapping[str, Outcome]) -> list[tuple[str, str, str]]:
    mended = []
    for query_id, outcome in outcomes.items():
        query = split.queries[query_id]
        after = _ranks_after(query, outcome)
        for upper, lower, _ in costliest_pairs(query.order, query.grades, split.metric, _PAIRS_OF_A_QUERY):
            if after[lower] < after[upper]:
                mended.append((query_id, upper, lower))
    return mended


def _ranks_after(query: RankedQuery, outcome: Outcome) -> dict[str, int]:
    order = best_first(dict(zip(query.by_id, outcome.scores.tolist())))
    return {doc_id: place for place, doc_id in enumerate(order, 1)}


def _cut_from(query: RankedQuery, doc_id: str, remedy: Editing) -> str:
    old = query.by_id[doc_id].split()
    new = remedy.edit.edited_document(query.text, query.by_id[doc_id]).split()
    if len(new) >= len(old):
        return ""
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    cut = " … ".join(" ".join(old[start:end]) for step, start, end, _, _ in steps if step in ("delete", "replace"))
    return cut if len(cut) <= _LONGEST_EXCERPT else f"{cut[:_LONGEST_EXCERPT]}…"
