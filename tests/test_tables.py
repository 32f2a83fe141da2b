"""No column is dropped or taken for another, and other tools' files read as those tools read them."""

import csv
import json
import tracemalloc
from types import SimpleNamespace

import ir_measures
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rankshap
from rankshap import InputError
from rankshap.datasets import open_source
from rankshap.datasets.collection import Collection
from rankshap.datasets.folder import Files, folder
from rankshap.datasets.texts import read_listed, read_queries, read_texts
from rankshap.datasets.trec import read_qrels, read_run

SHOP = pd.DataFrame(
    {
        "clicks": [120, 5],
        "body": ["Boils water,\n\nfast\n;\nand\twell", 'A "cup"'],
        "url": ["http://shop.example/1", "http://shop.example/2"],
        "doc_id": ["007", "NA"],
        "title": ["Kettles", None],
        "language": ["en", "en"],
        "price": [19.5, 0.25],
    }
)
WRITERS = {
    "docs.csv": lambda table, path: table.to_csv(path, index=False),
    "csv.txt": lambda table, path: table.to_csv(path, index=False),
    "semicolons.csv": lambda table, path: table.to_csv(path, index=False, sep=";"),
    "docs.tsv": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "quoted.tsv": lambda table, path: table.to_csv(path, index=False, sep="\t", quoting=csv.QUOTE_NONNUMERIC),
    "docs.jsonl.gz": lambda table, path: table.to_json(path, orient="records", lines=True),
    "jsonl.txt": lambda table, path: table.to_json(path, orient="records", lines=True),
    "array.json": lambda table, path: table.to_json(path, orient="records", indent=2),
    "nan.json": lambda table, path: path.write_text(json.dumps(table.to_dict("records"))),
    "docs.parquet": lambda table, path: table.to_parquet(path),
}


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("read", [read_listed, read_texts])
def test_every_column_is_a_field_and_only_the_title_and_body_are_text(read, name, tmp_path):
    WRITERS[name](SHOP, tmp_path / name)
    documents = read(tmp_path / name)
    assert documents == {"007": f"Kettles {SHOP.body[0]}", "NA": 'A "cup"'}
    assert {"doc_id": documents["007"].id, **documents["007"].fields} == SHOP.iloc[0].to_dict()
    assert type(documents["007"].fields["clicks"]) is int


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@given(st.lists(st.text(st.sampled_from('ab ,;|"\n\\é\0'), min_size=1).map(lambda text: f"x{text}"), min_size=1))
def test_whatever_pandas_writes_comes_back(tmp_path_factory, separator, texts):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    pd.DataFrame({"id": range(len(texts)), "text": texts}).to_csv(path, sep=separator, index=False)
    assert list(read_texts(path).values()) == texts


def test_quotes_in_an_unquoted_tsv_are_text(file):
    texts = {"1": '"open', "2": 'closed"', "3": '"a phrase"', "4": '"Hi" he said', "5": '"'}
    assert read_texts(file("collection.tsv", "".join(f"{key}\t{text}\n" for key, text in texts.items()))) == texts


def test_a_stack_takes_its_signal_from_a_file(file):
    documents = read_listed(file("docs.csv", "id,text,clicks\na,kettle,1\nb,kettle cup,90\n"))
    stack = rankshap.Stack({"bm25": "bm25", "clicks": "field:clicks"}, combine={"bm25": 0, "clicks": 1})
    assert list(rankshap.explain("kettle", documents, stack, by="signals").scores) == [1, 90]


@pytest.mark.parametrize("cell", ["1.200", "1,5", "007", "12 kg"])
def test_a_number_that_could_be_misread_stays_text(file, cell):
    assert read_listed(file("docs.csv", f"id;text;clicks\na;x;{cell}\n"))["a"].fields["clicks"] == cell


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        *(
            ("d.csv", f"doc_id,title,{body}\na,Cats,They purr\n", {"a": "Cats They purr"})
            for body in ("abstract", "description", "page_content", "segment")
        ),
        ("d.csv", "qid,query,docid,passage_text\n1,cat,a,They purr\n", {"a": "They purr"}),
        ("d.csv", "qid,question,docid,wording\n1,cat,a,They purr\n", {"a": "They purr"}),
        ("d.csv", "id,question,answer\na,Why?,Because\n", {"a": "Why? Because"}),
        ("d.csv", "url,text\nhttp://a.example,They purr\n", {"1": "They purr"}),
        ("d.tsv", "title\ttext\nCats\tThey purr\n", {"1": "Cats They purr"}),
        ("d.csv", "sku,description\nAB-1,They purr\n", {"AB-1": "They purr"}),
        ("d.csv", 'text\nThey purr\n"Yes, loudly"\n', {"1": "They purr", "2": "Yes, loudly"}),
        ("d.csv", 'They purr\n"Yes, loudly"\n', {"1": "They purr", "2": "Yes, loudly"}),
        ("d.csv", "id,docno,text\na,a,x\nid,docno,text\nb,b,y\n", {"a": "x", "b": "y"}),
        ("d.tsv", "1\ttitle\n2\ttext\n", {"1": "title", "2": "text"}),
        ("d.tsv", "Annual Report\tProfits rose\n", {"Annual Report": "Profits rose"}),
        ("d.txt", "1,They purr\n2,They bark\n", {"1": "They purr", "2": "They bark"}),
        (
            "d.txt",
            'Well, "they" purr\n\n[1] A\tnote\nText\n',
            {"1": 'Well, "they" purr', "2": "[1] A\tnote", "3": "Text"},
        ),
        ("d.txt", "COVID-19, a virus\n", {"1": "COVID-19, a virus"}),
        ("d.txt", "Give it\nname, date, and so on\n", {"1": "Give it", "2": "name, date, and so on"}),
        ("d.txt", "Title, and more\n2 cats\n", {"1": "Title, and more", "2": "2 cats"}),
        ("d.jsonl", '{"id": 1e5, "text": 1.50}\n{"id": 2, "title": "T", "text": "x"}', {"1e5": "1.50", "2": "T x"}),
    ],
)
def test_documents(file, name, text, expected):
    assert read_listed(file(name, text)) == expected


def test_an_id_and_a_text_make_a_plain_document(file):
    assert read_texts(file("d.jsonl", '{"id": "a", "contents": "x"}'))["a"].fields == {"text": "x"}


def test_a_key_that_first_appears_late_is_read(file):
    records = [*({"id": number, "text": "x"} for number in range(100)), {"id": "z", "text": "x", "title": "T"}]
    assert read_texts(file("d.jsonl", "\n".join(map(json.dumps, records))))["z"] == "T x"


LONG = "a text that is a good deal longer than the other"


@pytest.mark.parametrize(
    ("text", "cause", "options", "expected"),
    [
        (
            "docid,docno,text\n0,1,x\n",
            r"docid \('0'\) and docno \('1'\).*id_column",
            {"id_column": "docno"},
            {"1": "x"},
        ),
        ("code,text\na,x\n", "id_column.*columns are code, text", {"id_column": "code"}, {"a": "x"}),
        (
            "id,title,story\na,T,x\n",
            "title and story.*text_columns",
            {"text_columns": ["title", "story"]},
            {"a": "T x"},
        ),
        ("id,summary,body\na,s,x\n", "summary and body.*text_columns", {"text_columns": ["Body"]}, {"a": "x"}),
        (f"id,snippet,story\na,s,{LONG}\n", "snippet and story", {"text_columns": "story"}, {"a": LONG}),
        ("id,question,text\na,q,x\n", "text and question", {"text_columns": ["text"]}, {"a": "x"}),
        ("nr,inhalt\n1,x\n", "a header or a record", {"id_column": "nr", "text_columns": ["inhalt"]}, {"1": "x"}),
        ("D1,http://a,T,x\n", r"4 \('x'\)", {"text_columns": [3, 4]}, {"D1": "T x"}),
        (f"{LONG}\ta\n", "more like a text than an id", {"id_column": "2"}, {"a": LONG}),
    ],
)
def test_two_readings_are_an_error_that_an_option_settles(file, text, cause, options, expected):
    root = file("docs.csv", text).parent
    file("queries.tsv", "1\tx\n")
    file("qrels.txt", "1 0 a 1\n")
    with pytest.raises(InputError, match=cause):
        dict(open_source({"path": root}).iter_documents())
    assert dict(open_source({"path": root, **options}).iter_documents()) == expected


@pytest.mark.parametrize(
    ("read", "name", "text", "cause"),
    [
        (read_listed, "d.csv", 'id,text\na,"two\nlines"\nb,"Hi" he said\n', "line 4: the quotes do not balance"),
        (read_listed, "d.csv", "id,text\na,x\nstray\n", "line 3: found 1 columns"),
        (read_listed, "d.csv", "id,text,\na,x, y\n", "line 2: found 3 columns.*needs quotes"),
        (read_listed, "d.csv", "id,text,text\na,x,y\n", "'text' is there twice"),
        (read_listed, "d.csv", "id,text,clicks\na,x,1\nTotal,,1\n", "line 3: .*totals"),
        (read_listed, "d.csv", "review\nit boils fast\nit leaks badly\n", "a header or a record"),
        (read_listed, "d.tsv", 'id\ttext\na\t"one\nb\ttwo"\n', "line 2: the quotes from here to line 3"),
        (read_listed, "d.json", '[{"id": "a", "text": "x"},\n{"id": "b"', "line 2: expected one JSON array"),
        (read_listed, "d.json", '[{"id": "a", "text": "x"}, {"text": "y"}]', "record 2: expected an id"),
        (read_listed, "d.json", '{"a": "one text", "b": "another"}', "a and b could be text"),
        (read_queries, "q.tsv", "March report\t\n1\tx\n", "a title or a record"),
        (read_listed, "d.parquet", "id,text\na,x\n", "as Parquet"),
        (read_queries, "q.csv", "qid,docno,text\n1,a,x\n", "one column must hold the queries"),
        (read_queries, "q.txt", "<top>\n<num>1\n<title>x\n</top>\n<top>\n<num>2", "topic 2: it has no </top>"),
        (read_run, "run.txt", "1 a 3\n1 b 2\n1 c 1\n", "could be a rank or a score"),
        (read_run, "run.txt", "1 0 a 1\n", "expected 'query Q0 document rank score tag'"),
        (read_run, "run.csv", "qid,docno,points\n1,a,2\n", "a column called score or rank.*qid, docno, points"),
        (read_qrels, "q.csv", "qid,docno,label,grade\n1,a,2,1\n", "only one of label and grade"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(file, read, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(file(name, text))


@pytest.mark.parametrize(
    "text",
    [
        "1\tb\t1\n1\ta\t2\n1\tc\t3\n",
        "1 a 0.5\n1 b 2\n1 c -1\n",
        "# made by hand\n1\tQ0\tb\t1\t3\tt\n1 Q0 a 2 2 t\n1 Q0\tc 3 1 t\n",
        "query id,doc id,rank\n1,c,3\n1,a,2\n1,b,1\n",
        ",qid,docid,docno,rank,score,query\n0,1,7,b,0,3.5,red shoes\n1,1,8,a,1,2.5,red shoes\n2,1,9,c,2,1,red shoes\n",
        '[{"query": {"qid": 1, "text": "x"}, "candidates": [{"docid": "a", "score": 2}, {"docid": "b", "score": 3}, '
        '{"docid": "c", "score": 1}]}]',
    ],
)
def test_runs(file, text):
    assert [hit.doc_id for hit in read_run(file("run.txt", text))["1"]] == ["b", "a", "c"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("red hiking shoes,a,3\n", {"red hiking shoes": {"a": 3}}),
        ("1\t0\tAnnual Report\t2\n", {"1": {"Annual Report": 2}}),
        ("1 0 Washington,_D.C.,_USA 1\n", {"1": {"Washington,_D.C.,_USA": 1}}),
        ("query,doc,1\nquery,id,2\n", {"query": {"doc": 1, "id": 2}}),
        ("1,a,1\n#2,a,2\n", {"1": {"a": 1}, "#2": {"a": 2}}),
        ("qid,query,docno,score,label\n1,x,a,9.5,2\n", {"1": {"a": 2}}),
    ],
)
def test_judgments(file, text, expected):
    assert read_qrels(file("qrels.txt", text)) == expected


def test_trec_files_read_as_ir_measures_reads_them(data):
    run, qrels = str(data / "msmarco-dl19" / "run.txt"), str(data / "msmarco-dl19" / "qrels.txt")
    ours = {(query_id, hit.doc_id, hit.score) for query_id, hits in read_run(run).items() for hit in hits}
    assert ours == set(map(tuple, ir_measures.read_trec_run(run)))
    judged = {(query_id, *pair) for query_id, grades in read_qrels(qrels).items() for pair in grades.items()}
    assert judged == {tuple(judgment)[:3] for judgment in ir_measures.read_trec_qrels(qrels)}


def test_topics_read_as_ir_datasets_reads_them(data):
    from ir_datasets.formats import TrecQueries

    (path,) = (data / "sources").rglob("topics.robust04.txt")
    topics = list(TrecQueries(SimpleNamespace(stream=lambda: path.open("rb"))).queries_iter())
    for field in (None, "description"):
        expected = {topic.query_id: " ".join(getattr(topic, field or "title").split()) for topic in topics}
        assert read_queries(path, field) == expected


def test_rank_llms_file_is_a_whole_dataset(data):
    (path,) = (data / "sources").rglob("retrieve_results_dl19_top100.json")
    ours, prepared = Collection(folder(path)), Collection(folder(data / "msmarco-dl19"))
    assert ours.queries == prepared.queries
    assert ours.candidates(ours.queries, 100) == prepared.candidates(prepared.queries, 100)
    in_file = [[hit["docid"] for hit in listed["hits"]] for listed in json.loads(path.read_bytes())]
    assert [[hit.doc_id for hit in hits] for hits in ours.run.values()] == in_file


def test_a_table_of_results_may_repeat_a_document_but_not_change_it(file):
    rows = ",qid,query,docno,score,text,clicks\n0,1,cat,a,2,x,5\n1,2,dog,a,1,x,5\n"
    source = folder(file("results.csv", rows))
    assert source.queries() == {"1": "cat", "2": "dog"}
    assert [document.fields for _, document in source.iter_documents()] == [{"text": "x", "clicks": 5}]
    with pytest.raises(InputError, match="line 4: the id 'a' is used twice"):
        read_texts(file("results.csv", rows + "2,3,cow,a,1,y,5\n"))


@pytest.mark.parametrize(
    ("run", "qrels"), [("run.trec", "qrels/test.tsv"), ("run.bm25.txt", "qrels.dl19.txt"), ("bm25.res", "dev.qrels")]
)
def test_a_folders_run_and_judgments_are_found(file, run, qrels):
    root = file("docs.txt", "a\tx\n").parent
    for name, text in {"queries.csv": "1,x\n", run: "1 Q0 a 1 2 t\n", qrels: "1 0 a 1\n"}.items():
        file(name, text)
    file("run.log", "")
    assert (list(folder(root).run()), folder(root).qrels()) == (["1"], {"1": {"a": 1}})
    file(f"{run}.gz", "")
    with pytest.raises(InputError, match="could be the run"):
        folder(root)


def test_queries_without_ids_join_by_their_text(file):
    source = Files(
        file("d.csv", "url,text\nu,x\n"), file("q.txt", "red shoes\n"), qrels=file("j.csv", "red shoes,u,3\n")
    )
    assert Collection(source).qrels == {"red shoes": {"u": 3}}


@pytest.mark.parametrize(
    ("qrels", "cause"), [("1 0 7.0 1\n", "document id.*'7.0' with '7'"), ("01 0 7 1\n", "query id")]
)
def test_judgments_that_join_nothing_are_refused(file, qrels, cause):
    source = Files(file("d.tsv", "7\tx\n"), file("q.tsv", "1\tx\n"), qrels=file("qrels.txt", qrels))
    with pytest.raises(InputError, match=f"share no {cause}"):
        Collection(source).qrels  # noqa: B018


@pytest.mark.parametrize("name", ["docs.csv", "docs.tsv", "jsonl.txt"])
def test_a_collection_streams(name, tmp_path):
    WRITERS[name](pd.DataFrame({"id": range(5000), "text": "a word " * 150}), tmp_path / name)
    tracemalloc.start()
    found = read_texts(tmp_path / name, only={"4999"})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert list(found) == ["4999"]
    assert peak < (tmp_path / name).stat().st_size / 10
