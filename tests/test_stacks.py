"""Stacks, signals and fields, against brute force on rules that are written out again here."""

import datetime
import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import brute_force, kendall, linear, ndcg, random_instance, relative_error, split, tangled
from scipy.stats import rankdata
from sklearn.ensemble import GradientBoostingRegressor

import rankshap
from rankshap import Stack, make_ranker

COUNT = linear({"w0": 1, "w1": 2, "w3": -1, "w4": 1})
SIGNALS = {"dense": tangled, "count": COUNT, "clicks": "field:clicks"}
CLICKS = [3.0, 0.0, 1.0, 7.0, 2.0, 5.0, 4.0, 6.0]
WEIGHTS = {"dense": 1.0, "count": 0.5, "clicks": 0.1}
ROWS = pd.DataFrame(np.random.default_rng(0).normal(0, 2, (200, 3)), columns=list(SIGNALS))
MODEL = GradientBoostingRegressor(n_estimators=15, random_state=0).fit(ROWS, ROWS @ pd.Series(WEIGHTS))


def with_clicks(query, texts):
    return query, {f"d{at}": {"text": text, "clicks": CLICKS[at]} for at, text in enumerate(texts)}


def explain(instance, ranker, **options):
    return rankshap.explain(*with_clicks(*instance), ranker, analyzer=split, **options)


def table_of(pairs):
    return pd.DataFrame({"dense": tangled(pairs), "count": COUNT(pairs), "clicks": CLICKS[: len(pairs)]}, dtype=float)


def rrf(table):
    return (1 / (60 + rankdata(-table, axis=0))).sum(1).round(14)


def rescaled(table):
    return ((table - table.min()) / (table.max() - table.min()).replace(0, 1)) @ pd.Series(WEIGHTS)


def standardised(table):
    return ((table - table.mean()) / table.std(ddof=0).where(table.nunique() > 1, 1)) @ pd.Series(WEIGHTS)


def product(table):
    return table["dense"] * np.log(2 + table["clicks"]) + table["count"]


def second(pairs):
    return tangled([(f"{query} again", text) for query, text in pairs])


def second_on_lists(query, documents):
    return np.add(second([(query, text) for text in documents]), -0.05 * np.arange(len(documents)))


def cascade(first, rerank, depth=3):
    """`rerank` gets the positions that pass, best first."""
    passed = [at for at in np.argsort(-first, kind="stable") if (first > first[at]).sum() < depth]
    scores = np.array(rerank(passed))
    spacing = np.ptp(scores) / (len(passed) - 1) or 1
    after = scores.min() - spacing * (rankdata(-first) - len(passed))
    after[passed] = scores
    return after


RULES = {
    "rrf": (Stack(SIGNALS), rrf),
    "weights": (Stack(SIGNALS, WEIGHTS), lambda table: table @ pd.Series(WEIGHTS)),
    "minmax": (Stack(SIGNALS, WEIGHTS, normalise="minmax"), rescaled),
    "zscore": (Stack(SIGNALS, WEIGHTS, normalise="zscore"), standardised),
    "model": (Stack(SIGNALS, MODEL), MODEL.predict),
    "function of rows": (Stack(SIGNALS, product), product),
    "function of the list": (Stack(SIGNALS, rescaled), rescaled),
}
STACKS = {
    **{name: (stack, lambda pairs, rule=rule: rule(table_of(pairs))) for name, (stack, rule) in RULES.items()},
    "reranked": (
        Stack(SIGNALS).then(second, depth=3),
        lambda pairs: cascade(rrf(table_of(pairs)), lambda passed: second([pairs[at] for at in passed])),
    ),
    "reranked whole": (Stack(SIGNALS).then(second, depth=20), second),
    "reranked listwise": (
        Stack(SIGNALS).then(second_on_lists, depth=3),
        lambda pairs: cascade(
            rrf(table_of(pairs)), lambda passed: second_on_lists(pairs[0][0], [pairs[at][1] for at in passed])
        ),
    ),
    "nested": (
        Stack({"inner": Stack(SIGNALS), "second": second}, {"inner": 500, "second": 1}),
        lambda pairs: 500 * rrf(table_of(pairs)) + second(pairs),
    ),
}
SMALL = random_instance(2, words=5, documents=5)
MEDIUM = random_instance(3, words=12, documents=5, length=12)


@pytest.mark.parametrize("name", STACKS)
def test_a_stack_equals_brute_force(name):
    stack, plain = STACKS[name]
    for method, value in [("rankshap", None), ("rankingshap", kendall)]:
        expected = brute_force(*SMALL, lambda pairs: np.asarray(plain(pairs)), value)
        assert explain(SMALL, stack, method=method).attributions.to_dict() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", ["rrf", "minmax", "model", "function of rows", "reranked", "nested"])
def test_a_stack_keeps_the_fast_estimators(name):
    stack = STACKS[name][0]
    truth = explain(MEDIUM, stack, budget=2**13).attributions
    for estimator, budget, largest_error in [("surrogate", 150, 0.25), ("permutation", 3000, 0.25)]:
        found = explain(MEDIUM, stack, budget=budget, estimator=estimator)
        assert relative_error(found.attributions, truth) < largest_error
        assert found.attributions.sum() == pytest.approx(truth.sum())
        assert ((found.attributions - truth).abs() <= 1.96 * found.standard_errors).mean() >= 0.8


def test_each_signal_spends_no_more_than_the_budget():
    seen = {"first": 0, "second": 0}

    def counted(name, ranker):
        def score(pairs):
            seen[name] += len(pairs)
            return ranker(pairs)

        return score

    stack = Stack({"first": counted("first", tangled), "bm25": "bm25"}).then(counted("second", second), depth=3)
    found = explain(random_instance(0, words=40, documents=5, length=15), stack, budget=40)
    assert found.provenance["estimator"] == "surrogate"
    assert 150 < min(seen.values()) <= max(seen.values()) <= 40 * 5 and found.ranker_calls == sum(seen.values())


def test_a_stack_of_computed_signals_is_walked():
    query, documents = rankshap.example()
    documents = {key: {"text": text, "clicks": len(text)} for key, text in documents.items()}
    plain = rankshap.explain(query, documents, "bm25", budget=5000)
    stack = Stack({"bm25": "bm25", "clicks": "field:clicks"}, {"bm25": 2, "clicks": 0})
    found = rankshap.explain(query, documents, stack, budget=5000)
    np.testing.assert_allclose(found.attributions, plain.attributions, atol=1e-12)
    assert found.ranker_calls == plain.ranker_calls


def test_a_stack_of_computed_signals_keeps_a_budget_that_is_too_small_for_walks():
    query, documents = rankshap.example()
    documents = {key: {"text": text, "clicks": len(text)} for key, text in documents.items()}
    found = rankshap.explain(query, documents, Stack({"bm25": "bm25", "clicks": "field:clicks"}), budget=30)
    assert found.provenance["estimator"] == "surrogate" and 250 < found.ranker_calls <= 300


def shapley(names, scores_of, value):
    full, m = scores_of(set(names)), len(names)
    worth = {
        frozenset(kept): value(list(scores_of(set(kept))), np.asarray(full))
        for size in range(m + 1)
        for kept in combinations(names, size)
    }
    return {
        name: sum(
            (worth[kept | {name}] - worth[kept]) / (m * math.comb(m - 1, len(kept)))
            for kept in worth
            if name not in kept
        )
        for name in names
    }


VALUES = [("rankshap", lambda scores, full: ndcg(scores, full - full.min())), ("rankingshap", kendall)]


@pytest.mark.parametrize("name", [*RULES, "reranked"])
def test_attribution_to_signals_equals_brute_force(name):
    pairs = [(SMALL[0], text) for text in SMALL[1]]
    table = table_of(pairs).assign(reranker=second(pairs))

    def scores_of(kept):
        seen = table.assign(**{signal: table[signal].mean() for signal in table if signal not in kept})
        if name in RULES:
            return RULES[name][1](seen[list(SIGNALS)])
        return cascade(rrf(seen[list(SIGNALS)]), lambda passed: seen["reranker"][passed])

    names = list(SIGNALS if name in RULES else table)
    for method, value in VALUES:
        found = explain(SMALL, STACKS[name][0], by="signals", method=method)
        assert found.attributions.to_dict() == pytest.approx(shapley(names, scores_of, value), abs=1e-9)
        assert found.provenance["estimator"] == "exact"
    reached = rankdata(-rrf(table[list(SIGNALS)]), "min") <= 3
    np.testing.assert_allclose(found.signals[reached], table[names][reached])


PRODUCTS = {
    "p1": {"title": "w0 w2", "body": "w1 w3", "clicks": 1, "stocked": True, "added": datetime.date(2020, 1, 2)},
    "p2": {"title": "w3", "body": "w0 w0 w4", "clicks": 9, "stocked": False, "added": datetime.date(2021, 3, 4)},
    "p3": {"title": "", "body": "w2 w1", "clicks": 4, "stocked": True, "added": datetime.date(2021, 3, 4)},
}


def shop(query, fields):
    titles, bodies = (np.array(tangled([(query, each[name]) for each in fields])) for name in ("title", "body"))
    extras = [0.1 * each["clicks"] + 0.5 * each["stocked"] + 0.2 * (each["added"].year - 2020) for each in fields]
    return 2 * titles + bodies + extras


SHOP_RANKERS = [
    lambda query, documents: shop(query, [each.fields for each in documents]),
    lambda pairs: [shop(query, [document.fields])[0] for query, document in pairs],
]


@pytest.mark.parametrize("ranker", SHOP_RANKERS, ids=["list", "pairs"])
def test_attribution_to_fields_equals_brute_force(ranker):
    absent = {"title": "", "body": "", "clicks": 14 / 3, "stocked": True, "added": datetime.date(2021, 3, 4)}

    def scores_of(kept):
        return shop(
            "w0", [{name: each[name] if name in kept else absent[name] for name in each} for each in PRODUCTS.values()]
        )

    for method, value in VALUES:
        found = rankshap.explain("w0", PRODUCTS, ranker, method, by="fields")
        assert found.attributions.to_dict() == pytest.approx(shapley(list(absent), scores_of, value), abs=1e-12)


@pytest.mark.parametrize("ranker", SHOP_RANKERS, ids=["list", "pairs"])
def test_masking_words_reaches_every_text_field_and_no_other_value(ranker):
    def scores_of(kept):
        def mask(text):
            return " ".join(word for word in text.split() if word in kept)

        return shop(
            mask("w0"), [each | {name: mask(each[name]) for name in ("title", "body")} for each in PRODUCTS.values()]
        )

    expected = shapley([f"w{number}" for number in range(5)], scores_of, VALUES[0][1])
    for documents in (PRODUCTS, pd.DataFrame(PRODUCTS).T, [{"id": key, **each} for key, each in PRODUCTS.items()]):
        found = rankshap.explain("w0", documents, ranker, analyzer=split)
        assert found.attributions.to_dict() == pytest.approx(expected, abs=1e-12)
        assert found.documents == {"p1": "w0 w2 w1 w3", "p2": "w3 w0 w0 w4", "p3": "w2 w1"}


def test_which_fields_are_text():
    table = pd.DataFrame(
        {"qid": "1", "query": "cat", "docno": ["a", "b"], "title": ["Cats", None], "text": "purr", "lang": "en"}
    )
    texts = [
        rankshap.explain("cat", documents, "bm25", "random", **options).documents
        for documents, options in [
            (table, {}),
            (table.astype({"lang": "category"}), {}),
            (table, {"text_fields": ["text", "title"]}),
        ]
    ]
    assert texts == [
        {"a": "Cats purr en", "b": "purr en"},
        {"a": "Cats purr", "b": "purr"},
        {"a": "purr Cats", "b": "purr"},
    ]


def test_clicks_put_one_document_above_another_against_both_text_models(tmp_path):
    documents = {"A": {"text": "w2 w5", "clicks": 90}, "B": {"text": "w1 w0", "clicks": 1}}
    stack = Stack({"count": COUNT, "bm25": "bm25", "clicks": "field:clicks"}, {"count": 1, "bm25": 1, "clicks": 0.05})
    found = rankshap.explain("w0", documents, stack, by="signals")
    reasons = found.why_above("A", "B")["attribution"]
    assert reasons["clicks"] > 0 > max(reasons["count"], reasons["bm25"]) and found.without("clicks").index[0] == "B"
    for words in (found.words_of("count"), rankshap.explain("w0", documents, stack, signal="count")):
        assert words.attributions.equals(rankshap.explain("w0", documents, COUNT).attributions)
    found.save(tmp_path / "e.json")
    loaded = rankshap.load(tmp_path / "e.json")
    assert loaded.signals.equals(found.signals) and loaded.documents["A"].fields == documents["A"]
    assert loaded.without("clicks", ranker=stack).equals(found.without("clicks"))


def test_a_saved_explanation_keeps_its_fields_and_can_ask_the_ranker_again(tmp_path):
    def titles(query, documents):
        return tangled([(query, each.fields["title"]) for each in documents])

    found = rankshap.explain("w0", PRODUCTS, titles)
    found.save(tmp_path / "e.json")
    loaded = rankshap.load(tmp_path / "e.json")
    assert loaded.documents["p2"].fields == PRODUCTS["p2"] | {"added": "2021-03-04"}
    assert loaded.without("w2", ranker=titles).equals(found.without("w2"))


@pytest.mark.parametrize("name", STACKS)
@pytest.mark.parametrize("by", ["words", "signals", "fields"])
def test_the_top_of_a_longer_list_keeps_the_stacks_real_order(name, by):
    stack, plain = STACKS[name]
    query, texts = random_instance(7, words=5, documents=8)
    real = pd.Series(np.asarray(plain([(query, text) for text in texts])), [f"d{at}" for at in range(8)])
    last = real.idxmin()
    found = explain((query, texts), stack, size=2, include=[last], by=by)
    ranks = real.rank(ascending=False, method="min")
    assert [ranks[doc_id] for doc_id in found.order] == [found.rank_of(doc_id) for doc_id in found.order]
    assert sorted(found.ranks.values()) == [*sorted(ranks)[:2], ranks[last]]
    assert found.scores.rank().equals(real[found.scores.index].rank())


def test_each_signal_is_bound_to_what_it_reads_itself():
    seen = set()

    class Short(type(make_ranker(tangled))):
        def cut(self, query, documents):
            return query, [text[:3] for text in documents]

    short = Short(lambda pairs: seen.update(" ".join(text for _, text in pairs).split()) or tangled(pairs))
    found = rankshap.explain("w0", ["w1 w8", "w2 w9"], Stack({"short": short, "long": tangled}), analyzer=split)
    assert seen == {"w1", "w2"} and "w9" in found.attributions


def test_a_yaml_file_describes_a_stack(tmp_path):
    (path := tmp_path / "stack.yaml").write_text(
        "signals:\n  dense: helpers:tangled\n  bm25: {type: bm25, b: 1}\n  clicks: field:clicks\n"
        "combine: {dense: 1, bm25: 2, clicks: 0.1}\nthen:\n  - {name: last, ranker: 'test_stacks:second', depth: 3}\n"
    )
    signals = {"dense": tangled, "bm25": make_ranker("bm25", b=1), "clicks": "field:clicks"}
    stack = Stack(signals, {"dense": 1, "bm25": 2, "clicks": 0.1}).then(second, 3, "last")
    assert explain(SMALL, path).attributions.equals(explain(SMALL, stack).attributions)


@pytest.mark.parametrize(
    "build, cause",
    [
        (lambda: Stack(SIGNALS, {**WEIGHTS, "clikcs": 1}), r"unknown signal 'clikcs' \(did you mean 'clicks'"),
        (lambda: Stack(SIGNALS, {"dense": 1}), "the signal 'count' has no weight"),
        (lambda: Stack(SIGNALS, lambda table: table["age"]), "unknown signal in the rule '<lambda>': 'age'"),
        (lambda: Stack({"odd": 3}), "the stack's signal 'odd': a ranker is"),
        (lambda: Stack({"age": "field:age"}), "document 'd.' has no value for the field 'age'"),
        (lambda: Stack({"text": "field:text"}), "the field 'text' of document 'd.' must be a number"),
        (lambda: Stack(SIGNALS, lambda table: table), r"rule '<lambda>' must return one score .* shape \(5, 3\)"),
        (lambda: Stack(SIGNALS, lambda table: 1.0), r"rule '<lambda>' must return one score .* shape \(\)"),
        (lambda: Stack(SIGNALS, "rff"), "did you mean 'rrf'"),
        (lambda: Stack(SIGNALS).then(second, 0), "depth must be"),
        (lambda: Stack(SIGNALS).signal("bm25"), "unknown signal 'bm25'"),
    ],
)
def test_a_faulty_stack_gets_an_error_that_names_the_fault(build, cause):
    with pytest.raises(rankshap.RankshapError, match=cause):
        explain(SMALL, build())


def test_only_a_stack_has_signals():
    with pytest.raises(rankshap.InputError, match="only a stack has signals, and 'bm25' is none"):
        explain(SMALL, "bm25", by="signals")
