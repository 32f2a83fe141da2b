"""Endpoints, against a mock service. `test_real_servers.py` has the real ones."""

import json
import logging
import pickle
import signal
import subprocess
import sys
import threading
import time
from email.utils import formatdate

import numpy as np
import pandas as pd
import pytest
from helpers import brute_force, linear, random_instance, split, tangled
from mock_service import BLANK, KEY, pairs_of, running, texts_of

import rankshap
from rankshap.errors import Cancelled
from rankshap.estimators.surrogate import ensemble, fitted
from rankshap.estimators.surrogate.design import training_pairs, with_few_queries
from rankshap.estimators.surrogate.network import new_weights
from rankshap.explainers import EXPLAINERS, find_method
from rankshap.explainers.requests import most_requests
from rankshap.explainers.traits import traits_of
from rankshap.features.text import TextInstance
from rankshap.rankers.endpoint import cap_requests
from rankshap.rankers.endpoint import service as sending
from rankshap.rankers.endpoint.entries import check_no_secrets

DOCUMENTS = ["good cat", "plain cat", "bad cat"]
WITHOUT_GRADIENTS = [name for name in EXPLAINERS if not traits_of(find_method(name)).gradients]
SECRET = "s3cr3t"


@pytest.fixture
def service(monkeypatch, tmp_path_factory):
    with running(monkeypatch, tmp_path_factory.mktemp("cache")) as server:
        yield server


@pytest.fixture
def unfitted(monkeypatch):
    """For tests that count requests. The networks stay random, but their output still depends on every score."""

    def fit(instance, layout, examples, rng, lists=None):
        flat, weights = new_weights(instance, 4)
        flat[:] = rng.normal(examples.targets[::7].mean(), 1, len(flat))
        return weights

    monkeypatch.setattr(fitted, "fit", fit)
    monkeypatch.setattr("rankshap.estimators.surrogate.of_lists.fit", fit)
    monkeypatch.setattr(ensemble, "_MOST_STEPS", 1)


def top(query_words=12, documents=10, length=30, seed=0):
    _, texts = random_instance(seed, 300, documents, length)
    return " ".join(f"w{number}" for number in range(query_words)), texts


def listwise(pairs):
    scores = np.exp(tangled(pairs))
    return scores / scores.sum()


def explain(service, query, documents, options=(), **settings):
    protocol = "tei" if service.kind == "tei" else "cohere"
    ranker = rankshap.make_ranker(service.url, **{"protocol": protocol, **dict(options)})
    return rankshap.explain(query, documents, ranker, analyzer=split, **settings)


def assert_true_values(found, query, documents, ranker):
    assert found.attributions.to_dict() == pytest.approx(brute_force(query, documents, ranker), abs=1e-9)


@pytest.mark.parametrize(
    "kind, protocol",
    [
        *((kind, kind) for kind in ("cohere", "jina", "tei", "voyage", "infinity")),
        ("voyage", "cohere"),
        ("infinity", "cohere"),
        ("strict", "cohere"),
    ],
)
def test_each_kind_of_server_gives_the_values_of_its_raw_scores(service, kind, protocol):
    service.kind = kind
    query, documents = random_instance(1, words=6)
    assert_true_values(explain(service, query, documents, {"protocol": protocol}), query, documents, tangled)


def test_a_service_that_stumbles_gives_the_same_values(service, monkeypatch):
    monkeypatch.setattr(sending, "_FIRST_WAIT", 0.01)
    service.trouble = {1: 429, 2: "stall", 3: 503}.get
    found = explain(service, "cat", DOCUMENTS, {"batch_size": 2, "timeout": 0.4})
    assert_true_values(found, "cat", DOCUMENTS, tangled)
    assert max(len(texts_of(body)) for body in service.requests) == 2


@pytest.mark.parametrize(
    "trouble, cause, sent", [(429, "answered 429", 2), (400, "answered 400", 1), ("stall", "Timeout", 2)]
)
def test_a_lasting_failure_is_named_without_the_key(service, trouble, cause, sent):
    service.trouble = lambda number: trouble
    with pytest.raises(rankshap.RankerError, match=cause) as caught:
        explain(service, "cat", DOCUMENTS, {"retries": 1, "timeout": 0.2})
    assert KEY not in str(caught.value) and caught.value.__context__ is None
    assert len(service.requests) == sent


@pytest.mark.parametrize("option", [{"batch_size": 0}, {"timeout": "60"}, {"pointwise": "no"}, {"max_requests": -1}])
def test_a_bad_option_is_named(option):
    with pytest.raises(rankshap.InputError, match=next(iter(option))):
        rankshap.make_ranker("http://127.0.0.1/rerank", **option)


def test_the_command_counts_calls_before_any_is_paid_for_and_saves_no_key(service, cli, tmp_path):
    arguments = ["explain", "--query", "cat", "--doc", "good cat", "--doc", "bad cat", "--ranker", service.url]
    assert "at most" in cli(*arguments, "--dry-run").lower()
    with pytest.raises(SystemExit, match="nothing was sent"):
        cli(*arguments)
    assert not service.requests
    printed = cli(*arguments, "--yes", "-o", "e.json", "-o", "e.html")
    assert service.requests and KEY not in printed + "".join(path.read_text() for path in tmp_path.iterdir())


# Few requests


@pytest.mark.parametrize("kind, query_words", [("tei", 1), ("tei", 12), ("cohere", 12), ("tei", 150)])
def test_a_top_10_takes_at_most_120_requests_and_its_repeat_at_most_3(service, unfitted, kind, query_words):
    service.kind = kind
    query, documents = top(query_words)
    first = explain(service, query, documents)
    bound = most_requests({"type": service.url, "protocol": kind}, query, documents, analyzer=split)
    assert len(set(pairs_of(service.requests))) > 2000
    assert service.take_count() <= bound.most <= 120
    again = explain(service, query, documents)
    assert service.take_count() <= 3
    pd.testing.assert_series_equal(again.attributions, first.attributions, check_exact=True)


def test_a_signal_of_a_stack_takes_as_few(service, unfitted):
    query, documents = top(documents=40)
    entry = {"type": "stack", "signals": {"bm25": "bm25", "paid": service.url}}
    for most in (most_requests(entry, query, documents, size=10).most, 3):
        rankshap.explain(query, documents, rankshap.Stack(entry["signals"]), size=10)
        assert service.take_count() <= most <= 120


@pytest.mark.parametrize("seed", range(5))
def test_grouping_keeps_the_documents_masks_and_uses_the_query_terms_alike(seed):
    query, documents = top(seed=seed)
    instance = TextInstance(query, {str(at): text for at, text in enumerate(documents)}, split)
    drawn = training_pairs(instance, np.arange(10.0), 2480, seed)
    rows, masks, _ = with_few_queries(instance, *drawn, 32, seed)

    def own(rows, masks):
        return sorted(zip(rows.tolist(), map(bytes, masks[:, 12:])))

    assert own(rows, masks) == own(*drawn[:2])
    assert len(np.unique(masks[:, :12], axis=0)) <= 78
    assert masks[:, :12].mean(0) == pytest.approx(drawn[1][:, :12].mean(), abs=0.05)


@pytest.mark.parametrize(
    "shape, options, settings",
    [
        *(((12, 10, 8), {"pointwise": True}, {"method": method, "budget": 20}) for method in WITHOUT_GRADIENTS),
        ((12, 10, 30), {}, {"method": "exs", "budget": 60}),
        ((2, 10, 30), {}, {"estimator": "kernel", "budget": 200}),
        ((6, 4, 3), {}, {"estimator": "permutation", "budget": 80}),
        ((12, 10, 30), {}, {"budget": 6}),
        ((12, 10, 30), {"pointwise": True}, {"budget": 6}),
        ((12, 10, 30), {"batch_size": 7}, {"budget": 40}),
        ((12, 10, 30), {}, {"budget": 130, "tolerance": 1e-9}),
        ((12, 40, 30), {"batch_size": 32}, {"budget": 30, "size": 10}),
        ((4, 10, 3), {}, {}),
        ((2, 2, 2), {}, {}),
        ((3, 10, 30), {}, {"by": "fields"}),
    ],
)
def test_the_count_is_never_too_low(service, unfitted, shape, options, settings):
    query, documents = top(*shape)
    explain(service, query, documents, options, **settings)
    given = {name: value for name, value in settings.items() if name != "method"}
    traits = traits_of(find_method(settings.get("method", "rankshap")))
    bound = most_requests({"type": service.url, **options}, query, documents, explainer=traits, **given)
    assert len(service.requests) <= bound.most


def test_a_ranker_without_an_endpoint_needs_no_request():
    assert most_requests({"type": "stack", "signals": {"a": "bm25", "b": "some/model"}}, "cat", 10).if_listwise == 0


def test_max_requests_is_never_passed(service):
    with pytest.raises(rankshap.InputError, match="max_requests is 20"):
        explain(service, *top(), {"max_requests": 20})
    assert service.take_count() <= 20
    stack = rankshap.Stack({name: {"type": service.url, "model": name, "pointwise": False} for name in "ab"})
    cap_requests(stack, 15)
    with pytest.raises(rankshap.InputError, match="max_requests is 15"):
        rankshap.explain(*top(), stack)
    assert service.take_count() == 15


# Services that see whole lists, or are noisy


@pytest.mark.parametrize("options, probes", [({}, 1), ({"pointwise": False}, 0), ({"model": "jina-reranker-v3"}, 0)])
def test_one_request_is_one_list_for_a_listwise_service(service, options, probes):
    service.score = listwise
    query, documents = random_instance(1, words=6)
    for most in (most_requests({"type": service.url, **options}, query, documents).if_listwise, 3):
        assert_true_values(explain(service, query, documents, options), query, documents, listwise)
        assert sum(len(texts_of(body)) != len(documents) for body in service.requests) <= probes
        assert service.take_count() <= most


def test_a_list_is_never_split_for_a_listwise_service(service):
    service.score = listwise
    query, documents = top(documents=120, length=3)
    with pytest.raises(rankshap.RankerError, match="pointwise=false"):
        explain(service, query, documents, estimator="kernel", budget=20)
    service.take_count()
    explain(service, query, documents, {"pointwise": False}, estimator="kernel", budget=20, size=10)
    assert {len(texts_of(body)) for body in service.requests} == {120}


def test_stored_scores_do_not_hide_noise_and_noise_does_not_empty_the_store(service):
    query, documents = random_instance(1, words=6)
    assert not explain(service, query, documents).standard_errors.any()
    rng = np.random.default_rng(0)
    service.score = lambda pairs: rng.normal(tangled(pairs), 0.05)
    for most in (80, 10):
        service.take_count()
        found = explain(service, query, documents)
        assert found.standard_errors.all() and "from call to call" in " ".join(found.notes)
        assert len(service.requests) <= most


# Nothing is paid for twice


@pytest.mark.parametrize("score, fails_at", [(tangled, 2), (tangled, 3), (tangled, 14), (listwise, 30)])
def test_after_a_failure_the_rerun_pays_only_for_what_is_missing(service, unfitted, score, fails_at):
    service.score = score
    whole = explain(service, *top(), {"store": False}, budget=60)
    needed = service.take_count()
    service.trouble = lambda number: 402 if number >= fails_at else None
    with pytest.raises(rankshap.RankerError, match="402"):
        explain(service, *top(), budget=60)
    service.trouble = lambda number: None
    resumed = explain(service, *top(), {"timeout": 30, "concurrency": 2}, budget=60)
    assert len(service.answered) <= needed + (2 if score is listwise else 1)  # the unmasked list is checked again
    pd.testing.assert_series_equal(resumed.attributions, whole.attributions, check_exact=True)
    assert resumed.ranker_calls == whole.ranker_calls


def test_a_changed_model_is_noticed_by_a_ranker_that_is_still_in_use(service):
    query, documents = random_instance(1, words=6)
    ranker = rankshap.make_ranker(service.url)
    for score in (tangled, linear({"w1": 2, "w2": -1, "w4": 0.5})):
        service.score = score
        assert_true_values(rankshap.explain(query, documents, ranker, analyzer=split), query, documents, score)
    assert ranker.requests_sent == pickle.loads(pickle.dumps(ranker)).requests_sent == len(service.requests)


# Limits and stalls


def test_a_limit_by_the_minute_is_waited_out(service, unfitted, monkeypatch):
    minute = 0.6  # the clock of both sides runs a hundred times as fast
    monkeypatch.setattr(sending, "_WAITS_AFTER_A_429", [wait * minute / 60 for wait in sending._WAITS_AFTER_A_429])
    times = []

    def ten_a_minute(number):
        """Refused requests count too, which is the worst that a service can do."""
        times.append(time.monotonic())
        return 429 if sum(each > times[-1] - minute for each in times) > 10 else None

    service.trouble = ten_a_minute
    service.retry_after = None
    explain(service, *top(), budget=80)
    assert len(service.requests) > len(service.answered) > 20


def test_a_wait_of_hours_is_not_sat_out(service):
    service.trouble = lambda number: 429
    service.retry_after = formatdate(time.time() + 7200, usegmt=True)
    with pytest.raises(rankshap.RankerError, match="429"):
        explain(service, "cat", DOCUMENTS)
    assert len(service.requests) == 1


@pytest.mark.parametrize("trouble", ["stall", 429])
def test_cancel_stops_within_two_seconds_and_progress_is_reported(service, trouble):
    cancel = threading.Event()
    times = []
    reports = []

    def stall(number):
        if number == 20:
            threading.Timer(0.2, lambda: (times.append(time.monotonic()), cancel.set())).start()
        return trouble if number >= 20 else None

    service.trouble = stall
    service.retry_after = "30"
    with pytest.raises(Cancelled):
        explain(service, *top(), cancel=cancel, progress=reports.append)
    assert time.monotonic() - times[0] < 2
    assert len({report.done for report in reports if report.stage == "scoring"}) > 10
    assert len(service.requests) < 24


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_program_ends_within_two_seconds_and_keeps_what_it_paid_for(service, unfitted, stop):
    stalled = threading.Event()
    service.trouble = lambda number: (number == 13 and stalled.set()) or ("stall" if number >= 10 else None)
    program = (
        "import json, signal, sys, rankshap; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "rankshap.explain(*json.loads(sys.argv[1]), sys.argv[2], budget=60)"
    )
    arguments = [sys.executable, "-c", program, json.dumps(top()), service.url]
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process:
        assert stalled.wait(120)
        process.send_signal(stop)
        process.wait(2)
    paid = [body for body in service.answered if body["query"] != top()[0]]
    service.take_count()
    service.trouble = lambda number: None
    rankshap.explain(*top(), service.url, budget=60)
    assert len(paid) > 4 and not set(pairs_of(paid)) & set(pairs_of(service.requests))


# Long text


@pytest.mark.parametrize("kind, least", [("infinity", 108), ("tei", 108), ("voyage", 108), ("llama", 100)])
def test_text_is_cut_once_to_what_the_server_reads(service, unfitted, kind, least):
    service.kind = kind
    service.limit = 128
    query, _ = top(20)
    documents = [" ".join(f"d{at}x{word}" for word in range(150 + 40 * at)) for at in range(9)] + ["w1 w2 short"]
    found = explain(service, query, documents)
    assert all(least <= len(found.documents[at].split()) <= 108 for at in range(9))
    assert found.documents[9] == documents[9]
    assert found.documents[0].split() == documents[0].split()[: len(found.documents[0].split())]
    masked = [text for masked_query, text in pairs_of(service.requests) if masked_query != query]
    assert {word for text in masked for word in text.split()} <= {BLANK, *" ".join(found.documents.values()).split()}
    bound = most_requests({"type": service.url, "batch_size": 32}, query, documents)
    assert service.take_count() <= min(bound.if_cut, 120)
    assert explain(service, query, documents).documents == found.documents
    assert service.take_count() <= 3


def test_a_long_query_gets_half_of_the_room(service):
    service.kind = "llama"
    service.limit = 120
    query, documents = top(200, documents=3, length=100)
    found = explain(service, query, documents, estimator="kernel", budget=12)
    assert 50 <= len(found.query.split()) <= 60
    assert all(50 <= len(text.split()) <= 120 - len(found.query.split()) for text in found.documents.values())


@pytest.mark.parametrize(
    "score",
    [tangled, linear({"w3": 1}), lambda pairs: [len(set(query.split()) & set(text.split())) for query, text in pairs]],
)
def test_text_that_is_read_whole_is_not_cut_even_where_its_end_does_not_matter(service, score):
    service.score = score
    query, documents = top(3, length=400)
    assert rankshap.make_ranker(service.url).cut(query, documents) == (query, documents)


# Keys


@pytest.mark.parametrize("tail", [f"/{SECRET}/rerank", f"/rerank?pass={SECRET}", "/$PATH_KEY/rerank?key=${PATH_KEY}"])
def test_a_key_in_the_url_is_sent_but_never_shown_or_saved(service, tail, monkeypatch, caplog, tmp_path):
    monkeypatch.setenv("PATH_KEY", SECRET)
    caplog.set_level(logging.DEBUG, "httpx")
    caplog.set_level(logging.DEBUG, "httpcore")
    service.url = service.url.removesuffix("/rerank") + tail
    found = explain(service, "cat", DOCUMENTS)
    found.save(tmp_path / "e.json")
    found.save(tmp_path / "e.html")
    service.trouble = lambda number: 404
    with pytest.raises(rankshap.RankerError, match="404") as caught:
        explain(service, "cat", DOCUMENTS)
    assert all(SECRET in path for path in service.paths)
    assert SECRET not in "".join([str(caught.value), caplog.text, *(path.read_text() for path in tmp_path.iterdir())])


@pytest.mark.parametrize("url", [f"http://host/rerank?api_key={SECRET}", f"http://me:{SECRET}@host/rerank"])
def test_what_is_plainly_a_key_is_refused_in_a_url(url):
    with pytest.raises(rankshap.InputError, match="not in the URL") as caught:
        rankshap.make_ranker(url)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    "url", [f"https://host/{SECRET}/rerank", f"https://host/rerank?k={SECRET}", f"https://host/#{SECRET}"]
)
def test_a_config_may_hold_no_url_that_could_hold_a_key(url, tmp_path):
    (tmp_path / "stack.yaml").write_text(json.dumps({"signals": {"paid": url}}))
    for entry in [
        {"type": "endpoint", "options": {"url": url}},
        {"type": "stack", "signals": {"a": "bm25"}, "then": [{"model": url, "depth": 5}]},
        {"type": "stack", "model": str(tmp_path / "stack.yaml")},
    ]:
        with pytest.raises(rankshap.InputError, match="could hold a key") as caught:
            check_no_secrets(entry)
        assert SECRET not in str(caught.value)
    for harmless in ["https://host:8080/v2/rerank?api-version=2024-05-01", "https://host/$KEY/rerank?key=$KEY", "$URL"]:
        check_no_secrets({"type": "endpoint", "options": {"url": harmless}})
