"""Fixed pairs, on which a model's lower precisions are set and checked."""

import numpy as np

from rankshap.rankers.base import Pair

_WHOLE = [
    (
        "how long does a kettle take to boil",
        "A 2,000-watt kettle boils one litre of tap water in about three minutes. Limescale slows it down, so descale "
        "it with vinegar every month or two, and never fill it above the MAX line.",
    ),
    (
        "Who signed the Treaty of Tordesillas?",
        "In June 1494, envoys of Portugal and Castile met at Tordesillas and drew a line 370 leagues west of Cape "
        "Verde. Other kings ignored it; France's asked to see Adam's will.",
    ),
    (
        "python sort dict by value",
        "Use sorted(d.items(), key=lambda kv: kv[1]) - see https://example.org/sorting?id=42 | Posted 03/11/2019 | "
        "17 comments | Home > Forum > FAQ. All rights reserved.",
    ),
    (
        "side effects of ibuprofen",
        "Nausea, heartburn and dizziness are common. Rarely, NSAIDs cause gastrointestinal bleeding or acute kidney "
        "injury (OR 1.7; 95% CI 1.4-2.1), above all in patients over 65.",
    ),
    (
        "Wetter in München 東京の天気",
        "Morgen wird es in München kühl und regnerisch. Demain, il pleuvra à Genève. 東京は明日晴れるでしょう。"
        "Завтра будет снег.",
    ),
]
# Libraries differ in what they do to such texts before the tokenizer sees them.
AWKWARD: list[Pair] = [(" Naïve CAFÉ ", "\n東京 👍  [SEP] </s> A\tb. "), ("", "")]
_KEPT_SHARES = (0.05, 0.1, 0.2, 0.4, 0.7, 1.0)  # short texts are most of what a surrogate learns from


def calibration_pairs() -> list[Pair]:
    """They show what range the numbers inside a network have, from no text to more than it reads."""
    long_text = " ".join(text for _, text in _WHOLE) * 3
    crossed = [(query, text) for query, _ in _WHOLE[:2] for _, text in _WHOLE[2:]]
    return [*_masked_pairs(seed=0), *_masked_pairs(seed=1), *crossed, *AWKWARD, (_WHOLE[0][0], long_text)]


def checking_pairs() -> list[Pair]:
    return _masked_pairs(seed=2)


def _masked_pairs(seed: int) -> list[Pair]:
    random = np.random.default_rng(seed)

    def masked(text: str, share: float) -> str:
        return " ".join(word for word in text.split() if random.random() < share)

    return [(masked(query, share), masked(text, share)) for query, text in _WHOLE for share in _KEPT_SHARES]
