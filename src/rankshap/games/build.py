"""Building the game of one ranked list."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from rankshap.errors import InputError, Unsupported
from rankshap.features.analyzers import Analyzer, words
from rankshap.features.documents import Document, as_document
from rankshap.features.instance import Instance
from rankshap.features.table import TableInstance
from rankshap.features.text import TextInstance, check_texts
from rankshap.games.game import Game
from rankshap.games.parts import FieldScorer, PartsInstance, SignalScorer
from rankshap.measures.grem import GREM, scaled
from rankshap.measures.payoff import Payoff
from rankshap.rankers.base import Ranker, cut_documents
from rankshap.rankers.lexical.index import MemoryIndex
from rankshap.rankers.pairs import CachingScorer
from rankshap.rankers.scorers import Cost, Scorer
from rankshap.rankers.stacks.scorer import StackScorer
from rankshap.rankers.tabular import TableRanker
from rankshap.registry import MOST_DOCUMENTS_NAMED, choose, unknown

NDCG = GREM()


@dataclass(frozen=True)
class Rules:
    """What defines a game, besides the list and the ranker.

    Attributes:
        analyzer: what splits a text into features.
        mask_query: whether words are deleted from the query too.
        measure: what an order is worth.
        relevance: grades by document id, in place of the ranker's own scores. Unjudged means 0.
        by: "words", "signals" or "fields".
        contenders: each two of so many best documents get pairwise values, which say why one is above the other.
        included: ids of documents that are shown and get pairwise values, however deep they lie.
    """

    analyzer: Analyzer = words
    mask_query: bool = True
    measure: GREM = NDCG
    relevance: Mapping[str, float] | None = None
    by: str = "words"
    contenders: int = 0
    included: Collection[str] = ()

    def __post_init__(self) -> None:
        if getattr(self.analyzer, "keeps_query_whole", False):  # as one feature, the query would be the top reason
            object.__setattr__(self, "mask_query", False)


@dataclass(frozen=True)
class Shortlist:
    """The documents that are explained, among all the candidates. Both are in the caller's order.

    `scores` are the ranker's own, by document id, where the caller has them already.
    """

    query: str
    candidates: Sequence[Document]
    shown: Sequence[Document]
    scores: Mapping[str, float] | None = None

    @property
    def is_whole(self) -> bool:
        return len(self.shown) == len(self.candidates)


def whole_list(query: str, documents: Mapping[str, str]) -> Shortlist:
    check_texts(query, documents)
    candidates = [as_document(doc_id, text, at).placed(at) for at, (doc_id, text) in enumerate(documents.items())]
    return Shortlist(query, candidates, candidates)


def best_of(listed: Shortlist, scores: np.ndarray, size: int, included: Collection[str] = ()) -> Shortlist:
    """The ranker's top `size`, and the included documents. Ties at the cut go as trec_eval orders them."""
    doc_ids = [str(document.id) for document in listed.candidates]
    for doc_id in included:
        if doc_id not in doc_ids:
            raise unknown("document", doc_id, doc_ids[:MOST_DOCUMENTS_NAMED])
    best_first = [doc_id for _, doc_id in sorted(zip(scores.tolist(), doc_ids), reverse=True)]
    chosen = {*best_first[:size], *included}
    shown = [document for document, doc_id in zip(listed.candidates, doc_ids) if doc_id in chosen]
    return Shortlist(listed.query, listed.candidates, shown)


def list_game(listed: Shortlist, ranker: Ranker, rules: Rules) -> Game:
    build = choose("kind of feature (by)", rules.by, _BUILDERS)
    return build(listed, ranker, rules)


def text_game(
    query: str,
    documents: Mapping[str, str],
    ranker: Ranker,
    analyzer: Analyzer = words,
    mask_query: bool = True,
    measure: GREM = NDCG,
    relevance: Mapping[str, float] | None = None,
) -> Game:
    """The game of words on all of these documents."""
    return list_game(whole_list(query, documents), ranker, Rules(analyzer, mask_query, measure, relevance))


def ranked_game(
    listed: Shortlist, scores: Mapping[str, float], load_ranker: Callable[[], Ranker], rules: Rules
) -> Game:
    """The game of words on a list that a costly ranker of pairs has cut and scored. It is loaded only if needed."""
    instance = TextInstance(listed.query, _by_id(listed.shown), rules.analyzer, rules.mask_query)
    unmasked = np.array([scores[doc_id] for doc_id in instance.doc_ids])

    def bind() -> list[Scorer]:
        scorer = load_ranker().bind(instance.query_pieces, instance.pieces)
        scorer.pin_unmasked(instance, unmasked)
        return [scorer]

    game = Game(instance, bind, unmasked, _payoff_maker(instance, unmasked, rules), Cost.COSTLY, cache(load_ranker))
    game.probing_calls = 0
    return game


def table_game(instance: TableInstance, ranker: TableRanker, rules: Rules) -> Game:
    return _game(instance, ranker.scorers(instance), rules, Cost.CHEAP, None)


def variant(game: Game, instance: Instance, scorers: Sequence[Scorer], payoff: Payoff) -> Game:
    """Another game on a ranker that has been probed already."""
    other = Game(instance, lambda: scorers, payoff.unmasked, lambda _: payoff, game.cost)
    other.probing_calls = 0
    return other


def _by_words(listed: Shortlist, ranker: Ranker, rules: Rules) -> Game:
    ranker = _among_candidates(listed, ranker)
    instance, scorer = _bound(listed, ranker, rules)
    if listed.scores is not None and ranker.traits.neural and isinstance(scorer, CachingScorer):
        scorer.pin_unmasked(instance, np.array([listed.scores[doc_id] for doc_id in instance.doc_ids]))
        scorer.spend(instance.n_documents)
    return _game(instance, [scorer], rules, scorer.cost, ranker)


def _by_signals(listed: Shortlist, ranker: Ranker, rules: Rules) -> Game:
    texts, stack = _bound(listed, _among_candidates(listed, ranker), rules)
    if not isinstance(stack, StackScorer):
        raise Unsupported(f"only a stack has signals, and '{ranker.name}' is none: explain it by words or by fields")
    scorer = SignalScorer(stack, texts)
    instance = PartsInstance("signal", scorer.names, texts.doc_ids, scorer.values)
    return _game(instance, [scorer], rules, scorer.cost, None)


def _by_fields(listed: Shortlist, ranker: Ranker, rules: Rules) -> Game:
    """A field is absent from all the candidates, where the ranker sees them together."""
    ranker = ranker.with_collection(lambda: MemoryIndex(_by_id(listed.candidates).items()))
    query, seen = cut_documents(ranker, listed.query, listed.shown if ranker.traits.pointwise else listed.candidates)
    row_of = {document.position: row for row, document in enumerate(seen)}
    scorer = FieldScorer(ranker, query, seen, [row_of[document.position] for document in listed.shown])
    if not scorer.names:
        raise InputError("the documents have no fields")
    instance = PartsInstance("field", scorer.names, list(_by_id(listed.shown)), scorer.values)
    return _game(instance, [scorer], rules, scorer.cost, None)


_BUILDERS = {"words": _by_words, "signals": _by_signals, "fields": _by_fields}


def _among_candidates(listed: Shortlist, ranker: Ranker) -> Ranker:
    return ranker if listed.is_whole else ranker.among(listed.query, listed.candidates, listed.shown)


def _bound(listed: Shortlist, ranker: Ranker, rules: Rules) -> tuple[TextInstance, Scorer]:
    query, seen = cut_documents(ranker, listed.query, listed.shown)
    instance = TextInstance(query, _by_id(seen), rules.analyzer, rules.mask_query)
    return instance, ranker.bind(instance.query_pieces, instance.pieces)


def _by_id(documents: Sequence[Document]) -> dict[str, Document]:
    return {str(document.id): document for document in documents}


def _game(instance: Instance, scorers: Sequence[Scorer], rules: Rules, cost: Cost, ranker: Ranker | None) -> Game:
    unmasked = scorers[0].score_unmasked(instance)
    game = Game(instance, lambda: scorers, unmasked, _payoff_maker(instance, unmasked, rules), cost, lambda: ranker)
    game.bind()  # at once, so that the unmasked pairs are counted
    return game


def _payoff_maker(instance: Instance, unmasked: np.ndarray, rules: Rules) -> Callable[[np.ndarray], Payoff]:
    best_first = np.argsort(-unmasked, kind="stable")
    is_among_best = np.arange(len(unmasked)) < rules.contenders
    is_included = np.isin(instance.doc_ids, list(rules.included))[best_first]
    contenders = best_first[is_among_best | is_included]
    discounts = rules.measure.discounts(len(unmasked))

    def payoff_of(scores: np.ndarray) -> Payoff:
        if rules.relevance is None:
            grades = scaled(scores)
        else:
            grades = np.array([rules.relevance.get(doc_id, 0) for doc_id in instance.doc_ids], dtype=float).clip(min=0)
        return Payoff(scores, rules.measure.gains(grades), discounts, contenders)

    return payoff_of
