"""Checks that a ranker, explainer, metric or dataset behaves as the rest of rankshap assumes.

Each raises `ConformanceError` with the cause, so it can also be called from a test suite.
"""

import pickle
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from rankshap.datasets.embedded import example
from rankshap.datasets.source import Source
from rankshap.errors import OverBudget, RankshapError
from rankshap.evaluation.metrics import Metric, Trial
from rankshap.explainers import attribute
from rankshap.explainers.problem import Settings
from rankshap.features.given import read_documents
from rankshap.games.build import text_game
from rankshap.rankers import make_ranker
from rankshap.rankers.lexical.bm25 import BM25, MemoryIndex
from rankshap.rankers.pairs import PairRanker

_BUDGET = 200


class ConformanceError(RankshapError, AssertionError):
    pass


def _expect(holds: Any, rule: str) -> None:
    if not holds:
        raise ConformanceError(rule)


def check_ranker(ranker: object) -> None:
    """A ranker of pairs must also score each on its own. One that cannot is explained as a list ranker, more slowly."""
    query, documents = example(size=5)
    texts = [*documents.values(), "", "naïve café 東京 👍 [SEP] </s> {query}"]
    built = make_ranker(ranker).with_collection(lambda: MemoryIndex(documents.items()))
    listed = read_documents(texts)
    scores = built.rank(query, listed)

    def agrees(others: np.ndarray) -> bool:
        return np.allclose(others, scores, rtol=1e-5, atol=1e-3 * np.ptp(scores))

    _expect(np.ptp(scores), "the ranker gives every pair the same score")
    _expect(agrees(built.rank(query, listed)), "the same pairs got other scores the second time: is dropout on?")
    built.rank("", listed)
    built.rank("", read_documents([""] * len(texts)))
    if isinstance(built, PairRanker):
        _expect(agrees(built.rank(query, listed[::-1])[::-1]), "the scores do not follow the order of the pairs")
        alone = np.concatenate([built.rank(query, [document]) for document in listed])
        mixed = built([("", texts[0]), *((query, document) for document in listed)])[1:]
        _expect(agrees(alone) and agrees(mixed), "a pair's score depends on the other pairs in its batch")


def check_explainer(method: str | Callable[..., Any], **options: Any) -> None:
    """It must respect the budget and the seed. Its values' number and finiteness are checked on every call."""
    state, games = _global_random_state(), [text_game(*example(), BM25()) for _ in range(2)]
    try:
        first, second = (attribute(game, method, Settings(_BUDGET, seed=1), **options) for game in games)
    except OverBudget as error:
        raise ConformanceError(str(error)) from error
    _expect(np.allclose(first.values, second.values), "the same seed gave other attributions the second time")
    _expect(_global_random_state() == state, "the explainer changed NumPy's global random state")


def _global_random_state() -> bytes:
    return pickle.dumps(np.random.get_state())  # noqa: NPY002


def check_metric(metric: Metric) -> None:
    game = text_game(*example(), BM25())
    for values in (attribute(game, "random", Settings(_BUDGET)).values, np.zeros(game.instance.n_features)):
        before = values.copy()
        first, second = (metric(Trial(game, values, repeat=before)) for _ in range(2))
        _expect(np.ndim(first) == 0 and np.isfinite(first), f"a metric gives one finite number, not {first!r}")
        _expect(first == second, "the same explanation got another score the second time")
        _expect((values == before).all(), "the metric changed the attributions")


def check_dataset(source: Source) -> None:
    _expect(isinstance(source, Source), "a dataset loader returns a rankshap.datasets.source.Source")
    queries, documents = source.queries(), list(islice(source.iter_documents(), 1000))
    _expect(queries and documents, "the dataset has no queries or no documents")
    _expect(
        all(isinstance(part, str) for record in [*queries.items(), *documents] for part in record),
        "ids and texts must be strings",
    )
    _expect(len(dict(documents)) == len(documents), "a document id is used twice")
    _expect(source.documents(dict(documents)) == dict(documents), "`documents` and `iter_documents` disagree")
    if (run := source.run()) is not None:
        source.texts_of({query_id: run[query_id] for query_id in source.queries_of(run)})
