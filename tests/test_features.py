import numpy as np
import pytest
from helpers import linear
from hypothesis import given
from hypothesis import strategies as st

import rankshap
from rankshap.features.analyzers import ANALYZERS, make_analyzer, sentences, words
from rankshap.features.text import TextInstance
from rankshap.rankers.adapters.function import FunctionRanker
from rankshap.rankers.pairs import CachingScorer

AWKWARD = [
    "naïve café",
    "東京の天気",
    "ok 👍",
    "don't",
    "U.S. 3.5%",
    "a  b\tc",
    "cafÃ©",
    "",
    "  ",
    "?!",
    "[SEP] </s>",
    "\ud800 x",
]


def pairs_under(instance, coalition):
    scorer = CachingScorer(FunctionRanker(len), instance.query_pieces, instance.pieces)
    return scorer.pairs(*instance.coalition_masks(np.array([coalition], bool).reshape(1, -1)))


@pytest.mark.parametrize("analyzer", [*ANALYZERS, "german"])
@given(st.text() | st.sampled_from(AWKWARD), st.text() | st.sampled_from(AWKWARD))
def test_the_full_coalition_is_the_original_text(analyzer, query, text):
    instance = TextInstance(query, {"d": text}, make_analyzer(analyzer))
    assert pairs_under(instance, [True] * instance.n_features) == [(query, text)]


@given(st.text() | st.sampled_from(AWKWARD))
def test_the_empty_coalition_is_empty_text(text):
    instance = TextInstance(text, {"d": text})
    assert "".join(pairs_under(instance, [False] * instance.n_features)[0]).strip() == ""


def test_masking_deletes_every_form_of_a_term_from_the_query_and_the_documents():
    instance = TextInstance("Running shoes", {"d": "He runs, (she) RUNS; shoes stay."})
    assert pairs_under(instance, [term != "run" for term in instance.terms]) == [("shoes", "He she) shoes stay.")]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("東京の天気", list("東京の天気")),
        ("don't U.S. 3.5%", ["don't", "u.", "3.5"]),
        ("ok 👍", ["ok", "👍"]),
        ("I is as", ["i", "is", "as"]),
        ("C++, C# or C; C++11 a+b", ["c++", "c#", "or", "c", "c++", "11", "a", "b"]),
        ("İzmir izmir m² m³ co\u00adop", ["izmir", "izmir", "m²", "m³", "co\u00adop"]),
    ],
)
def test_words(text, terms):
    assert [term for _, _, term in words(text)] == terms


def test_other_analyzers():
    assert [term for _, _, term in sentences("It costs 3.5 euros. Why? 晴れ。雨")] == [
        "It costs 3.5 euros.",
        "Why?",
        "晴れ。",
        "雨",
    ]
    assert {term for _, _, term in make_analyzer("german")("Häuser Haus")} == {"haus"}


def test_an_abbreviation_ends_no_sentence_and_a_line_does():
    text = "A heading\nDr. Smith 👍 paid in the U.S. in May, e.g. for tea.  He left.\n\n"
    assert [text[start:end] for start, end, _ in sentences(text)] == [
        "A heading\n",
        "Dr. Smith 👍 paid in the U.S. in May, e.g. for tea.  ",
        "He left.\n\n",
    ]


def test_languages_that_differ_by_a_sign_are_three_features():
    def ranker(pairs):
        return [3 * ("C++" in text) + 2 * ("C#" in text) + ("C " in text) for _, text in pairs]

    explanation = rankshap.explain("jobs", ["C++ jobs", "C# jobs", "C jobs"], ranker)
    assert set(explanation.words) == {"C++", "C#", "C", "jobs"}
    assert explanation.attributions["c++"] > explanation.attributions["c#"] > explanation.attributions["c"]


def test_terms_are_shown_as_written():
    explanation = rankshap.explain(
        "generously", ["Happily, happily happy", "x"], lambda pairs: [len(d) for _, d in pairs]
    )
    assert set(explanation.words) == {"generously", "Happily", "happy", "x"}


def test_text_outside_the_spans_stays_and_the_empty_coalition_is_scored():
    explanation = rankshap.explain(
        "", ["the cat", "dog"], linear({"the": 1, "cat": 1, "dog": 1.5}), analyzer="content-words"
    )
    assert explanation.provenance["base_value"] == pytest.approx(1)  # "the" alone already gives the final order
    assert explanation.attributions.sum() == pytest.approx(0)


def test_overlapping_spans_are_refused():
    with pytest.raises(rankshap.InputError, match="overlaps"):
        rankshap.explain("ab", ["ab", "c"], "bm25", analyzer=lambda text: [(0, 2, "x"), (1, 2, "y")])
