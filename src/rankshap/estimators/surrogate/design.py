"""Which masked pairs the surrogate learns from."""

from math import ceil

import numpy as np
from numba import njit

from rankshap.features.instance import Instance

_SHARE_BY_GAIN = 0.6
_MOST_OVERDRAW = 4.0
_QUERIES_WANTED = 80
_CANDIDATES = 64
_FEWEST_PAIRS_PER_QUERY = 32


def training_pairs(instance: Instance, gains: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, ...]:
    """The documents and masks of up to `count` distinct pairs, and how often each was drawn."""
    # A document with a middling gain can move anywhere without changing the list's value much.
    leverage = np.abs(gains - gains.mean()).round(9)
    shares = 1 - _SHARE_BY_GAIN + _SHARE_BY_GAIN * (leverage / leverage.mean() if leverage.any() else 1.0 + leverage)
    # A term moves a short text most, so small coalitions come first, until a large budget has seen most of them.
    power, overdraw = float(np.interp(count / instance.n_documents, [500, 4000], [2.6, 2.0])), 1.0
    for _ in range(3):
        rng = np.random.default_rng(seed)
        counts = np.ceil(count * overdraw * shares / shares.sum()).astype(np.int64)
        documents = np.repeat(np.arange(instance.n_documents), counts)
        masks = _deal(counts, instance.sizes, instance.shared, instance.width, power, rng)
        rows, draws = _distinct(instance, documents, masks)
        if len(rows) >= count:
            break
        overdraw = min(1.03 * overdraw * count / len(rows), _MOST_OVERDRAW)
    chosen = np.sort(rng.permutation(len(rows))[:count])
    return documents[rows[chosen]], masks[rows[chosen]], draws[chosen]


def pairs_per_query(count: int, pairs_per_request: int) -> int:
    """Fuller requests would leave too few queries to tell the query's terms apart."""
    return min(pairs_per_request, max(_FEWEST_PAIRS_PER_QUERY, ceil(count / _QUERIES_WANTED)))


def with_few_queries(
    instance: Instance, documents: np.ndarray, masks: np.ndarray, draws: np.ndarray, pairs_per_request: int, seed: int
) -> tuple[np.ndarray, ...]:
    """The same pairs in groups that share one masked query, so that each group fits in one request.

    A pair keeps its document's own terms and about as many query terms as it had, but which ones is the group's choice.
    """
    shared = instance.shared
    if not shared or not len(documents):
        return documents, masks, draws
    rng = np.random.default_rng([seed, shared])
    kept = masks[:, :shared].sum(1)
    order = np.lexsort([rng.random(len(kept)), kept])
    documents, masks, draws, kept = documents[order], masks[order], draws[order], kept[order]
    size = pairs_per_query(len(documents), pairs_per_request)
    groups = np.arange(len(documents)) // size
    middles = np.minimum(np.arange(0, len(documents), size) + size // 2, len(documents) - 1)
    masks[:, :shared] = _balanced_queries(kept[middles], shared, rng)[groups]
    return documents, masks, draws


def _balanced_queries(sizes: np.ndarray, terms: int, rng: np.random.Generator) -> np.ndarray:
    """A mask of each size, from the terms used least so far. Of some such masks, the one least like those before."""
    queries = np.zeros((len(sizes), terms), bool)
    for row, size in enumerate(sizes):
        uses = queries.sum(0) + rng.random((_CANDIDATES, terms))
        candidates = uses.argsort(1).argsort(1) < size
        overlaps = (candidates - size / terms) @ queries[:row].T
        queries[row] = candidates[np.argmin((overlaps**2).sum(1))]
    return queries


def _distinct(instance: Instance, documents: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, ...]:
    keys = np.column_stack([documents.astype(np.uint16)[:, None].view(np.uint8), np.packbits(masks, axis=1)])
    rows = np.ascontiguousarray(keys).view(f"V{keys.shape[1]}").ravel()
    return np.unique(rows, return_index=True, return_counts=True)[1:]


@njit(cache=True)
def _deal(
    counts: np.ndarray, sizes: np.ndarray, shared: int, width: int, power: float, rng: np.random.Generator
) -> np.ndarray:
    """Terms are dealt like cards, so that each is seen equally often at each size, with a query and without."""
    masks, row = np.zeros((counts.sum(), width), np.bool_), 0
    for d in range(len(counts)):
        own = sizes[d] - shared
        decks, dealt = np.empty((2, own), np.int64), np.zeros(2, np.int64)
        for card in range(own):
            decks[0, card] = decks[1, card] = shared + card
        for i in range(counts[d]):
            chance, deck, wanted = ((i + rng.random()) / counts[d]) ** power, 0, 0
            for slot in range(shared):
                if rng.random() < chance:
                    masks[row, slot], deck = True, 1
            for _ in range(own):
                wanted += rng.random() < chance
            while wanted:
                top = dealt[deck] % own
                pick = top + int(rng.random() * (own - top))
                decks[deck, top], decks[deck, pick] = decks[deck, pick], decks[deck, top]
                wanted -= not masks[row, decks[deck, top]]
                masks[row, decks[deck, top]] = True
                dealt[deck] += 1
            row += 1
    return masks
