"""The tokens of Anserini's English analyzer, without Java."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import regex

from rankshap.features.analyzers import STOP_WORDS
from rankshap.features.boundaries import ATTACHED, one, run, word_pattern
from rankshap.rankers.lexical.porter import stem

_LONGEST_REMEMBERED = 40  # characters; with the next, it bounds the memory that remembered tokens take
_MOST_REMEMBERED = 2**16
_LONGEST_TOKEN = 255

_MODIFIERS = rf"[[{ATTACHED}]--[\ufe0e\ufe0f]]"
# Stars, notes, chess pieces and cards were pictographs in Unicode 12.1, which Lucene follows.
_PICTOGRAPHS = (
    r"\p{Extended_Pictographic}\p{Emoji_Modifier}\u2388\u2605\u2607-\u2612\u2614-\u2685\u2690-\u2705\u2708-\u2712"
    r"\u2763-\u2767\U0001f000-\U0001f0ff\U0001f300-\U0001f53d\U0001f546-\U0001f64f\U0001f680-\U0001f6ff"
)
_PICTURE = rf"(?:\u200d*[{_PICTOGRAPHS}]{_MODIFIERS}*+\ufe0f?)"
_EMOJI = rf"{_PICTURE}(?:(?:(?<=\u200d)|(?=\u200d)){_PICTURE})*+"
_KEYCAP = rf"[#*]\ufe0f?\u20e3{_MODIFIERS}*+"
_FLAG = 2 * one(r"\p{WB=Regional_Indicator}")
_SOUTH_EAST_ASIAN = run(r"\p{LB=Complex_Context}")
_IDEOGRAPH = one(r"\p{Han}\p{Hiragana}")
_TOKEN = regex.compile(
    "|".join([word_pattern(), _EMOJI, _KEYCAP, _FLAG, _SOUTH_EAST_ASIAN, _IDEOGRAPH]), regex.VERSION1
)
_POSSESSIVES = ("'s", "’s", "＇s")
# Java lowers each character alone, and Python makes exceptions of these two.
_SIMPLE_LOWER_CASE = str.maketrans({"İ": "i", "Σ": "σ"})


def remembering(analyze: Callable[[str], Sequence[str]]) -> Callable[[str], list[str]]:
    """`analyze`, asked once for each stretch between spaces. No token holds a space."""
    remembered = lru_cache(maxsize=_MOST_REMEMBERED)(analyze)

    def tokens(text: str) -> list[str]:
        if len(text) <= _LONGEST_REMEMBERED:
            return [*remembered(text)]
        found: list[str] = []
        for part in text.split(" "):
            found += remembered(part) if len(part) <= _LONGEST_REMEMBERED else analyze(part)
        return found

    return tokens


def _analyze(text: str) -> tuple[str, ...]:
    lowered = map(_lowered, _words(text))
    return tuple(stem(found) for found in lowered if found not in STOP_WORDS)


lucene_tokens = remembering(_analyze)


def _words(text: str) -> Iterator[str]:
    """Lucene looks no further ahead than its longest token, so a longer word comes in pieces."""
    at = 0
    while at < len(text):
        found = _TOKEN.match(text, at, at + _LONGEST_TOKEN)
        if found:
            yield found.group()
        at = found.end() if found else at + 1


def _lowered(written: str) -> str:
    lowered = written.translate(_SIMPLE_LOWER_CASE).lower()
    return lowered[:-2] if lowered.endswith(_POSSESSIVES) else lowered
