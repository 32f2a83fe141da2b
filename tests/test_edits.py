"""Edits, and lists that are ranked again after them."""

import json

import numpy as np
import pytest
import scipy.special
from helpers import random_instance, tangled
from hypothesis import given
from hypothesis import strategies as st

import rankshap
from rankshap.edits.edit import Edit
from rankshap.edits.ranked_list import RankedList
from rankshap.features.given import read_documents

SHOP = {
    "p1": {"title": "Kettles", "body": "An electric kettle boils water. Buy now!", "clicks": 4},
    "p2": {"title": "Pans", "body": "Boil water in a pan if you have no kettle.", "clicks": 120},
    "p3": {"title": "", "body": "Vinegar removes scale from a kettle. BUY, now", "clicks": 15},
}


class Counted:
    def __init__(self, function=tangled):
        self.function = function
        self.pairs = 0

    def __call__(self, pairs):
        self.pairs += len(pairs)
        return self.function(pairs)


def softmax(pairs):
    return scipy.special.softmax(tangled(pairs))


def by_place(query, documents):
    return [score / (1 + at) for at, score in enumerate(tangled([(query, text) for text in documents]))]


def edited(edit, text, query="q"):
    return str(edit.apply(query, read_documents([text]))[1][0])


@pytest.mark.parametrize(
    ("edit", "text", "expected"),
    [
        (Edit.drop("kettle"), "Kettles, a KETTLE and a kettledrum", "a and a kettledrum"),
        (Edit.drop("buy now"), "Buy tea. BUY, now! Or now", "Buy tea. Or now"),
        (Edit.drop("wi-fi"), "No Wi-Fi here, no wi", "No here, no wi"),
        (Edit.drop("C"), "C++ and C", "C++ and"),
        (Edit.drop("a a", "b"), "a a a b c", "c"),
        (Edit.drop("天気"), "東京の天気です", "東京のです"),
        (Edit.drop("absent"), " naïve  café\t", " naïve  café\t"),
        (Edit.cut(r"\[\d+\]"), "Fast[1] cats[22].", "Fast cats."),
        (Edit.prefix("passage: "), "Tea", "passage: Tea"),
        (Edit.append("tea"), "", "tea"),
        (Edit.keep_first(2), "One, two three", "One, two"),
        (Edit.drop("a") + Edit.append("a"), "a b", "b a"),
        (Edit("echo", document=lambda query, text: f"{query} {text}"), "b", "q b"),
    ],
    ids=str,
)
def test_what_an_edit_does_to_a_text(edit, text, expected):
    assert edited(edit, text) == expected


def test_an_edit_keeps_ids_and_fields_apart():
    edit = Edit.drop("buy now", "kettle", where="both") + Edit.prefix("> ") + Edit.set_field("clicks", 0)
    query, documents = edit.apply("electric kettle", read_documents(SHOP))
    assert query == "electric"
    assert {document.id: document.fields for document in documents} == {
        "p1": {"title": "", "body": "> An electric boils water.", "clicks": 0},
        "p2": {"title": "> Pans", "body": "Boil water in a pan if you have no", "clicks": 0},
        "p3": {"title": "", "body": "> Vinegar removes scale from a", "clicks": 0},
    }


def test_a_new_text_goes_to_the_field_that_it_changes():
    seen = {}

    def rank(query, documents):
        seen.update({document.id: document.fields for document in documents})
        return [0] * len(documents)

    ranked = RankedList("kettle", SHOP, rank)
    ranked.rescore(documents={"p2": "Pans Boil eggs.", "p1": "Urns An electric kettle boils water. Buy now!"})
    assert seen["p2"] == {**SHOP["p2"], "body": "Boil eggs."}
    assert seen["p1"] == {**SHOP["p1"], "title": "Urns"}
    with pytest.raises(rankshap.InputError, match="title, body.*by name"):
        ranked.rescore(documents={"p1": "Something else"})


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: Edit.drop(), "name a word"),
        (lambda: Edit.drop(" "), "not empty"),
        (lambda: Edit.drop(["a"]), "must be a text"),
        (lambda: Edit.drop("a", where="query"), "did you mean 'queries'"),
        (lambda: Edit.cut("("), "no regular expression"),
        (lambda: Edit.keep_first(0), "at least 1"),
        (lambda: Edit("idle"), "needs a name, and a function"),
        (lambda: edited(Edit.of_text("forgetful", lambda text: None), "a"), "'forgetful' must return a text"),
        (lambda: RankedList("q", SHOP, "bm25").rescore(documents={"p9": "a"}), "unknown document 'p9'"),
        (lambda: RankedList("q", SHOP, "bm25").rescore(documents={"p1": {"titel": "a"}}), "did you mean 'title'"),
        (lambda: RankedList("q", SHOP, "bm25").rescore(documents=["a"]), "mapping from id"),
        (lambda: RankedList("q", SHOP, "bm25").rescore(query=3), "must be a string"),
    ],
)
def test_a_bad_edit_is_refused_by_its_cause(attempt, cause):
    with pytest.raises(rankshap.InputError, match=cause):
        attempt()


RANKERS = {
    "pairs": tangled,
    "softmax": softmax,
    "list": by_place,
    "fusion": rankshap.Stack({"a": tangled, "b": softmax}),
    "cascade": rankshap.Stack({"a": tangled}).then(by_place, depth=3),
    "nested": rankshap.Stack({"inner": rankshap.Stack({"a": tangled, "b": by_place}), "c": tangled}),
}


@given(st.integers(0, 999), st.sampled_from(sorted(RANKERS)))
def test_remembered_scores_are_those_of_ranking_afresh(seed, name):
    query, texts = random_instance(seed, documents=8)
    ranker = rankshap.make_ranker(RANKERS[name])
    ranked = RankedList(query, texts, ranker)
    for edit in [Edit.drop("w3"), Edit.drop("w0", where="both"), Edit.append("w1", "queries"), Edit.drop("w3")]:
        assert ranked.under(edit) == pytest.approx(ranker.rank(*edit.apply(query, read_documents(texts))))


def test_only_the_changed_pairs_are_scored_again():
    query, texts = random_instance(0, words=40, documents=30)
    first, stage = Counted(), Counted()
    ranked = RankedList(query, texts, rankshap.Stack({"first": first}).then(stage, depth=30))
    ranked.rescore(documents={0: "w1"})
    assert ranked.calls == first.pairs + stage.pairs
    before = first.pairs
    ranked.rescore(documents={1: "w2", 2: "w3"})
    ranked.rescore(documents={1: "w2"})
    assert first.pairs == before + 2


def test_bm25_keeps_the_statistics_of_the_unedited_documents():
    query, documents = rankshap.example()
    changes = dict.fromkeys(list(documents)[:5], "jaguar jaguar")
    frozen = rankshap.make_ranker("bm25", collection=documents)
    expected = frozen([(query, text) for text in (documents | changes).values()])
    for ranker in ["bm25", rankshap.Stack({"bm25": "bm25"}, {"bm25": 1})]:
        assert RankedList(query, documents, ranker).rescore(documents=changes) == pytest.approx(expected)


def test_other_weights_and_known_scores_cost_no_call():
    counted = Counted()
    text = rankshap.make_ranker(counted)

    def stack(weight):
        return rankshap.Stack({"text": text, "clicks": "field:clicks"}, {"text": 1, "clicks": weight})

    ranked = RankedList("kettle", SHOP, stack(1))
    expected = ranked.signals["text"] + 0.5 * np.array([4, 120, 15])
    assert ranked.with_ranker(stack(0.5)).scores == pytest.approx(expected.to_numpy())
    resumed = RankedList("kettle", SHOP, stack(1), known=json.loads(json.dumps(ranked.known)))
    assert resumed.scores.tolist() == ranked.scores.tolist()
    assert counted.pairs == len(SHOP)
