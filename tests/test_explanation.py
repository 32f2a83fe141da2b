"""The object that `explain` returns, and what is stored of it."""

import gc
import io
import json
import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import linear, split, tangled
from hypothesis import given
from hypothesis import strategies as st

import rankshap
from rankshap.limits import LIMITS
from rankshap.results.attribution_files import read_attributions
from rankshap.views import escaping

SAMPLES = Path(__file__).parent / "samples"
DOCUMENTS = {"a": "good cat", "b": "plain cat", "c": "bad cat"}
RANKER = linear({"good": 2, "bad": -1})


@pytest.fixture(scope="module")
def explanation():
    return rankshap.explain("cat", DOCUMENTS, RANKER, analyzer=split)


def assert_same(first, second):
    for name, value in vars(first).items():
        if isinstance(value, pd.Series | pd.DataFrame):
            assert value.equals(getattr(second, name)), name
        elif not name.startswith("_"):
            assert value == getattr(second, name), name


@given(st.text(max_size=8), st.lists(st.text(max_size=8), min_size=1, max_size=3), st.sampled_from(["rankshap", "exs"]))
def test_save_then_load_is_the_identity(tmp_path_factory, query, documents, method):
    path = tmp_path_factory.getbasetemp() / "saved.json"
    saved = rankshap.explain(query, documents, tangled, method, budget=4096, analyzer=split)
    saved.save(path)
    assert_same(saved, rankshap.load(path))


def test_an_estimates_errors_are_saved(tmp_path):
    saved = rankshap.explain(*rankshap.example(), "bm25", budget=500)
    saved.save(tmp_path / "e.json")
    assert saved.standard_errors.max() > 0
    assert_same(saved, rankshap.load(tmp_path / "e.json"))


def test_files_of_format_version_1_open_whole():
    saved = rankshap.load(SAMPLES / "explanation-v1.json")
    assert saved.documents == DOCUMENTS and saved.order == ["a", "b", "c"]
    assert saved.why_above("a", "b")["attribution"]["good"] == 1 and "good" in saved.to_html()
    assert saved.attributions.sum() == pytest.approx(1 - saved.provenance["base_value"])
    stored = json.loads((SAMPLES / "explanation-v1.json").read_text())
    assert saved.by_document.T.to_numpy().tolist() == [document["lifts"] for document in stored["documents"]]
    table = read_attributions(SAMPLES / "attributions-v1.parquet")
    assert table.attrs["settings"]["explainer"]["name"] == "rankshap" and table["attribution"].abs().sum() > 0


@pytest.mark.parametrize(
    "damage, cause",
    [
        (lambda text: text[:100], "not a whole"),
        (lambda text: text.replace('"format_version":1', '"format_version":99'), "upgrade rankshap"),
        (lambda text: text.replace('"terms"', '"trems"'), "damaged"),
        (lambda text: pickle.dumps(print, 0).decode(), "not a whole"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, damage, cause):
    (path := tmp_path / "e.json").write_text(damage((SAMPLES / "explanation-v1.json").read_text()))
    with pytest.raises(rankshap.InputError, match=cause):
        rankshap.load(path)


def test_the_engineers_questions(explanation):
    assert explanation.to_frame()["word"].iloc[0] == "good"
    assert explanation.why_here("c")["lift"].idxmin() == "bad"
    assert explanation.why_above("c", "b")["attribution"].to_dict() == {"bad": -1, "cat": 0, "plain": 0}
    assert explanation.without("Good", "bad")["rank"].tolist() == [1, 1, 1]
    other = rankshap.explain("cat", DOCUMENTS, linear({"good": 2, "bad": 3}), analyzer=split)
    terms, orders = rankshap.compare(explanation, other)
    assert set(terms.index[:2]) == {"good", "bad"} and orders["moved_up"]["c"] == 2
    summary = rankshap.summarise([explanation, explanation])
    assert summary["total"]["good"] == 2 * explanation.attributions["good"] and "lift" not in summary


def test_two_documents_below_the_best_twenty_are_compared_by_fresh_calls():
    documents = [f"w{number}" for number in range(24)]
    found = rankshap.explain("", documents, linear({word: len(word) + int(word[1:]) for word in documents}), "random")
    assert found.why_above(2, 1)["attribution"].to_dict() == {"w2": 1.5, "w1": -0.5}


def test_a_loaded_explanation_asks_for_its_own_ranker(explanation):
    loaded = pickle.loads(pickle.dumps(explanation))
    assert loaded.without("bad", ranker=RANKER).equals(explanation.without("bad"))
    for ranker, cause in [(None, "needs the ranker"), (tangled, "does not give the saved scores")]:
        with pytest.raises(rankshap.InputError, match=cause):
            loaded.without("bad", ranker=ranker)


def test_conversions(explanation):
    converted = explanation.to_shap()
    assert converted.values.sum() + converted.base_values == pytest.approx(1)
    assert "good" in repr(explanation) and "srcdoc" in explanation._repr_html_()
    assert [bar.get_width() for bar in explanation.plot().patches] == explanation.to_frame()["attribution"].tolist()


def test_users_text_stays_text(tmp_path):
    words = ["=1+1", "$x_1$", "$\\frac$", "\x1b[31m"]
    found = rankshap.explain("50% & $x_1$", words, linear(dict(zip(words, range(4)))), analyzer=split)
    found.save(tmp_path / "terms.csv")
    assert "'=1+1" in set(pd.read_csv(tmp_path / "terms.csv")["term"]) and "\x1b" not in repr(found)
    found.plot().figure.savefig(io.BytesIO())
    assert escaping.latex("50% & $x_1$") == r"50\% \& \$x\_1\$"


def test_a_query_can_neither_steer_the_terminal_nor_close_the_pages_title():
    found = rankshap.explain("cat \x1b[2J </title><script>", DOCUMENTS, RANKER, analyzer=split)
    assert "\x1b" not in repr(found)
    assert "</title><script>" not in found.to_html()


def test_a_failed_write_keeps_the_old_file(explanation, tmp_path, monkeypatch):
    def fill_the_disk(path, text, **options):
        path.write_bytes(text.encode()[:10])
        raise OSError(28, "No space left on device")

    explanation.save(path := tmp_path / "e.json")
    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        explanation.save(path)
    assert list(tmp_path.iterdir()) == [path] and json.loads(path.read_bytes())["query"] == "cat"


@pytest.mark.parametrize(
    "documents, budget, limit",
    [
        (["a"] * (LIMITS["documents"] + 1), None, "documents"),
        (["a " * LIMITS["characters in one text"], "b"], None, "characters in one text"),
        ([" ".join(map(str, range(LIMITS["features"] + 1))), "b"], None, "features"),
        (["a", "b"], LIMITS["budget"] + 1, "budget"),
        (["a"] * 1000, LIMITS["budget"], "budget x documents"),
    ],
    ids=range(5),
)
def test_past_a_limit_the_ranker_is_never_called(documents, budget, limit):
    with pytest.raises(rankshap.InputError, match=f"^{limit}: .* is over the limit"):
        rankshap.explain("a", documents, lambda pairs: pytest.fail("called"), budget=budget)


def test_the_base_install_needs_no_extra():
    blocked = ["torch", "transformers", "snakemake", "matplotlib", "sklearn", "ir_datasets"]
    script = f"""
import sys
sys.modules.update(dict.fromkeys({blocked}))
import rankshap
assert "numpy" not in sys.modules
from rankshap.cli.main import main
main(["explain", "--dataset", "embedded", "--query-id", "6"])
main(["demo", "--ranker", "some/model"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "jaguar" in done.stdout and "'neural' extra" in done.stderr and "Traceback" not in done.stderr


def test_ids_and_order_of_the_input_are_kept():
    found = rankshap.explain("cat", pd.Series(["bad cat", "good cat"], index=np.array([7, 3])), RANKER)
    assert found.scores.to_dict() == {7: -1, 3: 2} and list(found.by_document) == [7, 3]


@pytest.mark.parametrize("typed", ["AB-1234", "wi-fi", "Ann@example.org", "https://example.org/a?b=1"])
def test_what_is_typed_as_in_the_text_can_be_deleted(typed):
    seen = []

    def ranker(pairs):
        seen.extend(text for _, text in pairs)
        return [len(text) for _, text in pairs]

    found = rankshap.explain("order", [f"order {typed} today", "nothing"], ranker, "random")
    assert found.without(typed.lower())["score"].max() == len("order today") and "order today" in seen


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"query": "dog"}, "different queries"),
        ({"documents": DOCUMENTS | {"a": "good dog"}}, "'a' differs"),
        ({"measure": "rr"}, "their measure"),
        ({"analyzer": "unstemmed"}, "their analyzer"),
        ({"relevance": {"a": 1}}, "their relevance"),
        ({"mask_query": False}, "their mask_query"),
    ],
)
def test_only_answers_to_the_same_question_are_compared(explanation, change, cause):
    other = rankshap.explain(**{"query": "cat", "documents": DOCUMENTS, "ranker": RANKER, "analyzer": split} | change)
    with pytest.raises(rankshap.InputError, match=cause):
        rankshap.compare(explanation, other)


def test_judgments_that_join_nothing_are_an_error():
    with pytest.raises(rankshap.InputError, match="share no id: compare 'A' with 'a'"):
        rankshap.explain("cat", DOCUMENTS, RANKER, relevance={"A": 2})


def test_memory_stays_flat_over_calls_on_long_documents():
    def call(seed):
        words = np.random.default_rng(seed).integers(500, size=(2, 5000))
        rankshap.explain("w1", [" ".join(f"w{word}" for word in row) for row in words], "bm25", "random")
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        held = [call(seed) for seed in range(5)]
    finally:
        tracemalloc.stop()
    assert held[-1] - held[1] < 200_000


def test_a_file_of_format_version_2_opens_whole():
    saved = rankshap.load(SAMPLES / "explanation-v2.json")
    assert saved.documents["a"].fields == {"title": "Cats", "body": "good cat", "clicks": 3}
    assert saved.ranks == {"a": 1, "c": 3} and saved.signals["clicks"].to_dict() == {"a": 3, "c": 0}
    assert saved.why_above("a", "c")["attribution"].sum() == pytest.approx(1) and "Cats" in saved.to_html()
