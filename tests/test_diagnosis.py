"""`diagnose` on small made-up runs, in each of which the fault is known."""

import json
import threading
from pathlib import Path

import ir_measures
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from helpers import brute_force
from mock_service import running

import rankshap
from rankshap import Cancelled, InputError, Stack
from rankshap.diagnosis.confirming import corrected
from rankshap.diagnosis.journal import journal_in
from rankshap.evaluation.judged import paired_change
from rankshap.rankers.base import Alternative, Traits
from rankshap.rankers.pairs import PairRanker
from rankshap.rankers.scorers import Cost
from rankshap.views.diagnosis_text import diagnosis_text

FILLER = "lake hill road barn mill gate pond wood".split()
SPAM = ["cheap", "bonus", "hurry"]
MENU = "Home shop about contact login cookies terms."


class Scoring(PairRanker):
    """Counts the query's words, and adds a bonus. It is cheap, so that pairs are explained without a surrogate."""

    name = "scoring"
    traits = Traits(Cost.CHEAP, pointwise=True)

    def __init__(self, bonus=lambda query, text: 0, limit=None):
        self.bonus = bonus
        self.limit = limit
        self.pairs = 0

    def cut(self, query, documents):
        return query, [text[: self.limit] for text in documents]

    def score_encoded(self, inputs, rounded):
        self.pairs += len(inputs)
        return [sum(map(text.count, query.split())) + self.bonus(query, text) for query, text in inputs]

    def alternatives(self):
        return [Alternative("limit", self.limit, 500, lambda: Scoring(self.bonus, 500), reads_more=True)]


def made_up(spoil=lambda query, text, rng: text, queries=18, documents=14):
    """Three documents of each query are relevant and name its topic. `spoil` changes three of the others."""
    rng = np.random.default_rng(0)
    lists = {}
    qrels = {}
    for number in range(queries):
        query = f"topic{number}a topic{number}b"
        texts = [" ".join(rng.choice(FILLER, 2, replace=False)) + f" x{number}n{at}." for at in range(documents)]
        texts[:3] = [f"{text[:-1]} topic{number}a." for text in texts[:3]]
        texts[3:6] = [spoil(query, text, rng) for text in texts[3:6]]
        doc_ids = [f"d{number}-{at}" for at in rng.permutation(documents)]
        lists[f"q{number}"] = (query, dict(zip(doc_ids, texts)))
        qrels[f"q{number}"] = {doc_id: int(at < 3) for at, doc_id in enumerate(doc_ids)}
    return lists, qrels


def spammed(query, text, rng):
    return " ".join([*rng.choice(SPAM, 2, replace=False), text])


def likes_spam(query, text):
    return 3 * any(word in text for word in SPAM)


def with_clicks(lists, qrels):
    def clicked(query_id, doc_id, text):
        return {"text": text, "clicks": 0 if qrels[query_id][doc_id] else int(doc_id.split("-")[1])}

    return {
        key: (query, {doc_id: clicked(key, doc_id, text) for doc_id, text in texts.items()})
        for key, (query, texts) in lists.items()
    }


def first_harm(diagnosis):
    found = diagnosis.findings[0]
    assert found.harms and found.effect.ci_low > 0
    return found


@pytest.fixture(scope="module")
def spam(tmp_path_factory):
    lists, qrels = made_up(spammed)
    folder = tmp_path_factory.mktemp("site")
    return rankshap.diagnose(lists, Scoring(likes_spam), qrels, out_dir=folder), folder, lists, qrels


def test_cues_that_stand_in_for_each_other_are_one_finding(spam):
    diagnosis, *_ = spam
    found = first_harm(diagnosis)
    assert (found.kind, sorted(found.subject.split(", "))) == ("cues", sorted(SPAM))
    assert found.leans and found.moved.ci_low > 0
    assert not any(each.kind == "word" for each in diagnosis.findings)  # dropping one alone changes nothing
    assert all(each.rank_after > each.rank_before and each.excerpt.split()[0] in SPAM for each in found.examples)


def test_the_effect_is_that_of_ir_measures_on_the_held_out_queries_alone(spam):
    diagnosis, _, lists, qrels = spam
    held_out = [query_id for query_id, query in diagnosis.queries.items() if query.held_out]

    def ndcg(ranker, query_ids):
        run = {}
        for query_id in query_ids:
            query, texts = lists[query_id]
            run[query_id] = dict(zip(texts, ranker([(query, text) for text in texts.values()]).tolist()))
        return ir_measures.calc_aggregate([ir_measures.nDCG @ 10], {key: qrels[key] for key in run}, run).popitem()[1]

    found = diagnosis.findings[0]
    assert found.queries == len(held_out) == 12
    assert found.effect.mean == pytest.approx(ndcg(Scoring(), held_out) - ndcg(Scoring(likes_spam), held_out))
    assert diagnosis.value == pytest.approx(ndcg(Scoring(likes_spam), lists))
    assert {example.query_id for example in found.examples} <= set(held_out)


def test_a_cue_that_only_the_suggesting_queries_suffer_from_is_not_reported(spam):
    diagnosis, _, lists, qrels = spam
    clean, _ = made_up(lambda query, text, rng: spammed(query, text, rng) and text)
    mixed = {key: lists[key] for key, query in diagnosis.queries.items() if not query.held_out}
    for key in lists.keys() - mixed.keys():  # here the cues stand in the relevant documents
        query, texts = clean[key]
        mixed[key] = (
            query,
            {each: f"cheap bonus hurry {text}" if qrels[key][each] else text for each, text in texts.items()},
        )
    again = rankshap.diagnose(mixed, Scoring(likes_spam), qrels, worst=0)
    assert not any(found.harms for found in again.findings)
    assert any(found.kind == "cues" and found.queries for found in [*again.findings, *again.unconfirmed])


def test_an_explained_pair_has_the_values_of_brute_force():
    texts = {"poor": "cheap bonus cat", "good": "cat dog"}
    ranker = Scoring(likes_spam)
    diagnosis = rankshap.diagnose({1: ("cat dog", texts)}, ranker, {1: {"poor": 0, "good": 1}})
    (pair,) = diagnosis.queries["1"].pairs
    expected = brute_force("cat dog", list(texts.values()), ranker, lambda scores, _: np.sign(scores[0] - scores[1]))
    assert (pair.upper, pair.lower) == ("poor", "good")
    assert dict(zip(pair.terms["word"], pair.terms["attribution"])) == pytest.approx(expected)
    assert not diagnosis.findings and "0 held-out queries" in diagnosis.notes[0]


def test_the_interval_is_widened_for_the_number_of_tests():
    gains = np.random.default_rng(0).normal(0.3, 1, 25)
    interval, p_value = corrected(paired_change(np.zeros(25), gains), share=1 / 4)
    peer = scipy.stats.ttest_1samp(gains, 0)
    assert interval[1:] == pytest.approx(tuple(peer.confidence_interval(1 - 0.05 / 4)))
    assert p_value == pytest.approx(min(4 * peer.pvalue, 1))


def test_shuffled_judgments_leave_the_leaning_and_no_harm(spam):
    _, _, lists, qrels = spam
    rng = np.random.default_rng(0)
    shuffled = {key: dict(zip(grades, rng.permutation(list(grades.values())))) for key, grades in qrels.items()}
    findings = rankshap.diagnose(lists, Scoring(likes_spam), shuffled, worst=0).findings
    assert findings[0].leans and not any(found.harms for found in findings)


def test_without_judgments_there_is_only_leaning():
    lists, _ = made_up(lambda query, text, rng: f"cheap {text}")
    diagnosis = rankshap.diagnose(lists, Scoring(likes_spam), worst=0)
    table = diagnosis.findings_table()
    assert list(table.iloc[0][["kind", "subject", "leans"]]) == ["word", "cheap", True]
    assert table["effect"].isna().all() and not table["harms"].any()
    assert diagnosis.loss is None and not diagnosis.triples()


def test_a_word_that_counts_only_toward_the_length_is_no_leaning():
    lists, _ = made_up(lambda query, text, rng: f"cheap {text}")
    diagnosis = rankshap.diagnose(lists, Scoring(lambda query, text: -0.1 * len(text.split())), worst=0)
    assert [found.kind for found in diagnosis.findings] == ["length"]
    assert {found.moved.mean for found in diagnosis.unconfirmed if found.kind == "word"} == {0}


def test_a_word_is_no_cue_where_the_query_asks_for_it():
    lists, qrels = made_up(lambda query, text, rng: f"cheap {text}")
    asking = {
        key: (f"{query} cheap" if int(key[1:]) % 3 == 0 else query, texts) for key, (query, texts) in lists.items()
    }
    diagnosis = rankshap.diagnose(asking, Scoring(likes_spam), qrels, worst=0)
    (found,) = [each for each in diagnosis.findings if (each.kind, each.subject) == ("word", "cheap")]
    unasked = [query for query in diagnosis.queries.values() if query.held_out and "cheap" not in query.text]
    assert found.moved_queries == len(unasked) < found.queries


@pytest.mark.parametrize(
    ("kind", "spoil", "bonus"),
    [
        ("phrase", lambda query, text, rng: f"act right now {text}", lambda query, text: 3 * ("right" in text)),
        ("boilerplate", lambda query, text, rng: f"{text} {MENU}", lambda query, text: text.count("o") / 3),
        ("echo", lambda query, text, rng: f"{query}? {text}", lambda query, text: 0),
        (
            "length",
            lambda query, text, rng: " ".join([text, *(f"w{each}" for each in rng.integers(10**6, size=6))]),
            lambda query, text: 0.4 * len(text.split()),
        ),
    ],
)
def test_faults_in_the_texts(kind, spoil, bonus):
    lists, qrels = made_up(spoil)
    ranker = Scoring(bonus)
    ranker.traits = Traits(Cost.COMPUTED, pointwise=True)
    found = first_harm(rankshap.diagnose(lists, ranker, qrels, worst=0))
    assert found.kind == kind and (kind != "phrase" or found.subject == "act right now")


def test_an_answer_past_a_limit_that_the_ranker_does_not_state():
    lists, qrels = made_up()
    for query_id, (query, texts) in lists.items():
        for doc_id in texts:
            opening = " ".join(f"{doc_id.replace('-', 'w')}n{at}" for at in range(22))
            texts[doc_id] = f"{opening}. See {query if qrels[query_id][doc_id] else 'nothing else'} here."

    def ignores_the_rest(query, text):
        return -sum(word in text.split()[10:] for word in query.split())

    ranker = Scoring(ignores_the_rest)
    ranker.traits = Traits(Cost.COMPUTED, pointwise=True)
    assert first_harm(rankshap.diagnose(lists, ranker, qrels, worst=0)).kind == "position"


def test_a_word_of_many_queries_that_favours_poor_documents():
    lists, qrels = made_up(lambda query, text, rng: f"please {text} please")
    polite = {query_id: (f"please {query}", texts) for query_id, (query, texts) in lists.items()}
    found = first_harm(rankshap.diagnose(polite, Scoring(), qrels, worst=0))
    assert (found.kind, found.subject) == ("query word", "please")


def test_a_service_that_was_trained_with_prefixes():
    def needs_prefixes(pairs):
        is_prompted = [query.startswith("query: ") and text.startswith("passage: ") for query, text in pairs]
        return np.where(is_prompted, 1, -1) * Scoring()(pairs)

    lists, qrels = made_up(queries=9, documents=12)
    assert first_harm(rankshap.diagnose(lists, needs_prefixes, qrels, worst=0)).kind == "prefix"


def test_copies_of_a_poor_document():
    lists, qrels = made_up(lambda query, text, rng: f"{query} lake hill road barn")
    assert first_harm(rankshap.diagnose(lists, Scoring(), qrels, worst=0)).kind == "duplicates"


def test_a_length_limit_is_named_with_a_better_value():
    lists, qrels = made_up()
    diagnosis = rankshap.diagnose(lists, Scoring(limit=12), qrels, worst=0)
    found = first_harm(diagnosis)
    assert (found.setting, found.value, found.better) == ("limit", "12", "500")
    assert set(diagnosis.queries["q0"].read.values()) == {12}


def test_a_weight_is_named_and_its_better_value_gains_what_is_stated():
    lists, qrels = made_up()
    lists = with_clicks(lists, qrels)

    def stack(weight):
        return Stack({"text": Scoring(), "clicks": "field:clicks"}, {"text": 1, "clicks": weight})

    diagnosis = rankshap.diagnose(lists, stack(0.5), qrels, worst=0)
    found = first_harm(diagnosis)
    assert (found.kind, found.subject, found.value, found.better) == ("signal", "clicks", "0.5", "0.05")
    held_out = [query for query in diagnosis.queries.values() if query.held_out]
    assert found.effect.mean == pytest.approx(1 - np.mean([query.value for query in held_out]))
    assert {query.pairs[0].signals.index[0] for query in diagnosis.queries.values() if query.pairs} == {"clicks"}


def test_a_stage_that_sees_too_few_documents():
    lists, qrels = made_up()
    stack = Stack({"clicks": "field:clicks"}).then(Scoring(), depth=3, name="text")
    diagnosis = rankshap.diagnose(with_clicks(lists, qrels), stack, qrels, worst=0)
    found = first_harm(diagnosis)
    assert (found.setting, found.better) == ("the depth of text", "14")
    assert diagnosis.loss.not_passed_on == pytest.approx(1 - diagnosis.value)


def test_a_field_inside_a_list_ranker_that_gives_only_an_order():
    def rank(query, documents):
        return sorted(documents, key=lambda each: (-("yes" in each) - each.fields["clicks"], each.id))

    lists, qrels = made_up(queries=9, documents=8)
    for key, (_, texts) in lists.items():
        lists[key] = (key, {doc_id: "yes" if qrels[key][doc_id] else "no" for doc_id in texts})
    found = first_harm(rankshap.diagnose(with_clicks(lists, qrels), rank, qrels, worst=0))
    assert (found.kind, found.subject, found.leans) == ("field", "clicks", True)


def test_the_folder_holds_the_tables_and_the_triples(spam):
    diagnosis, folder, lists, _ = spam
    findings = pd.read_csv(folder / "findings.csv")
    assert list(findings)[:6] == ["kind", "subject", "effect", "ci_low", "ci_high", "queries"]
    queries = pd.read_csv(folder / "queries.csv")
    assert set(queries["query_id"]) == set(lists) and np.allclose(queries["nDCG@10"] + queries["loss"], 1)
    assert (folder / "index.html").exists()
    triples = [json.loads(line) for line in (folder / "triples.jsonl").read_text().splitlines()]
    assert len(triples) > len(lists) and list(triples[0]) == ["anchor", "positive", "negative"]
    assert all(each["anchor"].split()[0] in each["positive"] and likes_spam("", each["negative"]) for each in triples)
    assert rankshap.compare(diagnosis, rankshap.load_diagnosis(folder)).change.effect == 0


def test_a_saved_diagnosis_opens_whole(spam, tmp_path):
    diagnosis, folder, *_ = spam
    loaded = rankshap.load_diagnosis(folder)
    pd.testing.assert_frame_equal(loaded.findings_table(), diagnosis.findings_table())
    pd.testing.assert_frame_equal(loaded.queries_table(), diagnosis.queries_table())
    pd.testing.assert_frame_equal(loaded.queries["q0"].pairs[0].terms, diagnosis.queries["q0"].pairs[0].terms)
    assert (loaded.triples(), loaded.findings[0].examples) == (diagnosis.triples(), diagnosis.findings[0].examples)
    content = json.loads((folder / "diagnosis.json").read_text())
    for changes, message in [({"format_version": 2}, "upgrade rankshap"), ({"queries": [{}]}, "damaged")]:
        (tmp_path / "diagnosis.json").write_text(json.dumps(content | changes))
        with pytest.raises(InputError, match=message):
            rankshap.load_diagnosis(tmp_path)


def test_the_first_format_still_opens():
    diagnosis = rankshap.load_diagnosis(Path(__file__).parent / "samples" / "diagnosis-v1.json")
    assert (diagnosis.findings[0].subject, diagnosis.findings[0].better) == ("clicks", "0.1")
    assert diagnosis.triples() and diagnosis.queries["q0"].documents[0].fields["clicks"] == 0


def test_an_interrupted_run_resumes_and_a_changed_ranker_does_not(spam, tmp_path):
    whole, _, lists, qrels = spam
    cancel = threading.Event()
    stages = []

    def stop_in_the_last_test(now):
        stages.append(now.stage)
        if now.stage == "testing for harm" and now.done == 5:
            cancel.set()

    first = Scoring(likes_spam)
    with pytest.raises(Cancelled):
        rankshap.diagnose(lists, first, qrels, out_dir=tmp_path, progress=stop_in_the_last_test, cancel=cancel)
    assert stages[0] == "ranking" and "explaining pairs" in stages
    second = Scoring(likes_spam)
    resumed = rankshap.diagnose(lists, second, qrels, out_dir=tmp_path)
    pd.testing.assert_frame_equal(resumed.findings_table(), whole.findings_table())
    assert resumed.provenance["ranker_calls"] == second.pairs < first.pairs / 3
    assert whole.provenance["ranker_calls"] == pytest.approx(first.pairs + second.pairs, rel=0.2)
    mended = rankshap.diagnose(lists, Scoring(), qrels, out_dir=tmp_path)
    assert mended.value == 1 and not any(found.terms for found in mended.findings)
    assert not (tmp_path / "triples.jsonl").exists()


def test_a_ranker_that_changed_under_the_same_name_gets_no_step_of_the_old_one(spam, tmp_path):
    _, _, lists, qrels = spam

    def likes_spam_less(query, text):
        return 1.5 * ("cheap" in text)

    rankshap.diagnose(lists, Scoring(likes_spam), qrels, out_dir=tmp_path, worst=0)
    again = rankshap.diagnose(lists, Scoring(likes_spam_less), qrels, out_dir=tmp_path, worst=0)
    afresh = rankshap.diagnose(lists, Scoring(likes_spam_less), qrels, worst=0)
    pd.testing.assert_frame_equal(again.findings_table(), afresh.findings_table())
    pd.testing.assert_frame_equal(again.queries_table(), afresh.queries_table())


def test_a_folder_in_use_or_with_the_users_files_is_refused(tmp_path):
    with journal_in(tmp_path / "busy"), pytest.raises(InputError, match="another run"):
        rankshap.diagnose("embedded", "bm25", out_dir=tmp_path / "busy")
    (tmp_path / "queries.csv").write_text("mine")
    with pytest.raises(InputError, match="would be overwritten"):
        rankshap.diagnose("embedded", "bm25", out_dir=tmp_path)
    assert (tmp_path / "queries.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dataset": ["a"]}, "a dataset is"),
        ({"dataset": {}}, "no query"),
        ({"dataset": {"q": "text"}}, r"\(query, documents\)"),
        ({"dataset": {"q": ("text", [])}}, "query 'q': there are no documents"),
        ({"judgments": {"other": {"a": 1}}}, "share no query id"),
        ({"judgments": {"q": {"other": 1}}}, "share no id"),
        ({"judgments": {"q": {"a": 0.5}}}, "has 0.5 for query 'q'"),
        ({"judgments": {"q": {"a": 0}}}, "no document that nDCG@10 counts"),
        ({"judgments": 3}, "judgments are"),
        ({"judgments": {"q": {"a": "good"}}}, "judgments are"),
        ({"query_ids": ["x"]}, "query id"),
        ({"metric": "ndgc"}, "cannot compute the metric"),
        ({"metric": "Judged@10"}, "does not reward"),
        ({"depth": 0}, "depth"),
        ({"effort": 0}, "effort"),
        ({"worst": -1}, "worst"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        rankshap.diagnose(**{"dataset": {"q": ("cat", {"a": "cat"})}, "ranker": "bm25", **arguments})


def test_odd_lists_and_texts_that_a_spreadsheet_would_run(tmp_path):
    lists = {f"={at}": (query, ["", "", "=1+1 東京"][: 1 + at % 3]) for at, query in enumerate(["", *"@abcdefgh"])}
    diagnosis = rankshap.diagnose(lists, "bm25", {key: {0: 1} for key in list(lists)[1:]}, out_dir=tmp_path)
    assert diagnosis.notes[0] == "1 of the 10 queries have no judgments."
    assert "'=1,'@," in (tmp_path / "queries.csv").read_text()


def test_a_ranker_that_cannot_tell_documents_apart_and_judgments_in_a_table():
    qrels = pd.DataFrame({"qid": [7, 7], "docno": ["a", "b"], "label": [1, 0]})
    diagnosis = rankshap.diagnose({7: ("cat \ud83d", {"a": "dog", "b": "hen"})}, "bm25", qrels)
    assert "b (rank 1, grade 0) ties with a (rank 2, grade 1)" in diagnosis_text(diagnosis)
    assert diagnosis.queries_table()["query"][0] == "cat \ud83d"
    assert "every candidate the same score" in diagnosis.notes[0]


def test_the_command(cli, tmp_path):
    printed = cli("diagnose", "--dataset", "embedded", "--ranker", "bm25", "--depth", 20, "--out-dir", "site")
    diagnosis = rankshap.load_diagnosis(tmp_path / "site")
    assert f"nDCG@10 is {diagnosis.value:.4f} on 10 queries" in printed and "p143 (rank 1, grade 0) is above" in printed
    assert diagnosis.provenance["depth"] == 20
    assert "Without judgments" in cli("diagnose", "--dataset", "embedded", "--depth", 5, "--no-judgments")


def test_an_endpoint_is_not_called_without_consent_or_past_its_cap(cli, monkeypatch, tmp_path):
    with running(monkeypatch, tmp_path / "cache") as service:
        arguments = ["diagnose", "--dataset", "embedded", "--depth", 5, "--ranker", service.url]
        with pytest.raises(SystemExit, match="--yes"):
            cli(*arguments)
        assert not service.requests
        with pytest.raises(SystemExit, match="requests"):
            cli(*arguments, "--yes", "--max-requests", 4)
        assert len(service.requests) <= 4
