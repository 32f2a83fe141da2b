"""Porter's stemmer as he revised it, which is Lucene's.

PyStemmer has the algorithm of the 1980 paper, which keeps `anthropology` from `anthropological`, `possibly` from
`possible` and `trekking` from `trek`. NLTK has this one, but takes longer to import than BM25 takes to explain.
"""

from collections.abc import Mapping

from rankshap.features.analyzers import SHORTEST_STEMMED

_STEP_2 = {
    "ational": "ate", "tional": "tion", "enci": "ence", "anci": "ance", "izer": "ize", "bli": "ble", "alli": "al",
    "entli": "ent", "eli": "e", "ousli": "ous", "ization": "ize", "ation": "ate", "ator": "ate", "alism": "al",
    "iveness": "ive", "fulness": "ful", "ousness": "ous", "aliti": "al", "iviti": "ive", "biliti": "ble", "logi": "log",
}  # fmt: skip
_STEP_3 = {"icate": "ic", "ative": "", "alize": "al", "iciti": "ic", "ical": "ic", "ful": "", "ness": ""}
_STEP_4 = dict.fromkeys("al ance ence er ic able ible ant ement ment ent ion ou ism ate iti ous ive ize".split(), "")


def stem(word: str) -> str:
    if len(word) < SHORTEST_STEMMED:
        return word
    word = _without_participle(_singular(word))
    if word.endswith("y") and "v" in _shape(word[:-1]):
        word = f"{word[:-1]}i"
    word = _replace_suffix(word, _STEP_2, least_measure=1)
    word = _replace_suffix(word, _STEP_3, least_measure=1)
    if not word.endswith("ion") or word.endswith(("sion", "tion")):
        word = _replace_suffix(word, _STEP_4, least_measure=2)
    if word.endswith("e") and _measure(word) > (1 if _ends_short(word[:-1]) else 0):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word) > 1 else word


def _shape(word: str) -> str:
    """`c` for each consonant and `v` for each vowel. A `y` after a consonant is a vowel."""
    shape = ""
    for letter in word:
        shape += "v" if letter in "aeiou" or (letter == "y" and shape.endswith("c")) else "c"
    return shape


def _measure(word: str) -> int:
    return _shape(word).count("vc")


def _ends_short(word: str) -> bool:
    return _shape(word).endswith("cvc") and word[-1] not in "wxy"


def _singular(word: str) -> str:
    if word.endswith(("sses", "ies")):
        return word[:-2]
    return word if word.endswith("ss") else word.removesuffix("s")


def _without_participle(word: str) -> str:
    if word.endswith("eed"):
        return word[:-1] if _measure(word[:-3]) else word
    root = word.removesuffix("ed" if word.endswith("ed") else "ing")
    if root == word or "v" not in _shape(root):
        return word
    if root.endswith(("at", "bl", "iz")):
        return f"{root}e"
    if root.endswith(2 * root[-1]) and _shape(root).endswith("c"):
        return root if root[-1] in "lsz" else root[:-1]
    return f"{root}e" if _measure(root) == 1 and _ends_short(root) else root


def _replace_suffix(word: str, replacements: Mapping[str, str], least_measure: int) -> str:
    """Only the first suffix that matches is tried."""
    for suffix, replacement in replacements.items():
        if word.endswith(suffix):
            root = word.removesuffix(suffix)
            return root + replacement if _measure(root) >= least_measure else word
    return word
