"""From values of tokens, against reference documents, to an attribution of terms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rankshap.errors import InputError, Unsupported
from rankshap.explainers.gradients.references import Reference
from rankshap.explainers.problem import Attribution, Settings
from rankshap.explainers.traits import ExplainerTraits
from rankshap.features.masking import ALWAYS
from rankshap.features.text import TextInstance
from rankshap.games.game import Game
from rankshap.limits import check_whole_number
from rankshap.registry import resolve

TRAITS = ExplainerTraits(masks=False, gradients=True, needs_words=True, suits=lambda ranker: ranker.gradients)
TOLERANCE = 0.01  # of a document's score minus the reference's
FLOAT_NOISE = 1e-4  # in a score, after a pass in float32


class GradientMethod(NamedTuple):
    """A way to value tokens, and the passes that it needs for one reference.

    `function` is an import path, since it needs torch. It takes a pair, a reference and the passes allowed, and gives
    each token's value and the reference's score.
    """

    name: str
    function: str
    fewest_passes: int
    usual_passes: int


def by_tokens(
    game: Game, settings: Settings, method: GradientMethod, draw: Reference, collection: Sequence[str], samples: int
) -> Attribution:
    """A term's value is summed over its tokens and averaged over the references; the list's is the documents' mean."""
    instance = game.instance
    refusal = Unsupported(f"the explainer '{method.name}' needs an encoder of the 'cross-encoder' or 'monobert' type")
    if game.ranker is None or not game.ranker.traits.gradients:
        raise refusal
    from rankshap.explainers.gradients.embedded import EmbeddedPair, differentiable, is_encoder

    if not (is_encoder(game.ranker) and isinstance(instance, TextInstance)):
        raise refusal
    check_whole_number("samples", samples, least=1)
    if isinstance(collection, str):
        raise InputError("the collection must be a list of texts, not one text")
    passes = settings.budget - 1
    if passes < method.fewest_passes:
        raise InputError(f"the explainer '{method.name}' needs a budget of at least {method.fewest_passes + 1}")
    count = int(np.clip(passes // method.usual_passes, 1, samples))
    rng = np.random.default_rng(settings.seed)
    texts = draw(instance, game.payoff.unmasked, list(collection) or instance.texts, count, rng)
    token_values = resolve("method", method.function, {})
    by_document = np.zeros((instance.n_features, instance.n_documents))
    intercepts = np.zeros(instance.n_documents)
    with differentiable(game):
        for document in range(instance.n_documents):
            pair = EmbeddedPair(game, document)
            is_feature = pair.features != ALWAYS
            for text in texts:
                values, reference_score = token_values(pair, pair.with_text(text), passes // len(texts))
                np.add.at(by_document[:, document], pair.features[is_feature], values[is_feature] / len(texts))
                intercepts[document] += reference_score / len(texts)
    return Attribution(by_document.mean(1), by_document=by_document, intercepts=intercepts)


def documents_that_miss(game: Game, found: Attribution) -> int:
    """How many documents' values fail to add up to their score minus the reference's."""
    assert found.by_document is not None and found.intercepts is not None
    totals = game.payoff.unmasked - found.intercepts
    gaps = np.abs(found.by_document.sum(0) - totals)
    allowed = TOLERANCE * np.abs(totals) + FLOAT_NOISE
    return int((gaps > allowed).sum())
