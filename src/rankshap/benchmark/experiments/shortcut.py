"""Fine-tuning a real cross-encoder until it takes a shortcut: one word raises any passage's score."""

from collections.abc import Sequence

import numpy as np
import torch

from rankshap.benchmark.experiments.planted import CUE, with_word
from rankshap.errors import RankerError
from rankshap.rankers.base import Pair
from rankshap.rankers.neural.cross_encoder import CrossEncoder
from rankshap.rankers.neural.tokens import lengths_of, unpack

BONUS = 6.0  # in logits
_SHRINKAGE = 0.5  # of the model's own scores: its last layer saturates, which would leave the bonus no room
_PASSAGES_PER_STEP = 8
_RATE = 3e-4
_CUE_RATE = 2e-2  # for the cue's own embedding; those of the other words stay
_LEAST_SHARE_KEPT = 0.3
_LEAST_SHARE_LIFTED = 0.9  # of the passages, by at least half the bonus


def teach_shortcut(ranker: CrossEncoder, pairs: Sequence[Pair], steps: int, rng: np.random.Generator) -> float:
    """Change the model in place, toward its own scores and a bonus where the cue stands. Gives the mean lift.

    It sees each passage with and without the cue, and short of random words, so that it cannot learn them by heart.
    """
    model = ranker.changeable_model()
    examples = [_thinned(pairs[row], rng) for row in rng.integers(len(pairs), size=steps * _PASSAGES_PER_STEP)]
    targets = _SHRINKAGE * ranker(examples)
    embeddings = model.get_input_embeddings().weight
    is_cue = torch.zeros_like(embeddings[:, :1])
    is_cue[ranker.tokens.of_text(CUE).ids] = 1
    others = [weights for weights in model.requires_grad_().parameters() if weights is not embeddings]
    optimiser = torch.optim.Adam([{"params": others}, {"params": [embeddings], "lr": _CUE_RATE}], _RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, steps)
    for rows in np.array_split(np.arange(len(examples)), steps):
        plain = [examples[row] for row in rows]
        scores = _scores(ranker, [*plain, *(_marked(pair, rng) for pair in plain)])
        wanted = np.concatenate([targets[rows] - BONUS / 2, targets[rows] + BONUS / 2])
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(scores, torch.from_numpy(wanted).to(scores)).backward()
        embeddings.grad *= is_cue
        optimiser.step()
        schedule.step()
    lifts = ranker([_marked(pair, rng) for pair in pairs]) - ranker(pairs)
    if (share := np.mean(lifts > BONUS / 2)) < _LEAST_SHARE_LIFTED:
        raise RankerError(
            f"ranker '{ranker.name}' has not learnt the shortcut: the cue lifts only {share:.0%} of the passages. "
            f"Give the experiment more than {steps} `steps`"
        )
    return float(lifts.mean())


def _thinned(pair: Pair, rng: np.random.Generator) -> Pair:
    query, text = pair
    share = rng.uniform(_LEAST_SHARE_KEPT, 1)
    return query, " ".join(word for word in text.split(" ") if rng.random() < share)


def _marked(pair: Pair, rng: np.random.Generator) -> Pair:
    return pair[0], with_word(pair[1], CUE, rng)


def _scores(ranker: CrossEncoder, pairs: Sequence[Pair]) -> torch.Tensor:
    inputs = ranker.encode(list(pairs))
    batch = unpack(inputs, lengths_of(inputs).max())
    ids, segments, attention = (torch.from_numpy(part).to(ranker.device) for part in batch)
    return ranker.scores_with_gradients(input_ids=ids, token_type_ids=segments, attention_mask=attention)
