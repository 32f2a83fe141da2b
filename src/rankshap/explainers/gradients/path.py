"""The integral of the gradient along the straight path from a reference to the input."""

import numpy as np
import torch

from rankshap.explainers.gradients.by_tokens import FLOAT_NOISE, TOLERANCE
from rankshap.explainers.gradients.embedded import EmbeddedPair

# These were chosen, not tuned. They decide how many passes it takes to reach the tolerance.
_FIRST_PANELS = 4
_SPLITS_AT_ONCE = 4
_MOST_PASSES = 1024


def integrate(pair: EmbeddedPair, reference: torch.Tensor, passes: int) -> tuple[np.ndarray, float]:
    """Simpson's rule. The scores at a panel's ends give its exact error, so the worst panels are halved first."""
    passes = min(passes, _MOST_PASSES)
    points = np.linspace(0, 1, 2 * min(_FIRST_PANELS, (passes - 1) // 2) + 1)
    scores, slopes = _probe(pair, reference, points)
    allowed = TOLERANCE * abs(scores[-1] - scores[0]) + FLOAT_NOISE
    while True:
        by_panel = _simpson(points, slopes)
        errors = np.abs(by_panel.sum(1) - np.diff(scores[::2]))
        splits = min(_SPLITS_AT_ONCE, (passes - len(points)) // 2)
        if errors.sum() <= allowed or not splits:
            return by_panel.sum(0), float(scores[0])
        worst = np.argsort(-errors)[:splits]
        worst = worst[errors[worst] > allowed / len(errors)]
        before = np.concatenate([2 * worst + 1, 2 * worst + 2])
        between = (points[before - 1] + points[before]) / 2
        new_scores, new_slopes = _probe(pair, reference, between)
        points = np.insert(points, before, between)
        scores = np.insert(scores, before, new_scores)
        slopes = np.insert(slopes, before, new_slopes, axis=0)


def _simpson(points: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """By panel and token, the integral. A panel is three points, and shares its ends with its neighbours."""
    widths = np.diff(points[::2])[:, None]
    return widths * (slopes[:-1:2] + 4 * slopes[1::2] + slopes[2::2]) / 6


def _probe(pair: EmbeddedPair, reference: torch.Tensor, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each point of the path, the score, and by token its slope along the path."""
    direction = pair.vectors - reference
    scores = []
    slopes = []
    for shares in torch.from_numpy(points).to(direction).split(pair.rows_at_once):
        vectors = (reference + shares[:, None, None] * direction).requires_grad_()
        scored = pair.scores(vectors)
        (gradients,) = torch.autograd.grad(scored.sum(), vectors)
        scores.append(scored.detach())
        slopes.append((gradients * direction).sum(-1))
    return torch.cat(scores).cpu().double().numpy(), torch.cat(slopes).cpu().double().numpy()
