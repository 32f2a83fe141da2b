"""The sites of `diagnose`, `explain --out-dir` and `compare`, in real browsers."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import ir_measures
import numpy as np
import pandas as pd
import pytest
from browsers import accessibility_faults, dark, phone, scrolls_sideways
from helpers import linear
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

import rankshap
from rankshap.datasets import embedded
from rankshap.diagnosis.comparison import compare_runs
from rankshap.diagnosis.comparison_records import QueryRecord, RunRecord
from rankshap.diagnosis.losses import costliest_pairs, split_loss, values_of
from rankshap.diagnosis.result import Diagnosis, Example, ExplainedPair, Finding, RankedQuery
from rankshap.errors import InputError
from rankshap.evaluation.judged import Metric
from rankshap.evaluation.significance import Interval
from rankshap.features.given import read_documents
from rankshap.views.site import render_index, write_site
from rankshap.views.site_comparison import write_comparison

MARKUP = "</script><img src=x onerror=\"document.title='ran'\">"
TEXTS = {"kettle": f"kettle {MARKUP}", "index": "Café kettle", "a/b#c?": "kettle 10", "A/B#C?": "kettle 9"}
DOCUMENTS = {
    "spam": {"title": "Sale", "body": "kettle sale", "clicks": 5},
    **{f"d{number}": {"title": "Pans", "body": "kettle", "clicks": 40 - number} for number in range(14)},
    "answer": {"title": "Kettles", "body": "A kettle boils water. Unread tail.", "clicks": 0},
}
GRADES = {
    "kettle": {"spam": 0, "answer": 3},
    "index": {"spam": 3},
    "a/b#c?": {"spam": 0, "d0": 1, "absent": 1},
}
STACK = rankshap.Stack({"text": linear({"sale": 9, "boils": 2}), "clicks": "field:clicks"}, {"text": 1, "clicks": 0.1})


def ranked_query(query_id):
    documents = read_documents(DOCUMENTS)
    query = RankedQuery(query_id, TEXTS[query_id], documents, STACK.rank("", documents), GRADES.get(query_id, {}))
    if query.grades:
        query.value = values_of([query.order], query.grades, Metric())[0]
        query.loss = split_loss(query.order, query.grades, Metric())
    if query_id == "kettle":
        (pair,) = costliest_pairs(query.order, query.grades, Metric())
        views = [
            rankshap.explain("kettle", DOCUMENTS, STACK, budget=50, by=by) for by in ("words", "signals", "fields")
        ]
        query.pairs = [ExplainedPair(*pair, *(each.why_above(pair.upper, pair.lower) for each in views))]
        query.signals = views[1].signals
        query.read = {"answer": len("Kettles A kettle boils water.")}
    return query


@pytest.fixture(scope="module")
def diagnosis():
    gain = Interval(0.2, 0.1, 0.3)
    finding = Finding("word", f"sale {MARKUP}", "Drop the word.", True, gain, 0.01, 0.2, 3, True, gain, 0.01, 3)
    finding = replace(finding, terms=["sale"], examples=[Example("a/b#c?", "d13", 16, 2, 0.25, MARKUP)])
    queries = {query_id: ranked_query(query_id) for query_id in TEXTS}
    return Diagnosis("nDCG@10", queries, [finding], provenance={"ranker": STACK.describe(), "dataset": MARKUP})


@pytest.fixture(scope="module")
def site(diagnosis, tmp_path_factory):
    """Moved after it was written, as a folder is that has been sent."""
    folder = tmp_path_factory.mktemp("site")
    write_site(diagnosis, folder / "written")
    return (folder / "written").rename(folder / "sent to you") / "index.html"


def record(orders):
    queries = {
        key: QueryRecord(
            TEXTS[key],
            {doc_id: -place for place, doc_id in enumerate(order)},
            {"a": 0, "b": 2},
            {doc_id: f"text of {doc_id} {MARKUP}" for doc_id in order[:3]},
            {"bm25": 0.9 - order.index("b") / 10, "clicks": 0.1 + order.index("b") / 10},
            {},
        )
        for key, order in orders.items()
    }
    return RunRecord({"name": MARKUP}, "nDCG@10", queries)


@pytest.fixture(scope="module")
def comparison():
    return compare_runs((record({"kettle": "bacd", "index": "abc"}), record({"kettle": "aecb", "index": "bac"})))


def texts(session, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent.trim())"
    return session.execute_script(script, selector)


def one(session, selector, text=""):
    found = session.find_elements("css selector", selector)
    return next(each for each in found if each.text.startswith(text))


def soon(session, condition):
    """Back and a link's Enter return before the page has followed."""
    WebDriverWait(session, 20, 0.05).until(lambda _: condition())


def test_from_the_index_to_a_query_and_back_by_link_reload_and_another_tab(browser, site):
    browser.get(site.as_uri())
    assert texts(browser, "#queries td:nth-child(2)") == ["kettle", "a/b#c?", "index", "A/B#C?"]
    one(browser, "th button", "Query").click()
    assert texts(browser, "#queries a")[0] == "Café kettle"
    assert texts(browser, "#queries a").index("kettle 9") < texts(browser, "#queries a").index("kettle 10")
    one(browser, "#search").send_keys("IMG kett")
    assert texts(browser, "#queries a") == [TEXTS["kettle"]]
    one(browser, "#queries a").click()

    assert texts(browser, "#pairwise-title b") == [
        "Document 1 is above document 16, though it is judged less relevant."
    ]
    assert texts(browser, "#two .grade") == ["judged 0", "judged 3"]
    assert set(texts(browser, "#pairwise .name")) == {"text", "clicks"}
    one(browser, "#views button", "Words").click()
    one(browser, "#pairwise button").click()
    Select(one(browser, "#second")).select_by_value("d1")
    assert "holds no explanation of this pair" in texts(browser, "#pairwise-note")[0]
    browser.back()
    soon(browser, lambda: texts(browser, "#pairwise .name")[:1] == ["Sale"])

    def is_restored():
        return texts(browser, "#two .chosen") == ["Sale", "sale"] and texts(browser, "#second :checked") == [
            "16. answer"
        ]

    assert is_restored()
    browser.refresh()
    assert is_restored()
    address = browser.current_url
    first_tab = browser.current_window_handle
    browser.switch_to.new_window("tab")
    browser.get(address)
    assert is_restored()
    one(browser, "#clear").click()
    browser.switch_to.window(first_tab)
    assert is_restored() and browser.title != "ran"

    browser.execute_script("history.go(-3)")
    soon(browser, lambda: texts(browser, "#queries a") == [TEXTS["kettle"]])
    assert one(browser, "#search").get_attribute("value") == "IMG kett"
    assert texts(browser, "[aria-sort=ascending]") == ["Query"]


def test_the_keyboard_alone_on_a_phone_reaches_an_example_and_a_pair(browser, site):
    def tab_to(selector):
        for _ in range(30):
            ActionChains(browser, duration=0).send_keys(Keys.TAB).perform()
            if browser.execute_script("return document.activeElement.matches(arguments[0])", selector):
                return browser.switch_to.active_element
        pytest.fail(f"Tab does not reach {selector}")

    with phone(browser):
        browser.get(site.as_uri())
        assert not scrolls_sideways(browser)
        tab_to(".examples a").send_keys(Keys.ENTER)
        soon(browser, lambda: texts(browser, ".pointed .rank") == ["15."])
        assert texts(browser, "#documents .chosen") == ["Sale", "sale"] and not scrolls_sideways(browser)
        one(browser, "[rel=prev]").send_keys(Keys.ENTER)
        soon(browser, lambda: texts(browser, ".place") == ["1 of 4"])
        tab_to("[data-view=fields]").send_keys(Keys.SPACE)
        tab_to("#pairwise button").send_keys(Keys.ENTER)
        assert texts(browser, "#two .chosen") and not scrolls_sideways(browser)
        focus, bar = (each.rect for each in (tab_to("#documents summary"), one(browser, "#selection")))
        assert focus["y"] + focus["height"] <= bar["y"]


def test_a_query_shows_its_judgments_signals_and_what_the_ranker_does_not_read(chromium, site):
    chromium.get((site.parent / "queries" / "kettle.html").as_uri())
    assert texts(chromium, "#documents .rank") == [f"{rank}." for rank in [*range(1, 11), 16]]
    assert texts(chromium, "#documents .grade") == ["judged 0", *["unjudged"] * 9, "judged 3"]
    assert texts(chromium, "#two .signals dd") == ["9", "5", "2", "0"]
    one(chromium, "#two summary").click()
    assert one(chromium, "#two .unread p").text == "Unread tail."
    assert texts(chromium, "#figures dd")[0] == "0.000" and texts(chromium, "#costly .soft") == ["+1.000"]
    one(chromium, "[rel=next]").click()
    assert texts(chromium, "#two .rank") == ["1.", "2."] and not texts(chromium, "#pairwise .bar")
    assert not chromium.execute_script("return performance.getEntriesByType('resource')")


def test_a_long_table_is_sorted_and_searched_whole(chromium, diagnosis, tmp_path):
    values = np.random.default_rng(0).permutation(250) / 250
    model = diagnosis.queries["index"]
    queries = {str(at): replace(model, query_id=str(at), value=value) for at, value in enumerate(values)}
    queries["unjudged"] = replace(diagnosis.queries["A/B#C?"], query_id="unjudged")
    (tmp_path / "index.html").write_text(render_index(Diagnosis("nDCG@10", queries), str), encoding="utf-8")
    chromium.get((tmp_path / "index.html").as_uri() + "#sort=-score")
    assert texts(chromium, "td.id-column") == [str(at) for at in np.argsort(-values)[:100]]
    one(chromium, "#all").click()
    one(chromium, "th button", "nDCG").click()
    assert texts(chromium, "td.id-column") == [*map(str, np.argsort(values)), "unjudged"]
    one(chromium, "#search").send_keys("cafe 249")
    assert texts(chromium, "td.id-column") == ["249"]
    one(chromium, "#search").send_keys("x")
    assert texts(chromium, "#count") == ["No query matches."]


def test_two_runs_stand_side_by_side_with_the_documents_that_moved(browser, comparison, tmp_path):
    browser.get(write_comparison(comparison, tmp_path).as_uri())
    assert texts(browser, "#outcomes dd") == ["1", "0", "1"]
    assert texts(browser, "td.change-cell") == ["−0.569", "+0.369"]  # 1 / log2(5) - 1, and 1 - 1 / log2(3)
    one(browser, "#queries a").click()
    assert texts(browser, "#lists section:first-child .moved") == ["▼ down to 4", "▲ up to 1"]
    assert texts(browser, "#lists section:last-child .moved") == ["▲ up from 2", "new candidate"]
    assert len(texts(browser, "#lines path")) == 4 and "bm25 signal 90% 60%" in " ".join(texts(browser, ".weights td"))
    assert "b (judged 2) goes from rank 1 to 4, while e (unjudged) goes from outside" in one(browser, "#decisive").text
    one(browser, "[data-doc=a]").send_keys(Keys.ENTER)
    browser.refresh()
    assert texts(browser, "[aria-pressed=true] .rank") == ["2.", "1."] and browser.title != "ran"
    with phone(browser):
        assert not scrolls_sideways(browser)
    browser.back()
    soon(browser, lambda: not texts(browser, "[aria-pressed=true]"))


def test_no_page_has_a_serious_fault_of_accessibility_in_light_or_dark(chromium, site, comparison, tmp_path):
    compared = write_comparison(comparison, tmp_path)
    pages = [site, site.parent / "queries" / "kettle.html", compared, tmp_path / "queries" / "kettle.html"]
    for page in pages:
        chromium.get(page.as_uri() + "#view=words&word=sale&doc=a")
        assert not accessibility_faults(chromium)
        with dark(chromium):
            assert not accessibility_faults(chromium)


def test_every_link_leads_to_a_file_whose_name_is_its_own_in_any_case(site):
    pages = list(site.parent.rglob("*.html"))
    assert len({page.name.lower() for page in pages}) == 1 + len(TEXTS)
    for page in pages:
        links = re.findall(r'<a href="([^"#]+)|\["(queries/[^"]+)', page.read_text(encoding="utf-8"))
        assert links and all((page.parent / unquote("".join(link))).is_file() for link in links)


def test_a_site_replaces_only_its_own_files(diagnosis, comparison, tmp_path):
    write_site(diagnosis, tmp_path)
    (tmp_path / "queries" / "mine.html").write_text("mine")
    write_site(Diagnosis("nDCG@10", {"kettle": diagnosis.queries["kettle"]}), tmp_path)
    assert {path.name for path in (tmp_path / "queries").iterdir()} == {"kettle.html", "mine.html"}
    with pytest.raises(InputError, match="written by rankshap diagnose"):
        write_comparison(comparison, tmp_path)


def test_explain_leaves_a_strangers_index_alone_and_does_no_work(cli, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(SystemExit, match="not written by rankshap"):
        cli("explain", "--dataset", "embedded", "--out-dir", ".")
    assert [path.name for path in tmp_path.iterdir()] == ["index.html"]


def test_explain_writes_a_site_that_goes_from_a_signal_to_its_words(cli, chromium, tmp_path):
    shutil.copytree(Path(embedded.__file__).parent, tmp_path / "shop")
    documents = pd.read_json("shop/docs.jsonl", lines=True)
    documents.assign(clicks=documents.index * 37 % 101).to_json("shop/docs.jsonl", orient="records", lines=True)
    stack = {"signals": {"bm25": "bm25", "clicks": "field:clicks"}, "combine": {"bm25": 1, "clicks": 0.03}}
    Path("stack.yaml").write_text(json.dumps(stack))
    arguments = "explain --dataset shop --ranker stack.yaml --size 5 --budget 100 --query-id 1 --query-id 6".split()
    cli(*arguments, "--out-dir", "out")
    kept = Path("out/6.json").stat().st_mtime_ns
    cli(*arguments, "--out-dir", "out", "--drill-down")
    assert Path("out/6.json").stat().st_mtime_ns == kept

    chromium.get((tmp_path / "out" / "index.html").as_uri())
    run = {key: rankshap.load(f"out/{key}.json").scores.to_dict() for key in "16"}
    measured = (ir_measures.nDCG @ 5).iter_calc(ir_measures.read_trec_qrels("shop/qrels.txt"), run)
    expected = sorted((f"{each.value:.3f}", each.query_id) for each in measured if each.query_id in run)
    assert list(zip(texts(chromium, "td.score-cell"), texts(chromium, "td.id-column"))) == expected
    one(chromium, "#queries a", "how fast").click()
    assert "though it is judged less relevant" in texts(chromium, "#pairwise-title")[0]
    assert texts(chromium, "#views button") == ["Words", "Signals", "Fields", "Words of bm25"]
    one(chromium, "#views button", "Signals").click()
    one(chromium, "#bars button", "clicks").click()
    assert not one(chromium, "#its-words").is_displayed()
    one(chromium, "#bars button", "bm25").send_keys(Keys.ENTER)
    one(chromium, "#its-words").click()
    assert (
        texts(chromium, "#bars .name")[0] == rankshap.load("out/views/words-of-bm25/6.json").to_frame()["word"].iloc[0]
    )
    assert "its signal 'bm25' alone" in texts(chromium, "#which")[0]


def test_the_cost_of_drilling_down_is_counted(cli):
    Path("shop.csv").write_text("id,title,body\np1,Kettles,An electric kettle\np2,Pans,No kettle\n")
    arguments = "explain --query kettle --docs shop.csv --budget 100".split()
    plain, drilled = (
        int(re.sub(r"\D", "", cli(*arguments, "--dry-run", *more).split()[4])) for more in ([], ["--drill-down"])
    )
    assert plain == 200 < drilled
    with pytest.raises(SystemExit, match="needs --out-dir"):
        cli(*arguments, "--drill-down")
