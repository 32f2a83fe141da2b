"""Unicode's word boundaries (UAX 29) as patterns, built on the `regex` module's Word_Break property.

That module's own `(?w)\\b` is tailored to French, where an apostrophe before a vowel ends a word.
The patterns need its flag VERSION1.
"""

ATTACHED = r"\p{WB=Extend}\p{WB=Format}\p{WB=ZWJ}"  # accents and soft hyphens go with the character before them
# Lucene follows Unicode 12.1. These marks became letters later, and wrongly decoded text is full of the first.
_LATER_LETTERS = r"\xb8\u02e5-\u02eb\u055a\u055f\u058a\ua708-\ua716"
LETTERS = rf"[[\p{{WB=ALetter}}\p{{WB=Hebrew_Letter}}]--[{_LATER_LETTERS}]]"
_DIGITS = r"\p{WB=Numeric}"
_CONNECTORS = r"\p{WB=ExtendNumLet}"
_KATAKANA = r"\p{WB=Katakana}"
_HEBREW = r"\p{WB=Hebrew_Letter}"
_BETWEEN_LETTERS = r"\p{WB=MidLetter}\p{WB=MidNumLet}'"
_BETWEEN_DIGITS = r"\p{WB=MidNum}\p{WB=MidNumLet}'"


def one(characters: str) -> str:
    return f"[{characters}][{ATTACHED}]*+"


def run(characters: str) -> str:
    return f"[{characters}][{characters}{ATTACHED}]*+"


def _after(before: str, mark: str) -> str:
    return f"(?=[{mark}])(?<=[{before}][{ATTACHED}]*){one(mark)}"


def _between(sides: str, mark: str) -> str:
    return f"{_after(sides, mark)}(?=[{sides}])"


def word_pattern(letters: str = LETTERS) -> str:
    """`don't`, `U.S`, `3.5`, `x_1` and a run of Katakana are one word each."""
    joiner = "|".join([_between(letters, _BETWEEN_LETTERS), _between(_DIGITS, _BETWEEN_DIGITS), _between(_HEBREW, '"')])
    alphanumeric = run(letters + _DIGITS)
    geresh = _after(_HEBREW, "'")
    part = f"(?:{alphanumeric}(?:(?:{joiner}){alphanumeric})*+(?:{geresh})?|{run(_KATAKANA)})"
    connectors = run(_CONNECTORS)
    return f"(?:{connectors})?{part}(?:{connectors}{part}?)*+"
