"""Reference values for stacks and a list ranker, from real walks, and shap's error against them.

The rules are written out again here, so that a reference does not rest on the code that it checks.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import torch
from cases import Case, ascii_words, digest, error
from peers import run_peer
from scipy.stats import rankdata

from rankshap.estimators.game import Game
from rankshap.estimators.permutation import antithetic_orders
from rankshap.games.build import text_game
from rankshap.rankers import make_ranker

SIGNALS = {
    "bm25": {"ranker": "bm25"},
    "tinybert": {"ranker": "cross-encoder/ms-marco-TinyBERT-L2-v2", "precision": "float32"},
    "dense": {"ranker": "bi-encoder", "model": "sentence-transformers/paraphrase-MiniLM-L3-v2"},
}
SIZE = 10
RERANKED = 5  # fewer than the list holds, or the first stage would not matter
RRF_CONSTANT = 60
REPLICATES = 32
TUNING_QUERIES = ("1037798", "1106007", "1115776", "1124210")
TEST_QUERIES = ("42255", "1113256", "768208", "940547", "141630", "1116380")

Signals = dict[str, np.ndarray]  # each by list and document


def fuse(*signals: np.ndarray) -> np.ndarray:
    return sum(1 / (RRF_CONSTANT + rankdata(-scores, axis=1)) for scores in signals)


def fusion(signals: Signals) -> np.ndarray:
    return fuse(signals["bm25"], signals["tinybert"])


def order_only(signals: Signals) -> np.ndarray:
    return -rankdata(-fusion(signals), "ordinal", axis=1).astype(float)


def cascade(signals: Signals) -> np.ndarray:
    first = fuse(signals["bm25"], signals["dense"])
    passed = rankdata(-first, "min", axis=1) <= RERANKED
    count = passed.sum(1, keepdims=True)
    reranked = np.where(passed, signals["tinybert"], np.nan)
    lowest = np.nanmin(reranked, axis=1, keepdims=True)
    spacing = (np.nanmax(reranked, axis=1, keepdims=True) - lowest) / (count - 1)
    return np.where(passed, reranked, lowest - np.where(spacing > 0, spacing, 1) * (rankdata(-first, axis=1) - count))


GAMES = {"fusion": fusion, "order-only": order_only, "cascade": cascade}


def ndcg(scores: np.ndarray, unmasked: np.ndarray) -> np.ndarray:
    gains = unmasked - unmasked.min()
    discounts = 1 / np.log2(np.arange(SIZE) + 2)
    cumulative = np.concatenate([[0], np.cumsum(discounts)])
    above = rankdata(-scores, "min", axis=1).astype(int) - 1
    through = rankdata(-scores, "max", axis=1).astype(int)
    shared = (cumulative[through] - cumulative[above]) / (through - above)
    return shared @ gains / (np.sort(gains)[::-1] @ discounts)


# The dense model embeds masked texts in bfloat16, which halves the time. TinyBERT keeps to its own setting.
ROUNDED = torch.autocast("cpu", torch.bfloat16)


def compute(data: Path, dataset: str, query_id: str, games: list[str], walks: int) -> None:
    query, documents = Case(dataset, "", SIZE, query_id, walks).texts(data)
    names = [name for name in SIGNALS if name != "dense" or "cascade" in games]
    played = {name: text_game(query, documents, make_ranker(**SIGNALS[name]), ascii_words) for name in names}
    instance = played["bm25"].instance
    run_order = [instance.doc_ids.index(doc_id) for doc_id in documents]
    unmasked = {name: game.payoff.unmasked[None, run_order] for name, game in played.items()}

    @ROUNDED
    def worth(game: str, coalitions: np.ndarray) -> np.ndarray:
        signals = {name: each.scores(coalitions)[0][:, run_order] for name, each in played.items()}
        return ndcg(GAMES[game](signals), GAMES[game](unmasked)[0])

    rng = np.random.default_rng(2024)
    replicates: dict[str, list[np.ndarray]] = {game: [] for game in games}
    for _ in range(REPLICATES):
        arrivals = np.argsort(antithetic_orders(instance.n_features, walks // (2 * REPLICATES), rng), axis=1)
        coalitions = arrivals[:, None, :] < np.arange(instance.n_features + 1)[:, None]
        rows = coalitions.reshape(-1, instance.n_features)
        signals = {name: walked(each, arrivals, rows)[:, run_order] for name, each in played.items()}
        for game in games:
            steps = np.diff(ndcg(GAMES[game](signals), GAMES[game](unmasked)[0]).reshape(len(arrivals), -1))
            replicates[game].append(np.take_along_axis(steps, arrivals, axis=1).mean(0))
    alphabetical = np.argsort(instance.terms)
    for game in games:
        values = np.mean(replicates[game], axis=0)
        standard_errors = np.std(replicates[game], axis=0, ddof=1) / REPLICATES**0.5
        by_shap = run_peer("shap", lambda rows, game=game: worth(game, rows), instance.n_features, 0)[0]
        stored = {
            "walks": walks,
            "peer_errors": {"shap": round(error(by_shap, values, standard_errors), 4)},
            "terms_digest": digest(instance.terms),
            "values": [float(f"{number:.4g}") for number in values[alphabetical]],
            "standard_errors": [float(f"{number:.3g}") for number in standard_errors[alphabetical]],
        }
        Case(dataset, game, SIZE, query_id, walks).reference_path.write_text(
            json.dumps(stored, separators=(",", ":")) + "\n"
        )
        print(game, dataset, query_id, stored["peer_errors"], flush=True)


@ROUNDED
def walked(game: Game, arrivals: np.ndarray, coalitions: np.ndarray) -> np.ndarray:
    """Scores by coalition and document. A pair is scored only at the steps that change it."""
    instance = game.instance
    documents, masks = instance.coalition_masks(coalitions)
    masks = masks.reshape(len(coalitions), SIZE, -1)
    changed = np.ones(masks.shape[:2], bool)
    changed[1:] = (masks[1:] != masks[:-1]).any(2)
    scores = np.zeros(changed.shape)
    scores[changed] = game.scorer.score(documents[changed.ravel()], masks[changed])
    latest = np.maximum.accumulate(changed * np.arange(len(changed))[:, None])
    return np.take_along_axis(scores, latest, axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds msmarco-dl19 and msmarco-dl20")
    parser.add_argument("--dataset", default="msmarco-dl20", choices=["msmarco-dl19", "msmarco-dl20"])
    parser.add_argument("--queries", nargs="+")
    parser.add_argument("--games", nargs="+", choices=GAMES, default=["fusion", "order-only"])
    parser.add_argument("--walks", type=int, default=512)
    arguments = parser.parse_args()
    usual = TEST_QUERIES if arguments.dataset == "msmarco-dl20" else TUNING_QUERIES
    for chosen in arguments.queries or usual:
        compute(arguments.data, arguments.dataset, chosen, arguments.games, arguments.walks)
