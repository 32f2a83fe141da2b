"""EXS and RankLIME as the public code of RankLIME's first author defines them (github.com/TaKneeAa/RankLIME).

Both use LIME's sample and weights, keep eight terms, and leave the query whole.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from scipy.special import softmax

from rankshap.errors import InputError, Unsupported
from rankshap.estimators.budgeted import SAMPLE_LIMIT, BudgetedGame
from rankshap.explainers.problem import Attribution, Settings
from rankshap.explainers.traits import ExplainerTraits, states
from rankshap.features.masking import ALWAYS, Pieces
from rankshap.features.text import TextInstance
from rankshap.games.budget import SMALLEST_SAMPLE, held_to
from rankshap.games.build import variant
from rankshap.games.game import Game
from rankshap.limits import check_limit
from rankshap.measures.grem import scaled
from rankshap.measures.orders import mid_ranks
from rankshap.rankers.scorers import PairScorer, batches
from rankshap.registry import choose

# As in the public code and in LIME, which it calls.
TERMS = 8
_KERNEL_WIDTH = 0.25  # in cosine distance
_SELECTING_RIDGE = 0.01
_FINAL_RIDGE = 1.0
_STEPS = 1000
_RATE = 0.01
_LISTNET_FLOOR = 0.1  # added to each probability before its logarithm

# Ours, which bound the work.
_MOST_OVERDRAW = 1.5  # draws for each distinct text that the budget pays for
_BATCH = 64


def _rank_label(masked: np.ndarray, unmasked: np.ndarray) -> np.ndarray:
    """From 1 at the top to 0 halfway down: the code fixes four places, for its list of eight."""
    above = (unmasked > masked[:, None]).sum(1)
    return np.maximum(1 - above / (len(unmasked) / 2), 0)


LABELS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "rank": _rank_label,
    "top-k": lambda masked, unmasked: (masked >= unmasked.max()).astype(float),
    "score": lambda masked, unmasked: scaled(masked, by=unmasked),
}


def lime_sample(n_features: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """The whole text, and then texts that lack from one to all of their terms."""
    check_limit(SAMPLE_LIMIT, count * n_features)
    sizes = np.append(n_features, rng.integers(n_features, size=count - 1))
    return rng.permuted(np.arange(n_features) < sizes[:, None], axis=1)


def lime_weights(kept: np.ndarray) -> np.ndarray:
    distances = 1 - np.sqrt(kept.mean(1))
    return np.exp(-((distances / _KERNEL_WIDTH) ** 2) / 2)


@contextmanager
def whole_query(game: Game, budget: int, name: str) -> Iterator[tuple[Game, int]]:
    """A game that deletes words from the documents only, and its budget. Its calls are charged to `game`."""
    instance = game.instance
    assert isinstance(instance, TextInstance) and game.ranker is not None
    if budget < SMALLEST_SAMPLE:
        raise InputError(f"the explainer '{name}' needs a budget of at least {SMALLEST_SAMPLE}, not {budget}")
    if not instance.shared:
        yield game, budget
        return
    scorer = game.ranker.bind(Pieces([instance.query], [ALWAYS]), instance.pieces)
    scorer.score_unmasked(instance)
    other = variant(game, instance, [scorer], game.payoff)
    other.probing_calls = None if game.probing_calls else 0
    with held_to(other, budget - 1) as left:
        yield other, left
    for part, other_part in zip(game.scorer.metered(), other.scorer.metered()):
        part.spend(other_part.calls)


@states(ExplainerTraits(needs_words=True, suits=lambda ranker: ranker.pointwise))
def exs_public(game: Game, settings: Settings, label: str = "rank") -> Attribution:
    """LIME on each document alone. The list's attribution is the sum of each document's top eight terms.

    Args:
        game: the list and its ranker, which must score each pair on its own.
        settings: the budget and the seed.
        label: what is regressed: the masked document's "rank", whether it reaches the "top-k", or its "score".
    """
    label_of = choose("EXS label", label, LABELS)
    instance = game.instance
    rng = np.random.default_rng(settings.seed)
    by_document = np.zeros((instance.n_features, instance.n_documents))
    intercepts = label_of(game.payoff.unmasked, game.payoff.unmasked)
    with whole_query(game, settings.budget, "exs-public") as (of_documents, budget):
        scorer = of_documents.scorer
        if not isinstance(scorer, PairScorer):
            raise Unsupported(
                "the explainer 'exs-public' masks one document at a time, so it needs a ranker that scores each pair "
                "on its own, and a budget that pays for checking that"
            )
        for document in np.flatnonzero(instance.presence.any(1)).tolist():
            terms = instance.terms_of(document)
            bits = np.flatnonzero(instance.presence[document, terms])
            kept, scores = _sample_of_document(of_documents, scorer, document, bits, budget, rng)
            labels = label_of(scores, game.payoff.unmasked)
            weights = lime_weights(kept)
            top = _largest(_ridge(kept, labels, weights, _SELECTING_RIDGE)[0])
            values, intercepts[document] = _ridge(kept[:, top], labels, weights, _FINAL_RIDGE)
            by_document[terms[bits[top]], document] = values
    return Attribution(by_document.sum(1), by_document=by_document, intercepts=intercepts)


def _sample_of_document(
    game: Game, scorer: PairScorer, document: int, bits: np.ndarray, budget: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Texts are drawn until the budget has paid for so many distinct ones. Gives the kept terms and the scores."""
    kept = lime_sample(len(bits), int(_MOST_OVERDRAW * budget), rng)
    keys = pd.Index(map(bytes, np.packbits(kept, axis=1)))
    numbers, _ = pd.factorize(keys)  # in the order of first appearance
    numbers = numbers[np.maximum.accumulate(numbers) < budget]
    firsts = np.unique(numbers, return_index=True)[1][1:]  # the whole text, which comes first, is scored already
    masks = np.ones((len(firsts), game.instance.width), bool)
    masks[:, bits] = kept[firsts]
    documents = np.full(len(masks), document)
    scores = [scorer.score(documents[part], masks[part]) for part in batches(len(masks), masks.shape[1])]
    by_number = np.concatenate([game.payoff.unmasked[[document]], *scores])
    return kept[: len(numbers)], by_number[numbers]


def _largest(values: np.ndarray) -> np.ndarray:
    return np.argsort(-np.abs(values), kind="stable")[:TERMS]


def _ridge(kept: np.ndarray, labels: np.ndarray, weights: np.ndarray, penalty: float) -> tuple[np.ndarray, float]:
    """The slopes and the intercept."""
    if not np.ptp(labels):
        return np.zeros(kept.shape[1]), labels[0]
    means = np.average(kept, axis=0, weights=weights)
    mean_label = np.average(labels, weights=weights)
    root = np.sqrt(weights)
    design = root[:, None] * (kept - means)
    gram = design.T @ design + penalty * np.eye(kept.shape[1])
    slopes = np.linalg.solve(gram, design.T @ (root * (labels - mean_label)))
    return slopes, mean_label - means @ slopes


@states(ExplainerTraits(needs_words=True))
def ranklime_public(game: Game, settings: Settings, repaired: bool = False) -> Attribution:
    """One linear layer from the terms to the documents, fitted by ListNet, and then averaged over the documents.

    ListNet cannot move that mean, which therefore stays at the layer's random start.

    Args:
        game: the list and its ranker.
        settings: the budget and the seed.
        repaired: start from zero, and weight each document by how far its gain lies above the mean.
    """
    instance = game.instance
    rng = np.random.default_rng(settings.seed)
    held = np.flatnonzero(instance.presence.any(0))
    if not len(held):
        return Attribution(np.zeros(instance.n_features))

    def draw(count: int) -> np.ndarray:
        coalitions = np.ones((count, instance.n_features), bool)
        coalitions[:, held] = lime_sample(len(held), count, np.random.default_rng([settings.seed, count]))
        return coalitions

    with whole_query(game, settings.budget, "ranklime-public") as (of_documents, budget):
        budgeted = BudgetedGame(of_documents, budget)
        _, coalitions = budgeted.largest_sample(draw, budget)
        targets = softmax(-mid_ranks(budgeted.scores(coalitions)[0]), axis=1)
    kept = coalitions[:, held]
    gains = game.payoff.gains
    pooling = gains - gains.mean() if repaired else np.full(len(gains), 1 / len(gains))
    layer = listnet_layer(kept, targets, rng, not repaired)
    top = _largest(layer[:-1] @ pooling)
    values = np.zeros(instance.n_features)
    values[held[top]] = listnet_layer(kept[:, top], targets, rng, not repaired)[:-1] @ pooling
    by_document = np.zeros((instance.n_features, instance.n_documents))
    by_document[held] = layer[:-1]
    note = "ListNet cannot move a term's mean weight over the documents, so these values are the fit's random start."
    return Attribution(values, by_document=by_document, notes=() if repaired else (note,), intercepts=layer[-1])


def listnet_layer(kept: np.ndarray, targets: np.ndarray, rng: np.random.Generator, random_start: bool) -> np.ndarray:
    """Weights by term and document, and a last row of biases. Batches stand in for the code's whole-sample steps."""
    inputs = np.column_stack([kept, np.ones(len(kept), bool)])
    weights = lime_weights(kept)
    bound = 1 / np.sqrt(kept.shape[1]) if random_start else 0.0  # as torch starts a linear layer
    layer = rng.uniform(-bound, bound, (inputs.shape[1], targets.shape[1])).astype(np.float32)
    rate = np.float32(_RATE * weights.mean() / _BATCH)
    targets = targets.astype(np.float32)
    for rows in rng.choice(len(kept), (_STEPS, _BATCH), p=weights / weights.sum()):
        batch = inputs[rows].astype(np.float32)
        chances = softmax(batch @ layer, axis=1)
        pulls = targets[rows] * chances / (chances + _LISTNET_FLOOR)
        layer -= batch.T @ (rate * (chances * pulls.sum(1, keepdims=True) - pulls))
    return layer.astype(float)
