"""Rankers that see more than one pair, against brute force."""

import copy
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from helpers import brute_force, kendall, random_instance, relative_error, split, tangled
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import rankdata

import rankshap
from rankshap import conformance, make_ranker

SMALL = random_instance(1, words=6)
MEDIUM = random_instance(3, words=11, documents=5, length=8)


def explain(instance, ranker, **options):
    return rankshap.explain(*instance, ranker, analyzer=split, **options)


def of_pairs(rank):
    return lambda pairs: rank(pairs[0][0], [text for _, text in pairs])


def diverse(query, documents):
    """Each document loses for the words that it shares with a better one, so no score is a function of one pair."""
    scores = np.array(tangled([(query, text) for text in documents]))
    held = [set(text.split()) for text in documents]
    shared = [
        max((len(own & other) for other, rival in zip(held, scores) if rival > score), default=0)
        for own, score in zip(held, scores)
    ]
    return scores - 0.3 * np.array(shared)


def best_first(query, documents):
    return np.argsort(-diverse(query, documents), kind="stable")


def minus_rank(query, documents):
    return -1.0 - np.argsort(best_first(query, documents))


@settings(max_examples=6)
@given(st.integers(0, 10_000))
def test_a_list_ranker_equals_brute_force(seed):
    instance = random_instance(seed, words=6)
    for method, value in [("rankshap", None), ("rankingshap", kendall)]:
        expected = brute_force(*instance, of_pairs(diverse), value)
        assert explain(instance, diverse, method=method).attributions.to_dict() == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    "ranker",
    [
        lambda query, documents: [documents[at] for at in best_first(query, documents)],
        lambda query, documents: [documents[at].id for at in best_first(query, documents)],
        make_ranker(best_first, returns="order"),
        lambda query, documents: {each.id: score for each, score in zip(documents, minus_rank(query, documents))},
        lambda query, documents: pd.Series(minus_rank(query, documents)).sort_values(),
        lambda query, documents: [copy.deepcopy(documents[at]) for at in best_first(query, documents)],
        lambda query, documents: list(zip(documents, minus_rank(query, documents)))[::-1],
    ],
    ids=["documents", "ids", "positions", "scores by id", "a sorted Series", "copies", "documents with scores"],
)
def test_every_way_to_give_an_order(ranker):
    query, documents = SMALL
    found = explain((query, dict(zip("abcd", documents))), ranker)
    assert found.scores.tolist() == minus_rank(query, documents).tolist()
    assert found.attributions.to_dict() == pytest.approx(brute_force(*SMALL, of_pairs(minus_rank)), abs=1e-12)


@pytest.mark.parametrize(
    "ranker, cause",
    [
        (best_first, 'returns positions.*returns="order"'),
        (lambda query, documents: sorted(diverse(query, documents), reverse=True), "its scores sorted"),
        (lambda pairs: sorted(tangled(pairs), reverse=True), "its scores sorted"),
        (lambda query, documents: [documents[0]] * 2, "holds a document twice"),
        (lambda query, documents: ["elsewhere"], "'elsewhere': no document"),
        (lambda query, documents: [1.0], r"shape \(1,\) for 4"),
    ],
)
def test_an_answer_that_cannot_be_matched_to_the_documents_is_refused(ranker, cause):
    with pytest.raises(rankshap.RankerError, match=cause):
        explain(SMALL, ranker)


def min_max(pairs):
    scores = np.array(tangled(pairs))
    return (scores - scores.min()) / (np.ptp(scores) or 1)


def fused(pairs):
    return 1 / (60 + rankdata(np.negative(tangled(pairs)))) + 1 / (60 + rankdata([-len(text) for _, text in pairs]))


BATCH_DEPENDENT = {
    "reciprocal rank": lambda pairs: 1 / (60 + rankdata(np.negative(tangled(pairs)))),
    "fusion": fused,
    "softmax": lambda pairs: softmax(tangled(pairs)),
    "min-max": min_max,
    "first query": lambda pairs: tangled([(pairs[0][0], text) for _, text in pairs]),
    "last query": lambda pairs: tangled([(pairs[-1][0], text) for _, text in pairs]),
    "a sorted Series": lambda pairs: pd.Series(tangled(pairs)).sort_values(),
    "a bare float for one pair": lambda pairs: np.squeeze(tangled(pairs)).tolist(),
}


@pytest.mark.parametrize("name", BATCH_DEPENDENT)
@pytest.mark.parametrize("budget", [None, 64])
def test_a_function_that_depends_on_its_batch_gets_the_true_values(name, budget):
    ranker = BATCH_DEPENDENT[name]
    found = explain(SMALL, ranker, budget=budget)
    expected = brute_force(*SMALL, tangled if name == "a sorted Series" else ranker)
    assert found.attributions.to_dict() == pytest.approx(expected, abs=1e-12)
    assert found.provenance["estimator"] == "exact" and found.ranker_calls <= (budget or 500) * 4


@pytest.fixture(scope="module")
def truth():
    return explain(MEDIUM, diverse, budget=2**12)


@pytest.mark.parametrize("estimator", ["auto", "surrogate", "kernel", "permutation"])
def test_estimates_for_a_list_ranker_converge_with_true_errors_and_within_budget(truth, estimator):
    calls = []

    def counted(query, documents):
        calls.append(len(documents))
        return diverse(query, documents)

    small = explain(MEDIUM, counted, budget=200, estimator=estimator)
    assert len(calls) <= 200 and set(calls) == {5} and small.ranker_calls == sum(calls)
    large = explain(MEDIUM, diverse, budget=2000, estimator=estimator)
    errors = [relative_error(each.attributions, truth.attributions) for each in (small, large)]
    assert errors[1] < min(0.2, errors[0] / 1.5)
    for found in (small, large):
        assert found.attributions.sum() == pytest.approx(truth.attributions.sum())
        assert ((found.attributions - truth.attributions).abs() <= 1.96 * found.standard_errors).mean() >= 0.8


def test_the_surrogate_owns_up_to_a_ranker_that_no_function_of_pairs_can_mimic():
    def turncoat(query, documents):
        """A word in one document turns the whole order round."""
        lengths = np.array([len(text.split()) + at / 10 for at, text in enumerate(documents)])
        return -lengths if any("flip" in text for text in documents) else lengths

    query, documents = random_instance(0, words=11, documents=5, length=6)
    instance = query, [*documents[:4], "flip w1"]
    expected = explain(instance, turncoat, budget=2**13).attributions
    found = explain(instance, turncoat, estimator="surrogate")
    assert found.attributions.idxmax() == expected.idxmax() == "flip"
    assert ((found.attributions - expected).abs() <= 1.96 * found.standard_errors).mean() >= 0.9


@pytest.mark.parametrize("instance", [SMALL, MEDIUM], ids=["exact", "sampled"])
def test_noise_is_in_the_errors(instance):
    rng = np.random.default_rng(0)
    quiet = explain(instance, tangled, budget=2**12).attributions
    covered = []
    for _ in range(4):
        found = explain(instance, lambda pairs: rng.normal(tangled(pairs), 0.1))
        covered += list((found.attributions - quiet).abs() <= 1.96 * found.standard_errors)
        assert "vary by about" in found.notes[0] and found.ranker_calls <= 500 * len(instance[1])
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("as_list", [False, True])
def test_a_boost_by_id_survives_masking(as_list):
    query, documents = SMALL
    boosts = {"a": 0.0, "b": 0.7, "c": 0.0, "d": -0.4}

    def boosted(pairs):
        return np.add(tangled(pairs), [boosts[document.id] for _, document in pairs])

    ranker = (lambda query, documents: boosted([(query, each) for each in documents])) if as_list else boosted
    expected = brute_force(query, documents, lambda pairs: np.add(tangled(pairs), list(boosts.values())))
    found = explain((query, dict(zip(boosts, documents))), ranker)
    assert found.attributions.to_dict() == pytest.approx(expected, abs=1e-12)


def test_a_list_ranker_sees_the_callers_order_and_equal_texts_tie():
    seen = []

    def wobbly(query, documents):
        seen.append(list(map(str, documents)))
        return np.add(diverse(query, documents), 1e-9 * np.arange(len(documents)))

    found = explain(("w0", ["w2 w1", "w0 w3", "w2 w1"]), wobbly)
    assert seen[0] == ["w2 w1", "w0 w3", "w2 w1"] and found.scores[0] == found.scores[2]


def test_why_above_takes_in_the_other_documents_words():
    pairwise = brute_force(*SMALL, of_pairs(diverse), lambda scores, _: np.sign(scores[3] - scores[0]))
    found = explain(SMALL, diverse)
    stored = found.why_above(3, 0)["attribution"]
    found.pairwise.clear()
    for values in (stored, found.why_above(3, 0)["attribution"]):
        assert values.reindex(list(pairwise), fill_value=0).to_dict() == pytest.approx(pairwise, abs=1e-12)


def test_the_top_of_a_longer_list_keeps_the_order_that_users_see():
    query, documents = random_instance(5, words=7, documents=12)
    real = diverse(query, documents)
    best = np.argsort(-real)
    found = explain((query, documents), diverse, size=4, include=[best[-1]])
    assert found.order == [*best[:4], best[-1]] and found.scores.to_dict() == {
        at: real[at] for at in found.scores.index
    }
    assert [found.rank_of(doc_id) for doc_id in found.order] == [1, 2, 3, 4, 12]


def test_conformance_takes_list_rankers_and_plain_bm25():
    conformance.check_ranker(diverse)
    conformance.check_ranker("bm25")
    assert make_ranker("bm25")([("cat", "a cat"), ("cat", "a dog")]).argmax() == 0


def test_bm25_with_maxp_keeps_its_fast_route_and_its_note():
    plain, best = (rankshap.explain(*rankshap.example(), make_ranker("bm25", how)) for how in ("cut", "maxp"))
    assert best.attributions.equals(plain.attributions) and best.notes == plain.notes != []


def test_a_built_ranker_takes_no_more_options():
    with pytest.raises(rankshap.InputError, match="already built, so it cannot take b, nonsense"):
        make_ranker(make_ranker("bm25"), b=1.0, nonsense=3)


def test_an_explainer_is_held_to_its_budget():
    def spendthrift(game, settings):
        return game.payoffs(np.ones((500, game.instance.n_features), bool))[0, 0] * np.ones(game.instance.n_features)

    with pytest.raises(rankshap.InputError, match="'spendthrift' went over its budget of 100"):
        rankshap.explain(*rankshap.example(), "bm25", spendthrift, 100)


@pytest.mark.parametrize("ranker", [tangled, diverse])
def test_progress_is_reported_and_the_work_can_be_cancelled(ranker):
    instance, reports = random_instance(0, words=40, length=15), []
    explain(instance, ranker, budget=50, progress=reports.append)
    assert [stage for stage, done, _ in reports if not done] == ["scoring", "fitting"]
    assert reports[-1] == ("fitting", 8, 8) and max(done for stage, done, _ in reports if stage == "scoring") > 150
    for stage in ("scoring", "fitting"):
        cancel, reports = threading.Event(), []

        def stop(progress, stage=stage, cancel=cancel, reports=reports):
            reports.append(progress)
            if progress.stage == stage:
                cancel.set()

        with pytest.raises(rankshap.Cancelled):
            explain(instance, ranker, budget=50, progress=stop, cancel=cancel)
        assert reports[-1][:2] == (stage, 0)


def test_a_function_whose_library_takes_only_plain_strings():
    def strict(pairs):
        return tangled([(query, sys.intern(text)) for query, text in pairs])

    assert explain(SMALL, strict).attributions.equals(explain(SMALL, tangled).attributions)


def test_scores_by_id_are_not_taken_for_scores_by_position():
    found = explain(("", {2: "c c c", 0: "a", 1: "b b"}), lambda query, documents: {0: 5.0, 1: 7.0, 2: 6.0})
    assert found.scores.to_dict() == {2: 6, 0: 5, 1: 7}
