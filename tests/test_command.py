import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock
from helpers import command

import rankshap
from rankshap.datasets import open_source
from rankshap.datasets.embedded import FOLDER

SLOW_RANKER = """
import os, pathlib, time
def score(pairs):
    if pathlib.Path("out/2.json").exists() and pathlib.Path("trouble").exists():
        pathlib.Path("reached").touch()
        time.sleep(float(pathlib.Path("trouble").read_text()))
        raise RuntimeError("the ranker broke")
    return [len(set(query.split()) & set(text.split())) + len(text) / 1000 for query, text in pairs]
"""
THREE_QUERIES = "explain --dataset embedded --query-id 1 --query-id 2 --query-id 3 --size 3".split()


def test_the_demo_writes_each_kind_of_file(cli, tmp_path):
    assert "jaguar" in cli("demo", "-o", "e.json", "-o", "e.csv", "-o", "e.html")
    saved = rankshap.load("e.json")
    assert pd.read_csv("e.csv")["attribution"].sum() == pytest.approx(saved.attributions.sum())
    assert "supercharged" in (tmp_path / "e.html").read_text()


def test_each_way_to_give_the_input_equals_the_library(cli, tmp_path):
    texts = ["a jaguar can run", "cats run fast", "tea"]
    (tmp_path / "docs.txt").write_text("\n".join(texts))
    (tmp_path / "docs.tsv").write_text("".join(f"{number}\t{text}\n" for number, text in enumerate(texts, 1)))
    (tmp_path / "queries.tsv").write_text("q\tjaguar run\n")
    (tmp_path / "run.txt").write_text("".join(f"q Q0 {number} 0 1 t\n" for number in (1, 2, 3)))
    expected = rankshap.explain("jaguar run", texts, "bm25").attributions
    for given in [
        ["--query", "jaguar run", *(word for text in texts for word in ("--doc", text))],
        ["--query", "jaguar run", "--docs", "docs.txt"],
        ["--queries", "queries.tsv", "--docs", "docs.tsv", "--run", "run.txt"],
        ["--dataset", "."],
    ]:
        cli("explain", *given, "-o", "e.json")
        pd.testing.assert_series_equal(rankshap.load("e.json").attributions, expected)


def test_questions_about_saved_explanations(cli):
    cli("demo", "-o", "a.json")
    cli("demo", "--set", "b=1.0", "-o", "b.json")
    assert "supercharged" in cli("show", "a.json", "--document", "p143")
    assert cli("show", "a.json", "--above", "p143", "p066").splitlines()[1].split()[0] == "jaguar"
    without = cli("show", "a.json", "--without", "jaguar", "--ranker", "bm25", "--dataset", "embedded")
    assert without.splitlines()[1].split()[0] == "p066"
    assert "moved up" in cli("compare", "a.json", "b.json")


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("explain --query x --docs absent.tsv", "cannot read absent.tsv"),
        ("explain --query x --doc y --method rankshp", "did you mean 'rankshap'"),
        ("explain --query x --doc y --set k3=1", "option of ranker 'bm25'"),
        ("explain --dataset embedded", "there are 10 queries"),
        ("explain --dataset embedded --query-id 11", "unknown query id '11'"),
        ("explain --dataset no/such", "has no dataset 'no/such'"),
        ("show absent.json", "cannot read absent.json"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(cli, tmp_path, arguments, cause):
    with pytest.raises(SystemExit, match=f"^rankshap: error: .*{cause}"):
        cli(*arguments.split(), "-o", "e.json")
    assert not list(tmp_path.iterdir())


def test_a_terminal_that_is_not_utf8():
    done = command("demo", env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0 and "jaguar" in done.stdout


@pytest.mark.parametrize("fault", ["raises", signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_keeps_its_work_and_ends_as_an_undisturbed_one(cli, tmp_path, fault):
    arguments = [*THREE_QUERIES, "--ranker", "slow:score", "--estimator", "kernel", "--budget", "200", "--out-dir"]
    (tmp_path / "slow.py").write_text(SLOW_RANKER)
    (tmp_path / "trouble").write_text("0" if fault == "raises" else "100")
    with subprocess.Popen(
        [sys.executable, "-m", "rankshap", *arguments, "out"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),  # a shell may have ignored it
    ) as running:
        while running.poll() is None and not (tmp_path / "reached").exists():
            time.sleep(0.05)
        if fault != "raises":
            running.send_signal(fault)
    assert running.returncode and sorted(path.name for path in tmp_path.glob("out/*.json")) == ["1.json", "2.json"]
    kept = (tmp_path / "out" / "1.json").stat().st_mtime_ns
    (tmp_path / "trouble").unlink()
    cli(*arguments, "out"), cli(*arguments, "undisturbed")
    assert (tmp_path / "out" / "1.json").stat().st_mtime_ns == kept
    assert (tmp_path / "out" / "summary.csv").read_text() == (tmp_path / "undisturbed" / "summary.csv").read_text()


def test_a_folder_is_never_shared_or_overwritten(cli, tmp_path):
    cli(*THREE_QUERIES, "--out-dir", "out")
    assert "Terms that the orders rest on" in cli("summarise", "out")
    with pytest.raises(SystemExit, match="other settings"):
        cli(*THREE_QUERIES, "--out-dir", "out", "--seed", "1")
    with FileLock(tmp_path / "out" / ".lock"), pytest.raises(SystemExit, match="another run"):
        cli(*THREE_QUERIES, "--out-dir", "out")


def test_query_ids_cannot_leave_the_folder(cli, tmp_path):
    (tmp_path / "queries.jsonl").write_text(
        "".join(json.dumps({"id": key, "text": "jaguar"}) + "\n" for key in ["../a", "."])
    )
    cli("explain", "--queries", "queries.jsonl", "--docs", FOLDER / "docs.jsonl", "--out-dir", "out")
    assert {path.name for path in tmp_path.iterdir()} == {"queries.jsonl", "out"}
    assert len(list(tmp_path.glob("out/*.json"))) == len(list(tmp_path.glob("out/%*.html"))) == 2


def test_the_cost_of_the_papers_grid(cli):
    # Per query and budget: 130 documents, scored once for each neural ranker and by four explainers for BM25.
    calls = 250 * 5000 * 130 * (5 + 2 * 4)
    assert f"at most {calls:,} ranker calls" in cli("cost", "--configfile", "paper", "--no-timing")


RERANKER = """
def by_length(pairs):
    return [len(text) for _, text in pairs]
"""


def test_the_command_explains_the_rankers_real_top_and_any_included_document(cli, tmp_path):
    (tmp_path / "mine.py").write_text(RERANKER)
    source = open_source({"name": "embedded"})
    lengths = pd.Series({key: len(text) for key, text in source.texts_of(source.run())["6"].items()})
    arguments = "explain --dataset embedded --query-id 6 --ranker mine:by_length --method random -o e.json".split()
    printed = cli(*arguments, "--size", 3, "--include", lengths.idxmin())
    found = rankshap.load("e.json")
    assert found.scores[found.order].tolist() == [*lengths.nlargest(3), lengths.min()]
    assert f"top 3 of 100 candidates, and {lengths.idxmin()} at rank 100" in printed
    cli(*arguments, "--size", 3, "--depth", 5, "--include", lengths.index[-1])
    assert set(rankshap.load("e.json").order) >= {*lengths[:5].nlargest(2).index, lengths.index[-1]}
    assert rankshap.load("e.json").provenance["candidates"] == 6


def test_another_systems_run_needs_its_ranker(cli, tmp_path):
    (tmp_path / "run.txt").write_text("6 Q0 p039 1 9 splade\n6 Q0 p143 2 8 splade\n")
    with pytest.raises(SystemExit, match="does not have BM25's order.*--ranker"):
        cli("explain", "--dataset", "embedded", "--run", "run.txt")
    assert "p143" in cli("explain", "--dataset", "embedded", "--run", "run.txt", "--ranker", "bm25")


def test_judgments_and_an_unmasked_query_equal_the_library(cli):
    cli(*"explain --dataset embedded --query-id 6 --relevance judgments --no-mask-query -o e.json".split())
    found, source = rankshap.load("e.json"), open_source({"name": "embedded"})
    ranker = rankshap.make_ranker("bm25", collection=dict(source.iter_documents()))
    expected = rankshap.explain(found.query, found.documents, ranker, relevance=source.qrels()["6"], mask_query=False)
    pd.testing.assert_series_equal(found.attributions, expected.attributions)
    assert found.provenance["relevance"] == "judgments" and not found.query_spans


def test_a_stack_in_a_file_on_documents_with_fields(cli, tmp_path):
    (tmp_path / "docs.csv").write_text(
        "id,title,body,clicks\na,Pans,a pan heats water,90\nb,Kettles,a kettle boils,1\n"
    )
    (tmp_path / "stack.yaml").write_text(
        "signals: {bm25: bm25, clicks: 'field:clicks'}\ncombine: {bm25: 1, clicks: 0.1}"
    )
    arguments = "explain --query kettle --docs docs.csv --ranker stack.yaml -o e.json".split()
    printed = cli(*arguments, "--by", "signals")
    assert "[+clicks" in printed and "title: Pans" in printed
    assert rankshap.load("e.json").why_above("a", "b")["attribution"].to_dict() == {"clicks": 1.5, "bm25": -0.5}
    cli(*arguments, "--by", "fields")
    assert set(rankshap.load("e.json").attributions.index) == {"title", "body", "clicks"}
    assert "[+kettle]" in cli(*arguments, "--signal", "bm25") and rankshap.load("e.json").order == ["b", "a"]


def test_a_folder_is_brought_up_to_date(cli, tmp_path):
    shutil.copytree(FOLDER, tmp_path / "data")
    arguments = "explain --dataset data --ranker bm25 --size 3 --budget 500 --out-dir".split()
    cli(*arguments, "out", "--query-id", 1, "--query-id", 6)
    (tmp_path / "out" / "1.html").unlink()
    summary = (tmp_path / "out" / "summary.csv").read_text()
    cli(*arguments, "out", "--query-id", 6)
    assert (tmp_path / "out" / "1.html").exists() and (tmp_path / "out" / "summary.csv").read_text() == summary
    with (tmp_path / "data" / "docs.jsonl").open("a") as file:
        file.writelines(json.dumps({"doc_id": f"new{number}", "text": "jaguar " * 50}) + "\n" for number in range(30))
    cli(*arguments, "out", "--query-id", 1)
    cli(*arguments, "fresh", "--query-id", 1, "--query-id", 6)
    assert summary != (tmp_path / "out" / "summary.csv").read_text() == (tmp_path / "fresh" / "summary.csv").read_text()


def test_an_output_that_cannot_be_written_is_found_before_the_ranker_is_built(cli, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match="cannot write file/e.json"):
        cli("explain", "--query", "x", "--doc", "y", "--ranker", "absent:ranker", "-o", "file/e.json")


def test_a_read_only_install_with_a_read_only_home(tmp_path):
    """Files stand where the caches would go, which stops even root."""
    shutil.copytree(Path(rankshap.__file__).parent, tmp_path / "rankshap", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "home").touch()
    script = "import os; os.access = lambda *_: False; import rankshap; print(rankshap.fidelity([1, 2], [1, 2]))"
    env = {key: value for key, value in os.environ.items() if not key.startswith(("XDG_", "NUMBA_", "PYTHONPATH"))}
    for package in (path.parent for path in tmp_path.glob("rankshap/**/__init__.py")):
        (package / "__pycache__").touch()
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=env | {"HOME": str(tmp_path / "home")}, capture_output=True
    )
    assert done.stdout.strip() == b"1.0", done.stderr


def test_requests_that_cannot_be_counted_are_said_to_be_so(cli):
    arguments = "explain --query x --doc x --doc y --ranker http://127.0.0.1:9/rerank --set long_documents=maxp"
    assert "not known in advance" in cli(*arguments.split(), "--dry-run")
