"""What one query's order rests on, as shares that mean the same under any ranker, from very few calls."""

import numpy as np

from rankshap.edits.edit import Edit
from rankshap.edits.ranked_list import RankedList, with_parts
from rankshap.edits.texts import is_stop_word, words_by_term
from rankshap.evaluation.judged import best_first
from rankshap.explainers import attribute, budget_for
from rankshap.explainers.problem import Settings
from rankshap.features.documents import Document
from rankshap.games.build import Rules, list_game, whole_list
from rankshap.measures.grem import make_measure
from rankshap.rankers.stacks.field import FieldSignal
from rankshap.rankers.stacks.stack import Stack

# Every query of a diagnosis pays for these two: their product is the calls for each signal.
_WEIGHED_DOCUMENTS = 3
_MOST_WEIGHED_WORDS = 8
_WEIGHED_DOCUMENTS_OF_A_LIST = 10  # a list ranker may give only an order, and that of three seldom changes
_MEASURE = "ndcg@10"
_METHOD = "rankshap"


def signal_weights(ranked: RankedList) -> dict[str, float]:
    """Each signal's share of the Shapley values of a stack's order. Empty for any other ranker.

    The game is played on the scores that the signals have given, so it makes no call. A document that never reached a
    stage counts there as worse than all that did.
    """
    if not isinstance(ranked.ranker, Stack):
        return {}
    table = ranked.signals
    table = table.fillna(table.min() - 1)
    stack = with_parts(ranked.ranker, {name: FieldSignal(name) for name in ranked.parts})
    rows = zip(ranked.documents, table.to_dict("records"))
    documents = {str(document.id): Document.of(document.id, row, text_fields=()) for document, row in rows}
    game = list_game(whole_list("", documents), stack, Rules(measure=make_measure(_MEASURE), by="signals"))
    budget = budget_for(game, _METHOD, Settings(1))
    values = attribute(game, _METHOD, Settings(budget)).values
    return dict(zip(game.instance.terms, _shares(values).tolist()))


def word_weights(ranked: RankedList, signals: dict[str, float]) -> dict[str, float]:
    """Each query word's share of how far the best documents' scores move when one word at a time leaves the query.

    In a stack each signal is asked on its own, and counts by its weight in `signals`.
    """
    words = [word for word in words_by_term([ranked.query]).values() if not is_stop_word(word)]
    words = sorted(words, key=len, reverse=True)[:_MOST_WEIGHED_WORDS]
    queries = [Edit.drop(word, where="queries").edited_query(ranked.query) for word in words]
    order = best_first(dict(zip(ranked.doc_ids, ranked.scores.tolist())))
    total = np.zeros(len(words))
    for name, part in ranked.parts.items():
        outer_name = name.partition("/")[0]  # of the stack that it is nested in
        weight = signals.get(name, signals.get(outer_name, 1.0))
        if weight > 0 and len(words) > 1:
            count = _WEIGHED_DOCUMENTS if part.is_pointwise() else _WEIGHED_DOCUMENTS_OF_A_LIST
            best = [ranked.documents[at] for at in sorted(map(ranked.position, order[:count]))]
            before = part.rank(ranked.query, best)
            moved = np.array([np.abs(part.rank(query, best) - before).sum() for query in queries])
            total += weight * _shares(moved)
    return dict(zip(words, _shares(total).tolist())) if total.any() else {}


def _shares(amounts: np.ndarray) -> np.ndarray:
    return amounts / amounts.sum() if amounts.sum() > 0 else np.zeros_like(amounts)
