"""The public collections by name, from a local mirror, and BM25 with a collection's stated statistics."""

import functools
import http.server
import json
import math
import shutil
import subprocess
import sys
import threading

import ir_measures
import pytest

import rankshap
from rankshap.datasets import NAMED, holds_vectors, open_source, open_vectors
from rankshap.datasets.collection import Collection
from rankshap.errors import InputError
from rankshap.rankers import make_ranker
from rankshap.rankers.lexical.bm25 import BM25

PREPARED = {
    "dl19": "msmarco-dl19",
    "dl20": "msmarco-dl20",
    "time": "time",
    "cranfield": "cranfield",
    "mq2008": "mq2008",
}
TIME_QUERIES = next(path for path in NAMED["time"]["published"].upstream if path.endswith(".QUE"))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """No test may reach the real host."""
    monkeypatch.setenv("RANKSHAP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("RANKSHAP_MIRROR", (tmp_path / "no mirror").as_uri())
    return tmp_path / "cache"


@pytest.fixture
def mirror(data, tmp_path, monkeypatch):
    copy = tmp_path / "a mirror"
    shutil.copytree(data / "sources", copy, copy_function=shutil.copyfile)
    monkeypatch.setenv("RANKSHAP_MIRROR", copy.as_uri())
    return copy


@pytest.fixture
def requests(mirror, monkeypatch):
    """Serves the mirror on localhost, and lists what was asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=mirror)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("RANKSHAP_MIRROR", f"http://127.0.0.1:{server.server_port}")
        yield asked
        server.shutdown()


@pytest.mark.parametrize("name", PREPARED)
def test_a_download_equals_the_prepared_folder(name, mirror, data, capsys):
    published = NAMED[name]["published"]
    built = published.fetch()
    expected = {path.name: path.read_bytes() for path in (data / PREPARED[name]).iterdir()}
    assert {path.name for path in built.iterdir()} == {*expected, "TERMS"} == {*published.holds, "TERMS"}
    assert [name for name, content in expected.items() if (built / name).read_bytes() != content] == []
    assert published.terms in capsys.readouterr().err
    if not holds_vectors({"name": name}):
        assert len(open_source({"name": name}).queries()) == published.queries


def test_mq2008_is_its_first_fold(mirror):
    parts = open_vectors({"name": "mq2008"}).parts()
    assert {name: part.features.shape for name, part in parts.items()} == {
        "train": (9630, 46),
        "validation": (2707, 46),
        "test": (2874, 46),
    }


def test_planning_downloads_nothing(cache):
    source = open_source({"name": "dl19"})
    assert (source.needs_download, source.files(), source.count_queries(), source.is_small()) == (True, [], 43, True)
    vectors = open_vectors({"name": "mq2008"})
    assert (vectors.needs_download, vectors.files()) == (True, [])
    assert not cache.exists()


@pytest.mark.parametrize("damage", [lambda text: text[:5000], lambda text: text.replace(b"DIEM", b"DIAM")])
def test_a_cut_or_changed_download_leaves_nothing(damage, mirror, requests, cache):
    whole = (mirror / TIME_QUERIES).read_bytes()
    (mirror / TIME_QUERIES).write_bytes(damage(whole))
    with pytest.raises(InputError, match="TIME.QUE from RANKSHAP_MIRROR was cut off or has changed"):
        open_source({"name": "time"}).queries()
    assert [path.suffix for path in (cache / "datasets").iterdir() if path.suffix != ".lock"] == []
    (mirror / TIME_QUERIES).write_bytes(whole)
    assert len(open_source({"name": "time"}).queries()) == 83


def test_a_mirror_that_lacks_the_file_is_named(monkeypatch):
    with pytest.raises(InputError, match="cannot download .*TIME.ALL from RANKSHAP_MIRROR"):
        open_source({"name": "time"}).queries()
    monkeypatch.setenv("RANKSHAP_MIRROR", "some/folder")
    with pytest.raises(InputError, match="must be a URL"):
        open_source({"name": "time"}).queries()


def test_many_processes_download_once(requests):
    program = "from rankshap.datasets import open_source; print(len(open_source({'name': 'time'}).queries()))"
    processes = [subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) for _ in range(3)]
    assert [int(process.communicate()[0]) for process in processes] == [83] * 3
    assert len(requests) == 2


def test_a_file_deleted_from_the_cache_comes_back(mirror):
    (NAMED["dl19"]["published"].fetch() / "statistics.json").unlink()
    assert open_source({"name": "dl19"}).statistics().documents == 8_841_823


@pytest.mark.parametrize(("name", "ndcg"), [("dl19", 0.5058), ("dl20", 0.4796)])
def test_bm25_is_anserinis_on_the_whole_of_ms_marco(name, ndcg, mirror):
    collection = Collection(open_source({"name": name}))
    ranker = collection.ready(BM25())
    scores = {}
    for query_id, texts in collection.candidates(collection.queries, 100).items():
        scores[query_id] = dict(zip(texts, ranker([(collection.queries[query_id], text) for text in texts.values()])))
    errors = [abs(scores[key][hit.doc_id] - hit.score) for key, hits in collection.run.items() for hit in hits]
    assert max(errors) < 0.001
    qrels = {key: {doc_id: int(grade) for doc_id, grade in grades.items()} for key, grades in collection.qrels.items()}
    assert (ir_measures.nDCG @ 10).calc_aggregate(qrels, scores) == pytest.approx(ndcg, abs=0.001)


def test_bm25_takes_statistics_from_a_file(tmp_path):
    path = tmp_path / "statistics.json"
    path.write_text(json.dumps({"documents": 1000, "tokens": 4000, "document_frequencies": {"kettl": 10}}))
    ranker = make_ranker("bm25", statistics=path)
    documents = ["kettles boil", "cold water"]

    def by_hand(frequency):
        return math.log(1 + (1000 - frequency + 0.5) / (frequency + 0.5)) / (1 + 0.9 * (0.6 + 0.4 * 2 / 4))

    unlisted = rankshap.explain("water", documents, ranker)
    assert list(unlisted.scores) == pytest.approx([0, by_hand(500)])
    assert "lack water" in " ".join(unlisted.notes)
    listed = rankshap.explain("kettle", documents, ranker)
    assert list(listed.scores) == pytest.approx([by_hand(10), 0])
    assert not any("BM25" in note for note in listed.notes)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"documents": 10, "tokens": 40, "document_freq', "not whole JSON"),
        ('{"documents": 10, "tokens": 40}', "document_frequencies"),
        ('{"documents": "ten", "tokens": 40, "document_frequencies": {}}', "'documents' must be a whole number"),
        ('{"documents": 10, "tokens": 4, "document_frequencies": {}}', "sum of all lengths"),
        ('{"documents": 10, "tokens": 40, "document_frequencies": {"a": 11}}', "'a' must be in 0 to 10"),
    ],
)
def test_impossible_statistics_are_refused(content, cause, tmp_path):
    (tmp_path / "statistics.json").write_text(content)
    with pytest.raises(InputError, match=cause):
        BM25(statistics=tmp_path / "statistics.json")


@pytest.mark.parametrize(
    "read",
    [
        lambda source: source.download(),
        lambda source: source.build_docstore(),
        lambda source: source.queries(),
        lambda source: source.qrels(),
        lambda source: source.documents({"FT911-1"}),
        lambda source: next(source.iter_documents()),
    ],
)
def test_robust04_without_the_disks_gives_instructions(read, tmp_path):
    class Unlicensed:
        """Stands for ir_datasets' dataset, whose every other method would download."""

        def docs_path(self, force):
            assert not force
            return tmp_path / "disks45" / "corpus"

    source = open_source({"name": "robust04"})
    source.dataset = Unlicensed()
    with pytest.raises(InputError, match="Get TREC disks 4 and 5"):
        read(source)
