"""Compute unbiased reference values with real walks, and the peers' errors against them."""

import argparse
import json
import multiprocessing
import sys
from functools import partial
from pathlib import Path

import numpy as np
from cases import Case, digest, error, load_ranker, matching
from peers import PEERS, run_peer

from rankshap.estimators.game import Moments
from rankshap.estimators.permutation import antithetic_orders, mean_contributions
from rankshap.estimators.surrogate import surrogate
from rankshap.games.game import Game
from rankshap.measures.payoff import GREM_COLUMN

REPLICATES = 32
SEED = 2024
FITTED_BUDGET = 1500


def walked(game: Game, walks: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(SEED)
    moments = Moments()
    for _ in range(REPLICATES):
        orders = antithetic_orders(game.instance.n_features, walks // (2 * REPLICATES), rng)
        moments.add(mean_contributions(game, game.scorer, game.empty_scores[0], orders)[:, GREM_COLUMN])
    return moments.mean, np.sqrt(moments.variance / REPLICATES)


def fitted(game: Game) -> tuple[np.ndarray, np.ndarray]:
    found = surrogate(game, FITTED_BUDGET, SEED)
    return found.values[:, GREM_COLUMN], found.errors[:, GREM_COLUMN]


def compute(case: Case, data: Path, shapiq_python: str, peers: list[str]) -> str:
    game = case.game(data, load_ranker(case.ranker))
    terms = game.instance.terms
    values, standard_errors = walked(game, case.walks) if case.walks else fitted(game)

    def value(coalitions: np.ndarray) -> np.ndarray:
        return game.payoffs(coalitions)[:, GREM_COLUMN]

    peer_errors = {
        peer: round(error(run_peer(peer, value, len(terms), 0, shapiq_python)[0], values, standard_errors), 4)
        for peer in (peers if case.walks else [])
    }
    alphabetical = np.argsort(terms)
    stored = {
        "walks": case.walks,
        "peer_errors": peer_errors,
        "terms_digest": digest(terms),
        "values": [float(f"{number:.4g}") for number in values[alphabetical]],
        "standard_errors": [float(f"{number:.3g}") for number in standard_errors[alphabetical]],
    }
    case.reference_path.parent.mkdir(exist_ok=True)
    case.reference_path.write_text(json.dumps(stored, separators=(",", ":")) + "\n")
    return f"{case.name}: {peer_errors}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds msmarco-dl19, msmarco-dl20 and time")
    parser.add_argument("cases", nargs="*", help="parts of case names; default: every case without a reference")
    parser.add_argument("--shapiq-python", default=sys.executable, help="a Python with envs/shapiq.txt installed")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--processes", type=int, default=1)
    arguments = parser.parse_args()
    todo = [case for case in matching(arguments.cases) if not case.reference_path.exists()]
    todo.sort(key=lambda case: (-case.size, case.dataset != "time", case.ranker))
    with multiprocessing.get_context("spawn").Pool(arguments.processes) as pool:
        for line in pool.imap_unordered(
            partial(compute, data=arguments.data, shapiq_python=arguments.shapiq_python, peers=arguments.peers), todo
        ):
            print(line, flush=True)
