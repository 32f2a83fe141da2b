"""The split of one query's loss and its costliest pairs, against brute force."""

import math
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankshap.diagnosis.losses import costliest_pairs, split_loss
from rankshap.evaluation.judged import Metric

NDCG_AT_3 = Metric("nDCG@3")
IDS = list("abcdefgh")
orders = st.lists(st.sampled_from(IDS), min_size=1, unique=True)
judgments = st.dictionaries(st.sampled_from(IDS), st.integers(0, 3), min_size=1).filter(lambda each: any(each.values()))


def ndcg(order, grades):
    def dcg(gains):
        return sum(gain / math.log2(place + 2) for place, gain in enumerate(gains[:3]))

    return dcg([grades.get(doc_id, 0) for doc_id in order]) / dcg(sorted(grades.values(), reverse=True))


@pytest.mark.parametrize(
    ("order", "passed", "part"),
    [
        ("ab", None, "not_retrieved"),
        ("abcr", "abc", "not_passed_on"),
        ("abcr", None, "misranked"),
        ("xyzr", None, "unjudged"),
    ],
)
def test_each_way_to_lose_a_document_has_its_own_part(order, passed, part):
    loss = split_loss(list(order), {"a": 0, "b": 0, "c": 0, "r": 2}, NDCG_AT_3, passed and set(passed))
    assert loss._asdict() == dict.fromkeys(loss._fields, 0) | {part: 1}


@given(orders, judgments, st.integers(1, 8))
def test_the_parts_are_never_negative_and_add_up(order, grades, depth):
    loss = split_loss(order, grades, NDCG_AT_3, set(order[:depth]))
    assert min(loss) >= 0
    assert loss.total == pytest.approx(1 - ndcg(order, grades))
    assert loss.not_retrieved == pytest.approx(1 - ndcg(sorted(order, key=lambda each: -grades.get(each, 0)), grades))


@given(orders, judgments)
def test_the_first_pair_is_the_best_swap_under_a_judged_irrelevant_document(order, grades):
    def gain(upper, lower):
        swapped = [{upper: lower, lower: upper}.get(doc_id, doc_id) for doc_id in order]
        return ndcg(swapped, grades) - ndcg(order, grades)

    gains = {pair: gain(*pair) for pair in combinations(order, 2) if gain(*pair) > 1e-9}
    pairs = costliest_pairs(order, grades, NDCG_AT_3, 2)
    assert bool(pairs) == bool(gains)
    assert all(pair.cost == pytest.approx(gains[pair[:2]]) for pair in pairs)
    assert len({doc_id for pair in pairs for doc_id in pair[:2]}) == 2 * len(pairs)
    if under_irrelevant := [cost for (upper, _), cost in gains.items() if grades.get(upper) == 0]:
        assert grades[pairs[0].upper] == 0 and pairs[0].cost == pytest.approx(max(under_irrelevant))
