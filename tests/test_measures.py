from functools import partial

import ir_measures
import numpy as np
import pytest
import scipy.stats
from helpers import kendall, masked_scores, ndcg, random_instance, split, tangled
from hypothesis import given
from hypothesis import strategies as st

import rankshap
from rankshap.evaluation.metrics import METRICS, Trial, evaluate, metric_traits, top_terms
from rankshap.evaluation.prediction import play_masks
from rankshap.evaluation.significance import bootstrap, holm, paired_p
from rankshap.explainers import attribute
from rankshap.explainers.problem import Settings
from rankshap.games.build import text_game
from rankshap.games.memory import Memory
from rankshap.measures.grem import GREM, make_measure
from rankshap.measures.orders import document_discounts
from rankshap.views.names import label

TWO_LISTS = st.integers(2, 5).flatmap(lambda k: st.tuples(*[st.lists(st.integers(0, 3), min_size=k, max_size=k)] * 2))


def value(measure, scores, relevance):
    return document_discounts(np.array([scores]), measure.discounts(len(scores)))[0] @ measure.gains(
        np.array(relevance, float)
    )


def test_tied_documents_share_their_discounts():
    assert value(GREM(), [0] * 5, [10, 0, 0, 1, 5]) == pytest.approx(0.691, abs=5e-4)


@given(TWO_LISTS)
def test_ndcg_and_fidelity_equal_plain_computations(lists):
    scores, gains = lists
    assert rankshap.fidelity(scores, gains) == pytest.approx(kendall(scores, gains))
    assert not any(gains) or value(GREM(), scores, gains) == pytest.approx(ndcg(scores, gains))


@pytest.mark.parametrize(
    ("ours", "theirs", "grades"),
    [
        ("ndcg", "nDCG", [0, 2, 1, 0, 3]),
        ("ndcg@3", "nDCG@3", [0, 2, 1, 0, 3]),
        ("precision@3", "P@3", [0, 2, 1, 0, 3]),
        ("rr", "RR", [0, 0, 1, 0, 0]),
    ],
)
def test_measures_equal_trec_eval(ours, theirs, grades):
    scores, ids = [5.0, 3.0, 1.0, 4.0, 2.0], "abcde"
    expected = ir_measures.parse_measure(theirs).calc_aggregate(
        {"q": dict(zip(ids, grades))}, {"q": dict(zip(ids, scores))}
    )
    assert value(make_measure(ours), scores, grades) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("reconstructed", "ranker", "plain", "weighted"),
    [([3, 2, 1], [3, 1, 2], 1 / 3, 0.5), ([1, 0, 0, 0], [4, 3, 2, 1], 0.5, 0.6), ([0, 0, 0], [3, 1, 2], 0, 0)],
)
def test_worked_fidelities(reconstructed, ranker, plain, weighted):
    assert rankshap.fidelity(reconstructed, ranker) == pytest.approx(plain)
    assert rankshap.weighted_fidelity(reconstructed, ranker) == pytest.approx(weighted)


@given(st.permutations(range(7)))
def test_weighted_fidelity_is_spearman_without_ties(order):
    assert rankshap.weighted_fidelity(order, range(7)) == pytest.approx(
        scipy.stats.spearmanr(order, range(7)).statistic
    )


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: make_measure("cg"), "cut-off"),
        (lambda: make_measure("ndgc"), "did you mean 'ndcg'"),
        (lambda: GREM(discount=lambda position: position).discounts(3), "rise"),
        (lambda: GREM(gain=np.negative).gains(np.arange(3.0)), "fall"),
        (lambda: rankshap.fidelity([1, 2], [1, 2, 3]), "one length"),
        (lambda: rankshap.fidelity([1, np.nan], [1, 2]), "NaN"),
    ],
)
def test_bad_measures_are_refused(build, cause):
    with pytest.raises(rankshap.InputError, match=cause):
        build()


def test_top_terms_skip_zeros_and_break_ties_by_seed():
    assert top_terms(np.array([0, -3.0, 1, 0]), 7, 0).tolist() == [1, 2]
    assert len({tuple(top_terms(np.ones(20), 3, seed)) for seed in range(5)}) == 5


def test_intervals_and_tests_agree_with_scipy():
    sample = np.random.default_rng(0).normal(0.3, 1, 60)
    assert bootstrap(sample)[1:] == pytest.approx(scipy.stats.ttest_1samp(sample, 0).confidence_interval(), abs=0.02)
    assert paired_p(sample) == pytest.approx(scipy.stats.ttest_1samp(sample, 0).pvalue, abs=0.005)
    np.testing.assert_allclose(holm([0.04, np.nan, 0.01, 0.03]), [0.06, np.nan, 0.03, 0.06])


@pytest.fixture(scope="module")
def small():
    query, documents = random_instance(0, words=16, documents=5, length=6)
    return query, text_game(query, dict(zip("abcde", documents)), rankshap.make_ranker(tangled), split)


def plain_scores(query, game, kept):
    return masked_scores(query, game.instance.texts, tangled, set(np.array(game.instance.terms)[kept]))


def test_prediction_equals_scipy_on_plainly_masked_texts(small):
    query, game = small
    found, full = attribute(game, "exs", Settings(100)), game.payoff.unmasked
    trial = Trial(game, found.values, by_document=found.by_document, intercepts=found.intercepts)
    scores = evaluate(trial, ["prediction", "prediction_tau", "prediction_order"])
    for chance, played in trial.masks.items():
        assert len(played.kept) == 100 and played.kept.mean() == pytest.approx(chance, abs=0.04)
        masked = [plain_scores(query, game, kept) for kept in played.kept]
        sums = [found.values[kept].sum() for kept in played.kept]
        orders = [found.intercepts + found.by_document[kept].sum(0) for kept in played.kept]
        for name, worth in [
            ("prediction", partial(ndcg, gains=full - full.min())),
            ("prediction_tau", partial(kendall, full)),
        ]:
            expected = scipy.stats.spearmanr(sums, np.round(list(map(worth, masked)), 10)).statistic
            assert scores[f"{name}@{chance}"] == pytest.approx(expected)
        assert scores[f"prediction_order@{chance}"] == pytest.approx(np.mean(list(map(kendall, masked, orders))))
    assert scores["prediction"] == pytest.approx(np.mean([scores[f"prediction@{p}"] for p in (0.2, 0.5, 0.9)]))


def test_prediction_of_nothing_is_0_and_of_the_order_needs_values_by_document(small):
    scores = evaluate(Trial(small[1], np.zeros(small[1].instance.n_features)), ["prediction", "prediction_order"])
    assert scores["prediction"] == 0 and np.isnan(scores["prediction_order"])


def test_all_explainers_and_seeds_share_masks_that_are_played_once():
    first, second = (text_game(*rankshap.example(), rankshap.make_ranker("bm25")) for _ in range(2))
    first.memory = Memory()
    play_masks(first)
    second.memory = Memory(first.memory.computed)
    values = np.arange(first.instance.n_features, dtype=float)
    assert evaluate(Trial(second, values, seed=5), ["prediction"]) == evaluate(Trial(first, values), ["prediction"])
    assert first.scorer.calls == 10 + 3000 and second.scorer.calls == 10


def test_an_area_is_the_mean_height_of_its_curve(small):
    query, game = small
    values = np.arange(game.instance.n_features, 0, -1.0)
    scores = evaluate(Trial(game, values), ["preservation_area", "deletion_area"])
    for name, keep in [("preservation_area", True), ("deletion_area", False)]:
        masks = [(np.arange(len(values)) < count) == keep for count in (1, 3, 5, 7, 10)]
        heights = [kendall(plain_scores(query, game, kept), game.payoff.unmasked) for kept in masks]
        assert scores[name] == pytest.approx(np.dot(heights, [1, 2, 2, 2.5, 1.5]) / 9)


def test_each_metric_states_its_label_and_direction():
    assert [name for name in METRICS if metric_traits(name).lower_is_better] == ["deletion", "deletion_area"]
    assert metric_traits("deletion@3").lower_is_better and label("prediction@0.5") == "Prediction of NDCG at 0.5"
    assert metric_traits("builtins:len").label == "builtins:len"
