"""The reference documents of Fernando, Singh and Anand 2019. An empty one stands for unknown tokens."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from rankshap.features.analyzers import WORD
from rankshap.features.text import TextInstance

# From the instance, its scores, the collection's texts and a count, so many texts.
Reference = Callable[[TextInstance, np.ndarray, Sequence[str], int, np.random.Generator], list[str]]
_REFERENCE_WORDS = 100  # more than a passage has. The text is repeated or cut to fit.
_BOTTOM_SHARE = 0.2  # of the list


def _words(text: str) -> list[str]:
    return WORD.findall(text.lower())


def _unknown(
    instance: TextInstance, scores: np.ndarray, collection: Sequence[str], count: int, rng: np.random.Generator
) -> list[str]:
    return [""]


def _lowest_idf(
    instance: TextInstance, scores: np.ndarray, collection: Sequence[str], count: int, rng: np.random.Generator
) -> list[str]:
    frequencies = Counter(word for text in collection for word in dict.fromkeys(_words(text)))
    commonest = [word for word, _ in frequencies.most_common(_REFERENCE_WORDS)]
    return [" ".join(rng.permutation(commonest)) for _ in range(count)]


def _least_likely(
    instance: TextInstance, scores: np.ndarray, collection: Sequence[str], count: int, rng: np.random.Generator
) -> list[str]:
    """The rarest words under a language model of the query's retrieved documents."""
    counts = Counter(word for text in instance.texts for word in _words(text))
    orders = (sorted(rng.permutation(list(counts)), key=counts.__getitem__) for _ in range(count))
    return [" ".join(rarest_first[:_REFERENCE_WORDS]) for rarest_first in orders]


def _random_document(
    instance: TextInstance, scores: np.ndarray, collection: Sequence[str], count: int, rng: np.random.Generator
) -> list[str]:
    return [collection[at] for at in rng.permutation(len(collection))[:count].tolist()]


def _bottom_document(
    instance: TextInstance, scores: np.ndarray, collection: Sequence[str], count: int, rng: np.random.Generator
) -> list[str]:
    bottom = np.argsort(scores, kind="stable")[: max(1, int(_BOTTOM_SHARE * len(scores)))]
    return [instance.texts[at] for at in rng.permutation(bottom)[:count]]


REFERENCES: dict[str, Reference] = {
    "unknown": _unknown,
    "lowest-idf": _lowest_idf,
    "least-likely": _least_likely,
    "random-document": _random_document,
    "bottom-document": _bottom_document,
}
