"""Each alternative of a ranker scores as the ranker that a user would build with that setting."""

import numpy as np
import pytest
import sentence_transformers as st

import rankshap
from rankshap import make_ranker
from rankshap.features.given import read_documents

QUERY, TEXTS = rankshap.example()
DOCUMENTS = read_documents(TEXTS)[:4]


def assert_alternative(ranker, setting, other, expected):
    before = ranker.rank(QUERY, DOCUMENTS)
    (found,) = [each for each in ranker.alternatives() if (each.setting, each.other) == (setting, other)]
    scores = found.build().rank(QUERY, DOCUMENTS)
    np.testing.assert_allclose(scores, expected.rank(QUERY, DOCUMENTS), rtol=1e-5)
    assert not np.allclose(scores, before)
    np.testing.assert_array_equal(ranker.rank(QUERY, DOCUMENTS), before)


def test_bm25_offers_other_parameters_and_the_statistics_at_hand():
    ranker = make_ranker("bm25", collection=["a jaguar", "a cat", "the fast car"], b=0.2)
    assert_alternative(ranker, "b", 0.75, make_ranker("bm25", collection=ranker.index, b=0.75))
    assert_alternative(ranker, "k1", 2.0, make_ranker("bm25", collection=ranker.index, b=0.2, k1=2.0))
    assert_alternative(ranker, "statistics", "those of this collection", make_ranker("bm25", b=0.2))


@pytest.mark.parametrize("load", [str, st.CrossEncoder, st.SentenceTransformer])
def test_a_model_offers_to_read_more(checkpoints, load):
    model = load(checkpoints["encoder" if load is st.SentenceTransformer else "electra"])
    ranker = make_ranker(model, max_length=24)
    limit = next(each.other for each in ranker.alternatives() if each.reads_more)
    assert_alternative(ranker, "max_length", limit, make_ranker(model, max_length=limit))


def test_models_offer_their_saved_prompts_and_keep_their_limit(checkpoints):
    def cross_encoder(**options):
        return make_ranker(st.CrossEncoder(checkpoints["electra"], prompts={"q": "find "}, **options), max_length=32)

    assert_alternative(cross_encoder(), "default_prompt_name", "q", cross_encoder(default_prompt_name="q"))
    dense = st.SentenceTransformer(checkpoints["encoder"], prompts={"query": "find ", "document": "text "})
    bare = make_ranker(dense, query_prefix="", document_prefix="", max_length=32)
    assert_alternative(bare, "query_prefix, document_prefix", ("find ", "text "), make_ranker(dense, max_length=32))
