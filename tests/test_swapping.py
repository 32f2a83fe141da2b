"""What if? And what would it take to swap two documents?"""

import threading
from itertools import combinations

import numpy as np
import pytest
from helpers import linear, random_instance, tangled
from hypothesis import given
from hypothesis import strategies as st
from mock_service import running, texts_of
from test_edits import RANKERS, SHOP, Counted, by_place

import rankshap
from rankshap.edits.edit import Edit
from rankshap.edits.ranked_list import RankedList
from rankshap.edits.search import Search
from rankshap.edits.swapping import how_to_swap
from rankshap.features.given import read_documents

QUICK = {"method": "random", "budget": 1}  # these questions use none of the attributions


def afresh(ranker, query, documents):
    scores = rankshap.make_ranker(ranker).rank(query, read_documents(documents))
    return dict(zip(documents, scores))


@pytest.mark.parametrize("name", RANKERS)
def test_what_if_ranks_among_all_the_candidates_live_and_saved(name, tmp_path):
    query, texts = random_instance(3, documents=9)
    documents = {f"d{at}": text for at, text in enumerate(texts)}
    found = rankshap.explain(query, documents, RANKERS[name], size=3, **QUICK)
    changes = {found.order[0]: "w7 w7"}
    expected = afresh(RANKERS[name], "w5", documents | changes)
    table = found.what_if(query="w5", documents=changes)
    assert dict(table["score"]) == pytest.approx({doc_id: expected[doc_id] for doc_id in found.order})
    assert table["score"].is_monotonic_decreasing and table["rank"].iloc[0] == 1
    assert found.what_if().equals(found.without())
    found.save(tmp_path / "e.json")
    loaded = rankshap.load(tmp_path / "e.json")
    assert loaded.what_if("w5", changes, ranker=RANKERS[name], candidates=documents).equals(table)
    assert loaded.without("w0", ranker=RANKERS[name], candidates=documents).equals(found.without("w0"))
    if name == "pairs":
        assert loaded.what_if("w5", changes, ranker=RANKERS[name]).equals(table)
    else:
        with pytest.raises(rankshap.InputError, match="pass those as candidates="):
            loaded.what_if("w5", changes, ranker=RANKERS[name])


@pytest.mark.parametrize("by", ["words", "signals", "fields"])
def test_what_if_a_field_were_different(by):
    stack = rankshap.Stack({"bm25": "bm25", "clicks": "field:clicks"}, {"bm25": 1, "clicks": 0.02})
    found = rankshap.explain("electric kettle", SHOP, stack, by=by, **QUICK)
    table = found.what_if(documents={"p2": {"clicks": 20}})
    assert dict(table["score"] - table["score_before"]) == pytest.approx({"p1": 0, "p2": -2, "p3": 0})
    assert found.what_if(edit=Edit.set_field("clicks", 0)).index[0] == "p1"


@pytest.mark.parametrize("size", [None, 3])
def test_bm25_as_a_stage_takes_its_statistics_from_all_the_candidates(size):
    query, documents = rankshap.example()
    stack = rankshap.Stack({"first": tangled}).then("bm25", depth=4)
    expected = dict(zip(documents, rankshap.make_ranker("bm25", collection=documents).rank(query, documents.values())))
    found = rankshap.explain(query, documents, stack, size=size, **QUICK)
    for scores in [found.scores, found.what_if()["score"], afresh(stack, query, documents)]:
        assert [scores[doc_id] for doc_id in found.order[:3]] == pytest.approx([*map(expected.get, found.order[:3])])


def test_dropping_a_word_everywhere_is_what_without_does():
    found = rankshap.explain(*rankshap.example(), "bm25", **QUICK)
    table = found.what_if(edit=Edit.drop("jaguars", where="both"))
    assert table.to_numpy() == pytest.approx(found.without("jaguar").to_numpy())


@given(st.integers(0, 999), st.sampled_from(sorted(RANKERS)))
def test_every_swap_holds_on_the_ranker_and_keeps_to_its_lever(seed, name):
    query, texts = random_instance(seed, documents=5)
    documents = dict(enumerate(texts))
    before = afresh(RANKERS[name], query, documents)
    _, upper, _, lower, _ = sorted(before, key=before.get, reverse=True)
    for swap in how_to_swap(RankedList(query, texts, RANKERS[name]), upper, lower, budget=20):
        after = afresh(RANKERS[name], swap.query, swap.documents)
        assert after[lower] > after[upper]
        assert (swap.lower_score, swap.upper_score) == pytest.approx((after[lower], after[upper]))
        changed = [doc_id for doc_id in documents if swap.documents[doc_id] != documents[doc_id]]
        assert changed == list(swap.changed) == {"query": [], "lower": [lower], "upper": [upper]}[swap.lever]
        assert (swap.query != query) == (swap.lever == "query")
        assert sum(swap.edits[1:], swap.edits[0]).apply(query, read_documents(texts)) == (
            swap.query,
            list(swap.documents.values()),
        )


def test_each_lever_finds_its_planted_cause_and_a_word_before_its_sentence():
    weights = linear({"spam": -5, "gold": 2, "silver": 2, "sell": 4.5})

    def ranker(pairs):
        return [score + 9 * ("tea" in query and "tea" in text) for score, (query, text) in zip(weights(pairs), pairs)]

    documents = {"up": "Much gold here. And silver too. Bye now.", "low": "We sell tea. Any spam is rare."}
    found = rankshap.explain("hot drinks", documents, ranker, **QUICK)
    assert [(swap.lever, str(swap)) for swap in found.how_to_swap("up", "low")] == [
        ("query", 'add "tea" to the query'),
        ("lower", 'drop "spam" from document low'),
    ]
    (swap,) = rankshap.explain("hot", documents | {"low": "gold"}, ranker, **QUICK).how_to_swap("up", "low")
    assert str(swap) == 'drop "gold" from document up, and drop "silver" from document up'


@given(st.integers(0, 9999))
def test_the_search_succeeds_wherever_greedy_does_and_finds_any_single_move(seed):
    count = 12
    rng = np.random.default_rng(seed)
    effects = np.triu(rng.normal(size=(count, count)))
    start = -rng.uniform(1, 7)

    def gap(chosen):
        return start + effects[np.ix_(*[sorted(chosen)] * 2)].sum() if chosen else start

    greedy = frozenset()
    while len(greedy) < 3 and gap(greedy) <= 0:
        greedy = max((greedy | {move} for move in range(count) if move not in greedy), key=gap)
    found = Search(gap, [[]] * count, 3, 300).run()
    assert found is not None or gap(greedy) <= 0
    if found is not None:
        assert gap(found) > 0 and len(found) <= 3
        assert all(gap(fewer) <= 0 for fewer in combinations(found, len(found) - 1))
        assert len(found) == 1 or len(greedy) > 1


def test_a_search_keeps_to_its_budget_and_scores_one_pair_a_trial():
    counted = Counted(linear({"gold": 100}))
    lower = " ".join(f"w{number}" for number in range(200))
    ranked = RankedList("q", ["gold", lower, *(f"other {number}" for number in range(30))], counted)
    assert ranked.is_pointwise()
    before = counted.pairs
    assert how_to_swap(ranked, 0, 1, "lower", budget=50) == []
    assert counted.pairs - before == 50


def test_a_document_is_lifted_into_a_stage_that_it_had_not_reached():
    stack = rankshap.Stack({"bm25": "bm25"}).then(linear({"best": 1}), depth=2)
    documents = {"a": "green tea", "b": "some more tea", "c": "the best", "d": "coffee"}
    (swap,) = rankshap.explain("green tea", documents, stack, size=2, **QUICK).how_to_swap("a", "c", levers="lower")
    assert (str(swap), swap.documents["c"]) == ('add "green" to document c', "green the best")


def test_edits_that_change_no_rank_alone_are_combined_under_fusion():
    harmful = {"w17": -1, "w23": -1, "w31": -1}
    documents = ["one", " ".join(f"w{number}" for number in range(40)), "other"]
    stack = rankshap.Stack({"words": linear({**harmful, "one": -0.5, "other": -9})})
    (swap,) = how_to_swap(RankedList("q", documents, stack), 0, 1, "lower")
    assert set(documents[1].split()) - set(swap.documents[1].split()) == set(harmful)


def test_noise_is_not_taken_for_a_swap():
    rng = np.random.default_rng(0)
    ranked = RankedList(*random_instance(0), lambda query, documents: rng.random(len(documents)))
    assert how_to_swap(ranked, int(ranked.scores.argmax()), int(ranked.scores.argmin()), budget=30) == []


def test_an_endpoint_gets_only_the_edited_pairs_and_cuts_them_itself(monkeypatch, tmp_path):
    with running(monkeypatch, tmp_path) as service:
        service.score = linear({"spam": -2, "gold": 1})
        service.limit = 9
        documents = ["gold tin", "spam a b gold gold c d e f g h", *(f"other {number}" for number in range(20))]
        ranked = RankedList("q", documents, service.url)
        assert ranked.is_pointwise()
        service.take_count()
        (swap,) = how_to_swap(ranked, 0, 1, "lower")
        assert (swap.documents[1], swap.lower_score) == ("a b gold gold c d e f g h", 2)
        assert not any("other" in text for body in service.answered for text in texts_of(body))


def test_deleting_a_whole_text_is_no_answer():
    assert how_to_swap(RankedList("q", ["gold", "tin"], linear({"gold": 2, "tin": 1})), 0, 1) == []


def test_a_search_can_be_cancelled():
    cancel = threading.Event()

    def rank(query, documents):
        if query != "w0 w1":
            cancel.set()
        return [-at for at in range(len(documents))]

    with pytest.raises(rankshap.Cancelled):
        rankshap.explain(*random_instance(0), rank, **QUICK).how_to_swap(0, 1, cancel=cancel)


def test_a_bad_question_is_refused_by_its_cause(tmp_path):
    query, texts = random_instance(0)
    found = rankshap.explain(query, texts, tangled, **QUICK)
    best, second = found.order[:2]
    found.save(tmp_path / "e.json")
    loaded = rankshap.load(tmp_path / "e.json")
    attempts = {
        "above .* already": lambda: found.how_to_swap(second, best),
        "two different": lambda: found.how_to_swap(best, str(best)),
        "unknown lever 'querry'": lambda: found.how_to_swap(best, second, levers="querry"),
        "most_edits must be": lambda: found.how_to_swap(best, second, most_edits=0),
        "pass ranker=": lambda: loaded.how_to_swap(best, second),
        "does not give the saved scores": lambda: loaded.what_if("w1", ranker=by_place),
        "lack the explained document '3'": lambda: loaded.what_if("w1", ranker=tangled, candidates=texts[:3]),
        "must be an Edit": lambda: found.what_if(edit="w1"),
    }
    for cause, attempt in attempts.items():
        with pytest.raises(rankshap.InputError, match=cause):
            attempt()


def test_the_command_finds_a_stacks_other_candidates(cli, tmp_path):
    (tmp_path / "s.yaml").write_text("signals: {a: bm25, b: {type: bm25, b: 1.0}}")
    origin = ["--dataset", "embedded", "--ranker", "s.yaml"]
    cli("explain", *origin, *"--query-id 1 --size 3 --depth 20 --include p001 --method random -o e.json".split())
    saved = rankshap.load("e.json")
    upper, lower = saved.order[:2]
    report = cli("show", "e.json", *origin, "--swap", upper, lower)
    assert f'in autumn?" from document {upper}\n  Then {lower} scores {2 / 61:.6g}' in report
    table = cli("show", "e.json", *origin, "--new-text", upper, "[red]nothing", "--new-field", lower, "text", "12")
    assert {line.split()[0] for line in table.splitlines()[1:2]}.isdisjoint([upper, lower])
    with pytest.raises(SystemExit, match="--dataset or --docs"):
        cli("show", "e.json", "--ranker", "s.yaml", "--new-query", "jaguar")
