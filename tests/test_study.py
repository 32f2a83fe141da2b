"""The study's kit is blind and as asked, and its analysis says what it read."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kendalltau
from stages import explain_first_row, plan_of, run_stage

from rankshap import InputError
from rankshap.benchmark.experiments import checked_experiments
from rankshap.benchmark.experiments.paper import METHODS
from rankshap.benchmark.experiments.study_analysis import Responses, analyse
from rankshap.benchmark.experiments.study_kit import assign, participant_names
from rankshap.results.attribution_files import read_attributions

SAMPLES = Path(__file__).parent / "samples"
GRID = {"explainers": ["random", "occlusion", "rankshap"], "sizes": [5], "queries": 4}


def same(pairs):
    return [float(query == guess) for query, guess in pairs]


def study_plan(**options):
    return plan_of(**GRID, experiments=[{"name": "study", "options": {"methods": GRID["explainers"], **options}}])


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    plan = study_plan(participants=6, sets=4)
    inputs = {"lists": folder / "lists.json", "attributions": list(explain_first_row(plan, folder).values())}
    design = folder / "design.json"
    run_stage("experiment", checked_experiments(plan)["study"], inputs, table=folder / "table.csv", design=design)
    pages = [folder / f"{name}.html" for name in participant_names(6)]
    run_stage("kit", {}, {"design": design}, key=folder / "key.json", pages=pages)
    return folder


def tasks_of(kit):
    """Each task of the key, with what its page shows."""
    key = pd.DataFrame(json.loads((kit / "key.json").read_text())["tasks"])
    pages = json.loads((kit / "design.json").read_text())["pages"]
    return key.assign(bars=[pages[each.participant][each.task - 1]["bars"] for each in key.itertuples()])


def test_no_page_names_its_query_or_its_method(kit):
    for task in tasks_of(kit).itertuples():
        page = (kit / f"{task.participant}.html").read_text()
        assert task.bars[0]["word"] in page and f'"{task.query}"' not in page and f'"{task.explainer}"' not in page


def test_the_shape_of_a_chart_does_not_give_random_away(kit):
    drawn = read_attributions(kit / "random.parquet").sort_values("attribution", key=abs, ascending=False)
    for query_id, same_set in tasks_of(kit).groupby("query_id"):
        charts = {each.explainer: pd.DataFrame(each.bars) for each in same_set.itertuples()}
        of_random = charts.pop("random")
        assert of_random["value"].tolist() in [chart["value"].tolist() for chart in charts.values()]
        assert of_random["word"].tolist() == drawn[drawn["query_id"] == query_id]["word"].tolist()[: len(of_random)]


def test_the_kit_has_the_sets_asked_for_and_shows_each_equally_with_each_method(kit):
    table = pd.read_csv(kit / "table.csv")
    assert table.groupby("participant")["query_id"].nunique().tolist() == [4] * 6
    assert pd.crosstab(table["query_id"], table["explainer"]).to_numpy().tolist() == [[2] * 3] * 4


@pytest.mark.parametrize("participants, sets", [(30, 10), (5, 3), (10, 12)])
def test_the_assignment_is_seeded_and_balanced(participants, sets):
    assigned = assign(participants, sets, len(METHODS), seed=3)
    assert (assigned == assign(participants, sets, 5, seed=3)).all()
    assert (assigned != assign(participants, sets, 5, seed=4)).any()
    assert all(np.ptp(np.bincount(row, minlength=5)) <= (sets % 5 > 0) for row in assigned)
    assert all(np.bincount(column).tolist() == [participants // 5] * 5 for column in assigned.T)


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"sets": 12}, "asks for 12 sets, but its row has 4 queries"),
        ({"sets": 3, "participants": 7}, "ask for 6 or 9"),
        ({"sets": 3, "participants": 2}, "ask for 3$"),
        ({"participants": 0}, "participants must be a whole number of at least 1, not 0"),
        ({"participants": 3_000_000}, "at most 999 participants"),
        ({"sets": "3"}, "sets must be a whole number"),
        ({"methods": []}, "a list of different explainers"),
        ({"methods": "rankshap"}, "a list of different explainers"),
        ({"methods": ["random", "random"]}, "a list of different explainers"),
        ({"methods": ["random", "exs"]}, "needs the explainers exs"),
    ],
)
def test_a_study_that_cannot_be_as_asked_is_refused_before_any_job(options, cause):
    with pytest.raises(InputError, match=cause):
        checked_experiments(study_plan(**options))


def respond(kit, path, participant, sets=4, ranks=None):
    """Without `ranks`, as someone who knows the answers."""
    answers = [
        {
            "task": task.task,
            "ranks": ranks or pd.Series(task.scores).rank(method="first", ascending=False).astype(int).tolist(),
            "guess": task.query,
        }
        for task in tasks_of(kit).query("participant == @participant and task <= @sets").itertuples()
    ]
    study = json.loads((kit / "key.json").read_text())["study"]
    header = {"format": "rankshap-study-response", "format_version": 1, "study": study, "participant": participant}
    path.write_text(json.dumps(header | {"answers": answers}))
    return path


def test_participants_who_know_the_answers_score_1_and_others_scipys_tau(kit, tmp_path):
    knowing = [respond(kit, tmp_path / name, name) for name in participant_names(6)]
    assert analyse(Responses(kit / "key.json", knowing), same)["mean"].tolist() == [1] * 9

    as_shown = respond(kit, tmp_path / "shown", "P001", ranks=[1, 2, 3, 4, 5])
    found = analyse(Responses(kit / "key.json", [as_shown]), same).query("measure == 'reorder_tau'")
    tasks = tasks_of(kit).query("participant == 'P001'")
    expected = tasks["scores"].map(lambda scores: kendalltau(scores, range(5, 0, -1)).statistic)
    np.testing.assert_allclose(found["mean"], expected.groupby(tasks["explainer"]).mean())
    with pytest.raises(InputError, match="different answers for P001"):
        Responses(kit / "key.json", [*knowing, as_shown])


def test_the_command_counts_what_it_read(kit, cli, tmp_path):
    files = [respond(kit, tmp_path / "a", "P001"), respond(kit, tmp_path / "a-early", "P001", sets=2)]
    files += [respond(kit, tmp_path / "b", "P002", sets=1), respond(kit, tmp_path / "c", "P003", sets=0)]
    printed = cli("study", kit / "key.json", *files, "--similarity", f"{__name__}:same")
    assert "Files read: 4. Participants with answers: 2 of 6. Sets answered: 5 of 24." in printed
    assert "Unfinished: P002 (1 of 4)." in printed and f"without an answer: {tmp_path / 'c'}." in printed
    assert "and count once: 2." in printed

    printed = cli("study", kit / "key.json", files[2], "--similarity", f"{__name__}:same", "-o", "out.csv")
    assert "Methods without an answer" in printed and "one unit has no interval" in printed
    assert pd.read_csv("out.csv")[["ci_low", "ci_high"]].isna().all(axis=None)
    with pytest.raises(SystemExit, match="there are no answers in"):
        cli("study", kit / "key.json", files[3])


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"study": "other"}, "belongs to study other"),
        ({"format_version": 2}, "upgrade rankshap"),
        ({"participant": "P002"}, "is damaged"),
        ({"answers": [{"task": 1, "ranks": [1, 1, 3], "guess": ""}]}, "must be 1 to 3, each once"),
    ],
)
def test_a_response_that_does_not_fit_its_key_is_refused(tmp_path, change, cause):
    path = tmp_path / "response.json"
    path.write_text(json.dumps(json.loads((SAMPLES / "study-response-v1.json").read_text()) | change))
    with pytest.raises(InputError, match=cause):
        Responses(SAMPLES / "study-key-v1.json", [path])


def test_a_released_key_and_response_open():
    responses = Responses(SAMPLES / "study-key-v1.json", [SAMPLES / "study-response-v1.json"])
    scored = analyse(responses, lambda pairs: [0.5])
    assert scored.set_index("measure")["mean"].to_dict() == {"reorder_tau": 1 / 3, "query_similarity": 0.5}
