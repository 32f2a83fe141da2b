"""Runs a shapiq estimator in its own environment. The game is played by the parent, over standard streams."""

import os
import pickle
import sys

import numpy as np
from shapiq.approximator import LeverageSHAP, RegressionMSR

replies = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)


def send(kind: str, content: object) -> None:
    pickle.dump((kind, content), replies)
    replies.flush()


def game(coalitions: np.ndarray) -> np.ndarray:
    send("play", np.asarray(coalitions, bool).tobytes())
    return np.array(pickle.load(sys.stdin.buffer))


name = sys.argv[1]
players, budget, seed = map(int, sys.argv[2:])
send("ready", None)
if name == "RegressionMSR":
    estimator = RegressionMSR(n=players, index="SV", random_state=seed)
else:
    estimator = LeverageSHAP(n=players, random_state=seed)
values = estimator.approximate(budget=budget, game=game)
send("done", [float(values[(player,)]) for player in range(players)])
