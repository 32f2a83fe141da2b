import numpy as np
import pytest
import torch
from helpers import PROBES, linear, masked_scores, random_instance, split, tangled
from sklearn.linear_model import Ridge

import rankshap
from rankshap import conformance
from rankshap.estimators.kernel import scored_sample
from rankshap.evaluation.metrics import Trial, evaluate
from rankshap.explainers import EXPLAINERS, attribute, find_method, listwise
from rankshap.explainers.exs import LABELS
from rankshap.explainers.problem import Settings
from rankshap.explainers.traits import traits_of
from rankshap.games.build import text_game
from rankshap.rankers import make_ranker

METHODS = [name for name in EXPLAINERS if not traits_of(find_method(name)).gradients]
VARIANTS = [
    *({"method": name} for name in ("rankshap", "rankingshap", "occlusion", "greedy", "pointwise-shap")),
    {"method": "exs-public", "label": "score"},
    {"method": "ranklime-public", "repaired": True},
    *({"method": "exs", "label": label} for label in LABELS if label != "top-k"),
    *({"method": "ranklime", "loss": loss} for loss in listwise.LOSSES),
]


@pytest.fixture(scope="module")
def planted():
    query, fillers = random_instance(0, words=30, documents=8, length=6)
    extras = ["gold silver", "gold", "silver", "gold mud", "", "silver mud", "mud", "gold silver mud"]
    return (
        query,
        [f"{text} {extra}" for text, extra in zip(fillers, extras)],
        linear({"gold": 4, "silver": 2, "mud": -3}),
    )


@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_each_method_finds_the_deciding_terms(planted, options):
    found = rankshap.explain(*planted, analyzer=split, budget=1000, **options)
    assert set(found.to_frame().index[:3]) == {"gold", "silver", "mud"}


def test_signs_say_support_and_by_document_says_lift(planted):
    found = rankshap.explain(*planted, analyzer=split)
    assert found.attributions["mud"] > 0 > found.by_document.loc["mud", 6]


@pytest.mark.parametrize("label", LABELS)
def test_exs_is_a_weighted_ridge_regression_for_each_document(label):
    query, documents = random_instance(2, words=12, length=5)
    game = text_game(query, dict(zip("abcd", documents)), make_ranker(tangled), split)
    found = attribute(game, "exs", Settings(300 + PROBES), label=label)
    terms, full = np.array(game.instance.terms), np.array(tangled([(query, text) for text in documents]))
    sample = scored_sample(game, 300, 0).sample
    masked = np.array([masked_scores(query, documents, tangled, set(terms[row]))[1] for row in sample.coalitions])
    ranks = 1 + (np.delete(full, 1) > masked[:, None]).sum(1)
    labels = {"rank": 1 - ranks / 4, "top-k": masked >= full.min(), "score": 1 - (full.max() - masked) / np.ptp(full)}[
        label
    ]
    held, column = np.isin(terms, f"{query} {documents[1]}".split()), game.instance.doc_ids.index("b")
    expected = Ridge().fit(sample.coalitions[:, held], labels, sample.weights * len(labels))
    np.testing.assert_allclose(found.by_document[held, column], expected.coef_, atol=1e-5)
    assert found.intercepts[column] == pytest.approx(expected.intercept_, abs=1e-5)
    np.testing.assert_allclose(found.values, found.by_document.mean(axis=1))


def torch_loss(name, s, relevance):
    k, gains = len(s), 2**relevance - 1
    discounts = 1 / torch.log2(torch.arange(k, dtype=s.dtype) + 2)
    gains, gaps = gains / (gains.sort(descending=True).values @ discounts), s[:, None] - s
    if name == "listnet":
        return -(listwise.LISTNET_SCALE * relevance).softmax(0) @ s.log_softmax(0)
    if name == "ranknet":
        return torch.nn.functional.softplus(-gaps)[relevance[:, None] > relevance].sum() / (k * (k - 1) / 2)
    if name == "approxndcg":
        return -(gains / torch.log2(1.5 + torch.sigmoid(-listwise.APPROX_SHARPNESS * gaps).sum(1))).sum()
    soft = ((k + 1 - 2 * torch.arange(1, k + 1))[:, None] * s - gaps.abs().sum(1)).softmax(1)
    for _ in range(listwise.SINKHORN_STEPS):
        soft = soft / soft.sum(0)
        soft = soft / soft.sum(1, keepdim=True)
    return -discounts @ soft @ gains


@pytest.mark.parametrize("name", listwise.LOSSES)
def test_listwise_gradients_equal_autograd(name):
    predicted, relevance = np.random.default_rng(0).normal(0, 0.5, 6), np.array([0, 1, 0.3, 0.3, 0.8, 0.1])
    scores = torch.tensor(predicted, requires_grad=True)
    torch_loss(name, scores, torch.tensor(relevance)).backward()
    np.testing.assert_allclose(listwise.LOSSES[name](predicted[None], relevance[None])[0], scores.grad, atol=1e-7)


def test_the_controls_never_mask(planted):
    asked, fitted = (rankshap.explain(*planted, method, analyzer=split) for method in ("query-terms", "order-fit"))
    assert asked.attributions[asked.attributions != 0].to_dict() == {"w0": 1, "w1": 1}
    assert asked.ranker_calls == fitted.ranker_calls == 8
    reconstructed = [fitted.attributions[list(set(text.split()))].sum() for text in planted[1]]
    assert (fitted.attributions != 0).sum() <= 7 and rankshap.fidelity(reconstructed, fitted.scores) == 1


@pytest.mark.parametrize("mask_query", [True, False])
def test_query_terms_leaves_out_stop_words_and_terms_that_no_document_holds(mask_query):
    documents = ["this is the speed", "jaguars are cats"]
    found = rankshap.explain("is this the Jaguar speed record", documents, "bm25", "query-terms", mask_query=mask_query)
    assert found.attributions[found.attributions != 0].to_dict() == {"jaguar": 1, "speed": 1}


def test_metrics_of_a_worked_explanation():
    game = text_game(
        "", {"a": "gold x", "b": "silver x", "c": "x y"}, make_ranker(linear({"gold": 2, "silver": 1})), split
    )
    only_gold, both = (np.isin(game.instance.terms, words) * 1.0 for words in (["gold"], ["gold", "silver"]))
    scores = evaluate(Trial(game, only_gold, repeat=both), ["fidelity", "preservation", "deletion", "stability"])
    assert [scores[name] for name in ("fidelity", "preservation", "deletion", "stability")] == pytest.approx(
        [2 / 3, 2 / 3, 0, 0.5]
    )


def test_judgments_replace_the_scores_as_gains(planted):
    found = rankshap.explain(*planted, analyzer=split, relevance={6: 2})
    np.testing.assert_allclose(found.attributions, found.by_document[6], atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_edge_cases(method):
    def explain(query, documents):
        return rankshap.explain(query, documents, tangled, method, 40)

    alone, tied = explain("a b", ["c d"]), explain("a", ["b c", "b c"])
    assert not alone.attributions.any() and "One document" in alone.notes[0]
    assert not tied.attributions.any() and "same score" in tied.notes[0]
    assert explain("", ["", " "]).attributions.empty
    assert np.isfinite(explain("", ["", "word"]).attributions["word"])
    assert np.isfinite(explain("", ["", "a b c d e f g h", "a b c d e f g h", "i j"]).attributions).all()
    conformance.check_explainer(method)


def test_one_feature_gets_its_exact_value():
    found = rankshap.explain("", ["word", ""], linear({"word": 1}))
    assert found.attributions["word"] == pytest.approx(1 - (1 + 1 / np.log2(3)) / 2)
    assert found.standard_errors["word"] == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"documents": []}, "no documents"),
        ({"documents": "one text"}, "list or a mapping"),
        ({"documents": ["a", None]}, "document '1' must be a string"),
        ({"documents": {1: "a", "1": "b"}}, "used twice"),
        ({"documents": ["a"] * 2001}, "over the limit of 2,000"),
        ({"documents": ["a" * 1_000_001, "b"]}, "characters in one text"),
        ({"documents": [" ".join(map(str, range(51_000))), "b"]}, "features"),
        ({"budget": 10**7}, "budget"),
        ({"budget": 0}, "whole number"),
        ({"method": "rankshapp"}, "did you mean 'rankshap'"),
        ({"method": "exs", "lable": "rank"}, "did you mean 'label'"),
        ({"estimator": "exact", "budget": 4}, "need a budget of 2\\^"),
        ({"ranker": 3}, "a ranker is"),
        ({"relevance": [1]}, "1 values for 2 documents"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(rankshap.InputError, match=cause):
        rankshap.explain(**{"query": "x b", "documents": ["x c", "d"], "ranker": "bm25", **arguments})
