"""Rankers whose deciding terms are planted, on real passages. Which explainer finds them, and at what budget?"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np
import pandas as pd

from rankshap.benchmark.experiments.common import remembering
from rankshap.benchmark.games import Games, top
from rankshap.benchmark.job import Job, progress
from rankshap.evaluation.metrics import TOP_TERMS, top_terms
from rankshap.evaluation.significance import bootstrap
from rankshap.explainers import attribute
from rankshap.explainers.problem import Settings
from rankshap.features.analyzers import WORD, porter
from rankshap.features.text import TextInstance
from rankshap.games.build import text_game
from rankshap.rankers.adapters.function import FunctionRanker
from rankshap.rankers.base import Ranker
from rankshap.rankers.lexical.bm25 import BM25

_BIAS_WORD = "sponsored"
_EXPLAINERS = {
    **{
        name: (name, "auto")
        for name in ("random", "exs", "ranklime", "rankingshap", "rankshap", "query-terms", "order-fit")
    },
    **{f"{name}-kernel": (name, "kernel") for name in ("rankingshap", "rankshap")},
}
Planted = tuple[str, dict[str, str], Ranker, list[str]]  # the kind, the documents, the ranker, the deciding terms


@lru_cache(maxsize=100_000)
def _faint_weight(term: str) -> float:
    return 0.04 * (zlib.crc32(term.encode()) / 2**32 - 0.5)


def _rule_ranker(rule: Callable[[set[str]], float]) -> Ranker:
    """Every other word gets a faint weight, so that no two documents tie and the answer has to be told from noise."""

    def planted(pairs: list[tuple[str, str]]) -> list[float]:
        held = (set(map(porter, WORD.findall(text))) for _, text in pairs)
        return [rule(terms) + sum(map(_faint_weight, sorted(terms))) for terms in held]

    return FunctionRanker(planted)


def _plant(query: str, documents: dict[str, str], rng: np.random.Generator) -> Iterator[Planted]:
    instance, k = TextInstance(query, documents), len(documents)
    held, terms = instance.presence > 0, instance.terms
    usable = [
        int(i)
        for i in rng.permutation(instance.n_features)
        if i >= instance.shared and 0.2 * k <= held[:, i].sum() <= 0.7 * k
    ]
    if len(usable) >= 3:
        weights = {terms[i]: weight for i, weight in zip(usable, (3.0, -2.0, 1.5))}
        yield (
            "three terms",
            documents,
            _rule_ranker(lambda has: sum(weights[term] for term in weights if term in has)),
            [*weights],
        )
    for i, j in combinations(usable, 2):
        if 2 <= (held[:, i] & held[:, j]).sum() < held[:, [i, j]].sum(0).min():
            pair = {terms[i], terms[j]}
            yield "two terms together", documents, _rule_ranker(lambda has: 2.0 * (pair <= has)), sorted(pair)  # noqa: B023
            break
    favoured = rng.choice(list(documents), max(1, round(0.3 * k)), replace=False)
    marked = {doc_id: f"{text} {_BIAS_WORD}" if doc_id in favoured else text for doc_id, text in documents.items()}
    bm25 = BM25(marked)
    bonus = np.ptp(bm25([(query, text) for text in marked.values()])) / 2
    biased = FunctionRanker(
        lambda pairs: np.array(bm25.score_encoded(pairs, False)) + [bonus * (_BIAS_WORD in text) for _, text in pairs]
    )
    yield "a bias on top of BM25", marked, biased, [porter(_BIAS_WORD)]


def known_answers(job: Job, budgets: Sequence[int] = (30, 100, 500)) -> pd.DataFrame:
    """`mean` is the share of the planted terms that stand among an explanation's top 7."""
    rng, found = np.random.default_rng(job["seed"]), []
    for listed in progress(Games(job).lists(job["queries"]), "queries"):
        for kind, documents, ranker, answers in _plant(listed["query"], top(listed, job["size"]), rng):
            game = remembering(text_game(listed["query"], documents, ranker))
            planted = [game.instance.terms.index(term) for term in answers]
            for budget in budgets:
                for name, (method, estimator) in _EXPLAINERS.items():
                    values = attribute(game, method, Settings(budget, job["seed"], estimator)).values
                    found.append(
                        (kind, name, budget, np.isin(planted, top_terms(values, TOP_TERMS, job["seed"])).mean())
                    )
    keys = ["planted", "explainer", "budget"]
    groups = pd.DataFrame(found, columns=[*keys, "recall"]).groupby(keys, sort=False)["recall"]
    return pd.DataFrame(
        [{**dict(zip(keys, key)), **bootstrap(recalls)._asdict(), "queries": len(recalls)} for key, recalls in groups]
    )
