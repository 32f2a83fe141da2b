"""Infinity serving MiniLM, against the same model in sentence-transformers. `.ci/with-rerank-server` starts it."""

import os

import pandas as pd
import pytest
from helpers import brute_force, split

import rankshap
from rankshap.datasets import open_source

URL = os.environ.get("RERANK_SERVER_URL")
pytestmark = pytest.mark.skipif(not URL, reason="run under .ci/with-rerank-server")


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    monkeypatch.setenv("RANKSHAP_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("RANKSHAP_API_KEY", raising=False)


@pytest.fixture(scope="module")
def model():
    import torch
    from sentence_transformers import CrossEncoder

    return CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2", activation_fn=torch.nn.Identity(), device="cpu")


def test_the_values_are_those_of_the_models_logits_and_a_repeat_is_nearly_free(model):
    # No two documents can be masked to the same words: the server's batches round differently, which breaks such ties.
    query, documents = "boil water", ["kettles boil water", "cold tea", "ice"]
    first = rankshap.explain(query, documents, URL, analyzer=split)
    truth = brute_force(query, documents, model.predict)
    assert first.attributions.to_dict() == pytest.approx(truth, abs=1e-4)
    ranker = rankshap.make_ranker(URL)
    again = rankshap.explain(query, documents, ranker, analyzer=split)
    pd.testing.assert_series_equal(again.attributions, first.attributions, check_exact=True)
    assert ranker.requests_sent <= 3


def test_a_long_document_is_cut_at_the_models_last_token(model):
    source = open_source({"name": "embedded"})
    query = next(iter(source.queries().values()))
    texts = [text for _, text in source.iter_documents()]
    long = " ".join(" ".join(texts).split()[:520])
    _, (start, short) = rankshap.make_ranker(URL).cut(query, [long, texts[0]])
    assert short == texts[0]
    assert model.tokenizer(query, start)["input_ids"] == model.tokenizer(query, long, truncation=True)["input_ids"]
