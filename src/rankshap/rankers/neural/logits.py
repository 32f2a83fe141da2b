"""From a classifier's logits to a score."""

from collections.abc import Mapping

from rankshap.errors import RankerError
from rankshap.rankers.labels import relevant_of_two
from rankshap.rankers.neural.loading import torch
from rankshap.registry import unknown


def relevant_label(ranker: str, id2label: Mapping[int, str], chosen: str | None) -> int:
    """A model whose labels do not speak of relevance is no ranker, unless one of them is `chosen`."""
    labels = [str(id2label[number]) for number in sorted(id2label)]
    if chosen is not None:
        if str(chosen) not in labels:
            raise unknown(f"label of '{ranker}':", chosen, labels)
        return labels.index(str(chosen))
    relevant = 0 if len(labels) == 1 else relevant_of_two(labels)
    if relevant is None:
        raise RankerError(
            f"'{ranker}' classifies texts as {', '.join(labels):.200}, which does not say how relevant they are. "
            "If it is a ranker after all, name the label to rank by with the option `label`"
        )
    return relevant


def log_odds(logits: torch.Tensor, label: int) -> torch.Tensor:
    """Of one label against all the others. A single logit is that already."""
    if logits.shape[1] == 1:
        return logits[:, 0]
    others = torch.cat([logits[:, :label], logits[:, label + 1 :]], dim=1)
    return logits[:, label] - others.logsumexp(1)
