"""Coverage of the default intervals on TIME's long articles, against direct estimates for the largest terms.

Walks through a thousand terms are too dear for a reference. So each of the largest terms is put into and taken out of
the same random coalitions. Small coalitions, which matter most, are drawn more often and weighted down.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from cases import HERE, LARGEST_TERMS, RESULTS, Case, coverage, digest, load_ranker

import rankshap
from rankshap.games.game import Game
from rankshap.measures.payoff import GREM_COLUMN

TUNING_QUERIES = ("5", "20", "35", "50")
TEST_QUERIES = ("12", "27", "42", "57", "72")
SAMPLES = 240
SIZE_POWER = 2.5
CHOOSING_SEED = 99  # the terms are chosen by another estimate than those that are checked


def direct_values(game: Game, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unbiased Shapley values of these terms, and their standard errors."""
    rng = np.random.default_rng(2024)
    contributions = []
    for place in (np.arange(SAMPLES) + rng.random(SAMPLES)) / SAMPLES:
        coalition = rng.random(game.instance.n_features) < place**SIZE_POWER
        toggled = np.tile(coalition, (1 + len(terms), 1))
        toggled[1 + np.arange(len(terms)), terms] ^= True
        worth = game.payoffs(toggled)[:, GREM_COLUMN]
        weight = SIZE_POWER * place ** (SIZE_POWER - 1)
        contributions.append(weight * np.where(coalition[terms], -1, 1) * (worth[1:] - worth[0]))
    neighbours = np.reshape(contributions, (-1, 2, len(terms)))  # each two strata give one estimate of the variance
    return np.mean(contributions, axis=0), np.sqrt((np.diff(neighbours, axis=1) ** 2).sum((0, 1))) / SAMPLES


def reference(case: Case, data: Path) -> dict:
    path = HERE / "references" / f"{case.name}-largest.json"
    if not path.exists():
        ranker = load_ranker(case.ranker)
        game = case.game(data, ranker)
        chooser = rankshap.explain(*case.texts(data), ranker, seed=CHOOSING_SEED)
        terms = np.argsort(-chooser.attributions.abs().to_numpy())[:LARGEST_TERMS]
        values, errors = direct_values(game, terms)
        stored = {
            "terms_digest": digest(game.instance.terms),
            "terms": terms.tolist(),
            "values": values.round(6).tolist(),
            "standard_errors": errors.round(6).tolist(),
        }
        path.write_text(json.dumps(stored, separators=(",", ":")) + "\n")
    return json.loads(path.read_text())


def measure(case: Case, data: Path, seed: int) -> dict[str, object]:
    stored = reference(case, data)
    found = rankshap.explain(*case.texts(data), load_ranker(case.ranker, "auto"), seed=seed)
    if stored["terms_digest"] != digest(list(found.attributions.index)):
        raise SystemExit(f"the reference of {case.name} was computed for other features: compute it again")
    estimate, errors = (each.to_numpy()[stored["terms"]] for each in (found.attributions, found.standard_errors))
    values = np.array(stored["values"])
    noise = np.array(stored["standard_errors"])
    return {
        "query_id": case.query_id,
        "seed": seed,
        "coverage": coverage(estimate, errors, values, noise),
        "true_over_stated_error": np.sqrt(max(np.sum((estimate - values) ** 2 - noise**2), 0) / np.sum(errors**2)),
        "noise_over_stated_error": np.sqrt(np.sum(noise**2) / np.sum(errors**2)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds time")
    parser.add_argument("--tuning", action="store_true", help="the queries that the intervals were calibrated on")
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    cases = [Case("time", "tinybert", 10, each, 0) for each in (TUNING_QUERIES if arguments.tuning else TEST_QUERIES)]
    table = pd.DataFrame([measure(case, arguments.data, seed) for case in cases for seed in range(arguments.seeds)])
    if not arguments.tuning:
        table.round(3).to_csv(RESULTS / "long-documents.csv", index=False)
    print(table.round(3).to_string(index=False), table.drop(columns=["query_id", "seed"]).mean().round(3), sep="\n")
