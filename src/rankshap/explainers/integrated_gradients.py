"""Integrated gradients (Sundararajan, Taly and Yan 2017) on a cross-encoder's embeddings."""

from collections.abc import Sequence

from rankshap.explainers.gradients.by_tokens import TOLERANCE, TRAITS, GradientMethod, by_tokens, documents_that_miss
from rankshap.explainers.gradients.references import REFERENCES
from rankshap.explainers.problem import Attribution, Settings
from rankshap.explainers.traits import states
from rankshap.games.game import Game
from rankshap.registry import choose

_PATH = GradientMethod(
    "integrated-gradients", "rankshap.explainers.gradients.path:integrate", fewest_passes=3, usual_passes=64
)


@states(TRAITS)
def integrated_gradients(
    game: Game, settings: Settings, reference: str = "unknown", collection: Sequence[str] = (), samples: int = 16
) -> Attribution:
    """The gradient, integrated from a reference to each document. The arguments are those of `deepshap`."""
    found = by_tokens(game, settings, _PATH, choose("reference", reference, REFERENCES), collection, samples)
    if missing := documents_that_miss(game, found):
        found.notes = (f"Within this budget, the values of {missing} documents do not add up within {TOLERANCE:.0%}.",)
    return found
