"""KernelSHAP on each document's own score, averaged over the documents."""

import numpy as np

from rankshap.estimators.kernel import least_norm_note, regress, scored_sample
from rankshap.explainers.problem import Attribution, Settings
from rankshap.explainers.traits import ExplainerTraits, states
from rankshap.games.game import Game


@states(ExplainerTraits(design="kernel"))
def pointwise_shap(game: Game, settings: Settings) -> Attribution:
    """Where a score depends on its pair alone, each document is regressed on that pair's features only.

    A Shapley-kernel sample, seen through some of the features, is a Shapley-kernel sample of those.
    """
    instance = game.instance
    sample, by_background, pointwise = scored_sample(game, settings.budget, settings.seed)
    empty = game.empty_scores.mean(0)
    totals = game.payoff.unmasked - empty
    scores = by_background.mean(0)
    if pointwise:
        with_features = np.flatnonzero(instance.sizes).tolist()
        groups = [(instance.terms_of(document), np.array([document])) for document in with_features]
    else:
        groups = [(np.arange(instance.n_features), np.arange(instance.n_documents))]
    by_document = np.zeros((instance.n_features, instance.n_documents))
    is_open = False
    for features, documents in groups:
        seen = sample._replace(coalitions=sample.coalitions[:, features])
        values, errors = regress(seen, scores[:, documents], totals[documents])
        by_document[np.ix_(features, documents)] = values
        is_open |= errors is None
    notes = (least_norm_note(instance.n_features),) if is_open else ()
    return Attribution(by_document.mean(1), by_document=by_document, notes=notes, intercepts=empty)
