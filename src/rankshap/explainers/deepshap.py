"""DeepSHAP (Fernando, Singh and Anand 2019): DeepLIFT on a cross-encoder's embeddings, against reference documents."""

from collections.abc import Sequence

from rankshap.errors import Unsupported
from rankshap.explainers.gradients.by_tokens import TRAITS, GradientMethod, by_tokens, documents_that_miss
from rankshap.explainers.gradients.references import REFERENCES
from rankshap.explainers.problem import Attribution, Settings
from rankshap.explainers.traits import states
from rankshap.games.game import Game
from rankshap.registry import choose

_DEEPLIFT = GradientMethod(
    "deepshap", "rankshap.explainers.gradients.deeplift:deeplift", fewest_passes=2, usual_passes=2
)


@states(TRAITS)
def deepshap(
    game: Game, settings: Settings, reference: str = "unknown", collection: Sequence[str] = (), samples: int = 16
) -> Attribution:
    """Each document's values add up to its score minus the reference's. The list's are their mean.

    Args:
        game: the list and its ranker, which must be a cross-encoder.
        settings: the budget and the seed.
        reference: "unknown", "lowest-idf", "least-likely", "random-document" or "bottom-document".
        collection: texts to take references from. By default, the documents explained.
        samples: how often a random reference is drawn, if the budget allows.
    """
    found = by_tokens(game, settings, _DEEPLIFT, choose("reference", reference, REFERENCES), collection, samples)
    if documents_that_miss(game, found):
        raise Unsupported(
            "the explainer 'deepshap' has no rule for an operation of this model, so its values do not add up: "
            "use 'integrated-gradients'"
        )
    return found
