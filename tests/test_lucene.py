"""Pyserini and ir_datasets, on local collections. `./run setup lucene` installs what these need."""

import os
import random
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import command, run_workflow, workflow_arguments

from rankshap.datasets.embedded import FOLDER
from rankshap.datasets.folder import folder
from rankshap.datasets.lucene import LuceneIndex, build_index
from rankshap.datasets.trec import read_run
from rankshap.games.build import text_game
from rankshap.rankers.lexical.bm25 import BM25
from rankshap.rankers.lexical.tokens import lucene_tokens

pytest.importorskip("pyserini")

REGISTER = """
import ir_datasets
ir_datasets.registry.register("local", ir_datasets.create_dataset("docs.tsv", "queries.tsv", "qrels.txt"))
"""
# Invented documents, laid out as on TREC disks 4 and 5.
DISKS = {
    "FBIS/FB396001": "<DOC>\n<DOCNO> FBIS3-1 </DOCNO>\n<HEADER><TI>Harbour</TI></HEADER>\n"
    "<TEXT>\nThe harbour ferry sank.\n</TEXT>\n</DOC>\n",
    "FR94/01/FR940104.0": "<DOC>\n<DOCNO> FR940104-0-1 </DOCNO>\n<TEXT>\nNew rules for a ferry.\n</TEXT>\n</DOC>\n",
    "FT/FT911/FT911_1": "<DOC>\n<DOCNO>FT911-1</DOCNO>\n<HEADLINE>\nShares\n</HEADLINE>\n"
    "<TEXT>\nFerry shares sank.\n</TEXT>\n</DOC>\n",
    "LATIMES/LA010189": "<DOC>\n<DOCNO> LA010189-1 </DOCNO>\n<TEXT>\n<P>\nA quiet harbour.\n</P>\n</TEXT>\n</DOC>\n",
}
# The real topics are a download, and the real reader insists on 528,155 documents.
ROBUST04 = """
import ir_datasets
from ir_datasets.formats import TrecDocs, TrecQueries
from ir_datasets.util import LocalDownload
real = ir_datasets.load("disks45/nocr").docs_handler()
real._expected_file_count = None
topics = TrecQueries(LocalDownload("topics.txt"), namespace="robust", lang="en")
ir_datasets.registry.register("disks45/invented", ir_datasets.Dataset(real, topics))
"""
TOPICS = """<top>
<num> Number: 301
<title> boats
<desc> Description:
Which harbour
ferry sank?
<narr> Narrative:
Any accident counts.
</top>
"""


@pytest.fixture(params=["embedded", "cranfield"])
def collection(request):
    return FOLDER if request.param == "embedded" else request.getfixturevalue("data") / "cranfield"


@pytest.fixture
def env(tmp_path):
    return {**os.environ, "IR_DATASETS_HOME": str(tmp_path / "ir_datasets")}


def test_bm25_equals_anserini_for_every_querys_top_100(collection, tmp_path):
    source = folder(collection)
    build_index(source.iter_documents(), tmp_path / "index")
    index, texts = LuceneIndex(tmp_path / "index"), dict(source.iter_documents())
    for query in source.queries().values():
        hits = dict(index.search(query, 100))
        game = text_game(query, {doc_id: texts[doc_id] for doc_id in hits}, BM25(index))
        np.testing.assert_allclose(game.payoff.unmasked, [hits[doc_id] for doc_id in game.instance.doc_ids], atol=1e-4)


@pytest.fixture(scope="module")
def anserini(tmp_path_factory):
    path = tmp_path_factory.mktemp("lucene") / "index"
    build_index([("a", "a word")], path)
    return LuceneIndex(path)


@pytest.mark.parametrize("name", ["msmarco-dl19", "msmarco-dl20", "time", "cranfield"])
def test_tokens_are_lucenes_on_every_passage_and_query(name, anserini, data):
    source = folder(data / name)
    for text in [*source.queries().values(), *dict(source.iter_documents()).values()]:
        assert lucene_tokens(text) == anserini.analyze(text)


def test_tokens_are_lucenes_on_random_text(anserini):
    draw = random.Random(0)
    characters = "abeisSy019 .,;:'’\"_-#+\u00ad\u0301İΣςß東のカーกั한½²©™·⁄\u202f\n١ع👍❤★¸"
    endings = "ational tional bli alli eli ization alism biliti logi icate ness ement ion ed ing eed ies s y e ll kk yy"
    texts = ["a" * 600, "a" * 254 + ".b", "👨‍👩‍👧 👍🏽 🇩🇪 #️⃣", "צה\"ל ג'"]
    for _ in range(3000):
        texts.append("".join(draw.choices(characters, k=draw.randint(1, 8))))
        texts.append("".join(draw.choices("abelyst", k=draw.randint(0, 4)) + draw.choices(endings.split(), k=2)))
    assert [text for text in texts if lucene_tokens(text) != anserini.analyze(text)] == []


def test_the_workflow_runs_from_an_index_through_ir_datasets(collection, tmp_path, env):
    (tmp_path / "docs.tsv").write_text(
        "".join(f"{key}\t{' '.join(text.split())}\n" for key, text in folder(collection).iter_documents())
    )
    for name in ("queries.tsv", "qrels.txt"):
        shutil.copy(collection / name, tmp_path)
    (tmp_path / "local.py").write_text(REGISTER)
    run_workflow(tmp_path, env=env, datasets=[{"name": "d", "ir_datasets": "local", "register": "local"}])
    index, queries = LuceneIndex(tmp_path / "results/t/work/d/index"), folder(collection).queries()
    for query_id, hits in read_run(tmp_path / "results/t/lists/d/bm25.txt").items():
        assert hits[0].score == pytest.approx(index.search(queries[query_id], 1)[0][1], abs=1e-4)
    assert pd.read_csv(tmp_path / "results/t/tables/rankers.csv")["ndcg@10"][0] > 0.1


@pytest.mark.parametrize("empty_folder", [False, True])
def test_robust04_without_the_disks_gets_instructions(tmp_path, env, empty_folder):
    if empty_folder:
        (tmp_path / "ir_datasets" / "disks45" / "corpus" / "FBIS").mkdir(parents=True)
    done = command(*workflow_arguments(tmp_path, datasets=[{"name": "robust04"}]), cwd=tmp_path, env=env)
    assert done.returncode and "FBIS, FR94, FT and LATIMES" in done.stdout + done.stderr


def test_documents_in_robust04s_layout(tmp_path, env):
    for name, content in DISKS.items():
        (path := tmp_path / "ir_datasets" / "disks45" / "corpus" / name).parent.mkdir(parents=True)
        path.write_text(content)
    (tmp_path / "invented.py").write_text(ROBUST04), (tmp_path / "topics.txt").write_text(TOPICS)
    dataset = {"name": "r", "ir_datasets": "disks45/invented", "register": "invented", "query_field": "description"}
    run_workflow(tmp_path, env=env, datasets=[dataset])
    hits = read_run(tmp_path / "results/t/lists/r/bm25.txt")["301"]
    assert len(hits) == 4 and hits[0].doc_id == "FBIS3-1"
