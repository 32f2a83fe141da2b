"""The baselines and the public code's explainers, each against a plain computation; then every kind of game."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import PROBES, brute_force, kendall, linear, masked_scores, ndcg, random_instance, split, tangled
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import rankshap
from rankshap.errors import Unsupported
from rankshap.estimators.budgeted import BudgetedGame
from rankshap.explainers import EXPLAINERS, attribute, public_code
from rankshap.explainers.problem import Settings
from rankshap.games.budget import held_to
from rankshap.games.build import text_game
from rankshap.rankers import make_ranker

SEEDS = st.integers(0, 10_000)
SAMPLERS = ["exs", "ranklime", "rankshap", "pointwise-shap", "exs-public", "ranklime-public"]


def explain(query, documents, method, budget=1000, ranker=tangled, **options):
    return rankshap.explain(query, documents, ranker, method, budget, analyzer=split, **options)


def tangled_list(query, documents):
    scores = np.array(tangled([(query, text) for text in documents]))
    return scores + 0.5 * np.roll(scores, 1)


def recording(seen):
    def ranker(pairs):
        seen.extend((query, str(text)) for query, text in pairs)
        return tangled(pairs)

    return ranker


@settings(max_examples=10)
@given(SEEDS)
def test_occlusion_equals_deleting_each_term(seed):
    query, documents = random_instance(seed, words=12, documents=5)
    value, gaps, both = (explain(query, documents, "occlusion", effect=e) for e in ("value", "gaps", "both"))
    full, terms = value.scores.to_numpy(), set(value.attributions.index)
    gains = full - full.min()
    for term in terms:
        masked = masked_scores(query, documents, tangled, terms - {term})
        effects = [1 - ndcg(masked, gains), (1 - np.polyfit(full, masked, 1)[0]) * (1 - ndcg([0] * 5, gains))]
        found = [each.attributions[term] for each in (value, gaps, both)]
        assert found == pytest.approx([*effects, round(effects[0], 12) or effects[1] / 1000], abs=1e-9)
        np.testing.assert_allclose(value.by_document.loc[term], full - masked, atol=1e-12)


def test_occlusion_rescores_only_the_pairs_that_hold_the_term():
    query, documents = rankshap.example()
    found = rankshap.explain(query, documents, "bm25", "occlusion", 40)
    assert len(found.attributions) > 100 and not any("budget" in note for note in found.notes)


def test_under_a_small_budget_occlusion_starts_with_the_query_and_says_so():
    query, documents = random_instance(0, words=60, length=20)
    whole, cut = (explain(query, documents, "occlusion", budget, tangled_list) for budget in (100, 6))
    tried = cut.attributions[cut.attributions != 0]
    assert {"w0", "w1"} < set(tried.index) and f"deleting 5 of the {len(cut.attributions)} words" in cut.notes[0]
    pd.testing.assert_series_equal(tried, whole.attributions[tried.index])


@settings(max_examples=10)
@given(SEEDS)
def test_each_greedy_step_is_the_best_of_all_terms(seed):
    query, documents = random_instance(seed, words=14, documents=6)
    found = explain(query, documents, "greedy")
    terms, full = set(found.attributions.index), found.scores.to_numpy()

    def merit(kept):
        preserved, left = (masked_scores(query, documents, tangled, each) for each in (kept, terms - kept))
        return kendall(preserved, full) - kendall(left, full)

    chosen = found.attributions[found.attributions > 0].sort_values(ascending=False).index.tolist()
    assert len(chosen) == 7 and not found.notes
    for step, term in enumerate(chosen):
        before = set(chosen[:step])
        assert merit(before | {term}) == pytest.approx(max(merit(before | {other}) for other in terms - before))


@pytest.mark.parametrize("as_list", [False, True])
def test_pointwise_shap_equals_brute_force(as_list):
    query, documents = random_instance(1, words=7)

    def of_one_list(pairs):
        return tangled_list(pairs[0][0], [text for _, text in pairs])

    found = explain(query, documents, "pointwise-shap", ranker=tangled_list if as_list else tangled)
    for document in range(4):
        truth = brute_force(query, documents, of_one_list if as_list else tangled, lambda s, _, d=document: s[d])
        assert found.by_document[document].to_dict() == pytest.approx(truth, abs=1e-7)
    np.testing.assert_allclose(found.attributions, found.by_document.mean(axis=1))


def test_pointwise_shap_needs_only_as_many_coalitions_as_one_pair_has_terms():
    query, documents = random_instance(1, words=400, documents=20, length=10)
    weights = {f"w{number}": np.sin(number) for number in range(400)}
    found = explain(query, documents, "pointwise-shap", 120, linear(weights))
    expected = [[text.split().count(term) * weights[term] for text in documents] for term in found.attributions.index]
    assert len(expected) > 120
    np.testing.assert_allclose(found.by_document, expected, atol=1e-5)


def test_the_public_exs_is_lime_on_each_document_under_the_whole_query(monkeypatch):
    query, documents = random_instance(4, words=30, length=20)
    samples, seen = [], []
    weigh = public_code.lime_weights
    monkeypatch.setattr(public_code, "lime_weights", lambda kept: samples.append(kept) or weigh(kept))
    game = text_game(query, dict(zip("abcd", documents)), make_ranker(recording(seen)), split)
    found = attribute(game, "exs-public", Settings(200))
    assert {asked for asked, _ in seen[-600:]} == {query}
    full = game.payoff.unmasked
    for document, (text, kept) in enumerate(zip(game.instance.texts, samples, strict=True)):
        features = np.array([at for at in game.instance.terms_of(document) if game.instance.terms[at] in text.split()])
        words = np.array(game.instance.terms)[features]
        scores = tangled([(query, " ".join(word for word in text.split() if word in words[row])) for row in kept])
        labels = [max(1 - (full > score).sum() / 2, 0) for score in scores]
        distances = 100 * (1 - kept.sum(1) / np.sqrt(kept.sum(1).clip(min=1) * len(words)))
        weights = np.sqrt(np.exp(-(distances**2) / 25**2))
        top = np.argsort(-np.abs(Ridge(0.01).fit(kept, labels, weights).coef_))[:8]
        expected = np.zeros(game.instance.n_features)
        expected[features[top]] = Ridge(1).fit(kept[:, top], labels, weights).coef_
        np.testing.assert_allclose(found.by_document[:, document], expected, atol=1e-9)
    np.testing.assert_allclose(found.values, found.by_document.sum(1))


def test_the_public_ranklime_equals_torch_and_neither_moves_the_mean_over_documents():
    rng = np.random.default_rng(0)
    kept = public_code.lime_sample(10, 300, rng)
    ranks = torch.tensor(kept @ rng.normal(size=(10, 4))).argsort(descending=True).argsort().float()
    targets, weights = (-ranks).softmax(1), torch.tensor(public_code.lime_weights(kept))
    ours = public_code.listnet_layer(kept, targets.numpy(), np.random.default_rng(1), random_start=True)
    start = np.random.default_rng(1).uniform(-(10**-0.5), 10**-0.5, (11, 4))
    layer, inputs = torch.tensor(start, requires_grad=True), torch.tensor(np.column_stack([kept, np.ones(300)]))
    for _ in range(1000):
        loss = -((targets * ((inputs @ layer).softmax(1) + 0.1).log()).sum(1) * weights).mean()
        layer.data -= 0.01 * torch.autograd.grad(loss, layer)[0]
    theirs = layer.detach().numpy()
    assert np.linalg.norm(ours - theirs) < 0.05 * np.linalg.norm(theirs - start)
    np.testing.assert_allclose([ours.mean(1), theirs.mean(1)], [start.mean(1)] * 2, atol=1e-5)


@pytest.mark.parametrize("method", SAMPLERS)
def test_an_explainer_uses_its_whole_budget(method):
    seen = []
    found = rankshap.explain(*rankshap.example(), recording(seen), method, 250, estimator="kernel")
    assert 0.92 * 2500 <= len(seen) == found.ranker_calls <= 2500


@pytest.mark.parametrize("method", ["occlusion", "greedy"])
def test_a_search_that_is_cut_short_has_spent_its_budget(method):
    found = rankshap.explain(*rankshap.example(), "bm25", method, 20)
    assert 0.9 * 200 <= found.ranker_calls <= 200 and "budget" in found.notes[0]


def test_a_warm_cache_does_not_change_the_sample():
    game = text_game(*rankshap.example(), make_ranker(tangled))
    first, second = (attribute(game, "exs", Settings(60)).values for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_the_kernel_errors_of_a_grown_sample_cover_the_truth():
    query, documents = random_instance(3, words=11, documents=5, length=8)
    truth = explain(query, documents, "rankshap", 2**12).attributions
    runs = [explain(query, documents, "rankshap", 150, estimator="kernel", seed=seed) for seed in range(20)]
    assert 0.88 <= np.mean([(run.attributions - truth).abs() <= 1.96 * run.standard_errors for run in runs]) < 1


@settings(max_examples=15)
@given(SEEDS, st.sampled_from([tangled, tangled_list, "bm25", rankshap.Stack({"a": tangled, "b": "bm25"})]))
def test_a_budgeted_game_gives_the_games_scores_and_never_pays_more_than_it_says(seed, ranker):
    query, documents = random_instance(seed)
    game, plain = (text_game(query, dict(zip("abcd", documents)), make_ranker(ranker), split) for _ in range(2))
    with held_to(game, 200 + PROBES) as budget:
        budgeted = BudgetedGame(game, budget)
        for coalitions in np.random.default_rng(seed).random((3, 30, game.instance.n_features)) < 0.8:
            left, calls, price = budgeted.left, game.calls, budgeted.prices(coalitions).sum()
            np.testing.assert_array_equal(budgeted.scores(coalitions), plain.scores(coalitions))
            assert game.calls - calls <= left - budgeted.left == price


RECORDS = {
    f"d{number}": {"title": f"w{number}", "body": text, "clicks": number**2 % 7}
    for number, text in enumerate(random_instance(0, words=25, documents=5, length=8)[1])
}
STACK = rankshap.Stack({"words": "bm25", "tangled": tangled, "clicks": "field:clicks"})
GAMES = {
    "pairs": {"ranker": tangled},
    "list": {"ranker": tangled_list},
    "top of a list": {"ranker": tangled_list, "size": 4},
    "stack": {"ranker": STACK},
    "stack with a list stage": {"ranker": STACK.then(tangled_list, depth=3)},
    "signals": {"ranker": STACK, "by": "signals"},
    "fields": {"ranker": STACK, "by": "fields"},
    "vectors": {},
}
NOT_WORDS = ["signals", "fields", "vectors"]
REFUSED = {
    "deepshap": list(GAMES),
    "integrated-gradients": list(GAMES),
    "exs-public": list(GAMES)[1:],
    "ranklime-public": NOT_WORDS,
    "query-terms": NOT_WORDS,
}


@pytest.mark.parametrize("kind", GAMES)
@pytest.mark.parametrize("method", EXPLAINERS)
def test_each_explainer_works_within_its_budget_or_refuses_by_name(method, kind):
    def run():
        if kind != "vectors":
            return rankshap.explain("w1 w2", RECORDS, method=method, budget=30, estimator="kernel", **GAMES[kind])
        rows = np.random.default_rng(0).normal(size=(7, 6))
        return rankshap.explain_features(rows[:5], lambda table: np.sin(table).sum(1), rows[5:], method, 30)

    if kind in REFUSED.get(method, []):
        with pytest.raises(Unsupported, match=f"'{method}'"):
            run()
    else:
        found = run()
        spenders = {"vectors": 2, "pairs": 1, "list": 1, "top of a list": 1}.get(kind, 2)
        assert found.attributions.any() and found.ranker_calls <= spenders * 30 * len(found.scores)


@pytest.mark.parametrize("budget", [1, 2, 3, 4, 5, 8, 13])
@pytest.mark.parametrize("method", ["occlusion", "greedy", "pointwise-shap", "exs-public", "ranklime-public"])
def test_the_smallest_budgets_are_kept_or_named(method, budget):
    query, documents = rankshap.example()
    if budget < 4 and method not in ("occlusion", "greedy"):
        with pytest.raises(rankshap.InputError, match="budget of at least 4"):
            rankshap.explain(query, documents, "bm25", method, budget)
    else:
        assert rankshap.explain(query, documents, "bm25", method, budget).ranker_calls <= 10 * budget
