"""The server's answers, against the ranker called directly and against the library."""

import json
import math
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import mock_service
import numpy as np
import pytest
from serving import SHOP, Failed, Slow, eventually, serving, workbench_of

import rankshap
from rankshap.datasets.embedded import FOLDER
from rankshap.datasets.texts import read_queries, read_texts
from rankshap.datasets.trec import read_qrels, read_run
from rankshap.errors import InputError
from rankshap.rankers.pairs import PairRanker
from rankshap.web.jobs import Job, Jobs

SIX = {"id": "6"}
QUERY = read_queries(FOLDER / "queries.tsv")["6"]
TEXTS = read_texts(FOLDER / "docs.jsonl")
CANDIDATES = {hit.doc_id: TEXTS[hit.doc_id] for hit in read_run(FOLDER / "run.txt")["6"]}
GRADES = read_qrels(FOLDER / "qrels.txt")["6"]
BUDGET = 60
FEW = "A jaguar is fast.\nSpeed limits apply to all cars.\nThe top speed of a jaguar is high.\n"


def score(query, text):
    """No two texts tie."""
    shared = sum(text.lower().count(word) for word in query.lower().split() if len(word) > 3)
    return shared + sum(map(ord, text)) % 9973 / 5000


class Counting(PairRanker):
    name = "counting"

    def __init__(self):
        self.pairs = []

    def score_encoded(self, inputs, rounded):
        self.pairs += inputs
        return [score(*pair) for pair in inputs]


@pytest.fixture(scope="module")
def ranker():
    return Counting()


@pytest.fixture(scope="module")
def client(ranker):
    with serving("--dataset", "embedded", "--budget", BUDGET, ranker=ranker) as client:
        yield client


def listed(part):
    return next(view for view in part["payload"]["views"] if "documents" in view)


def order_of(part):
    documents = [*listed(part)["documents"], *part.get("others", [])]
    return [document["id"] for document in sorted(documents, key=lambda document: document["rank"])]


def true_order(query, texts):
    return sorted(texts, key=lambda doc_id: (score(query, texts[doc_id]), doc_id), reverse=True)


def ndcg(order):
    def gain(grades):
        return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades[:10], 1))

    return f"{gain([GRADES.get(doc_id, 0) for doc_id in order]) / gain(sorted(GRADES.values(), reverse=True)):.3f}"


def assert_same_values(view, explanation):
    assert view["terms"] == list(explanation.attributions.index)
    np.testing.assert_allclose(view["values"], explanation.attributions, rtol=1e-3)  # a page keeps four digits


def test_a_judged_query_shows_the_real_order_its_ndcg_and_its_costliest_pair(client):
    part = client.ask("rank", listing=SIX)
    order = true_order(QUERY, CANDIDATES)
    assert order_of(part) == order
    assert part["payload"]["figures"] == [["nDCG@10", ndcg(order)]]
    (pair,) = part["payload"]["costly"]
    assert GRADES.get(pair["upper"], 0) < GRADES[pair["lower"]]
    assert {document["id"] for document in listed(part)["documents"]} == {*order[:10], pair["lower"]}


def test_estimates_sharpen_and_a_function_gets_small_batches():
    batches = []

    def function(pairs):
        batches.append(len(pairs))
        return [score(*pair) for pair in pairs]

    with serving("--dataset", "embedded", "--depth", 3, ranker=function) as client:
        views = [part["view"] for part in client.parts("explain", listing=SIX)]
    margins = [np.mean(view["margins"]) for view in views]
    assert len(margins) > 1
    assert margins == sorted(margins, reverse=True)
    assert max(batches) <= 32


def test_the_last_estimate_is_the_librarys_and_is_not_computed_twice(client, ranker):
    question = {"listing": SIX, "include": [true_order(QUERY, CANDIDATES)[56]]}
    shown = [document["id"] for document in listed(client.ask("rank", **question))["documents"]]
    view = client.ask("explain", **question)["view"]
    assert_same_values(view, rankshap.explain(QUERY, CANDIDATES, Counting(), budget=BUDGET, size=10, include=shown))
    assert any({pair["first"], pair["second"]} == {shown[0], *question["include"]} for pair in view["pairs"])
    ranker.pairs.clear()
    assert client.ask("rank", **question)["finished"] == [view]
    assert not ranker.pairs


@pytest.mark.parametrize("seed", range(4))
def test_any_edits_give_the_order_of_the_edited_texts(client, seed):
    draw = random.Random(seed)
    query = QUERY
    texts = dict(CANDIDATES)
    changes = []
    for _ in range(4):
        words = " ".join(draw.sample("jaguar speed river engine <b> 速度 100%".split(), 3))
        if draw.random() < 0.4:
            query = words
            changes.append({"query": words})
        else:
            doc_id = draw.choice(list(texts))
            texts[doc_id] = words
            changes.append({"documents": {doc_id: {"text": words}}})
        part = client.ask("rank", listing=SIX, changes=changes)
        scores = [score(query, texts[doc_id]) for doc_id in order_of(part)]
        assert scores == sorted(scores, reverse=True)
        figures = dict(part["payload"]["figures"])
        assert figures["nDCG@10"] == ndcg(true_order(query, texts))
        assert figures["Before the edits"] == ndcg(true_order(QUERY, CANDIDATES))


def test_editing_a_passage_scores_one_pair_and_keeps_it_in_sight(client, ranker):
    best = order_of(client.ask("rank", listing=SIX))[0]
    ranker.pairs.clear()
    part = client.ask("rank", listing=SIX, changes=[{"documents": {best: {"text": ""}}}])
    assert ranker.pairs == [(QUERY, "")]
    assert [(each["id"], each["rank"]) for each in listed(part)["documents"]][-1] == (best, len(CANDIDATES))


def test_the_first_candidates_are_shown_at_once_and_none_is_scored_twice(client, ranker):
    ranker.pairs.clear()
    early, whole = client.parts("rank", listing={"id": "3"})
    texts = {hit.doc_id: TEXTS[hit.doc_id] for hit in read_run(FOLDER / "run.txt")["3"]}
    assert order_of(early) == true_order(whole["query"], dict(list(texts.items())[:10]))
    assert order_of(whole) == true_order(whole["query"], texts)
    assert len(ranker.pairs) == len(texts)


def test_after_a_query_edit_the_documents_on_screen_come_first(client):
    before = order_of(client.ask("rank", listing=SIX))
    early, whole = client.parts("rank", listing=SIX, changes=[{"query": "forest river"}])
    assert early["isPartial"]
    assert order_of(early) == true_order("forest river", {doc_id: TEXTS[doc_id] for doc_id in before[:10]})
    assert order_of(whole) == true_order("forest river", CANDIDATES)


@pytest.mark.parametrize("how", [{}, {"analyzer": "unstemmed"}, {"mask_query": False}], ids=str)
def test_striking_out_a_word_is_the_librarys_without(how):
    query, documents = rankshap.example(size=5)
    words = ["--analyzer", how.get("analyzer", "words"), *["--no-mask-query"] * ("mask_query" in how)]
    with serving(*words, "--budget", BUDGET) as client:
        pasted = json.dumps([{"id": doc_id, "text": text} for doc_id, text in documents.items()])
        question = {"listing": client.paste(query, pasted), "changes": [{"strike": "Jaguars"}]}
        views = [listed(client.ask("rank", **question)), client.ask("explain", **question)["view"]]
        with pytest.raises(Failed, match="'zebra' is not in the query or in any document"):
            client.ask("rank", **question | {"changes": [{"strike": "zebra"}]})
    table = rankshap.explain(query, documents, "bm25", budget=BUDGET, **how).without("Jaguars")
    for view in views:
        assert {each["id"]: each["rank"] for each in view["documents"]} == table["rank"].to_dict()
        scores = {each["id"]: float(each["score"]) for each in view["documents"]}
        assert scores == pytest.approx(table["score"].to_dict(), rel=1e-3)


def test_a_typed_query_is_retrieved_and_a_known_one_gets_its_judgments(client):
    part = client.ask("rank", listing={"search": "yeast"})
    assert set(order_of(part)) == {doc_id for doc_id, text in TEXTS.items() if "yeast" in text.lower()}
    assert part["payload"]["grades"] is None
    assert client.get("/live", params={"search": f" {QUERY}"}).headers["location"] == "/live?id=6"
    with pytest.raises(Failed, match="no document of the collection holds a word"):
        client.ask("rank", listing={"search": "zzzz"})


def test_a_file_of_documents_alone_can_be_searched(tmp_path):
    (tmp_path / "shop.csv").write_text(SHOP)
    with serving("--docs", tmp_path / "shop.csv") as client:
        assert order_of(client.ask("rank", listing={"search": "vinegar"})) == ["p3"]


def test_pasted_text_is_read_as_a_file_is(client):
    clean = client.ask("rank", listing=client.paste("jaguar speed", FEW))
    assert order_of(clean) == true_order("jaguar speed", dict(zip("123", FEW.splitlines())))
    untidy = "\ufeff" + FEW.replace("\n", "\r\n\r\n")
    assert client.ask("rank", listing=client.paste("jaguar speed", untidy))["fields"] == clean["fields"]
    with pytest.raises(Failed, match=r"^the pasted text, \w+ 3: the id 'a' is used twice"):
        client.paste("jaguar", "id,text\na,one\na,two\n")


def test_any_two_documents_are_compared_and_each_swap_holds(client):
    order = true_order(QUERY, CANDIDATES)
    pair = {"listing": SIX, "first": order[2], "second": order[40]}
    terms, values, _ = zip(*client.ask("compare", **pair)["pair"]["cells"])
    assert terms[0] in ("jaguar", "fast", "run")
    assert values[0] > 0
    swaps = [swap for part in client.parts("swap", **pair) for swap in part["swaps"]]
    assert len(swaps) >= 2
    for swap in swaps:
        after = order_of(client.ask("rank", listing=SIX, changes=[swap["change"]]))
        assert after.index(order[40]) < after.index(order[2]), swap["text"]
        assert all(step.endswith('"') and step in swap["text"] for step in swap["steps"])


def test_a_stack_goes_from_signals_to_fields_to_words():
    stack = rankshap.Stack({"bm25": "bm25", "clicks": "field:clicks"}, {"bm25": 1, "clicks": 0.02})
    rows = [line.split(",") for line in SHOP.splitlines()[1:]]
    documents = {row[0]: {"title": row[1], "body": row[2], "clicks": int(row[3]), "shelf": row[4]} for row in rows}
    with serving("--budget", BUDGET, ranker=stack) as client:
        listing = client.paste("electric kettle", SHOP)
        part = client.ask("rank", listing=listing)
        names = [view["name"] for view in part["payload"]["views"]]
        assert (names, part["opensOn"]) == (["signals", "fields", "words", "words:bm25"], "signals")
        for name in names:
            by, _, signal = name.partition(":")
            how = {"by": by, "signal": signal or None, "text_fields": ["title", "body"], "budget": BUDGET}
            expected = rankshap.explain("electric kettle", documents, stack, **how)
            assert_same_values(client.ask("explain", listing=listing, view=name)["view"], expected)
        unclicked = client.ask("rank", listing=listing, changes=[{"documents": {"p2": {"clicks": 0}}}])
        assert (order_of(part)[0], order_of(unclicked)[0]) == ("p2", "p1")


def test_an_endpoint_needs_a_cap_and_never_passes_it(monkeypatch, tmp_path):
    with mock_service.running(monkeypatch, tmp_path) as service:
        with pytest.raises(InputError, match="--max-requests"):
            workbench_of("--ranker", service.url)
        with serving("--dataset", "embedded", "--ranker", service.url, "--max-requests", 25) as client:
            client.get("/live?id=6")
            assert not service.requests
            part = client.ask("rank", listing=SIX)
            assert part["costs"]["words"].startswith("at most")

            def explain(query_id):
                with pytest.raises(Failed, match="max_requests is 25"):
                    client.ask("explain", listing={"id": query_id})

            with ThreadPoolExecutor() as tabs:
                list(tabs.map(explain, "167"))
            assert 0 < len(service.requests) <= 25
            page = client.get("/live?id=6").text
            assert f'id="requests">{len(service.requests)}</span> of 25' in page
            assert mock_service.KEY not in page + json.dumps(part)
            assert order_of(client.ask("rank", listing=SIX)) == order_of(part)


def test_a_failure_is_a_message_and_the_server_goes_on(caplog):
    ranker = Slow()
    with serving(ranker=ranker) as client:
        listing = client.paste("jaguar speed", FEW)
        ranker.is_broken = True
        for path in ("rank", "explain"):
            with pytest.raises(Failed, match="OSError: the <b>model</b> is gone"):
                client.ask(path, listing=listing)
        ranker.is_broken = False
        assert order_of(client.ask("rank", listing=listing))[0] == "3"
    assert "Traceback" in caplog.text


def test_an_edit_passes_running_explanations_and_leaving_cancels_only_ones_own():
    ranker = Slow()
    with serving("--dataset", "embedded", "--budget", 5000, "--estimator", "permutation", ranker=ranker) as client:
        jobs = client.server.jobs
        request = client.build_request("POST", "/api/explain", json={"listing": SIX})
        tabs = [client.send(request, stream=True) for _ in range(2)]
        eventually(lambda: len(jobs) == 2 and ranker.calls > 10)
        assert client.ask("rank", listing=SIX, changes=[{"strike": "jaguar"}])["query"] == QUERY.replace("jaguar ", "")
        assert len(jobs) == 2
        tabs[0].close()
        eventually(lambda: len(jobs) == 1)
        calls = ranker.calls
        eventually(lambda: ranker.calls > calls + 3)
        tabs[1].close()
        eventually(lambda: not len(jobs))
        assert ranker.calls < 2000


def test_work_pauses_between_batches_while_other_work_is_urgent():
    jobs = Jobs()
    edit = Job(jobs, print)
    batch = threading.Thread(target=Job(jobs, print).is_set)
    with edit.urgently():
        batch.start()
        assert not edit.is_set()
        batch.join(0.1)
        assert batch.is_alive()
    batch.join(1)
    assert not batch.is_alive()
