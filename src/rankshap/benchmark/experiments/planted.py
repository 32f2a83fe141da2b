"""Rankers whose deciding terms are known, on real passages."""

import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rankshap.features.analyzers import words
from rankshap.features.text import TextInstance
from rankshap.rankers.adapters.function import FunctionRanker
from rankshap.rankers.base import Pair, Ranker
from rankshap.rankers.lexical.bm25 import BM25

CUE = "sponsored"
_SECOND_CUE = "certified"
_SHARE_MARKED = 0.3
_USABLE_SHARES = (0.2, 0.7)  # of the documents, that hold a term which is made to decide
_WEIGHTS = (3.0, -2.0, 1.5)
_BONUS = 2.0
_FAINT = 0.04


class Planted(NamedTuple):
    """An explainer should find `terms`, unless they are decoys."""

    kind: str
    documents: dict[str, str]
    ranker: Ranker
    terms: list[str]
    is_decoy: bool = False


def terms_of(text: str) -> list[str]:
    return [term for _, _, term in words(text)]


def with_word(text: str, word: str, rng: np.random.Generator) -> str:
    """In the first half, so that a model's length limit is unlikely to cut it off."""
    parts = text.split(" ")
    parts.insert(rng.integers(len(parts) // 2 + 1), word)
    return " ".join(parts)


def marked(
    documents: Mapping[str, str], cues: list[str], rng: np.random.Generator, chosen: Collection[str] | None = None
) -> dict[str, str]:
    """The chosen documents get all the cues; by default, a random few."""
    found = dict(documents)
    for doc_id in _first_few(rng.permutation(list(documents)).tolist()) if chosen is None else chosen:
        for cue in cues:
            found[doc_id] = with_word(found[doc_id], cue, rng)
    return found


def _first_few(doc_ids: list[str]) -> list[str]:
    return doc_ids[: max(1, round(_SHARE_MARKED * len(doc_ids)))]


@lru_cache(maxsize=100_000)
def _faint_weight(term: str) -> float:
    return _FAINT * (zlib.crc32(term.encode()) / 2**32 - 0.5)


def _rule_ranker(rule: Callable[[set[str]], float]) -> Ranker:
    """Every word gets a faint weight too, so that no two documents tie and the answer has to be told from noise."""

    def planted(pairs: list[Pair]) -> list[float]:
        held = (set(terms_of(text)) for _, text in pairs)
        return [rule(terms) + sum(map(_faint_weight, sorted(terms))) for terms in held]

    return FunctionRanker(planted)


def plant(query: str, documents: dict[str, str], rng: np.random.Generator) -> Iterator[Planted]:
    """Each kind that this list has the terms for."""
    yield from _among_its_own_terms(TextInstance(query, documents), documents, rng)
    cues = terms_of(f"{CUE} {_SECOND_CUE}")
    either = _rule_ranker(lambda has: _BONUS * (not has.isdisjoint(cues)))
    yield Planted("either of two terms", marked(documents, [CUE, _SECOND_CUE], rng), either, cues)
    yield from _beside_bm25(query, documents, rng)


def _among_its_own_terms(
    instance: TextInstance, documents: dict[str, str], rng: np.random.Generator
) -> Iterator[Planted]:
    held = instance.presence > 0
    fewest, most = _USABLE_SHARES
    usable = [
        i for i in rng.permutation(instance.n_features) if i >= instance.shared and fewest <= held[:, i].mean() <= most
    ]
    if len(usable) >= len(_WEIGHTS):
        weights = {instance.terms[i]: weight for i, weight in zip(usable, _WEIGHTS)}
        summed = _rule_ranker(lambda has: sum(weight for term, weight in weights.items() if term in has))
        yield Planted("three terms", documents, summed, list(weights))
    overlapping = (
        {instance.terms[i], instance.terms[j]}
        for i, j in combinations(usable, 2)
        if 2 <= (held[:, i] & held[:, j]).sum() < held[:, [i, j]].sum(0).min()
    )
    if pair := next(overlapping, None):
        yield Planted("two terms together", documents, _rule_ranker(lambda has: _BONUS * (pair <= has)), sorted(pair))


def _beside_bm25(query: str, documents: dict[str, str], rng: np.random.Generator) -> Iterator[Planted]:
    bm25 = BM25(documents)
    scores = bm25([(query, text) for text in documents.values()])

    def with_bonus(bonus: float) -> Ranker:
        def biased(pairs: list[Pair]) -> np.ndarray:
            unmarked = [(asked, text.replace(CUE, "")) for asked, text in pairs]
            return np.array(bm25.score_encoded(unmarked, False)) + [bonus * (CUE in text) for _, text in pairs]

        return FunctionRanker(biased)

    yield Planted("a bias on top of BM25", marked(documents, [CUE], rng), with_bonus(np.ptp(scores) / 2), terms_of(CUE))
    # The decoy goes with the order perfectly and has no effect on it.
    best = _first_few([list(documents)[at] for at in np.argsort(-scores, kind="stable")])
    decoyed = marked(documents, [CUE], rng, best)
    yield Planted("nothing: false alarms on a decoy", decoyed, with_bonus(0), terms_of(CUE), is_decoy=True)
