import gzip
import json

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

from rankshap import InputError
from rankshap.benchmark.config import load_config
from rankshap.datasets.folder import folder
from rankshap.datasets.svmlight import read_svmlight
from rankshap.datasets.texts import read_queries, read_texts
from rankshap.datasets.trec import read_qrels, read_run

TEXTS = {"0001": "naïve café", "1e5": 'a "quoted" word', "NA": "cafÃ©", "null": "x, y", "12": "=1+1"}
TSV = "".join(f"{key}\t{text}\n" for key, text in TEXTS.items())
CSV = 'naïve café\n1e5,"a ""quoted"" word"\nNA,cafÃ©\nnull,"x, y"\n12,=1+1\n'
RUN = "q1 Q0 b 0 1.0 t\nq1 Q0 a 1 2.5 t\nq1 Q0 c 2 1.0 t\n"
SAVINGS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "mark": lambda text: "\ufeff" + text,
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no last newline": lambda text: text.rstrip("\n"),
}


def jsonl(id_field, text_field):
    return "".join(json.dumps({id_field: key, text_field: text}) + "\n" for key, text in TEXTS.items())


@pytest.fixture(params=[*SAVINGS, "gzip"])
def saved(request, tmp_path):
    def save(name, text):
        if request.param == "gzip":
            (path := tmp_path / f"{name}.gz").write_bytes(gzip.compress(text.encode()))
        else:
            (path := tmp_path / name).write_bytes(SAVINGS[request.param](text).encode())
        return path

    return save


@pytest.mark.parametrize(
    "name, text",
    [
        ("docs.jsonl", jsonl("doc_id", "text").replace('"12"', "12")),
        ("corpus.jsonl", jsonl("_id", "text")),
        ("pyserini.jsonl", jsonl("id", "contents")),
        ("pyterrier.jsonl", jsonl("docno", "text")),
        ("collection.tsv", TSV),
        ("header.tsv", "Query ID\tTEXT\n" + TSV),
        ("title.tsv", "My queries, March\nqid\tquery\n" + TSV),
        ("docs.csv", "id,text\n0001," + CSV),
        ("semicolons.csv", "ID;Text\n" + TSV.replace("\t", ";")),
        ("spaces.txt", "0001 naïve café\n"),
    ],
)
def test_texts_as_people_save_them(saved, name, text):
    read = read_queries if name in ("header.tsv", "title.tsv") else read_texts
    assert read(saved(name, text)) == ({"0001": "naïve café"} if name == "spaces.txt" else TEXTS)


def test_a_beir_title_comes_before_its_text(tmp_path):
    (path := tmp_path / "corpus.jsonl").write_text('{"_id": "a", "title": "Cats", "text": "They purr."}\n')
    assert read_texts(path) == {"a": "Cats They purr."}


@pytest.mark.parametrize(
    "text",
    [RUN, RUN.replace(" ", "\t"), RUN.replace(" ", ","), "A run\nQID Q0 DocNo Rank Score Tag\n" + RUN]
    + ["docno;qid;score\nb;q1;1\na;q1;2.5\nc;q1;1\n"],
)
def test_a_run_is_ordered_as_trec_eval_orders_it(saved, text):
    assert [hit[:2] for hit in read_run(saved("run.txt", text))["q1"]] == [("a", 2.5), ("c", 1), ("b", 1)]


@pytest.mark.parametrize("text", ["01 0 NA 2\n01 0 b 0\n", "query-id\tcorpus-id\tscore\n01\tNA\t2\n01\tb\t0\n"])
def test_judgments(saved, text):
    assert read_qrels(saved("qrels.txt", text)) == {"01": {"NA": 2, "b": 0}}


def test_svmlight_equals_scikit_learn(saved, tmp_path):
    text = "2 qid:1 1:0.5 3:1e-2 #docid = a\n0 qid:1 2:3 # no id\n1 qid:2 1:-7\n"
    (plain := tmp_path / "plain").write_text(text)
    matrix, grades = load_svmlight_file(str(plain))
    (ours,) = read_svmlight([saved("test.txt", text)])
    np.testing.assert_array_equal(ours.features.fillna(0), matrix.toarray())
    np.testing.assert_array_equal(ours.features.isna(), matrix.toarray() == 0)
    assert ours.grades.tolist() == grades.tolist() and ours.features.index[0] == ("1", "a")


@pytest.mark.parametrize(
    "read, name, content, cause",
    [
        (read_texts, "d.jsonl", '{"id": "a", "text": "x"}\n{"id": "b"', r"d.jsonl, line 2: expected one JSON"),
        (read_texts, "d.jsonl", '{"id": "a", "text": null}', r"line 1: expected a text"),
        (read_texts, "d.tsv", "a\tx\n\na\ty\n", r"line 3: the id 'a' is used twice"),
        (read_texts, "d.tsv", "a\tx\tand more\n", r"expected an id and a text.*3 \('and more'\)"),
        (read_texts, "d.csv", 'id,text\na,"open\n', r"line 2: the quotes do not balance"),
        (read_texts, "d.tsv", "a\tcafé".encode("latin-1"), r"d.tsv is not UTF-8"),
        (read_texts, "d.tsv", "", r"holds no records"),
        (read_run, "run.txt", RUN + "q1 Q0 a 3 0.5 t\n", r"run.txt, line 4: document 'a' is listed twice"),
        (read_run, "run.txt", RUN + "q1 Q0 d 3 0,5 t\n", r"line 4: .*'0,5' is not a number"),
        (read_run, "run.txt", RUN + "q1 Q0 d 0.5 t\n", r"line 4: .*found 5 columns"),
        (read_qrels, "qrels.txt", "1\ta\t1\n1\tb\t\n", r"line 2: .*'' is not a number"),
        (lambda path: read_svmlight([path]), "s.txt", "1 qid:1 1:0.5\n1 1:0.5\n", r"s.txt, line 2: expected"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(tmp_path, read, name, content, cause):
    (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=cause):
        read(path)


def test_a_hit_that_the_collection_lacks_is_named(tmp_path):
    for name, text in {"docs.tsv": "a\tx\nb\ty\n", "queries.tsv": "q1\tx\n", "run.txt": RUN}.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="run.txt, line 3: the collection has no document 'c'"):
        folder(tmp_path).texts_of(folder(tmp_path).run())


@pytest.mark.parametrize("saving", SAVINGS.values())
def test_configs_as_people_save_them(tmp_path, saving):
    (path := tmp_path / "my.yaml").write_bytes(saving("name: mine\nsizes: [5]\n").encode())
    assert {"name": "mine", "sizes": [5], "budget": 5000}.items() <= load_config([path]).items()


@pytest.mark.parametrize(
    "text, cause",
    [
        ("budgte: 5", r"'budgte' \(did you mean 'budget'\?\); valid names: name"),
        ("rankers: [{name: a, type: bm52}]", "did you mean 'bm25'"),
        ("rankers: [{name: a, type: bm25, size: [5]}]", r"config.rankers\[0\].*did you mean 'sizes'"),
        ("rankers: [{name: a, type: cross-encoder}]", "needs a model"),
        ("explainers: [rankshp]", "did you mean 'rankshap'"),
        ("explainers: [{name: exs, options: {lable: rank}}]", "did you mean 'label'"),
        ("metrics: [fidelty]", "did you mean 'fidelity'"),
        ("budget: 5\nbudget: 6", "the key 'budget' is given twice"),
        ("name: ../elsewhere", "config.name"),
        ("sizes: [10\n", "my.yaml.*line"),
    ],
)
def test_a_bad_config_names_its_cause(tmp_path, text, cause):
    (path := tmp_path / "my.yaml").write_text(text)
    with pytest.raises(InputError, match="(?s)" + cause):
        load_config([path])
