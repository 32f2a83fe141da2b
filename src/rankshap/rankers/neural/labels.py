"""Which of a classifier's labels means relevant, and the score that follows from its logits."""

from collections.abc import Mapping

import regex

from rankshap.errors import RankerError
from rankshap.rankers.neural.loading import torch
from rankshap.registry import unknown

_RELEVANT = {"label1", "1", "relevant", "related", "true", "yes", "match"}
_IRRELEVANT = regex.compile(r"label0|0|false|no|(ir|un|mis|no[nt]?)(relevant|related|match)")


def relevant_label(ranker: str, labels: Mapping[int, str], chosen: str | None) -> int:
    """A model whose labels speak of something else, such as sentiment, is no ranker unless one is `chosen`."""
    numbers = {str(label): int(number) for number, label in labels.items()}
    if chosen is not None:
        if str(chosen) not in numbers:
            raise unknown(f"label of '{ranker}':", chosen, numbers)
        return numbers[str(chosen)]
    if len(labels) == 1:
        return 0
    plain = {regex.sub(r"[\W_]", "", label.lower()): number for label, number in numbers.items()}
    others = [label for label in plain if not _IRRELEVANT.fullmatch(label)]
    if len(labels) == 2 and len(others) == 1 and others[0] in _RELEVANT:
        return plain[others[0]]
    raise RankerError(
        f"'{ranker}' classifies texts as {', '.join(numbers):.200}, which does not say how relevant they are. "
        "If it is a ranker after all, name the label to rank by with the option `label`"
    )


def log_odds(logits: torch.Tensor, label: int) -> torch.Tensor:
    """Of one label against all the others. A single logit is that already."""
    if logits.shape[1] == 1:
        return logits[:, 0]
    others = torch.cat([logits[:, :label], logits[:, label + 1 :]], dim=1)
    return logits[:, label] - others.logsumexp(1)
