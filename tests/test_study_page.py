"""The study's page loses no answer, and can be used by keyboard and on a phone."""

import json

import pytest
from browsers import accessibility_faults, phone, scrolls_sideways
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from rankshap.benchmark.experiments.study_analysis import Responses, analyse
from rankshap.views.page import templates

STATED = {"format_version": 1, "participant": "P001"}
PASSAGES = ["one <b>" + "long" * 40, "two"]


@pytest.fixture
def study(tmp_path):
    tasks = [{"bars": [{"word": "cat", "value": 1}], "passages": PASSAGES}] * 3
    data = {"header": {"format": "rankshap-study-response", "study": tmp_path.name, **STATED}, "tasks": tasks}
    path = tmp_path / "study.html"
    path.write_text(templates().get_template("study.html").render(data=data))
    return path


def fill(session, guess, positions="21", go_on=True):
    for choice, position in zip(session.find_elements("tag name", "select"), positions):
        Select(choice).select_by_value(position)
    session.find_element("id", "guess").send_keys(guess)
    if go_on:
        session.find_element("id", "next").click()


def text(session, name):
    return session.find_element("id", name).text


def saved_guesses(session):
    """What the button would download, without a file."""
    session.execute_script(
        "URL.createObjectURL = blob => window.saved = blob; HTMLAnchorElement.prototype.click = () => {}"
    )
    session.find_element("id", "save").click()
    response = json.loads(session.execute_async_script("saved.text().then(arguments[0])"))
    return [answer["guess"] for answer in response["answers"]]


def test_taking_part_by_keyboard_with_a_reload_back_and_an_older_tab(browser, study):
    browser.get(study.as_uri())
    older = browser.current_window_handle
    browser.switch_to.new_window("tab")
    newer = browser.current_window_handle
    browser.get(study.as_uri())
    assert text(browser, "passage-0") == PASSAGES[0]
    for guess in "ab":
        ActionChains(browser).send_keys(Keys.TAB, "2", Keys.TAB, "1", Keys.TAB, guess, Keys.ENTER).perform()
    assert text(browser, "progress") == "Set 3 of 3" and text(browser, "next") == "Finish"
    fill(browser, "c", positions="22")
    assert "Two passages have position 2" in text(browser, "clash")
    fill(browser, "", go_on=False)

    browser.switch_to.window(older)
    fill(browser, "late")
    assert "another tab" in text(browser, "problem")
    browser.switch_to.window(newer)
    browser.refresh()
    browser.get("about:blank")
    browser.back()
    with phone(browser):
        assert not scrolls_sideways(browser)
    assert saved_guesses(browser) == ["a", "b", "c"] and text(browser, "saved") == "Saved 3 of 3 sets."
    assert browser.find_element("id", "done").is_displayed()
    browser.execute_script("localStorage.clear()")
    browser.refresh()
    assert not accessibility_faults(browser)


def test_a_refused_storage_is_said_and_the_saved_file_can_be_scored(chromium, study, tmp_path):
    chromium.get(study.as_uri())
    assert not chromium.find_element("id", "unstored").is_displayed()
    chromium.execute_script("Storage.prototype.setItem = () => { throw new Error('full') }")
    fill(chromium, "cats")
    assert chromium.find_element("id", "unstored").is_displayed()

    chromium.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    chromium.find_element("id", "save").click()
    files = WebDriverWait(chromium, 30, poll_frequency=0.05).until(lambda _: list(tmp_path.glob("response-*.json")))
    task = {
        **STATED,
        "task": 1,
        "query_id": "q",
        "explainer": "exs",
        "query": "cats",
        "scores": [1, 5],
        "doc_ids": "xy",
    }
    key = tmp_path / "key.json"
    key.write_text(json.dumps({"format": "rankshap-study-key", **STATED, "study": tmp_path.name, "tasks": [task]}))
    scored = analyse(Responses(key, files), lambda pairs: [query == guess for query, guess in pairs])
    assert scored["mean"].tolist() == [1, 1]
