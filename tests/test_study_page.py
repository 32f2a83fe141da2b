"""The study's page loses no answer."""

import json
import time

import pytest
from selenium.webdriver.support.select import Select

from rankshap.views.page import templates


@pytest.fixture
def study(chromium, tmp_path):
    tasks = [{"bars": [{"word": "cat", "value": 1}], "passages": ["one", "two"]}] * 3
    data = {"header": {"study": tmp_path.name, "participant": "P001"}, "tasks": tasks}
    (path := tmp_path / "study.html").write_text(templates().get_template("study.html").render(data=data))
    chromium.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    chromium.get(path.as_uri())
    return path


def fill(chromium, guess, go_on=True):
    for choice, position in zip(chromium.find_elements("tag name", "select"), "21"):
        Select(choice).select_by_value(position)
    chromium.find_element("id", "guess").send_keys(guess)
    if go_on:
        chromium.find_element("id", "next").click()


def saved_guesses(chromium, study):
    chromium.find_element("id", "save").click()
    deadline = time.monotonic() + 30
    while not (files := list(study.parent.glob("*.json"))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return [answer["guess"] for answer in json.loads(files[0].read_text())["answers"]]


def test_a_reload_keeps_a_begun_set_and_saving_takes_in_the_last(chromium, study):
    fill(chromium, "a")
    fill(chromium, "b")
    fill(chromium, "c", go_on=False)
    chromium.refresh()
    assert saved_guesses(chromium, study) == ["a", "b", "c"]


def test_an_older_tab_erases_nothing(chromium, study):
    older = chromium.current_window_handle
    chromium.switch_to.new_window("tab")
    chromium.get(study.as_uri())
    fill(chromium, "a")
    fill(chromium, "b")
    chromium.close()
    chromium.switch_to.window(older)
    fill(chromium, "late")
    assert "another tab" in chromium.find_element("id", "problem").text
    assert saved_guesses(chromium, study) == ["a", "b"]


def test_a_refused_storage_is_said(chromium, study):
    assert not chromium.find_element("id", "unstored").is_displayed()
    chromium.execute_script("Storage.prototype.setItem = () => { throw new Error('full') }")
    fill(chromium, "a")
    assert chromium.find_element("id", "unstored").is_displayed() and saved_guesses(chromium, study) == ["a"]
