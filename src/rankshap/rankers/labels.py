"""Which of a classifier's labels means relevant."""

from collections.abc import Sequence

import regex

_RELEVANT = {"label1", "1", "relevant", "related", "true", "yes", "match"}
_IRRELEVANT = regex.compile(r"label0|0|false|no|(ir|un|mis|no[nt]?)(relevant|related|match)")


def relevant_of_two(labels: Sequence[object]) -> int | None:
    """Its position; None if there are more labels, or if they speak of something else, such as sentiment."""
    if len(labels) != 2:
        return None
    plain = [regex.sub(r"[\W_]", "", str(label).lower()) for label in labels]
    for position, label in enumerate(plain):
        if label in _RELEVANT and _IRRELEVANT.fullmatch(plain[1 - position]):
            return position
    return None
