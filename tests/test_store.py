"""The score store, on its own and under rankers that are no endpoints."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import brute_force, linear, random_instance, split, tangled

import rankshap
from rankshap.rankers.store.database import StoredScores, store_path
from rankshap.storage import digest

QUERY, DOCUMENTS = random_instance(0, words=60, documents=6, length=12)


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("RANKSHAP_CACHE", str(tmp_path / "cache"))


class Counted:
    """A function of pairs that can be made to fail."""

    def __init__(self, score=tangled):
        self.score = score
        self.pairs = 0
        self.most = np.inf

    def __call__(self, pairs):
        if self.pairs + len(pairs) > self.most:
            raise KeyboardInterrupt
        self.pairs += len(pairs)
        return self.score(pairs)


def as_pairs(counted):
    return counted


def as_call(counted):
    return lambda pairs: np.argsort(np.argsort(counted(pairs)))


def as_list(counted):
    return lambda query, documents: counted([(query, document) for document in documents])


def as_signal(counted):
    return rankshap.Stack({"bm25": "bm25", "mine": counted})


def explain(ranker, store=True, query=QUERY, documents=DOCUMENTS):
    stored = rankshap.make_ranker(ranker, store=store)
    return rankshap.explain(query, documents, stored, budget=150, estimator="kernel", analyzer=split)


def open_stored(ranker="ranker", listed="list", unmasked=(1.0, 2.0)):
    return StoredScores(ranker, listed, lambda: np.array(unmasked))


@pytest.mark.parametrize("shape", [as_pairs, as_call, as_list, as_signal])
def test_an_interrupted_explanation_goes_on_and_gives_the_same_result(shape):
    counted = Counted()
    plain = explain(shape(counted), store=False)
    needed = counted.pairs
    assert not store_path().exists()
    counted.pairs = 0
    counted.most = 0.7 * needed
    with pytest.raises(KeyboardInterrupt):
        explain(shape(counted))
    counted.most = np.inf
    checks = 5 * len(DOCUMENTS)  # the unmasked list and the probes
    for most in (needed + checks, checks):
        found = explain(shape(counted))
        assert counted.pairs <= most < 2 * needed
        pd.testing.assert_series_equal(found.attributions, plain.attributions, check_exact=True)
        assert found.ranker_calls == plain.ranker_calls
        counted.pairs = 0
    assert not any(word.encode() + b" " in store_path().read_bytes() for word in DOCUMENTS[0].split() if len(word) > 2)


@pytest.mark.parametrize("shape", [as_pairs, as_list])
def test_another_function_of_the_same_name_gets_its_own_values(shape):
    query, documents = random_instance(1, words=6)
    for score in (tangled, linear({"w1": 2, "w2": -1, "w4": 0.5})):
        found = explain(shape(Counted(score)), query=query, documents=documents)
        assert found.attributions.to_dict() == pytest.approx(brute_force(query, documents, score))


@pytest.mark.parametrize("long_documents", ["cut", "maxp"])
def test_a_model_scores_only_the_unmasked_pairs_again(checkpoints, monkeypatch, long_documents):
    ranker = rankshap.make_ranker(checkpoints["bert"], long_documents=long_documents)
    first = explain(ranker)
    model = type(getattr(ranker, "ranker", ranker))
    score = model.score_encoded
    asked = []
    monkeypatch.setattr(
        model, "score_encoded", lambda self, inputs, *rest: asked.extend(inputs) or score(self, inputs, *rest)
    )
    pd.testing.assert_series_equal(explain(ranker).attributions, first.attributions, check_exact=True)
    assert 0 < len(asked) < 0.1 * first.ranker_calls


def test_a_changed_ranker_loses_all_its_scores_and_no_other_ranker_any():
    for ranker, listed in [("a", 1), ("a", 2), ("b", 1)]:
        open_stored(ranker, listed).put({b"key": 7.0})
    late = open_stored("a", 1)
    changed = open_stored("a", 1, (1.0, 3.0))
    late.put({b"key": 7.0})  # a process that still works with the old model
    assert not changed.get([b"key"]) and not open_stored("a", 2).get([b"key"])
    assert open_stored("b", 1).get([b"key"]) == {b"key": [7.0]}


def test_the_store_stays_near_its_cap_and_drops_what_was_used_longest_ago(monkeypatch):
    monkeypatch.setenv("RANKSHAP_STORE_MB", "0.2")
    values = {digest(number): float(number) for number in range(300)}
    for listed in range(40):
        open_stored(listed=listed).put(values)
        open_stored(listed=0)
    assert store_path().stat().st_size < 0.25e6
    assert [len(open_stored(listed=listed).get(list(values))) for listed in (39, 0, 1)] == [300, 300, 0]


def test_processes_write_side_by_side_from_a_cold_start():
    program = (
        "import sys, numpy; from rankshap.rankers.store.database import StoredScores;"
        "print(flush=True); input(); stored = StoredScores('ranker', 'list', lambda: numpy.array([1.0, 2.0]));"
        "[stored.put({f'{sys.argv[1]}-{n}'.encode(): n}) for n in range(40)]"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [
        subprocess.Popen([sys.executable, "-W", "error::UserWarning", "-c", program, name], **pipes) for name in "ab"
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.flush()
    for process in processes:
        process.communicate(timeout=60)
        assert process.returncode == 0
    keys = [f"{name}-{number}".encode() for name in "ab" for number in range(40)]
    assert [value[0] for value in map(open_stored().get(keys).get, keys)] == [*range(40)] * 2


@pytest.mark.parametrize("damaged", [True, False])
def test_an_unusable_store_is_named_and_changes_no_result(damaged):
    if damaged:
        store_path().parent.mkdir()
    (store_path() if damaged else store_path().parent).write_bytes(b"not a database" * 100)
    with pytest.warns(UserWarning, match="not being stored"):
        found = explain(tangled)
    pd.testing.assert_series_equal(found.attributions, explain(tangled, store=False).attributions)
