"""The live pages in real browsers, against the test's own server."""

import mock_service
import pytest
from browsers import accessibility_faults, dark, phone, script_errors, scrolls_sideways
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from serving import SHOP, Slow, eventually, serving, workbench_of

import rankshap
from rankshap.diagnosis.result import Diagnosis, Example, Finding, RankedQuery
from rankshap.diagnosis.runs import open_run
from rankshap.diagnosis.saved import save_diagnosis
from rankshap.errors import InputError

BUDGET = 60
SIZE = 4
SMALL = ("--dataset", "embedded", "--size", SIZE, "--depth", 25)


@pytest.fixture(scope="module")
def client():
    with serving(*SMALL, "--budget", BUDGET) as client:
        yield client


class Page:
    def __init__(self, session, client, path="/"):
        self.session = session
        session.get(client.server.address.replace("/?", f"{path}{'&' if '?' in path else '?'}"))
        self.until("!location.search.includes('token') && document.readyState === 'complete'")

    def __getitem__(self, selector):
        return self.session.find_element("css selector", selector)

    def read(self, expression):
        """Firefox keeps the page's own constants from a test's script."""
        return self.session.execute_script(f"const byId = id => document.getElementById(id); return {expression}")

    def until(self, expression):
        return eventually(lambda: self.read(expression))

    def click(self, selector):
        self.read(f'document.querySelector("{selector}").scrollIntoView({{block: "center"}})')
        self[selector].click()

    def press(self, *keys):
        ActionChains(self.session).send_keys(*keys).perform()

    def explained(self, edits=0):
        """The order, once the list with so many edits is explained."""
        is_open = f"window.workbench && byId('changes').children.length === {edits}"
        is_explained = "byId('activity').textContent.startsWith('Explained')"
        return self.until(f"{is_open} && {is_explained} && [...byId('documents').children].map(li => li.dataset.doc)")

    def paste(self, query, documents):
        self["#pasted-query"].send_keys(query)
        self.session.execute_script("arguments[0].value = arguments[1]", self["#pasted-documents"], documents)
        self.click("#paste-form button")


def test_edits_with_the_keyboard_back_reload_two_tabs_and_a_phone(browser, client):
    page = Page(browser, client)
    page.press("how fast can a jaguar run", Keys.ENTER)
    original = page.explained()
    assert browser.current_url.endswith("/live?id=6")
    before = page["#figures dd"].text

    page["#bars .bar"].send_keys(Keys.ENTER)
    word = page["#bars .chosen .name"].text
    page.press(Keys.DELETE)
    struck = page.explained(edits=1)
    answer = client.ask("rank", listing={"id": "6"}, changes=[{"strike": word}])["payload"]
    assert struck[:SIZE] == [each["id"] for each in answer["views"][0]["documents"][:SIZE]] != original[:SIZE]
    assert page["#outcome"].text == f"nDCG@10 {before} → {answer['figures'][0][1]}"
    assert "from" in page["#documents .moved"].text
    assert browser.switch_to.active_element == page["#undo"]
    browser.back()
    assert page.explained() == original
    browser.forward()
    browser.refresh()
    assert page.explained(edits=1) == struck

    first_tab = browser.current_window_handle
    browser.switch_to.new_window("tab")
    browser.get(f"{client.server.origin}/live?id=6")
    assert page.explained() == original
    page["#documents .edit"].send_keys(Keys.ENTER)
    page["#editor textarea"].clear()
    page["#editor textarea"].send_keys("<b>Nothing</b> of note", Keys.TAB)
    page.press(Keys.ENTER)
    assert page.explained(edits=1)[-1] == original[0]
    assert page["#documents li:last-child .text"].text == "<b>Nothing</b> of note"
    page["#edit-query"].send_keys(Keys.ENTER)
    page.press(Keys.END, " note", Keys.ENTER)
    page.explained(edits=2)
    assert page["#query"].text == "how fast can a jaguar run note"
    assert page[f"#documents [data-doc={original[0]}] .lifts"].text == "note"
    with phone(browser):
        assert not scrolls_sideways(browser)
    browser.switch_to.window(first_tab)
    assert page.explained(edits=1) == struck

    ActionChains(browser).key_down(Keys.CONTROL).send_keys("z").key_up(Keys.CONTROL).perform()
    assert page.explained()[:SIZE] == original[:SIZE]
    assert not accessibility_faults(browser)


def test_a_deep_pair_is_swapped_and_the_screen_is_saved(chromium, client, tmp_path):
    page = Page(chromium, client, "/live?id=6")
    upper = page.explained()[3]
    Select(page["#first"]).select_by_index(3)
    Select(page["#second"]).select_by_index(24)
    page.until("byId('pairwise-title').textContent.includes('Document 4 is above document 25')")
    page.explained()
    lower = page["#second"].get_attribute("value")
    assert page["#pairwise .bar"]
    page.click("#swap")
    page.until("!document.querySelector('#swaps .busy')")
    page.click("#swaps button")
    order = page.explained(edits=1)
    assert order.index(lower) < order.index(upper)

    page.click("#pairwise .bar")
    parts = ["h1", "#figures", "#pairwise-title b", "#pairwise", "#bars", "#status", "#documents .head"]
    on_screen = [page[part].text for part in parts]
    chromium.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    page.click("#save")
    (saved,) = eventually(lambda: list(tmp_path.glob("*.html")))
    for secret in (client.server.keys.token, client.server.origin, "fetch(", "connect-src"):
        assert secret not in saved.read_text()
    chromium.get(saved.as_uri())
    assert [page[part].text for part in parts] == on_screen
    assert "Edited before ranking" in page["#notes"].text
    assert not script_errors(chromium)


def test_a_pasted_list_goes_from_signals_to_fields_to_words(chromium):
    stack = rankshap.Stack({"bm25": "bm25", "clicks": "field:clicks"}, {"bm25": 1, "clicks": 0.02})
    with serving("--budget", BUDGET, ranker=stack) as client, phone(chromium), dark(chromium):
        page = Page(chromium, client)
        page.paste("electric kettle", "id,text\na,one\na,two")
        assert "used twice" in page.until("byId('paste-problem').textContent")
        assert not scrolls_sideways(chromium)
        faults = accessibility_faults(chromium)
        page.paste("", SHOP)
        assert page.explained()[0] == "p2"
        assert page["#bars .name"].text == "clicks"
        for view in ("fields", "words"):
            page.click("#bars .bar")
            page.click("#finer")
            page.until(f"window.workbench.view.name === '{view}' && window.workbench.view.isExplained")
        chromium.back()
        page.until("window.workbench.view.name === 'fields'")
        page.click("#documents [data-edit=p2]")
        faults += accessibility_faults(chromium)
        page["#editor input[type=number]"].clear()
        page["#editor input[type=number]"].send_keys("0", Keys.ENTER)
        assert page.explained(edits=1)[0] == "p1"
        assert not scrolls_sideways(chromium)
        assert "up from 2" in page["#documents"].text
        page.click("[data-view='words:bm25']")
        page.until("window.workbench.view.name === 'words:bm25'")
        assert "up from" not in page["#documents"].text
        assert not faults + script_errors(chromium)


def test_a_failure_shows_as_text_and_stopping_or_leaving_cancels(chromium):
    ranker = Slow()
    ranker.is_broken = True
    with serving(*SMALL, "--budget", 5000, "--estimator", "permutation", ranker=ranker) as client:
        jobs = client.server.jobs
        page = Page(chromium, client, "/live?id=6")
        assert "the <b>model</b> is gone" in page.until("byId('problem-text').textContent")
        ranker.is_broken = False
        for start, leave in [("#retry", "#stop"), ("#explain", ".brand")]:
            page.click(start)
            page.until("!byId('scored').hidden")
            assert len(jobs) == 1
            assert page["#documents li"]
            page.click(leave)
            eventually(lambda: not len(jobs))
        assert ranker.calls < 1000
        chromium.back()
        page.until("window.workbench?.payload")
    assert page.until("byId('problem-text').textContent")
    page.click("#retry")
    page.until("byId('problem-text').textContent.includes('Is rankshap serve still running?')")
    script_errors(chromium)  # the refused request


def test_an_endpoint_explains_only_when_asked(chromium, monkeypatch, tmp_path):
    with (
        mock_service.running(monkeypatch, tmp_path) as service,
        serving("--ranker", service.url, "--max-requests", 200, "--budget", BUDGET) as client,
    ):
        page = Page(chromium, client)
        page.paste("cold tea", "cold tea\nhot tea\ncold water")
        page.until("window.workbench && byId('activity').textContent.includes('takes at most')")
        assert page["#requests"].text == str(len(service.requests)) == "1"
        page.click("#explain")
        page.explained()
        assert 1 < int(page["#requests"].text) == len(service.requests)


@pytest.fixture
def diagnosed(tmp_path):
    """A folder whose second query has a finding's example at rank 30, and scores that are out of date."""
    queries = {}
    for query_id, ranked in open_run("embedded", "bm25", query_ids=["1", "6"]).lists.items():
        scores = ranked.scores * (2 if query_id == "6" else 1)
        queries[query_id] = RankedQuery(query_id, ranked.query, ranked.documents, scores)
    finding = Finding("word", "jaguar", "Drop it.", terms=["jaguar"])
    finding.examples = [Example("6", queries["6"].order[29], 30, 40)]
    save_diagnosis(Diagnosis("RR@10", queries, [finding], provenance={"ranker": {"name": "bm25"}}), tmp_path)
    (tmp_path / "index.html").write_text("<script>document.title = 'ran'</script>")
    return tmp_path


def test_a_diagnosed_folders_index_leads_to_live_pages(chromium, diagnosed):
    refusals = {
        "name its ranker": [],
        "name it with --dataset": ["--ranker", "bm25"],
        "diagnoses the ranker bm25, not field:clicks": ["--ranker", "field:clicks"],
    }
    for message, words in refusals.items():
        with pytest.raises(InputError, match=message):
            workbench_of(diagnosed, *words)
    with serving(diagnosed, *SMALL, "--ranker", "bm25", "--budget", BUDGET) as client:
        page = Page(chromium, client)
        assert chromium.title == "Diagnosis of bm25"
        page.click(".findings a")
        page.explained()
        assert page["#documents .pointed .rank"].text == "30."
        assert "jaguar" in page["#status"].text
        assert "does not give the scores that were diagnosed" in page["#notes"].text
        assert page["[rel=prev]"].get_attribute("href").endswith("/live?id=1")
        assert not client.ask("rank", listing={"id": "1"})["payload"]["views"][0]["notes"]
        assert not script_errors(chromium)
