"""EXS (Singh and Anand 2019): LIME for each document, on a label made from its masked score."""

from collections.abc import Callable

import numpy as np

from rankshap.estimators.kernel import scored_sample
from rankshap.explainers.problem import Attribution, Settings
from rankshap.explainers.traits import ExplainerTraits, states
from rankshap.games.game import Game
from rankshap.measures.grem import scaled
from rankshap.registry import choose

_RIDGE = 1.0  # LIME's default


def _rank_label(masked: np.ndarray, document: int, unmasked: np.ndarray) -> np.ndarray:
    others = np.sort(np.delete(unmasked, document))
    below = (np.searchsorted(others, masked, "left") + np.searchsorted(others, masked, "right")) / 2
    return below / len(unmasked)  # 1 - rank / k, with ties at their mean rank


LABELS: dict[str, Callable[[np.ndarray, int, np.ndarray], np.ndarray]] = {
    "rank": _rank_label,
    "top-k": lambda masked, document, unmasked: (masked >= unmasked.min()).astype(float),
    "score": lambda masked, document, unmasked: scaled(masked, by=unmasked),
}


@states(ExplainerTraits(design="kernel"))
def exs(game: Game, settings: Settings, label: str = "rank") -> Attribution:
    """A ridge regression for each document. The list's values are their mean.

    Args:
        game: the list and its ranker.
        settings: the budget and the seed.
        label: what is regressed: the masked document's "rank", whether it stays in the "top-k", or its "score".
    """
    instance = game.instance
    label_of = choose("EXS label", label, LABELS)
    sample, scores, _ = scored_sample(game, settings.budget, settings.seed)
    # The sample's second half holds the first's complements. So the intercept drops out, and half the rows suffice.
    half = len(sample.weights) // 2
    # The weights add up to the number of coalitions, as LIME's penalty expects, and each row stands for two.
    root = np.sqrt(sample.weights[:half] * 2 * len(sample.weights)).astype(np.float32)
    centred = (np.ascontiguousarray(sample.coalitions[:half].T) - np.float32(0.5)) * root
    by_document = np.zeros((instance.n_features, instance.n_documents))
    intercepts = np.zeros(instance.n_documents)
    for document in range(instance.n_documents):
        terms = instance.terms_of(document)
        labels = label_of(scores[:, :, document], document, game.payoff.unmasked).mean(0)
        design = centred[terms]
        gram = design @ design.T + _RIDGE * np.eye(len(terms))
        target = (root * (labels[:half] - labels[half:]) / 2).astype(np.float32)
        by_document[terms, document] = np.linalg.solve(gram, design @ target)
        intercepts[document] = sample.weights @ labels - by_document[terms, document].sum() / 2
    return Attribution(by_document.mean(1), by_document=by_document, intercepts=intercepts)
