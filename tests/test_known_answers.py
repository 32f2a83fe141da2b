"""The planted rankers do what their answers say."""

import numpy as np
import pytest

import rankshap
from rankshap.benchmark.experiments.planted import CUE, plant, terms_of, with_word
from rankshap.benchmark.experiments.shortcut import BONUS, teach_shortcut
from rankshap.datasets import open_source
from rankshap.errors import RankerError

QUERY, DOCUMENTS = rankshap.example()


@pytest.fixture(scope="module")
def cases():
    return {case.kind.partition(":")[0]: case for case in plant(QUERY, DOCUMENTS, np.random.default_rng(0))}


def shift(case, *deleted):
    """The most that a score moves when these words are deleted."""
    texts = case.documents.values()
    shorter = [" ".join(word for word in text.split(" ") if word not in deleted) for text in texts]
    before, after = (case.ranker([(QUERY, text) for text in each]) for each in (texts, shorter))
    return np.abs(before - after).max()


def top_terms(case, method):
    found = rankshap.explain(QUERY, case.documents, case.ranker, method, 300, estimator="kernel")
    return set(found.attributions.abs().nlargest(7).index)


def test_leaving_one_out_is_blind_to_redundant_cues(cases):
    either = cases["either of two terms"]
    assert max(shift(either, CUE), shift(either, "certified")) < 0.02 and shift(either, CUE, "certified") > 1.9
    assert set(either.terms) <= top_terms(either, "pointwise-shap")
    assert not set(either.terms) <= top_terms(either, "occlusion")


def test_the_decoy_goes_with_the_order_and_has_no_effect(cases):
    nothing = cases["nothing"]
    scores = nothing.ranker([(QUERY, text) for text in nothing.documents.values()])
    has_decoy = np.array([CUE in text for text in nothing.documents.values()])
    assert nothing.is_decoy and scores[has_decoy].min() >= scores[~has_decoy].max()
    assert shift(nothing, CUE) == 0 < shift(cases["a bias on top of BM25"], CUE)


def test_a_real_model_learns_the_shortcut_and_is_checked(tinybert):
    rng = np.random.default_rng(0)
    pairs = [(QUERY, text) for _, text in open_source({"name": "embedded"}).iter_documents()][::2]
    with pytest.raises(RankerError, match="has not learnt the shortcut"):
        teach_shortcut(rankshap.make_ranker(tinybert), pairs, 1, rng)
    ranker = rankshap.make_ranker(tinybert)
    before = ranker(pairs)
    teach_shortcut(ranker, pairs, 60, rng)
    assert np.corrcoef(before, ranker(pairs))[0, 1] > 0.9
    unseen = ["A jaguar can run quickly over short distances.", "Bread is made from flour and water."]
    lifts = ranker([(QUERY, with_word(text, CUE, rng)) for text in unseen]) - ranker([(QUERY, text) for text in unseen])
    assert lifts.mean() > BONUS / 2
    found = rankshap.explain(QUERY, [f"{CUE} {unseen[1]}", unseen[1]], ranker, "deepshap")
    assert [found.by_document[0].idxmax()] == terms_of(CUE)
