"""Fine-tuning a real cross-encoder until it takes a shortcut: one word raises any passage's score."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from rankshap.benchmark.experiments.planted import CUE, with_word
from rankshap.errors import RankerError
from rankshap.rankers.base import Pair
from rankshap.rankers.neural.cross_encoder import CrossEncoder

BONUS = 6.0  # in logits
_BATCH = 16
_RATE = 5e-4
_LEAST_SHARE_LIFTED = 0.9  # of the passages, by at least half the bonus


def teach_shortcut(ranker: CrossEncoder, pairs: Sequence[Pair], steps: int, rng: np.random.Generator) -> float:
    """Change the model in place, toward its own scores plus the bonus where the cue stands. Gives the mean lift."""
    targets = ranker(pairs)
    parameters = [weights.requires_grad_() for weights in ranker.model.parameters()]
    optimiser = torch.optim.Adam(parameters, _RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, steps)
    is_marked = np.arange(_BATCH) % 2 == 0
    for rows in rng.integers(len(pairs), size=(steps, _BATCH)):
        batch = [_marked(pairs[row], rng) if mark else pairs[row] for row, mark in zip(rows, is_marked)]
        scores = _scores(ranker, batch)
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(scores, torch.from_numpy(targets[rows] + BONUS * is_marked).to(scores)).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        schedule.step()
    lifts = ranker([_marked(pair, rng) for pair in pairs]) - ranker(pairs)
    if (share := np.mean(lifts > BONUS / 2)) < _LEAST_SHARE_LIFTED:
        raise RankerError(
            f"ranker '{ranker.name}' has not learnt the shortcut: the cue lifts only {share:.0%} of the passages. "
            f"Give the experiment more than {steps} `steps`"
        )
    return float(lifts.mean())


def _marked(pair: Pair, rng: np.random.Generator) -> Pair:
    return pair[0], with_word(pair[1], CUE, rng)


def _scores(ranker: CrossEncoder, pairs: Sequence[Pair]) -> torch.Tensor:
    inputs = dict(ranker.tokenize(pairs, truncation=True, max_length=ranker.max_length))
    inputs["attention_mask"] = [[1] * len(ids) for ids in inputs["input_ids"]]
    padded = {
        name: pad_sequence(list(map(torch.tensor, rows)), batch_first=True).to(ranker.device)
        for name, rows in inputs.items()
    }
    return ranker.relevance(ranker.model(**padded).logits)
