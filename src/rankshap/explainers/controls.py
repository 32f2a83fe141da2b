"""Explainers that never mask anything. They show what a metric gives away for free."""

import numpy as np

from rankshap.explainers.problem import Attribution, Settings
from rankshap.explainers.traits import ExplainerTraits, states
from rankshap.features.analyzers import STOP_WORDS, fold, written_form
from rankshap.features.text import TextInstance
from rankshap.games.game import Game
from rankshap.measures.orders import mid_ranks


@states(ExplainerTraits(masks=False))
def random(game: Game, settings: Settings) -> Attribution:
    """Seeded by the instance too, so that the first features of every query do not get the same weights."""
    sizes = game.instance.sizes.tolist()
    return Attribution(np.random.default_rng([settings.seed, *sizes]).uniform(-1, 1, game.instance.n_features))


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
    return Attribution((np.array([term in asked for term in instance.terms]) & instance.presence.any(0)).astype(float))


@states(ExplainerTraits(masks=False, control=True))
def order_fit(game: Game, settings: Settings, terms: int = 7) -> Attribution:
    """Forward selection by least squares on the unmasked ranks."""
    shuffled = np.random.default_rng(settings.seed).permutation(game.instance.n_features)
    features = game.instance.presence[:, shuffled].astype(float)
    features -= features.mean(0)
    target = mid_ranks(-game.payoff.unmasked)[0]
    target -= target.mean()
    unexplained = features.copy()
    chosen = []
    for _ in range(terms):
        norms = np.einsum("ij,ij->j", unexplained, unexplained)
        gains = np.where(norms > 1e-9, (target @ unexplained) ** 2 / np.maximum(norms, 1e-9), 0).round(9)
        if not gains.any():
            break
        chosen.append(best := int(gains.argmax()))
        unexplained -= np.outer(unexplained[:, best], unexplained[:, best] @ unexplained / norms[best])
    values = np.zeros(game.instance.n_features)
    values[shuffled[chosen]] = np.linalg.lstsq(features[:, chosen], target)[0].round(9)
    return Attribution(values)
