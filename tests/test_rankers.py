"""BM25, functions and PyTerrier."""

import math

import numpy as np
import pytest
from helpers import PROBES, linear, random_instance, split, tangled
from hypothesis import given, settings
from hypothesis import strategies as st

import rankshap
from rankshap import conformance
from rankshap.estimators.permutation import antithetic_orders
from rankshap.features.analyzers import make_analyzer
from rankshap.games.build import text_game
from rankshap.rankers.lexical.bm25 import BM25
from rankshap.rankers.pairs import CachingScorer


def test_bm25_follows_anserinis_formula():
    ranker = BM25(["the cats sat", "a dog sat on dogs", "", "bird " * 100])
    factor = 0.9 * (0.6 + 0.4 * 3 / (105 / 3))
    assert ranker([("dog dog the", "a dog sat on dogs")])[0] == pytest.approx(
        2 * math.log(1 + 2.5 / 1.5) * 2 / (2 + factor)
    )
    assert ranker([("cat", "cat " + "x " * 95)]) == ranker([("cat", "cat " + "x " * 102)])  # both lengths round to 96


@settings(max_examples=12)
@given(st.integers(1, 10), st.sampled_from(["words", "content-words", "sentences", split]), st.booleans())
def test_vectorised_bm25_equals_scoring_the_masked_text(query_id, analyzer, mask_query):
    query, documents = rankshap.example(query_id)
    ranker, rng = BM25(documents), np.random.default_rng(query_id)
    game = text_game(query, documents, ranker, make_analyzer(analyzer), mask_query)
    instance, fast = game.instance, game.scorer
    plain = CachingScorer(ranker, instance.query_pieces, instance.pieces)
    coalitions, orders = rng.random((20, instance.n_features)) < 0.6, antithetic_orders(instance.n_features, 1, rng)
    assert type(fast).__name__ == "MaskedBM25"
    np.testing.assert_allclose(
        fast.score_coalitions(instance, coalitions), plain.score_coalitions(instance, coalitions)
    )
    np.testing.assert_allclose(fast.score_walks(instance, orders), plain.score_walks(instance, orders))


def test_bm25_with_an_analyzer_that_cuts_through_words():
    found = rankshap.explain(
        "ab", ["ab", "b"], "bm25", analyzer=lambda text: [(i, i + 1, c) for i, c in enumerate(text)]
    )
    assert found.attributions["a"] > 0


def test_bm25_says_where_its_statistics_came_from():
    query, documents = rankshap.example()
    assert "these documents alone" in rankshap.explain(query, documents, "bm25", budget=500).notes[-1]
    assert not rankshap.explain(query, documents, rankshap.make_ranker("bm25", collection=documents)).notes


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        (
            lambda pairs: [math.nan if text == "b" else 1 + len(text) for _, text in pairs],
            r"returned nan for the pair \('.*', 'b'\)",
        ),
        (
            lambda pairs: [math.inf if not text else len(text) for _, text in pairs],
            r"returned inf for the pair \('.*', ''\)",
        ),
        (lambda pairs: [1.0], r"shape \(1,\) for 2 pairs"),
        (lambda pairs: ["high"] * len(pairs), "must return a list of numbers"),
    ],
)
def test_bad_scores_name_the_ranker_and_the_pair(returned, cause):
    returned.__name__ = "faulty"
    with pytest.raises(rankshap.RankerError, match=f"ranker 'faulty'.*{cause}"):
        rankshap.explain("q", ["a b", "c"], returned)


@pytest.mark.parametrize("shift", [-50, 1e6])
def test_negative_and_huge_scores_give_the_same_values_under_the_exponential_gain(shift):
    query, documents = random_instance(0, words=6)
    ranker, options = linear({"w0": 1, "w2": 2, "w3": -4}), {"measure": "ndcg-exponential", "analyzer": split}
    moved = rankshap.explain(query, documents, lambda pairs: np.add(ranker(pairs), shift), **options)
    np.testing.assert_allclose(
        moved.attributions, rankshap.explain(query, documents, ranker, **options).attributions, atol=1e-9
    )


def test_equal_pairs_are_scored_once_and_batches_are_bounded():
    seen, sizes = [], []

    def noisy(pairs):
        seen.extend(pairs), sizes.append(len(pairs))
        return np.add(tangled(pairs), 1e-9 * len(sizes))

    query, documents = random_instance(0, words=40, length=15)
    found = rankshap.explain(query, [*documents, documents[0]], noisy, estimator="kernel", budget=3000)
    after_the_probes = seen[sum(sizes[:3]) :]
    assert len(after_the_probes) == len(set(after_the_probes)) and sum(sizes[1:3]) <= PROBES * 5
    assert len(seen) == found.ranker_calls and max(sizes) <= 1024
    assert found.scores[0] == found.scores[4]


def test_a_pyterrier_scorer_gives_the_same_as_its_function():
    import pyterrier as pt

    query, documents = random_instance(0, words=6)
    scorer = pt.apply.doc_score(lambda row: tangled([(row["query"], row["text"])])[0])
    assert rankshap.explain(query, documents, scorer).attributions.equals(
        rankshap.explain(query, documents, tangled).attributions
    )


def test_conformance_catches_a_score_that_depends_on_its_batch():
    conformance.check_ranker(tangled)
    with pytest.raises(conformance.ConformanceError, match="other pairs in its batch"):
        conformance.check_ranker(lambda pairs: np.array(tangled(pairs)) / len(pairs))


def test_bm25_that_must_score_text_gets_a_smaller_default_budget():
    def letters(text):
        return [(at, at + 1, letter) for at, letter in enumerate(text)]

    assert rankshap.explain("cat", ["cat", "cat at"], "bm25", analyzer=letters).provenance["budget"] == 5000
