"""Explainers that never mask anything. They show what a metric gives away for free."""

import numpy as np

from rankshap.explainers.problem import Attribution, Settings
from rankshap.explainers.rounding import TIE_DECIMALS
from rankshap.explainers.traits import ExplainerTraits, states
from rankshap.features.analyzers import STOP_WORDS, fold, written_form
from rankshap.features.text import TextInstance
from rankshap.games.game import Game
from rankshap.measures.orders import mid_ranks

_LEAST_NORM = 1e-9  # squared. Below it, the chosen features already explain a column.


@states(ExplainerTraits(masks=False))
def random(game: Game, settings: Settings) -> Attribution:
    """Seeded by the instance too, so that the first features of every query do not get the same weights."""
    sizes = game.instance.sizes.tolist()
    rng = np.random.default_rng([settings.seed, *sizes])
    return Attribution(rng.uniform(-1, 1, game.instance.n_features))


@states(ExplainerTraits(masks=False, control=True, needs_words=True))
def query_terms(game: Game, settings: Settings) -> Attribution:
    """The query's terms that some document holds, without the stop words."""
    instance = game.instance
    assert isinstance(instance, TextInstance)
    asked = {
        term
        for start, end, term in instance.query_spans
        if fold(written_form(instance.query[start:end])) not in STOP_WORDS
    }
    is_asked = np.array([term in asked for term in instance.terms])
    is_held = instance.presence.any(0)
    return Attribution((is_asked & is_held).astype(float))


@states(ExplainerTraits(masks=False, control=True))
def order_fit(game: Game, settings: Settings, terms: int = 7) -> Attribution:
    """Forward selection by least squares on the unmasked ranks.

    Args:
        game: the list and its ranker.
        settings: the seed, which settles ties.
        terms: how many features to choose. The default is as many as the metrics read.
    """
    shuffled = np.random.default_rng(settings.seed).permutation(game.instance.n_features)
    features = game.instance.presence[:, shuffled].astype(float)
    features -= features.mean(0)
    target = mid_ranks(-game.payoff.unmasked)[0]
    target -= target.mean()
    unexplained = features.copy()
    chosen = []
    for _ in range(terms):
        norms = np.einsum("ij,ij->j", unexplained, unexplained)
        explained = (target @ unexplained) ** 2 / np.maximum(norms, _LEAST_NORM)
        gains = np.where(norms > _LEAST_NORM, explained, 0).round(TIE_DECIMALS)
        if not gains.any():
            break
        best = int(gains.argmax())
        chosen.append(best)
        unexplained -= np.outer(unexplained[:, best], unexplained[:, best] @ unexplained / norms[best])
    values = np.zeros(game.instance.n_features)
    values[shuffled[chosen]] = np.linalg.lstsq(features[:, chosen], target)[0].round(TIE_DECIMALS)
    return Attribution(values)
