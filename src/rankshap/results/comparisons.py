"""Questions that span several explanations."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankshap.errors import InputError
from rankshap.results.result import CUT_QUERY_NOTE, Result

_EXAMPLES = 3
# Those that two explanations must share, each with its value in a file that does not state it.
_SHARED_SETTINGS = {
    "method": None,
    "measure": None,
    "relevance": None,
    "analyzer": None,
    "mask_query": None,
    "by": "words",
}


class Comparison(NamedTuple):
    """What `compare` returns for two explanations of the same documents.

    Attributes:
        terms: A row for each term, largest difference first. The columns are `word`, the attributions `first` and
            `second`, their `difference`, and the `standard_error` of that difference.
        orders: A row for each document, with its rank in the `first` and in the `second`, and by how many places it
            `moved_up`.
    """

    terms: pd.DataFrame
    orders: pd.DataFrame


def compare_explanations(first: Result, second: Result) -> Comparison:
    """What changed between two rankers on the same documents: terms by how much they differ, and both orders."""
    _check_comparable(first, second)
    terms = pd.concat({"first": first.attributions, "second": second.attributions}, axis=1).fillna(0.0)
    errors = [each.standard_errors.reindex(terms.index, fill_value=0.0) for each in (first, second)]
    terms.insert(0, "word", first.words.combine_first(second.words))
    terms = terms.assign(difference=terms["second"] - terms["first"], standard_error=np.hypot(*errors))
    orders = pd.DataFrame({"first": ranks(first.scores), "second": ranks(second.scores)})
    orders = orders.sort_values(["first", "second"])
    orders = orders.assign(moved_up=orders["first"] - orders["second"])
    return Comparison(terms.sort_values("difference", key=abs, ascending=False, kind="stable"), orders)


def ranks(scores: pd.Series) -> pd.Series:
    """From 1. Tied documents share their best rank."""
    return scores.rank(ascending=False, method="min").astype(int)


def _check_comparable(first: Result, second: Result) -> None:
    """Each ranker may have cut the texts where it stops reading."""

    def same_text(one: str, other: str) -> bool:
        return one.startswith(other) or other.startswith(one)

    if set(first.documents) != set(second.documents):
        odd = next(iter(set(first.documents) ^ set(second.documents)))
        raise InputError(f"only explanations of the same documents can be compared, and only one has '{odd}'")
    cut = {*first.cut_documents, *second.cut_documents}
    for doc_id, text in first.documents.items():
        if not (text == second.documents[doc_id] or (doc_id in cut and same_text(text, second.documents[doc_id]))):
            raise InputError(f"only explanations of the same documents can be compared, and '{doc_id}' differs")
    is_query_cut = CUT_QUERY_NOTE in (*first.notes, *second.notes)
    if not (first.query == second.query or (is_query_cut and same_text(first.query, second.query))):
        raise InputError(f"these explanations have different queries: {first.query!r:.80} and {second.query!r:.80}")
    for setting, usual in _SHARED_SETTINGS.items():
        values = [each.provenance.get(setting, usual) for each in (first, second)]
        if values[0] != values[1]:
            raise InputError(
                f"these explanations differ in their {setting}, so they cannot be compared: {values[0]} and {values[1]}"
            )


def summarise(explanations: Iterable[Result]) -> pd.DataFrame:
    """Find the terms that a ranker's orders rest on over many queries.

    This does not say whether the ranker likes or dislikes a word whatever was asked. `diagnose` tests that.

    Args:
        explanations: An explanation of each query.

    Returns:
        A row for each term, largest `magnitude` first. `total` is the sum of its attributions, and `magnitude` the sum
            of their absolute values. `queries` counts the explanations that have the term, and `in_queries` those
            that have it in the query itself. `word` is how it is written, and `examples` lists up to three queries
            where it mattered most.
    """
    frames = [_term_rows(explanation) for explanation in explanations]
    if not frames:
        raise InputError("there are no explanations to summarise")
    rows = pd.concat(frames).sort_values("magnitude", ascending=False, kind="stable")
    summary = rows.groupby("term", sort=False).agg(
        word=("word", "first"),
        total=("attribution", "sum"),
        magnitude=("magnitude", "sum"),
        queries=("query", "size"),
        in_queries=("in_query", "sum"),
    )
    examples = rows.groupby("term", sort=False).head(_EXAMPLES).groupby("term")["query"].agg(list)
    return summary.assign(examples=examples).sort_values("magnitude", ascending=False, kind="stable")


def _term_rows(result: Result) -> pd.DataFrame:
    terms = result.attributions.index
    in_query = terms.isin([term for _, _, term in result.query_spans])
    frame = pd.DataFrame({"word": result.words, "attribution": result.attributions})
    return frame.assign(magnitude=result.attributions.abs(), query=result.query, in_query=in_query).reset_index()
