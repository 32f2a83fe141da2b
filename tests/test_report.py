"""The report's answers follow from the tables, the manual has the same ones, and a stranger can read the page."""

import csv
import re
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from browsers import accessibility_faults, dark, phone, scrolls_sideways
from selenium.webdriver import ActionChains, Keys
from stages import plan_of

from rankshap.benchmark.report.outline import Report
from rankshap.benchmark.report.results import Results
from rankshap.benchmark.report.writing import REGION, as_page, filled
from rankshap.views import tables

ROOT = Path(__file__).parents[1]
MANUAL = ROOT / "docs" / "results.md"
PUBLISHED = (MANUAL.parent / REGION.search(MANUAL.read_text())["folder"]).resolve()
REFRESH = f"run: rankshap report {PUBLISHED.relative_to(ROOT.resolve())} --fill README.md docs/results.md"
QUERIES = 30


@pytest.fixture(scope="module")
def published():
    return Report(Results(PUBLISHED))


@pytest.fixture(scope="module")
def page(published, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(as_page(published))
    return path


def body_of(html):
    return html[html.index("<main>") :]


def test_the_manual_and_the_published_report_say_what_the_published_tables_do(published, page):
    for path in (MANUAL, ROOT / "README.md"):
        if REGION.search(path.read_text()):
            assert path.read_text() == filled(path, published), REFRESH
    is_current = body_of((PUBLISHED / "report.html").read_text()) == body_of(page.read_text())
    assert is_current, REFRESH


def test_each_mean_in_the_manual_is_that_of_the_scores_by_query(published):
    """The page is parsed and the means are taken again, with none of the product's code but the names."""
    scores = pd.read_csv(PUBLISHED / "tables" / "per_query.csv.gz")
    metrics = {tables.heading(name): name for name in published.results.summary["metric"].unique()}
    explainers = dict(published.results.summary[["explainer_title", "explainer"]].to_numpy())
    for row in published.results.headline.itertuples():
        before_caption = MANUAL.read_text().partition(f"\n\n**{row.setting}.**")[0]
        lines = before_caption.rpartition("\n\n")[2].replace("*", "").splitlines()
        header, _, *body = ([cell.strip() for cell in cells[1:-1]] for cells in csv.reader(lines, delimiter="|"))
        own = scores.query("dataset == @row.dataset and ranker == @row.ranker and size == @row.size")
        means = own.groupby("explainer").mean(numeric_only=True)
        assert len(body) == len(means)
        for name, calls, *cells in body:
            expected = means.loc[explainers[name]]
            assert int(calls.replace(",", "")) == pytest.approx(expected["ranker_calls"], abs=0.5)
            shown = [float(cell or "nan") for cell in cells]
            np.testing.assert_allclose(shown, expected[[metrics[each] for each in header[2:]]], atol=0.00501)


def report_of(folder, metric="prediction", queries=QUERIES, label="Mine", **by_ranker):
    """By ranker and explainer: how far its scores lie above the queries' own, their noise, and its calls."""
    rng = np.random.default_rng(0)
    difficulty = rng.normal(0, 0.2, queries)
    facts = {"dataset": "embedded", "size": 10, "budget": 100, "query_id": range(queries), "documents": 10}
    facts |= {"estimator": "none", "seconds": 2.0, "notes": ""}
    per_query = pd.concat(
        pd.DataFrame(facts).assign(
            ranker=ranker,
            explainer=name,
            ranker_calls=calls,
            **{metric: difficulty + shift + noise * rng.permutation(np.resize([-1, 1], queries))},
        )
        for ranker, explainers in by_ranker.items()
        for name, (shift, noise, calls) in explainers.items()
    )
    tests = tables.paired_tests(per_query)
    rankers = pd.DataFrame({"dataset": "embedded", "ranker": list(by_ranker), "ndcg@10": 0.5, "judged_queries": 3})
    summary = tables.with_leaders(tables.summarise(per_query), tests, ["order-fit"])
    (folder / "tables").mkdir(parents=True)
    made = {"per_query": per_query, "tests": tests, "fidelity": summary, "cost": tables.costs(per_query)}
    for name, table in (made | {"rankers": rankers}).items():
        table.to_csv(folder / "tables" / f"{name}.csv", index=False)
    entries = [{"name": name, "type": "bm25"} for name in by_ranker]
    config = plan_of(rankers=entries, explainers=["rankshap", {"name": "mine", "type": "exs", "label": label}]).config
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    (folder / "provenance.json").write_text("{}")
    return Report(Results(folder))


def text_of(report):
    return " ".join(unescape(re.sub("<[^>]+>", " ", body_of(as_page(report)))).split())


@pytest.mark.parametrize("metric, best, other", [("prediction", "Mine", "RankSHAP"), ("deletion", "RankSHAP", "Mine")])
def test_the_advice_is_the_method_that_leads_most_often_and_names_the_exception(tmp_path, metric, best, other):
    usual = {"rankshap": (0.1, 0.01, 1000), "mine": (0.2, 0.01, 900), "order-fit": (0.9, 0.01, 10)}
    unusual = usual | {"rankshap": (0.8, 0.01, 1000)}  # by so much that it has the better mean over all three
    report = report_of(tmp_path, metric, a=usual, b=usual, c=unusual)
    assert (
        f"use {best}. One explanation takes {900 if best == 'Mine' else 1000:,} ranker calls and 2 s"
        in report.in_short[0].text
    )
    text = text_of(report)
    assert f"in 2 of 3 settings. It is behind {other} for c on the embedded collection, top 10." in text
    assert ("Order fit (control) masks nothing, yet beats every method" in text) == (metric == "prediction")


def test_too_few_queries_give_no_advice(tmp_path):
    report = report_of(
        tmp_path, queries=1, a={"rankshap": (0, 0, 1000), "mine": (0.5, 0, 1000), "occlusion": (0.5, 0, 9)}
    )
    assert report.in_short[0].text.startswith("This run cannot say")
    assert "Unclear: Occlusion" in text_of(report) and not re.search(r"\bnan\b", text_of(report))


@pytest.mark.parametrize(
    "loss, noise, calls, verdict",
    [
        (0.03, 0.01, 500, "Yes: Mine (50% of the calls; loses 0.03 [0.03, 0.03])"),
        (0.03, 0.3, 500, "Unclear: Mine"),  # no test tells it from the best, which does not make it enough
        (0.08, 0.01, 500, "No: Mine"),
        (0.0, 0.01, 501, "No: Random"),
    ],
)
def test_a_cheap_explainer_is_enough_only_if_its_loss_is_shown_to_be_small(tmp_path, loss, noise, calls, verdict):
    explainers = {"rankshap": (0.5, 0, 1000), "mine": (0.5 - loss, noise, calls), "random": (0, 0.01, 10)}
    report = report_of(tmp_path, a=explainers)
    assert verdict in text_of(report)
    assert f"enough in {int(verdict.startswith('Yes'))} of 1 setting." in report.in_short[1].text


@pytest.mark.parametrize(
    "queries, verdict", [(2, "Unclear: Mine"), (QUERIES, "Yes: Mine (1% of the calls; gains 0.10")]
)
def test_a_cheap_explainer_with_the_best_mean_must_still_show_that_it_is_enough(tmp_path, queries, verdict):
    report = report_of(tmp_path, queries=queries, a={"rankshap": (0.4, 0, 1000), "mine": (0.5, 0.1, 10)})
    assert verdict in text_of(report)


def test_the_headline_names_the_surest_cheap_explainer_and_not_the_luckiest(tmp_path):
    full = {"rankshap": (0.4, 0, 1000)}
    report = report_of(tmp_path, lucky=full | {"mine": (0.5, 0.25, 10)}, sure=full | {"mine": (0.46, 0.01, 10)})
    assert "enough in 2 of 2 settings." in report.in_short[1].text
    assert "it gains 0.06 " in report.in_short[1].text


def test_a_label_stays_text_in_the_page_and_in_markdown(tmp_path, cli):
    report_of(tmp_path / "run", label="<b>|*x*", a={"rankshap": (0, 0.01, 1000), "mine": (0.5, 0.01, 10)})
    notes = tmp_path / "notes.md"
    notes.write_text("Mine.\n<!-- sections from elsewhere -->\nstale\n<!-- end -->\nMine too.\n")
    cli("report", "run", "--fill", notes)
    assert "&lt;b&gt;|*x*" in (html := (tmp_path / "run" / "report.html").read_text()) and "<b>|" not in html
    text = notes.read_text()
    assert text.startswith("Mine.\n<!-- sections from run -->") and text.endswith("Mine too.\n") and "stale" not in text
    assert r"**Yes: \<b\>\|\*x\***" in text and "<b>" not in text
    for arguments, cause in [(["."], "holds no finished run"), (["run", "--fill", "run/config.yaml"], "has no lines")]:
        with pytest.raises(SystemExit, match=cause):
            cli("report", *arguments)


def test_each_term_is_defined_once_and_where_it_first_appears(page):
    html = body_of(page.read_text())
    html = re.sub(r"<nav.*?</nav>|<h\d>.*?</h\d>|src=\"[^\"]*\"", "", html, flags=re.DOTALL)
    pieces = re.split(r'<dl class="terms">(.*?)</dl>', unescape(html), flags=re.DOTALL)
    defined = [re.findall("<dfn>(.*?)</dfn>", piece) for piece in pieces[1::2]]
    names = sum(defined, [])
    assert len(names) == len(set(names))
    jargon = "Fidelity, Preservation area, NDCG, Tau, Mask, Control, Budget, Ranker call, Shapley value, Estimator, EXS"
    for term in [*jargon.split(", "), "RankLIME", "Occlusion", "TinyBERT", "DL 2019", "Holm's correction", "GREM"]:
        first = next(at for at, piece in enumerate(pieces) if re.search(rf"(?i)\b{term}s?\b", piece))
        assert term in defined[first // 2], term


def test_reading_the_report(browser, page):
    def top_of(selector):
        return browser.execute_script(
            "return document.querySelector(arguments[0]).getBoundingClientRect().top", selector
        )

    browser.get(page.as_uri())
    assert top_of("#in-short") < top_of("#contents") < top_of("figure") and top_of("#in-short li:last-child") < 500
    uncaptioned = "return [...document.querySelectorAll('table, img')].filter(each => !each.closest('figure')?.querySelector(':scope > figcaption:last-child')).length"  # noqa: E501
    assert browser.execute_script(uncaptioned) == 0
    widths = browser.execute_script("return [...document.images].map(image => image.naturalWidth)")
    assert widths and all(widths)
    assert "the user study was not repeated" in browser.find_element("tag name", "body").text
    assert all(browser.execute_script("return [...document.links].map(link => !!document.querySelector(link.hash))"))

    ActionChains(browser).send_keys(Keys.TAB, Keys.TAB, Keys.ENTER).perform()
    cheap = "#when-is-a-cheap-baseline-enough"
    assert browser.current_url.endswith(cheap) and abs(top_of(cheap)) < 5
    browser.refresh()
    assert abs(top_of(cheap)) < 5
    browser.back()
    assert "#" not in browser.current_url
    browser.switch_to.new_window("tab")
    browser.get(page.as_uri() + cheap)
    assert abs(top_of(cheap)) < 5

    browser.find_element("tag name", "summary").send_keys(Keys.ENTER)
    assert browser.find_element("css selector", "details table").is_displayed()
    with phone(browser):
        assert not scrolls_sideways(browser)
    # The tables are alike, and the check takes long over thousands of cells.
    browser.execute_script("document.querySelectorAll('tbody tr:nth-child(n + 3)').forEach(row => row.remove())")
    if browser.name == "firefox":
        assert not accessibility_faults(browser)
    else:
        with dark(browser):
            assert not accessibility_faults(browser)
