"""Shapley values of the order of two documents, from as few calls as the ranker allows."""

import numpy as np
import pandas as pd

from rankshap.estimators import estimate
from rankshap.features.instance import Instance
from rankshap.games.budget import PAIR_BUDGET, default_budget, held_to
from rankshap.games.build import variant
from rankshap.games.game import Game
from rankshap.measures.payoff import GREM_COLUMN, Payoff
from rankshap.rankers.scorers import PairScorer


class _TwoDocuments(PairScorer):
    def __init__(self, whole: PairScorer, documents: np.ndarray, width: int) -> None:
        self._whole = whole
        self._documents = documents
        self._width = width
        self.caches = whole.caches
        self.pairs_per_request = whole.pairs_per_request
        self.training_lengths = whole.training_lengths

    def score(self, documents: np.ndarray, masks: np.ndarray, for_training: bool = False) -> np.ndarray:
        widened = np.pad(masks, ((0, 0), (0, self._width - masks.shape[1])))
        return self._whole.score(self._documents[documents], widened, for_training)


def pair_budget(whole: Game) -> int:
    """The default. Two documents that are scored alone learn nothing from the others, so each needs more calls."""
    usual = default_budget(whole, "auto", None)
    is_alone = isinstance(whole.scorer, PairScorer) and whole.instance.unit == "word" and not whole.cheap
    return PAIR_BUDGET if is_alone else usual


def pairwise_values(whole: Game, first: int, second: int, budget: int, seed: int) -> tuple[pd.Series, pd.Series]:
    """By term, the values and errors of the game that is 1 with `first` above, -1 with it below, and 0 in a tie."""
    pair = np.array([first, second])
    with held_to(whole, budget) as left:
        pair_scorers = [scorer for scorer in whole.scorers if isinstance(scorer, PairScorer)]
        game = _of_two(whole, pair_scorers, pair) if pair_scorers else _of_all(whole, pair)
        found = estimate(game, "auto", left, seed)
    column = GREM_COLUMN if pair_scorers else game.payoff.pair_columns.start
    terms = game.instance.terms
    return pd.Series(found.values[:, column], terms), pd.Series(found.errors[:, column], terms)


def _of_two(whole: Game, scorers: list[PairScorer], pair: np.ndarray) -> Game:
    source = whole.instance
    held = np.union1d(*map(source.terms_of, pair))
    pair_terms = [np.searchsorted(held, source.terms_of(document)).tolist() for document in pair]
    terms = [source.terms[term] for term in held]
    instance = Instance(terms, ["first", "second"], source.shared, pair_terms, source.values[pair][:, held])
    instance.unit = source.unit
    payoff = Payoff(whole.payoff.unmasked[pair], gains=np.array([1.0, -1.0]), discounts=np.array([1.0, 0.0]))
    return variant(whole, instance, [_TwoDocuments(scorer, pair, source.width) for scorer in scorers], payoff)


def _of_all(whole: Game, pair: np.ndarray) -> Game:
    """In a stack or under a list ranker, the other documents' words can swap these two."""
    gains = np.zeros(whole.instance.n_documents)
    gains[pair] = 1, -1  # so that a surrogate spends most of its calls on them
    payoff = Payoff(whole.payoff.unmasked, gains, whole.payoff.discounts, pair)
    game = variant(whole, whole.instance, whole.scorers, payoff)
    game.noise = whole.noise
    return game
