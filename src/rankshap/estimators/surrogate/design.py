"""Which masked pairs the surrogate learns from."""

from math import ceil
from typing import NamedTuple

import numpy as np
from numba import njit

from rankshap.features.instance import Instance
from rankshap.rankers.scorers import PairLengths

# Tuned on TinyBERT and DL 2019, for the least error from a number of tokens. The last was only checked, on TIME.
_SHARE_BY_GAIN = 0.75  # of the pairs, which go to the documents by how far their gains lie from the mean
_CHANCE_POWER = 1.6  # above 1, short pairs are drawn more often
_USUAL_CHANCES = (0.4, 0.8)  # the most that a usual pair keeps of its terms...
_PAIRS_PER_DOCUMENT = (250, 2500)  # ...with so few and so many pairs for each document
_FULLER_SHARE = 0.02  # of the pairs, which keep more than that
_FULLER_POWER = 1.5
_QUERY_POWER = 0.8  # of a pair's chance, for the query's terms: they matter in every document
_MOST_SINGLE_SHARE = 0.3  # of the pairs
TERMS_IN_A_PASSAGE = 60
_LENGTH_POWER = -0.3  # a longer document keeps a smaller share of its terms

# Chosen on three queries of DL 2020, where all-MiniLM-L6's error was a fifth larger with short pairs.
_LONGER_FACTOR = 1.6

# Repeated pairs count once, so more are drawn than are wanted. These bound the work.
_MOST_OVERDRAW = 4.0
_SPARE_DRAWS = 1.03
_TRIES = 3
_GAIN_DECIMALS = 9  # float noise in equal gains must not steer the draws

# For paid requests. These were tuned on TinyBERT and DL 2019, with some queries lengthened by words of a passage.
_CHANCE_POWER_FOR_ANY_LENGTH = 2.6
_PAIRS_OF_A_TOP_10 = 2480  # at the default budget
_USUAL_QUERIES = 78  # distinct masked ones, each of which takes a request
_TERMS_OF_A_USUAL_QUERY = 16
_MOST_QUERIES = 104  # for a longer query
_REQUESTS_TO_SHARE = 114  # with the cutting of long documents. The probes and the checks bring it to at most 120.
_MOST_QUERY_TERMS_KEPT = 28
_CANDIDATES = 64  # masks tried for each masked query

_WITHOUT_QUERY, _WITH_QUERY = range(2)  # the two decks that a document's terms are dealt from


class TrainingPairs(NamedTuple):
    documents: np.ndarray
    masks: np.ndarray
    draws: np.ndarray  # how often each was drawn

    def first(self, count: int) -> "TrainingPairs":
        return TrainingPairs(self.documents[:count], self.masks[:count], self.draws[:count])


def training_pairs(
    instance: Instance, gains: np.ndarray, count: int, seed: int, lengths: PairLengths = PairLengths.SHORT
) -> TrainingPairs:
    """Up to `count` distinct pairs, in random order."""
    shares = _document_shares(gains)
    overdraw = 1.0
    for _ in range(_TRIES):
        rng = np.random.default_rng(seed)
        counts = np.ceil(count * overdraw * shares / shares.sum()).astype(np.int64)
        documents = np.repeat(np.arange(instance.n_documents), counts)
        places = np.concatenate([(np.arange(each) + rng.random(each)) / each for each in counts])
        chances, query_chances = _chances(places, lengths, _usual_chance(instance, count))
        masks = _deal(counts, chances, query_chances, instance.sizes, instance.shared, instance.width, rng)
        if lengths is not PairLengths.ANY:
            documents, masks = _with_single_terms(instance, documents, masks, count)
        rows, draws = _distinct(documents, masks)
        if len(rows) >= count:
            break
        overdraw = min(_SPARE_DRAWS * overdraw * count / len(rows), _MOST_OVERDRAW)
    chosen = rng.permutation(len(rows))[:count]
    return TrainingPairs(documents[rows[chosen]], masks[rows[chosen]], draws[chosen])


def _document_shares(gains: np.ndarray) -> np.ndarray:
    """A document with a middling gain can move anywhere without changing the list's value much. It gets fewer pairs."""
    leverage = np.abs(gains - gains.mean()).round(_GAIN_DECIMALS)
    relative = leverage / leverage.mean() if leverage.any() else np.ones(len(gains))
    return 1 - _SHARE_BY_GAIN + _SHARE_BY_GAIN * relative


def _with_single_terms(
    instance: Instance, documents: np.ndarray, masks: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Every walk begins with such pairs, and takes their real scores. They are also the cheapest."""
    owners = instance.entry_documents
    if len(owners) > _MOST_SINGLE_SHARE * count:
        return documents, masks
    bits = np.arange(len(owners)) - instance.starts[owners]
    singles = bits[:, None] == np.arange(instance.width)
    return np.concatenate([documents, owners]), np.concatenate([masks, singles])


def _usual_chance(instance: Instance, count: int) -> float:
    """A term moves a short text most, and short texts are the cheapest to score. So they come first."""
    for_budget = np.interp(count / instance.n_documents, _PAIRS_PER_DOCUMENT, _USUAL_CHANCES)
    length = instance.sizes.mean() / TERMS_IN_A_PASSAGE
    return float(for_budget * length**_LENGTH_POWER)


def _chances(places: np.ndarray, lengths: PairLengths, usual: float) -> tuple[np.ndarray, np.ndarray]:
    """For each pair's place between 0 and 1, the chance that it keeps a term of the document, and one of the query."""
    if lengths is PairLengths.ANY:
        chances = places**_CHANCE_POWER_FOR_ANY_LENGTH
        return chances, chances
    if lengths is PairLengths.LONGER:
        usual *= _LONGER_FACTOR
    usual = min(usual, 1.0)
    among_usual = (places / (1 - _FULLER_SHARE)).clip(max=1)
    among_fuller = (1 - (1 - places) / _FULLER_SHARE).clip(min=0)
    chances = usual * among_usual**_CHANCE_POWER + (1 - usual) * among_fuller**_FULLER_POWER
    return chances, chances**_QUERY_POWER


def pairs_per_query(count: int, query_terms: int, pairs_per_request: int, requests_spent: int = 0) -> int:
    """Fuller requests would leave too few queries to tell the query's terms apart."""
    queries = _USUAL_QUERIES
    if query_terms > _TERMS_OF_A_USUAL_QUERY:
        queries = max(queries, min(_MOST_QUERIES, _REQUESTS_TO_SHARE - requests_spent))
    return min(pairs_per_request, ceil(max(count, _PAIRS_OF_A_TOP_10) / queries))


def with_few_queries(
    instance: Instance, documents: np.ndarray, masks: np.ndarray, draws: np.ndarray, group_size: int, seed: int
) -> TrainingPairs:
    """The same pairs in groups that share one masked query, so that each group fits in one request.

    A pair keeps its document's own terms and about as many query terms as it had, but which ones is the group's choice.
    A long query keeps fewer: its terms act mostly on arriving early, and few queries can show only that.
    """
    shared = instance.shared
    if not shared or not len(documents):
        return TrainingPairs(documents, masks, draws)
    rng = np.random.default_rng([seed, shared])
    kept = masks[:, :shared].sum(1)
    order = np.lexsort([rng.random(len(kept)), kept])
    middles = np.minimum(np.arange(0, len(order), group_size) + group_size // 2, len(order) - 1)
    sizes = np.ceil(kept[order[middles]] * min(1, _MOST_QUERY_TERMS_KEPT / shared))
    grouped = masks[order]
    grouped[:, :shared] = _balanced_queries(sizes, shared, rng)[np.arange(len(order)) // group_size]
    return TrainingPairs(documents[order], grouped, draws[order])


def _balanced_queries(sizes: np.ndarray, terms: int, rng: np.random.Generator) -> np.ndarray:
    """A mask of each size, from the terms used least so far. Of some such masks, the one least like those before."""
    queries = np.zeros((len(sizes), terms), bool)
    for row, size in enumerate(sizes):
        uses = queries.sum(0) + rng.random((_CANDIDATES, terms))
        candidates = uses.argsort(1).argsort(1) < size
        overlaps = (candidates - size / terms) @ queries[:row].T
        queries[row] = candidates[np.argmin((overlaps**2).sum(1))]
    return queries


def _distinct(documents: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, ...]:
    """The first row of each distinct pair, and how many rows hold it."""
    keys = np.column_stack([documents.astype(np.uint16)[:, None].view(np.uint8), np.packbits(masks, axis=1)])
    rows = np.ascontiguousarray(keys).view(f"V{keys.shape[1]}").ravel()
    return np.unique(rows, return_index=True, return_counts=True)[1:]


@njit(cache=True)
def _deal(
    counts: np.ndarray,
    chances: np.ndarray,
    query_chances: np.ndarray,
    sizes: np.ndarray,
    shared: int,
    width: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Terms are dealt like cards, so that each is seen equally often at each size, with a query and without."""
    masks = np.zeros((counts.sum(), width), np.bool_)
    row = 0
    for document in range(len(counts)):
        own = sizes[document] - shared
        decks = np.empty((2, own), np.int64)
        dealt = np.zeros(len(decks), np.int64)
        for card in range(own):
            decks[_WITHOUT_QUERY, card] = shared + card
            decks[_WITH_QUERY, card] = shared + card
        for _ in range(counts[document]):
            chance = chances[row]
            deck = _WITHOUT_QUERY
            wanted = 0
            for bit in range(shared):
                if rng.random() < query_chances[row]:
                    masks[row, bit] = True
                    deck = _WITH_QUERY
            for _ in range(own):
                wanted += rng.random() < chance
            while wanted:
                top = dealt[deck] % own
                pick = top + int(rng.random() * (own - top))
                card = decks[deck, pick]  # a step of the Fisher-Yates shuffle
                decks[deck, pick] = decks[deck, top]
                decks[deck, top] = card
                wanted -= not masks[row, card]
                masks[row, card] = True
                dealt[deck] += 1
            row += 1
    return masks
