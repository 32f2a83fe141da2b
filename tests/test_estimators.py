import random

import numpy as np
import pytest
import shap
from helpers import (
    PROBES,
    brute_force,
    kendall,
    linear,
    masked_scores,
    ndcg,
    random_instance,
    relative_error,
    split,
    tangled,
)
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.special import comb

import rankshap
from rankshap.estimators.kernel import kernel_sample

SEEDS = st.integers(0, 10_000)
SAMPLERS = ["kernel", "permutation", "surrogate"]


def explain(query, documents, ranker=tangled, **options):
    return rankshap.explain(query, documents, ranker, analyzer=split, **options)


@pytest.fixture(scope="module")
def medium():
    """Fifteen features: too many for the test budgets, few enough to solve exactly."""
    instance = random_instance(3, words=15, documents=5, length=14)
    return instance, explain(*instance, estimator="exact", budget=2**15)


@settings(max_examples=15)
@given(SEEDS)
def test_exact_equals_brute_force(seed):
    query, documents = random_instance(seed, words=6)
    assert explain(query, documents).attributions.to_dict() == pytest.approx(
        brute_force(query, documents, tangled), abs=1e-12
    )
    tau = explain(query, documents, method="rankingshap").attributions.to_dict()
    assert tau == pytest.approx(brute_force(query, documents, tangled, kendall), abs=1e-12)


def test_by_document_and_pairwise_values_equal_brute_force():
    query, documents = random_instance(1, words=6)
    explanation = explain(query, documents)
    discount = brute_force(query, documents, tangled, lambda scores, _: ndcg(scores, [0, 0, 1, 0]))
    pairwise = brute_force(query, documents, tangled, lambda scores, _: np.sign(scores[3] - scores[0]))
    assert explanation.by_document[2].to_dict() == pytest.approx(discount, abs=1e-12)
    stored = explanation.why_above(3, 0)["attribution"]
    explanation.pairwise.clear()
    for found in (stored, explanation.why_above(3, 0)["attribution"]):
        assert found.reindex(list(pairwise), fill_value=0).to_dict() == pytest.approx(pairwise, abs=1e-12)


@pytest.mark.parametrize("estimator", SAMPLERS)
def test_estimators_converge_with_true_errors_and_within_budget(medium, estimator):
    instance, truth = medium
    fewest = 75 if estimator == "surrogate" else 150  # at 150 its error is already within three times its last
    small, large = (explain(*instance, estimator=estimator, budget=budget) for budget in (fewest, 12_000))
    errors = [relative_error(each.attributions, truth.attributions) for each in (small, large)]
    assert errors[1] < min(0.1, errors[0] / 3)
    assert small.ranker_calls <= fewest * 5 and large.ranker_calls <= 12_000 * 5
    assert relative_error(large.by_document, truth.by_document) < 0.1
    assert relative_error(large.why_above(0, 1)["attribution"], truth.why_above(0, 1)["attribution"]) < 0.15
    assert ((large.attributions - truth.attributions).abs() <= 1.96 * large.standard_errors).mean() >= 0.8


def test_kernel_is_as_accurate_as_shap_on_the_same_game(medium):
    (query, documents), truth = medium
    terms, full = truth.attributions.index.to_numpy(), truth.scores.to_numpy()

    def game(rows):
        return np.array(
            [ndcg(masked_scores(query, documents, tangled, set(terms[row > 0])), full - full.min()) for row in rows]
        )

    np.random.seed(0)  # noqa: NPY002
    theirs = shap.KernelExplainer(game, np.zeros((1, 15))).shap_values(
        np.ones(15), nsamples=4000, l1_reg=False, silent=True
    )
    ours = explain(query, documents, estimator="kernel", budget=4000).attributions
    assert relative_error(theirs, truth.attributions) < 0.12
    assert relative_error(ours, truth.attributions) < min(0.12, 1.2 * relative_error(theirs, truth.attributions))


@pytest.mark.parametrize("m", [2, 5, 6])
def test_a_kernel_sample_that_fits_holds_every_coalition_with_its_weight(m):
    sample = kernel_sample(m, 100, 0)
    sizes = sample.coalitions.sum(1)
    expected = 1 / (comb(m, sizes) * sizes * (m - sizes))
    assert len(np.unique(sample.coalitions, axis=0)) == len(sizes) == 2**m - 2
    np.testing.assert_allclose(sample.weights, expected / expected.sum())


def test_with_too_few_coalitions_the_kernel_solution_is_the_least_norm_one_and_flagged(medium):
    (query, documents), truth = medium
    explanation = explain(query, documents, estimator="kernel", budget=12 + PROBES)
    kept, terms, full = (
        kernel_sample(15, 12, 0).coalitions[:5],
        truth.attributions.index.to_numpy(),
        truth.scores.to_numpy(),
    )

    def worth(row):
        return ndcg(masked_scores(query, documents, tangled, set(terms[row])), full - full.min())

    total = truth.attributions.sum()
    equations = np.vstack([kept, np.ones(15)]), [(worth(row) - worth(~row) + total) / 2 for row in kept] + [total]
    np.testing.assert_allclose(explanation.attributions, np.linalg.lstsq(*equations)[0], atol=1e-6)
    assert "least norm" in explanation.notes[0] and explanation.standard_errors.isna().all()


@pytest.mark.parametrize("estimator", SAMPLERS)
@settings(max_examples=4)
@given(SEEDS)
def test_efficiency_and_invariance(estimator, seed):
    query, documents = random_instance(seed, words=20, length=9)
    options = {"estimator": estimator, "budget": 60, "seed": seed}
    found = explain(query, documents, **options)
    assert found.attributions.sum() == pytest.approx(1 - ndcg([0] * 4, found.scores - found.scores.min()))
    gains = found.scores - found.scores.min()
    np.testing.assert_allclose(
        found.by_document @ gains / (np.sort(gains)[::-1] @ (1 / np.log2([2, 3, 4, 5]))), found.attributions, atol=1e-9
    )
    renamed = explain(query, dict(zip("zyxw", reversed(documents))), **options)
    np.testing.assert_allclose(renamed.attributions, found.attributions, atol=1e-12)
    np.testing.assert_allclose(renamed.by_document.iloc[:, ::-1], found.by_document, atol=1e-12)
    rescaled = explain(query, documents, lambda pairs: 8 * np.round(tangled(pairs), 6) - 100, **options)
    plain = explain(query, documents, lambda pairs: np.round(tangled(pairs), 6), **options)
    np.testing.assert_allclose(
        rescaled.attributions, plain.attributions, atol=2e-3 if estimator == "surrogate" else 1e-9
    )


@given(SEEDS, st.sampled_from([("exact", 2**12), ("permutation", 50)]))
def test_missingness_and_symmetry(seed, route):
    query, documents = random_instance(seed, words=5)
    documents = [f"{text} alike idle" + " twin1 twin2" * (number % 2) for number, text in enumerate(documents)]
    ranker = linear({"w0": 3, "w1": -1, "w2": 2, "alike": 5, "twin1": 1, "twin2": 1})
    assume(np.ptp(ranker([("", text) for text in documents])))
    found = explain(query, documents, ranker, estimator=route[0], budget=route[1], seed=seed)
    assert not found.by_document.loc[["alike", "idle"]].to_numpy().any()
    assert found.attributions["alike"] == found.attributions["idle"] == 0
    assert route[0] != "exact" or found.attributions["twin1"] == pytest.approx(found.attributions["twin2"])


def test_the_surrogate_keeps_the_ties_of_a_sparse_ranker():
    query, documents = random_instance(0, words=60, documents=8, length=20)
    documents = [f"{text} alike" for text in documents]
    ranker = linear({"w5": 2, "w9": -1, "w11": 1, "alike": 3})
    found = explain(query, documents, ranker)
    truth = brute_force(
        "", [" ".join(word for word in text.split() if word in ("w5", "w9", "w11")) for text in documents], ranker
    )
    assert found.provenance["estimator"] == "surrogate"
    assert found.attributions[list(truth)].to_dict() == pytest.approx(truth, abs=0.01)
    assert found.attributions.drop(list(truth)).abs().max() < 0.005


def test_the_surrogates_values_add_up_where_it_cannot_learn_the_order():
    query, documents = random_instance(0, words=60, documents=30, length=12)
    found = explain(query, documents, estimator="surrogate", budget=12)
    gains = found.scores - found.scores.min()
    assert found.attributions.sum() == pytest.approx(1 - ndcg([0] * 30, gains), abs=1e-9)


def test_equal_documents_tie_under_the_surrogate():
    query, documents = random_instance(0, words=40, length=15)
    found = explain(query, [*documents, documents[1]], budget=50)
    np.testing.assert_allclose(found.by_document[1], found.by_document[4], atol=1e-12)


@pytest.mark.parametrize(
    "measure", ["ndcg@2", "rr", "precision@2", "ndcg-exponential", rankshap.GREM(np.sqrt, lambda j: 0.5**j)]
)
def test_the_surrogate_serves_every_grem(medium, measure):
    instance, _ = medium
    truth = explain(*instance, measure=measure, estimator="exact", budget=2**15).attributions
    assert relative_error(explain(*instance, measure=measure, budget=400).attributions, truth) < 0.2


def test_the_surrogate_serves_rankingshap(medium):
    instance, _ = medium
    truth = explain(*instance, method="rankingshap", budget=2**15).attributions
    assert relative_error(explain(*instance, method="rankingshap", budget=400).attributions, truth) < 0.15


def test_a_seed_gives_one_answer_and_leaves_global_state_alone(medium):
    state = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first, again, other = (explain(*medium[0], budget=60, seed=seed).attributions for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)
    assert state == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002


@pytest.mark.parametrize("estimator", ["auto", "permutation"])
def test_a_tolerance_stops_early_or_says_that_it_could_not(medium, estimator):
    loose = explain(*medium[0], estimator=estimator, tolerance=0.02, budget=4000)
    strict = explain(*medium[0], estimator=estimator, tolerance=1e-6, budget=600)
    assert loose.standard_errors.max() <= 0.02 and loose.ranker_calls < 1000 * 5
    assert "budget ran out" in strict.notes[-1] and strict.ranker_calls <= 600 * 5


def test_the_surrogate_networks_gradient_matches_finite_differences():
    from rankshap.estimators.surrogate.fitted import TrainingSet
    from rankshap.estimators.surrogate.network import loss_gradient, new_weights
    from rankshap.games.build import text_game
    from rankshap.rankers import make_ranker

    query, documents = random_instance(0)
    game = text_game(query, dict(zip("abcd", documents)), make_ranker(tangled))
    training = TrainingSet(game, game.scorer.probed(game.instance), 40, 0)
    examples, rng = training.examples, np.random.default_rng(0)
    (flat, weights), (flat_gradient, gradient) = (new_weights(training.instance, 4) for _ in range(2))
    flat[:] = rng.normal(0, 0.5, len(flat))

    def loss():
        flat_gradient[:] = 0
        predicted = loss_gradient(weights, gradient, training.layout, *examples, np.arange(len(examples.targets)))
        return np.mean(examples.importance * (predicted.astype(float) - examples.targets) ** 2)

    numeric = np.zeros(len(flat))
    for i in range(len(flat)):
        for step in (1e-3, -1e-3):
            flat[i] += step
            numeric[i] += loss() / (2 * step)
            flat[i] -= step
    loss()
    np.testing.assert_allclose(flat_gradient, numeric, atol=5e-3)


def test_the_intervals_of_a_few_walks_cover_the_truth():
    instances = [rankshap.example(number) for number in range(1, 6)]
    truths = [rankshap.explain(*instance, "bm25", budget=50_000, seed=9).attributions for instance in instances]
    found = [rankshap.explain(*instance, "bm25", budget=500) for instance in instances]
    covered = [
        (abs(each.attributions - truth) <= 1.96 * each.standard_errors).mean() for each, truth in zip(found, truths)
    ]
    assert np.mean(covered) > 0.9
