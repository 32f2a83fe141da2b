"""The rankers and documents of rerankers, bm25s, LangChain and LlamaIndex, each against its own package."""

import numpy as np
import pytest
import Stemmer
from helpers import brute_force, random_instance, split, tangled

import rankshap
from rankshap.datasets import open_source

QUERY, TEXTS = random_instance(1, words=5)


def assert_true_values(ranker, documents, oracle, tolerance=1e-12):
    found = rankshap.explain(QUERY, documents, ranker, analyzer=split)
    np.testing.assert_allclose(found.scores, oracle([(QUERY, text) for text in TEXTS]), atol=tolerance)
    assert found.attributions.to_dict() == pytest.approx(brute_force(QUERY, TEXTS, oracle), abs=tolerance)
    return found


def minus_rank(pairs):
    return -1.0 - np.argsort(np.argsort(np.negative(tangled(pairs)), kind="stable"))


def test_a_cross_encoder_of_rerankers(tinybert):
    rerankers = pytest.importorskip("rerankers")
    reranker = rerankers.Reranker(tinybert, model_type="cross-encoder", verbose=0, dtype="float32")

    def oracle(pairs):
        return [reranker.rank(query, [text]).results[0].score for query, text in pairs]

    documents = [rerankers.Document(text, f"d{at}") for at, text in enumerate(TEXTS)]
    assert list(assert_true_values(reranker, documents, oracle, 1e-4).documents) == ["d0", "d1", "d2", "d3"]


def test_a_ranker_of_rerankers_that_gives_only_an_order():
    pytest.importorskip("rerankers")
    from rerankers.models.ranker import BaseRanker
    from rerankers.results import RankedResults, Result

    class Listwise(BaseRanker):
        def __init__(self):
            pass

        def score(self, query, doc):
            raise NotImplementedError

        def rank(self, query, docs, doc_ids=None):
            ranks = -minus_rank([(query, doc.text) for doc in docs])
            return RankedResults([Result(doc, rank=int(rank)) for doc, rank in zip(docs, ranks)], query, False)

    assert_true_values(Listwise(), TEXTS, minus_rank)


@pytest.mark.parametrize(
    "options, tokenizing",
    [
        ({}, {}),
        ({"method": "bm25+", "b": 0.3}, {"stemmer": Stemmer.Stemmer("english")}),
        ({"method": "bm25l"}, {"stopwords": None}),
        ({"method": "robertson", "b": 0}, {}),
    ],
)
def test_bm25s_with_its_own_formula_tokens_and_statistics(options, tokenizing):
    bm25s = pytest.importorskip("bm25s")
    collection = dict(open_source({"name": "embedded"}).iter_documents())
    retriever = bm25s.BM25(**options)
    retriever.index(bm25s.tokenize(list(collection.values()), show_progress=False, **tokenizing), show_progress=False)
    query, documents = rankshap.example(size=5)
    found = rankshap.explain(query, documents, retriever, budget=300)

    def theirs(text):
        (tokens,) = bm25s.tokenize(text, return_ids=False, show_progress=False, **tokenizing)
        return retriever.get_scores(tokens)[[list(collection).index(doc_id) for doc_id in documents]]

    np.testing.assert_allclose(found.scores, theirs(query), rtol=1e-5)
    asked_less = rankshap.make_ranker(retriever)([("jaguar", text) for text in documents.values()])
    np.testing.assert_allclose(asked_less, theirs("jaguar"), rtol=1e-5)
    assert found.to_frame()["word"].iloc[0] in query.split()
    with pytest.raises(rankshap.RankerError, match="not all of these documents are in the bm25s index"):
        rankshap.explain(query, ["a jaguar drinks tea", *documents.values()], retriever)


def test_langchains_documents_and_cross_encoder_reranker():
    compressors = pytest.importorskip("langchain_classic.retrievers.document_compressors.cross_encoder_rerank")
    from langchain_core.documents import Document

    class Model(compressors.BaseCrossEncoder):
        def score(self, text_pairs):
            return tangled(text_pairs)

    reranker = compressors.CrossEncoderReranker(model=Model(), top_n=2)
    documents = [Document(text, id=f"d{at}", metadata={"source": "w0.txt"}) for at, text in enumerate(TEXTS)]
    found = assert_true_values(reranker, documents, minus_rank)
    assert found.order[:2] == [each.id for each in reranker.compress_documents(documents, QUERY)]
    assert reranker.top_n == 2 and found.documents["d0"].fields == {"source": "w0.txt", "text": TEXTS[0]}


def test_llamaindexs_nodes_and_sentence_transformer_reranker(tinybert):
    pytest.importorskip("llama_index.core")
    from llama_index.core.postprocessor import SentenceTransformerRerank
    from llama_index.core.schema import NodeWithScore, TextNode

    reranker = SentenceTransformerRerank(model=tinybert, top_n=2, device="cpu")

    def node(at, text):
        return NodeWithScore(node=TextNode(id_=f"d{at}", text=text, metadata={"topic": f"cats {at}"}), score=0.5)

    def oracle(pairs):
        return [
            reranker.postprocess_nodes([node(at, text)], query_str=query)[0].score
            for at, (query, text) in enumerate(pairs)
        ]

    nodes = [node(at, text) for at, text in enumerate(TEXTS)]
    assert_true_values(reranker, nodes, oracle, 1e-4)
    assert reranker.top_n == 2 and [(each.text, each.score) for each in nodes] == [(text, 0.5) for text in TEXTS]


def test_a_pyterrier_scorer_reads_fields_and_may_see_the_whole_list():
    import pyterrier as pt

    def scored(frame):
        scores = np.add(tangled(list(zip(frame["query"], frame["text"]))), frame["clicks"])
        return frame.assign(score=scores / scores.abs().groupby(frame["qid"]).transform("max").clip(lower=1))

    clicks = [0.5, 0, 2, 1]

    def oracle(pairs):
        scores = np.add(tangled(pairs), clicks)
        return scores / max(np.abs(scores).max(), 1)

    assert_true_values(pt.apply.generic(scored), [{"text": t, "clicks": c} for t, c in zip(TEXTS, clicks)], oracle)
