"""Checks that a ranker, explainer, metric or dataset behaves as the rest of rankshap assumes.

Each raises `ConformanceError` with the cause, so it can also be called from a test suite.
"""

import pickle
from itertools import islice

import numpy as np

from rankshap.datasets.embedded import example
from rankshap.datasets.source import Source
from rankshap.errors import OverBudget, RankshapError
from rankshap.evaluation.metrics import Metric, Trial
from rankshap.explainers import Method, attribute
from rankshap.explainers.problem import Settings
from rankshap.features.given import read_documents
from rankshap.games.build import text_game
from rankshap.games.game import Game
from rankshap.rankers import make_ranker
from rankshap.rankers.agreement import reproduces
from rankshap.rankers.lexical.bm25 import BM25, MemoryIndex
from rankshap.rankers.pairs import PairRanker

_BUDGET = 200
_DOCUMENTS_READ = 1000  # of a dataset


class ConformanceError(RankshapError, AssertionError):
    """A part breaks one of the rules. The message says which."""


def _expect(holds: object, rule: str) -> None:
    if not holds:
        raise ConformanceError(rule)


def check_ranker(ranker: object) -> None:
    """Check that a ranker's scores are finite and repeatable, and that it takes empty and unusual texts.

    A ranker of pairs must also score each pair on its own. One that does not can still be explained, but more slowly,
    as a list ranker.

    Args:
        ranker: Anything that `rankshap.make_ranker` takes.

    Raises:
        ConformanceError: The scores are all equal, change between calls, or depend on the rest of the batch.
        RankerError: The ranker does not give one finite score for each document.
    """
    query, documents = example(size=5)
    texts = [*documents.values(), "", "naïve café 東京 👍 [SEP] </s> {query}"]
    built = make_ranker(ranker).with_collection(lambda: MemoryIndex(documents.items()))
    listed = read_documents(texts)
    scores = built.rank(query, listed)

    def agrees(others: np.ndarray) -> bool:
        return reproduces(others, scores)

    _expect(np.ptp(scores), "the ranker gives every pair the same score")
    _expect(agrees(built.rank(query, listed)), "the same pairs got other scores the second time: is dropout on?")
    built.rank("", listed)
    built.rank("", read_documents([""] * len(texts)))
    if isinstance(built, PairRanker):
        _expect(agrees(built.rank(query, listed[::-1])[::-1]), "the scores do not follow the order of the pairs")
        alone = np.concatenate([built.rank(query, [document]) for document in listed])
        mixed = built([("", texts[0]), *((query, document) for document in listed)])[1:]
        _expect(agrees(alone) and agrees(mixed), "a pair's score depends on the other pairs in its batch")


def check_explainer(method: Method, **options: object) -> None:
    """Check that an explainer keeps its budget and its seed, and leaves NumPy's global random state alone.

    Args:
        method: The name of an explainer, or a function `(game, settings, **options)`.
        **options: The explainer's options.

    Raises:
        ConformanceError: It breaks one of these rules.
        InputError: It does not give one finite number for each feature.
    """
    state = _global_random_state()
    settings = Settings(_BUDGET, seed=1)
    try:
        first = attribute(_example_game(), method, settings, **options)
        second = attribute(_example_game(), method, settings, **options)
    except OverBudget as error:
        raise ConformanceError(str(error)) from error
    _expect(np.allclose(first.values, second.values), "the same seed gave other attributions the second time")
    _expect(_global_random_state() == state, "the explainer changed NumPy's global random state")


def _example_game() -> Game:
    return text_game(*example(), BM25())


def _global_random_state() -> bytes:
    return pickle.dumps(np.random.get_state())  # noqa: NPY002


def check_metric(metric: Metric) -> None:
    """Check that a metric gives one finite number, gives the same one again, and changes no attribution.

    Args:
        metric: A function from a `rankshap.evaluation.metrics.Trial` to a number.

    Raises:
        ConformanceError: It breaks one of these rules, on random attributions or on ones that are all 0.
    """
    game = _example_game()
    random_values = attribute(game, "random", Settings(_BUDGET)).values
    for values in (random_values, np.zeros(game.instance.n_features)):
        before = values.copy()
        first = metric(Trial(game, values, repeat=before))
        second = metric(Trial(game, values, repeat=before))
        _expect(np.ndim(first) == 0 and np.isfinite(first), f"a metric gives one finite number, not {first!r}")
        _expect(first == second, "the same explanation got another score the second time")
        _expect((values == before).all(), "the metric changed the attributions")


def check_dataset(source: Source) -> None:
    """Check that a dataset has queries and documents, whose ids are unique strings. It reads 1,000 documents.

    Args:
        source: An instance of your subclass of `Source`.

    Raises:
        ConformanceError: It breaks one of these rules, or its two ways to read documents disagree.
        InputError: Its run lists a document that it lacks, or none of its queries.
    """
    _expect(isinstance(source, Source), "a dataset loader returns a rankshap.datasets.source.Source")
    queries = source.queries()
    documents = list(islice(source.iter_documents(), _DOCUMENTS_READ))
    _expect(queries and documents, "the dataset has no queries or no documents")
    _expect(
        all(isinstance(part, str) for record in [*queries.items(), *documents] for part in record),
        "ids and texts must be strings",
    )
    _expect(len(dict(documents)) == len(documents), "a document id is used twice")
    _expect(source.documents(dict(documents)) == dict(documents), "`documents` and `iter_documents` disagree")
    if (run := source.run()) is not None:
        source.texts_of({query_id: run[query_id] for query_id in source.queries_of(run)})
