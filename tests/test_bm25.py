"""BM25's tokens and its index in memory. test_lucene.py compares both with Lucene itself."""

import gc
import random
import tracemalloc

import pytest

from rankshap.datasets.embedded import FOLDER
from rankshap.datasets.folder import folder
from rankshap.features.text import TextInstance
from rankshap.rankers.lexical.bm25 import BM25
from rankshap.rankers.lexical.bm25_masked import MaskedBM25
from rankshap.rankers.lexical.index import MemoryIndex
from rankshap.rankers.lexical.tokens import lucene_tokens

AS_LUCENE = {
    "anthropological anthropology": ["anthropolog", "anthropolog"],
    "İzmir izmir": ["izmir", "izmir"],
    "co\u00adoperate": ["co\u00adoper"],
    "ΟΔΟΣ οδος": ["οδοσ", "οδος"],
    "The dog's possibly trekking, C++ 1½": ["dog", "possibl", "trek", "c", "1"],
}


@pytest.mark.parametrize("text", AS_LUCENE)
def test_tokens_are_lucenes_and_keep_the_compiled_route(text):
    assert lucene_tokens(text) == AS_LUCENE[text]
    instance = TextInstance(text, {"a": text, "b": "other"})
    assert isinstance(BM25().bind(instance.query_pieces, instance.pieces), MaskedBM25)


def test_search_equals_scoring_every_document():
    source = folder(FOLDER)
    documents = {"empty": "", **dict(source.iter_documents())}
    index = MemoryIndex(documents.items())
    for query in source.queries().values():
        scores = dict(zip(documents, BM25(index)([(query, text) for text in documents.values()])))
        best = sorted(filter(scores.get, scores), key=lambda doc_id: (-round(scores[doc_id], 9), doc_id))[:10]
        found = dict(index.search(query, 10))
        assert list(found) == best
        assert found == pytest.approx({doc_id: scores[doc_id] for doc_id in best})


@pytest.mark.parametrize("texts", [[], [""], ["the"]])
def test_an_index_without_tokens_finds_nothing(texts):
    assert MemoryIndex(("a", text) for text in texts).search("kettle", 10) == []


@pytest.mark.parametrize("space", [" ", "\n"])
def test_long_texts_are_not_remembered(space):
    draw = random.Random(0)
    vocabulary = [f"word{number}" for number in range(100)]
    lucene_tokens(" ".join(vocabulary))
    tracemalloc.start()
    for _ in range(3):
        lucene_tokens(space.join(draw.choices(vocabulary, k=1000)))
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 8000  # one text's size
