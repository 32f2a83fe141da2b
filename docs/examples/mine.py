"""One plug-in of each kind. docs/extending.md explains them."""

from collections.abc import Iterator

import numpy as np

from rankshap.datasets.source import Source
from rankshap.estimators.game import Game
from rankshap.evaluation.metrics import MetricTraits, Trial
from rankshap.explainers.problem import Settings
from rankshap.explainers.traits import states
from rankshap.measures.payoff import GREM_COLUMN


def overlap(pairs: list[tuple[str, str]]) -> list[int]:
    return [len(set(query.split()) & set(text.split())) for query, text in pairs]


def leave_one_out(game: Game, settings: Settings) -> np.ndarray:
    """The unmasked list takes one coalition of the budget. If the rest is too small, some terms are drawn."""
    count = game.instance.n_features
    tried = np.random.default_rng(settings.seed).permutation(count)[: settings.budget - 1]
    without_each = ~np.eye(count, dtype=bool)[tried]
    values = np.zeros(count)
    values[tried] = game.full_payoff[GREM_COLUMN] - game.payoffs(without_each)[:, GREM_COLUMN]
    return values


@states(MetricTraits("Sparsity"))
def sparsity(trial: Trial) -> float:
    return float(np.mean(trial.values == 0))


class Pets(Source):
    def queries(self) -> dict[str, str]:
        return {"q": "small cat"}

    def iter_documents(self) -> Iterator[tuple[str, str]]:
        yield from {"a": "a small cat", "b": "a large cat", "c": "a small dog"}.items()
