"""Early estimates, and one pair asked alone."""

import threading

import numpy as np
import pytest
from helpers import relative_error

import rankshap
from rankshap import progress
from rankshap.games.build import text_game
from rankshap.rankers.pairs import PairRanker

QUERY, DOCUMENTS = rankshap.example(size=6)
SHORT = {"a": "red fast cat", "b": "slow red dog", "c": "fast dog", "d": "a bird sings"}


class Overlap(PairRanker):
    """A ranker of pairs that counts what it is asked."""

    name = "overlap"

    def __init__(self):
        self.pairs = []

    def score_encoded(self, pairs, rounded):
        self.pairs += pairs
        return [len({*query.split()} & {*text.lower().split()}) + np.sin(len(text)) / 9 for query, text in pairs]


@pytest.mark.parametrize("stacked", [False, True])
def test_the_last_estimate_is_explains_and_the_early_ones_cost_no_call(stacked):
    def ranker(function):
        return rankshap.Stack({"words": "bm25", "own": function}, combine="rrf") if stacked else function

    stepwise, at_once = Overlap(), Overlap()
    steps = list(rankshap.estimates(QUERY, DOCUMENTS, ranker(stepwise), seed=3))
    whole = rankshap.explain(QUERY, DOCUMENTS, ranker(at_once), seed=3)
    assert [each.provenance["budget"] for each in steps] == [31, 83, 250]
    assert steps[-1].attributions.equals(whole.attributions) and steps[-1].ranker_calls == whole.ranker_calls
    assert sorted(stepwise.pairs) == sorted(at_once.pairs)
    errors = [np.linalg.norm(each.standard_errors) for each in steps]
    assert errors == sorted(errors, reverse=True) and steps[0].ranker_calls <= 31 * len(DOCUMENTS)


@pytest.mark.parametrize(
    ("ranker", "how"),
    [("bm25", {}), (Overlap(), {"method": "occlusion"}), (lambda query, texts: [*map(len, texts)], {"budget": 40})],
)
def test_where_no_step_is_free_there_is_one_estimate(ranker, how):
    [only] = rankshap.estimates(QUERY, DOCUMENTS, ranker, **how)
    assert only.attributions.equals(rankshap.explain(QUERY, DOCUMENTS, ranker, **how).attributions)


def test_known_scores_spare_the_other_candidates_and_cancelling_stays_inside():
    ranker, cancel = Overlap(), threading.Event()
    scores = Overlap()([(QUERY, text) for text in DOCUMENTS.values()])
    steps = rankshap.estimates(QUERY, DOCUMENTS, ranker, scores=scores, size=2, cancel=cancel)
    first = next(steps)
    left_out = {text for doc_id, text in DOCUMENTS.items() if doc_id not in first.documents}
    assert sorted(first.scores) == sorted(scores)[-2:] and left_out.isdisjoint(text for _, text in ranker.pairs)
    cancel.set()
    progress.check_cancelled()
    with pytest.raises(rankshap.Cancelled):
        next(steps)


def test_a_cancelled_step_leaves_the_game_as_it_was():
    game = text_game(QUERY, DOCUMENTS, Overlap())
    with pytest.raises(rankshap.Cancelled), game.ahead_of(100):
        assert game.later_calls == 100
        raise rankshap.Cancelled
    assert game.later_calls == 0


@pytest.mark.parametrize("ranker", ["bm25", Overlap(), rankshap.Stack({"a": "bm25", "b": Overlap()}, combine="rrf")])
def test_a_pair_alone_gets_the_values_that_the_whole_list_gives_it(ranker):
    exact = rankshap.explain("fast red cat", SHORT, ranker, budget=1024).why_above("c", "b")["attribution"]
    alone = rankshap.why_above("fast red cat", SHORT, ranker, "c", "b", budget=1024)["attribution"]
    assert np.ptp(exact) > 0.1 and relative_error(alone[exact.index], exact) < 1e-9


def test_a_pair_alone_scores_no_other_document_and_works_in_the_command(cli, tmp_path):
    ranker = Overlap()
    found = rankshap.why_above("fast red cat", SHORT, ranker, "a", "b")
    assert found["attribution"].sum() == pytest.approx(1) and not any("bird" in text for _, text in ranker.pairs)
    with pytest.raises(rankshap.InputError, match="'z'"):
        rankshap.why_above("fast red cat", SHORT, ranker, "a", "z")
    (tmp_path / "docs.tsv").write_text("".join(f"{doc_id}\t{text}\n" for doc_id, text in SHORT.items()))
    printed = cli("explain", "--query", "fast red cat", "--docs", "docs.tsv", "--above", "a", "b")
    assert "put a above b" in printed and "cat" in printed and "bird" not in printed
