"""The explanation's page, in a real browser."""

import re

import numpy as np
import pytest
from browsers import accessibility_faults, phone, scrolls_sideways
from helpers import brute_force, linear, ndcg, random_instance, split, tangled
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

import rankshap
from rankshap.views.page import render_payload
from rankshap.views.payload import pair_payload, query_payload, unexplained
from rankshap.views.site_explained import Explained, explained_payload

MARKUP = "</script><script>document.title='ran'</script>"
DOCUMENTS = {"<b>a</b>": "Running  cats run", "b": f"plain cats {MARKUP}", "c": "bad dog"}


@pytest.fixture
def page(chromium, tmp_path):
    ranker = linear({"Running": 2, "cats": 1, "bad": -1})
    rankshap.explain("<i>cats</i>", DOCUMENTS, ranker, estimator="permutation", budget=500).save(tmp_path / "e.html")
    chromium.set_window_size(1200, 900)
    chromium.get((tmp_path / "e.html").as_uri())
    yield lambda selector: chromium.find_elements("css selector", selector)
    assert not chromium.get_log("browser")
    assert not chromium.execute_script("return performance.getEntriesByType('resource')")


def bars(page):
    values = (float(number.text.split()[0].replace("−", "-")) for number in page("#pairwise .number"))
    return dict(zip((name.text for name in page("#pairwise .name")), values))


@pytest.fixture
def show(chromium, tmp_path):
    def opened(explanation):
        explanation.save(tmp_path / "shown.html")
        chromium.get((tmp_path / "shown.html").as_uri())
        return lambda selector: chromium.find_elements("css selector", selector)

    yield opened
    assert not chromium.get_log("browser")


def test_texts_are_shown_as_written_and_never_run(page, chromium):
    assert [text.get_attribute("textContent") for text in page("#documents p")] == list(DOCUMENTS.values())
    assert "<i>cats</i>" in page("h1")[0].text and "<b>a</b>" in page("#documents li")[0].text
    assert chromium.title != "ran" and page("#bars .whisker")
    assert "Running" in [mark.text for mark in page("#documents p .lifts")]
    assert "bad" in [mark.text for mark in page("#documents p .sinks")]


def test_a_term_is_chosen_by_mouse_or_keyboard(page):
    page("#documents p .term")[0].click()
    assert [mark.text for mark in page("#documents p .chosen")] == ["Running", "run"]
    page("body")[0].send_keys(Keys.ESCAPE)
    assert not page(".chosen")
    next(bar for bar in page("#bars button") if bar.text.startswith("cats")).send_keys(Keys.ENTER)
    assert len(page("#documents p .chosen")) == 2 and "In documents 1" in page("#status")[0].text


def test_two_documents_are_compared(page):
    assert page("#pairwise .name")[0].text == "Running"
    Select(page("#first")[0]).select_by_index(2)
    assert bars(page).keys() == {"cats", "bad"} and max(bars(page).values()) < 0
    assert "Document 3 is below document 2" in page("#pairwise-title")[0].text


def test_a_phone_needs_no_sideways_scrolling(page, chromium):
    metrics = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    chromium.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    width = chromium.execute_script("return document.documentElement.scrollWidth")
    chromium.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width <= 360


def test_a_list_with_nothing_to_explain_says_why(chromium, tmp_path):
    rankshap.explain("", ["only one"], "bm25", analyzer=split).save(tmp_path / "e.html")
    chromium.get((tmp_path / "e.html").as_uri())
    assert "One document has no order" in chromium.find_element("tag name", "body").text
    assert not chromium.get_log("browser")


def test_each_field_stands_under_its_name(show):
    documents = {
        "a": {"title": "Kettles", "body": "A kettle\n  boils.", "clicks": 120},
        "b": {"title": "<i>Pans</i>", "body": "No kettle", "clicks": 3},
        "c": {"title": "Cups", "body": "tea", "clicks": 0},
    }
    stack = rankshap.Stack({"bm25": "bm25", "clicks": "field:clicks"})
    page = show(rankshap.explain("kettle", documents, stack, size=1, include=["c"]))
    assert page("#documents li")[0].text.split("\n")[1:8] == [
        "title",
        "Kettles",
        "body",
        "A kettle",
        "  boils.",
        "clicks",
        "120",
    ]
    assert [rank.text for rank in page("#documents .rank")] == ["1.", "3."]
    assert page("#which")[0].text == "The ranker's top 1 of 3 candidates, and c at rank 3."
    page = show(rankshap.explain("kettle", documents, stack, by="signals"))
    assert {name.text for name in page("#bars .name")} == {"bm25", "clicks"} and "which signals" in page(".lead")[
        0
    ].text
    assert page("#documents .signals")[0].text.split("\n")[2:] == ["signal clicks", "120"]
    page = show(rankshap.explain("kettle", documents, stack, by="fields"))
    assert "<i>Pans</i>" in page("#documents")[0].text and "clicks" in page("#bars")[0].text


def test_back_and_a_link_restore_the_word_and_the_pair(page, chromium):
    Select(page("#first")[0]).select_by_index(2)
    page("#documents p .term")[0].click()
    address, before = chromium.current_url, bars(page)
    for come_back in (chromium.back, lambda: chromium.get(address)):
        chromium.get("about:blank")
        come_back()
        assert Select(page("#first")[0]).first_selected_option.text == "3. c" and bars(page) == before
        assert len(page("#documents p .chosen")) == 2


@pytest.mark.parametrize(
    "typed, marked", [("RUNS", ["run", "runs"]), ("速度", ["速", "度"]), ("wi-fi", ["wi", "fi"]), ("owl", [])]
)
def test_every_written_form_is_found_and_a_miss_is_said(show, typed, marked):
    page = show(rankshap.explain("x", ["run x runs", "速度 wi-fi"], "bm25"))
    page("#find")[0].send_keys(typed)
    assert [mark.text for mark in page("#documents p .chosen")] == marked
    assert ("is not on this page" in page("#status")[0].text) == (not marked)


def test_the_page_opens_on_a_pair_that_differs_and_says_when_two_tie(show):
    page = show(rankshap.explain("", ["cats", "cats", "dog"], linear({"cats": 1, "dog": 1 - 1e-7})))
    assert "Document 1 is above document 3" in page("#pairwise-title")[0].text
    assert [head.text.split()[-1] for head in page("#documents li > .soft")] == ["1", "1", "0.9999999"]
    Select(page("#second")[0]).select_by_index(1)
    assert page("#pairwise-title")[0].text == "These two documents tie.\nNothing tells them apart."


def test_a_costly_pair_that_ties_does_not_open_the_page(chromium, tmp_path):
    explained = Explained([rankshap.explain("cats", ["cats", "cats", "dog"], "bm25")], {"0": 1, "1": 0})
    (tmp_path / "e.html").write_text(render_payload(explained_payload(explained)), encoding="utf-8")
    chromium.get((tmp_path / "e.html").as_uri())
    assert chromium.find_elements("css selector", "#costly button")
    assert "Document 1 is above document 3" in chromium.find_element("id", "pairwise-title").text


def test_the_page_says_what_it_shows(show):
    page = show(rankshap.explain("cats", DOCUMENTS, "bm25", "random"))
    assert not page(".lifts") and "none for single documents" in page("main")[0].text
    page = show(rankshap.explain("cats", DOCUMENTS, "bm25", measure="ndcg@2", relevance={"b": 1}))
    assert "its nDCG@2, with judgments as relevance" in page("footer")[0].text


def test_a_list_comes_first_and_sharper_payloads_keep_the_selection_and_the_focus(browser, tmp_path):
    ranker = linear({"Running": 2, "cats": 1, "bad": -1})
    explanation = rankshap.explain("cats", DOCUMENTS, ranker)
    listed = query_payload([unexplained("cats", DOCUMENTS, explanation.scores)])
    (tmp_path / "live.html").write_text(render_payload(None), encoding="utf-8")
    browser.get((tmp_path / "live.html").as_uri())

    def page(selector):
        return browser.find_elements("css selector", selector)

    browser.execute_script(
        """workbench.isLive = true;
        document.addEventListener("workbench:pair", event => { event.preventDefault(); window.asked = event.detail });
        workbench.show(arguments[0])""",
        listed,
    )
    assert len(page("#documents li")) == 3 and not page(".bar")
    assert browser.execute_script("return asked") == {"view": "words", "first": "<b>a</b>", "second": "b"}
    answer = pair_payload("b", "<b>a</b>", explanation.why_above("b", "<b>a</b>"))
    browser.execute_script("workbench.addPair(arguments[0])", answer)
    assert bars(page)["Running"] > 0
    browser.execute_script("workbench.show(arguments[0])", query_payload([explanation]))
    next(bar for bar in page("#bars button") if bar.text.startswith("cats")).send_keys(Keys.ENTER)
    browser.execute_script("workbench.show(arguments[0])", query_payload([explanation]))
    assert browser.switch_to.active_element.text.startswith("cats") and len(page("#documents p .chosen")) == 2
    with phone(browser):
        assert not scrolls_sideways(browser)
    assert not accessibility_faults(browser)


def test_any_two_of_a_long_list_are_compared_and_the_page_says_how(show):
    """Brute force gives the Shapley values of the gap between the two documents' discounts."""
    weights = {f"w{bit}": 2**bit for bit in range(6)}
    documents = [" ".join(word for word, weight in weights.items() if number & weight) for number in range(63, 0, -1)]
    page = show(rankshap.explain("", documents, linear(weights), analyzer=split))

    def gap(scores, _):
        return np.subtract(*(ndcg(scores, np.eye(len(scores))[place]) for place in (0, 56)))

    page("[data-compare='56']")[0].click()
    assert "Document 1 is above document 57" in page("#pairwise-title")[0].text
    assert "not explained on its own" in page("#pairwise-note")[0].text
    expected = brute_force("", documents, linear(weights), gap)
    assert bars(page) == pytest.approx(expected, abs=6e-4)
    Select(page("#first")[0]).select_by_value("56")
    Select(page("#second")[0]).select_by_value("0")
    assert bars(page) == pytest.approx({word: -value for word, value in expected.items()}, abs=6e-4)
    page("#find")[0].send_keys("w0")
    assert len(re.findall(r"\d+(?: \(.*?\))?[,.]", page("#status")[0].text.partition("In documents")[2])) == 32


def test_a_page_that_leaves_out_small_effects_says_how_small(show, monkeypatch):
    monkeypatch.setattr("rankshap.views.payload._LIFTS_ON_A_PAGE", 100)
    explanation = rankshap.explain(
        *random_instance(0, words=12, documents=25), tangled, budget=30, estimator="permutation"
    )
    page = show(explanation)
    Select(page("#second")[0]).select_by_value(str(explanation.order[24]))
    bound = float(re.search(r"up to (\S+) ", page("#pairwise-note")[0].text)[1])
    gaps = explanation.by_document[explanation.order[0]] - explanation.by_document[explanation.order[24]]
    assert 0 < max(abs(value - gaps[word]) for word, value in bars(page).items()) <= bound + 6e-4


def test_long_ids_differ_in_the_menus_and_sentences_are_whole_on_a_phone(show, chromium):
    sentence = "A kettle is a vessel in which water is boiled for tea, for coffee and now and then for an egg."
    documents = {f"https://shop.example/kitchen/{at}/details/overview.html": "Pan. " * at + sentence for at in (1, 2)}
    with phone(chromium):
        page = show(
            rankshap.explain(
                "kettle", documents | {"https://shop.example/kitchen/": "Cup"}, "bm25", analyzer="sentences"
            )
        )
        assert len({option.text.partition(" ")[2] for option in page("#first option")}) == 3
        assert sentence in [name.text for name in page("#bars .name")] and not scrolls_sideways(chromium)
    assert not accessibility_faults(chromium)


def test_a_long_document_is_folded_until_it_is_opened(show):
    page = show(rankshap.explain("kettle", ["kettle " * 900, "pan"], "bm25"))
    folded = page("#documents li")[0].size["height"]
    (button,) = page(".fold")
    button.send_keys(Keys.ENTER)
    assert page("#documents li")[0].size["height"] > 3 * folded


LEFT_EDGES = """
const [parent, ...texts] = arguments;
const walker = document.createTreeWalker(parent, NodeFilter.SHOW_TEXT);
const nodes = [];
while (walker.nextNode()) nodes.push(walker.currentNode);
return texts.map(text => {
  const node = nodes.find(each => each.data.includes(text));
  const range = new Range();
  range.setStart(node, node.data.indexOf(text));
  range.setEnd(node, node.data.indexOf(text) + text.length);
  return range.getBoundingClientRect().left;
});
"""


def test_an_arabic_word_in_our_sentence_leaves_the_figure_beside_it_in_order(show, chromium):
    """Unless the word is isolated, the browser draws the digits to its left, with their sign behind them."""
    word = "سرعة"
    explanation = rankshap.explain("", [f"{word} cats", "cats", "dog"], linear({word: 2, "cats": 1}), analyzer=split)
    chromium.set_window_size(1200, 900)
    page = show(explanation)
    page("#find")[0].send_keys(word)
    (status,) = page("#status")
    digits = f"{explanation.attributions[word]:.4f}"
    assert status.text.startswith(f"“{word}”: +{digits} for the whole order")
    edges = chromium.execute_script(LEFT_EDGES, status, word, "+", digits, "for the whole order")
    assert edges == sorted(set(edges))
