import json
import math
from itertools import combinations

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from helpers import ndcg
from sklearn.compose import make_column_transformer
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from stages import explain_first_row, plan_of

import rankshap
from rankshap.datasets.svmlight import read_svmlight
from rankshap.rankers.tabular import TableRanker

RNG = np.random.default_rng(0)
TRAINING = pd.DataFrame(RNG.random((400, 4)), columns=["bm25", "clicks", "noise", "age"])
GRADES = (3 * TRAINING["bm25"] + TRAINING["clicks"]).astype(int)
ROWS, BACKGROUND = TRAINING[:6], TRAINING[6:9]


def model(rows):
    return np.asarray(rows)[:, 0] * np.asarray(rows)[:, 1] - np.asarray(rows)[:, 3] ** 2


def brute_force(rows, predict, background):
    """Columns are swapped by pandas, so their types stay the user's."""
    full = np.asarray(predict(rows), float)
    width = rows.shape[1]

    def masked(kept, row):
        donor = background.iloc[[row] * len(rows)].set_axis(rows.index)
        return rows.assign(**{name: donor[name] for name in rows.columns if name not in kept})

    def worth(kept):
        lists = (list(predict(masked(kept, row))) for row in range(len(background)))
        return np.mean([ndcg(scores, (full - full.min()) / np.ptp(full)) for scores in lists])

    worths = {frozenset(kept): worth(kept) for size in range(width + 1) for kept in combinations(rows.columns, size)}
    return pd.Series(
        {
            name: sum(
                (worths[kept | {name}] - worths[kept]) / (width * math.comb(width - 1, len(kept)))
                for kept in worths
                if name not in kept
            )
            for name in rows.columns
        }
    )


def assert_explained_as(ranker, predict, rows=ROWS, background=BACKGROUND, given=lambda table: table):
    """`predict` is the model's own library on the table that it was trained on, and `given` is what we are handed."""
    found = rankshap.explain_features(given(rows), ranker, given(background))
    np.testing.assert_allclose(found.scores, predict(rows), atol=1e-6)
    np.testing.assert_allclose(found.attributions[rows.columns], brute_force(rows, predict, background), atol=1e-6)


def reversed_columns(table):
    return table[table.columns[::-1]]


def saved(fitted, folder):
    path = folder / ("model.json" if "xgboost" in type(fitted).__module__ else "model.txt")
    getattr(fitted, "booster_", fitted).save_model(path)
    return path


def test_exact_values_equal_brute_force_over_the_background():
    found = rankshap.explain_features(ROWS, model, reversed_columns(BACKGROUND))
    np.testing.assert_allclose(found.attributions, brute_force(ROWS, model, BACKGROUND), atol=1e-12)
    assert found.attributions["noise"] == 0 and '"unit":"feature"' in found.to_html().replace(" ", "")


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_fitted_models_and_their_files_agree(library, tmp_path):
    if library == "lightgbm":
        fitted = lightgbm.LGBMRanker(n_estimators=10, verbose=-1).fit(TRAINING, GRADES, group=[20] * 20)
        fitted.booster_.save_model(path := tmp_path / "model.txt")
    else:
        fitted = xgboost.XGBRanker(n_estimators=10).fit(TRAINING, GRADES, group=[20] * 20)
        fitted.save_model(path := tmp_path / "model.json")
    found, from_file = (rankshap.explain_features(TRAINING[:20], ranker, BACKGROUND) for ranker in (fitted, path))
    np.testing.assert_allclose(found.scores, fitted.predict(TRAINING[:20]))
    pd.testing.assert_series_equal(found.attributions, from_file.attributions)
    assert found.attributions.idxmax() == "bm25"


def test_a_pickled_model_is_not_loaded(tmp_path):
    pd.to_pickle(TRAINING, tmp_path / "model.pkl")
    with pytest.raises(rankshap.RankerError, match="pickles are not loaded"):
        rankshap.explain_features(ROWS, tmp_path / "model.pkl", BACKGROUND)


BOOSTED = {"n_estimators": 8, "n_jobs": 1}


def regressors():
    return {
        "lightgbm": lightgbm.LGBMRegressor(verbose=-1, **BOOSTED),
        "xgboost": xgboost.XGBRegressor(enable_categorical=True, **BOOSTED),
        "sklearn": HistGradientBoostingRegressor(max_iter=8),
    }


@pytest.mark.parametrize("library", regressors())
def test_columns_are_matched_by_name(library, tmp_path):
    training = TRAINING.rename(columns={"clicks": "click rate"})
    fitted = regressors()[library].fit(training, GRADES)
    for ranker in [fitted] if library == "sklearn" else [fitted, saved(fitted, tmp_path)]:
        assert_explained_as(
            ranker, fitted.predict, training[:6], training[6:8], lambda table: reversed_columns(table).assign(url="u")
        )
        shuffled = reversed_columns(training)
        np.testing.assert_allclose(TableRanker(ranker)(shuffled.to_numpy(), shuffled.columns), fitted.predict(training))
        np.testing.assert_allclose(TableRanker(ranker)(training.to_numpy()), fitted.predict(training))
        with pytest.raises(rankshap.InputError, match="trained on age, which is not among"):
            rankshap.explain_features(training[:6].drop(columns="age"), ranker, training[6:8])
        with pytest.raises(rankshap.InputError, match="trained on 4 columns, not 3"):
            TableRanker(ranker)(training.to_numpy()[:, :3])


def mixed_table():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {
            "site": pd.Categorical(rng.choice(["wiki", "shop", "blog", None], 400), ["wiki", "shop", "blog"]),
            "year": pd.Categorical(rng.choice([2020, 2001, 1990], 400)),
            "clicks": pd.array(rng.choice([1, 5, 9, None], 400), "Int64"),
            "bm25": np.where(rng.random(400) < 0.3, np.nan, rng.random(400)).astype("float32"),
        }
    )
    worth = 2 * (table["site"] == "shop") + (table["year"] == 2001) + table["clicks"].fillna(12) / 6
    return table, (worth + table["bm25"].fillna(-1)).astype(float)


@pytest.mark.parametrize("library", regressors())
def test_categories_and_missing_values_reach_the_model_as_they_are(library, tmp_path):
    table, target = mixed_table()
    fitted = regressors()[library].fit(table, target)

    def recoded(part):
        """As if each part had been read from a file of its own."""
        return reversed_columns(part.astype({"site": object}).astype({"site": "category"}))

    for ranker in [fitted] if library == "sklearn" else [fitted, saved(fitted, tmp_path)]:
        assert_explained_as(ranker, fitted.predict, table[:7], table[7:9], recoded)
    if library != "sklearn":
        with pytest.raises(rankshap.RankerError, match="categor"):
            rankshap.explain_features(table[:7].astype({"year": int}), fitted, table[7:9].astype({"year": int}))


def test_a_pipeline_and_a_function_get_the_users_own_types():
    table = pd.DataFrame(
        {
            "site": ["wiki", "shop", "blog", "shop", "wiki", "blog"],
            "fresh": [True, False, False, True, False, True],
            "id": 2**60 + np.arange(6),
            "seen": pd.date_range("2020-01-01", periods=6, tz="UTC"),
            "note": pd.Series(["a", None, 3, "a", None, 3], dtype=object),
        }
    )

    def score(rows):
        assert rows.dtypes.equals(table.dtypes)
        return (
            rows["id"] % 3
            + 0.3 * rows["seen"].dt.day * rows["fresh"]
            + rows["site"].str.count("i|b")
            - rows["note"].isna()
        )

    assert_explained_as(score, score, table[:4], table[4:5])
    encoder = make_column_transformer((OneHotEncoder(), ["site", "fresh"]))
    pipeline = make_pipeline(encoder, Ridge()).fit(table[["site", "fresh"]], score(table))
    assert_explained_as(pipeline, pipeline.predict, table[["site", "fresh"]][:4], table[["site", "fresh"]][4:])


@pytest.mark.parametrize(
    ("classifier", "margin"),
    [
        (LogisticRegression(), lambda fitted, rows: fitted.decision_function(rows)),
        (RandomForestClassifier(5, max_depth=3, random_state=0), lambda fitted, rows: fitted.predict_proba(rows)[:, 1]),
        (lightgbm.LGBMClassifier(verbose=-1, **BOOSTED), lambda fitted, rows: fitted.predict(rows, raw_score=True)),
        (xgboost.XGBClassifier(**BOOSTED), lambda fitted, rows: fitted.predict(rows, output_margin=True)),
        (xgboost.XGBClassifier(booster="gblinear"), lambda fitted, rows: fitted.predict(rows, output_margin=True)),
    ],
    ids=["linear", "forest", "lightgbm", "xgboost", "gblinear"],
)
def test_a_classifier_ranks_on_its_margin_or_its_expected_grade(classifier, margin, tmp_path):
    def rankers():
        return (
            [classifier, saved(classifier, tmp_path)]
            if not type(classifier).__module__.startswith("sklearn")
            else [classifier]
        )

    classifier.fit(TRAINING, GRADES > 1)
    for ranker in rankers():
        np.testing.assert_allclose(TableRanker(ranker)(TRAINING), margin(classifier, TRAINING), atol=1e-6)
    classifier.fit(TRAINING, GRADES)
    for ranker in rankers():
        np.testing.assert_allclose(
            TableRanker(ranker)(TRAINING), classifier.predict_proba(TRAINING) @ range(4), atol=1e-5
        )


def test_named_classes_are_put_in_order_or_refused():
    fitted = LinearSVC().fit(TRAINING, np.where(GRADES > 1, "relevant", "unrelated"))
    np.testing.assert_allclose(TableRanker(fitted)(ROWS), -fitted.decision_function(ROWS))
    with pytest.raises(rankshap.RankerError, match="do not say which is the most relevant"):
        TableRanker(LogisticRegression().fit(TRAINING, np.where(GRADES > 1, "cat", "dog")))(ROWS)
    with pytest.raises(rankshap.RankerError, match="only labels"):
        TableRanker(LinearSVC().fit(TRAINING, GRADES))(ROWS)


def test_an_early_stopped_xgboost_model_equals_its_file(tmp_path):
    noisy = GRADES + np.random.default_rng(0).normal(size=400)
    fitted = xgboost.XGBRegressor(n_estimators=50, early_stopping_rounds=10, n_jobs=1)
    fitted.fit(TRAINING[:300], noisy[:300], eval_set=[(TRAINING[300:], noisy[300:])], verbose=False)
    assert fitted.best_iteration + 1 < fitted.get_booster().num_boosted_rounds()
    for ranker in (fitted, fitted.get_booster(), saved(fitted, tmp_path)):
        np.testing.assert_allclose(rankshap.explain_features(ROWS, ranker, BACKGROUND).scores, fitted.predict(ROWS))


@pytest.fixture
def sparse_file(tmp_path):
    """Half of the cells are absent, and values lie on both sides of 0, so absent and 0 take different branches."""
    cells = (TRAINING - 0.5).where(np.random.default_rng(2).random(TRAINING.shape) < 0.5, 0).to_numpy()
    grades = 2 * (cells[:, 0] == 0) + (cells[:, 1] > 0) + (cells[:, 3] != 0)
    path = str(tmp_path / "train.txt")
    dump_svmlight_file(cells, grades, path, zero_based=False, query_id=np.arange(400) // 20)
    return path


def sparse_models(path):
    """Each model as people train it on such a file, with its own library's predictions."""
    matrix, grades = load_svmlight_file(path)
    for fitted in (xgboost.XGBRegressor(**BOOSTED), regressors()["lightgbm"], RandomForestRegressor(3), Ridge()):
        yield fitted.fit(matrix, grades), fitted.predict(matrix)
    from_zero = xgboost.DMatrix(load_svmlight_file(path, zero_based=True)[0], grades)  # as XGBoost's own reader gives
    booster = xgboost.train({"nthread": 1}, from_zero, 8)
    yield booster, booster.predict(from_zero)


def test_absent_cells_are_missing_to_xgboost_and_zero_to_the_others(sparse_file):
    matrix = load_svmlight_file(sparse_file)[0]
    for fitted, expected in list(sparse_models(sparse_file))[:4]:
        found = rankshap.explain_features(matrix[:20], fitted, matrix[20:22])
        np.testing.assert_allclose(found.scores, expected[:20], atol=1e-6)


def test_an_svmlight_file_gives_each_model_its_own_predictions(sparse_file, tmp_path):
    [(features, _)] = read_svmlight([sparse_file])
    for fitted, expected in sparse_models(sparse_file):
        found = rankshap.explain_features(features.loc["0"], fitted, features[20:22])
        np.testing.assert_allclose(found.scores, expected[:20], atol=1e-6)

    dataset = {"name": "v", "svmlight": {"train": [sparse_file], "test": sparse_file, "background": 2}}
    ranker = {"name": "x", "type": "table-model", "model": str(saved(fitted, tmp_path))}
    explain_first_row(plan_of(datasets=[dataset], rankers=[ranker]), tmp_path)
    for listed in json.loads((tmp_path / "lists.json").read_text())["lists"]:
        rows = [features.index.get_loc((listed["query_id"], doc_id)) for doc_id in listed["scores"]]
        np.testing.assert_allclose(list(listed["scores"].values()), expected[rows], atol=1e-6)
