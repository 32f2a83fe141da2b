"""Is the GREM form sufficient, and necessary, for relevance and position sensitivity? Tried on every short list."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, product

import numpy as np
import pandas as pd

from rankshap.benchmark.job import Job
from rankshap.measures.grem import DISCOUNTS, GREM, make_measure

Value = Callable[[tuple[int, ...]], float]
_TOP_GRADE = 3
_LONGEST = 4
_FLOAT_NOISE = 1e-12
_LISTS = [grades for size in range(2, _LONGEST + 1) for grades in product(range(_TOP_GRADE + 1), repeat=size)]


def _grem_value(measure: GREM, grades: tuple[int, ...]) -> float:
    return float(measure.gains(np.array(grades, dtype=float)) @ measure.discounts(len(grades)))


def expected_reciprocal_rank(grades: tuple[int, ...]) -> float:
    satisfies = (np.exp2(grades) - 1) / 2**_TOP_GRADE
    reached = np.cumprod([1, *(1 - satisfies[:-1])])
    return float(np.sum(reached * satisfies / np.arange(1, len(grades) + 1)))


def _measures() -> Iterator[tuple[str, bool, Value]]:
    """Each measure, and whether it has the GREM form. A fixed normaliser is a constant, and changes no answer."""
    for gain, discount, cutoff in product(("linear", "exponential"), DISCOUNTS, (None, 2)):
        if cutoff or discount != "none":
            name = f"{gain} gain, {discount} discount" + (f", cut-off {cutoff}" if cutoff else "")
            yield name, True, partial(_grem_value, GREM(gain, discount, cutoff, normalise=False))
    yield "precision@2", True, partial(_grem_value, make_measure("precision@2"))
    yield "NDCG, normalised anew when a relevance changes", False, partial(_grem_value, GREM())
    yield "ERR", False, expected_reciprocal_rank


def _changed(grades: tuple[int, ...], changes: dict[int, int]) -> tuple[int, ...]:
    return tuple(changes.get(position, grade) for position, grade in enumerate(grades))


def _first_fall(value: Value, improvements: Iterator[tuple[tuple[int, ...], tuple[int, ...]]]) -> str:
    falls = ((old, new) for old, new in improvements if value(new) < value(old) - _FLOAT_NOISE)
    return next((f"grades {old} score {value(old):.3f}, but {new} only {value(new):.3f}" for old, new in falls), "")


def _first_interaction(value: Value) -> str:
    """In a sum over positions, what a grade adds at one position cannot depend on the grade at another."""
    for grades in _LISTS:
        for i, j in combinations(range(len(grades)), 2):
            lowered = [_changed(grades, changes) for changes in ({j: 0}, {i: 0}, {i: 0, j: 0})]
            here = value(grades) - value(lowered[0])
            there = value(lowered[1]) - value(lowered[2])
            if abs(here - there) > _FLOAT_NOISE:
                return f"the grade at position {j + 1} adds {here:.4f} in {grades}, but {there:.4f} in {lowered[1]}"
    return ""


def grem_form(job: Job) -> pd.DataFrame:
    """For each measure, which of the three properties it has, with a counterexample to each of the others."""
    rows = []
    for name, is_grem, value in _measures():
        raised = (
            (old, _changed(old, {i: grade + 1})) for old in _LISTS for i, grade in enumerate(old) if grade < _TOP_GRADE
        )
        moved_up = (
            (old, _changed(old, {i: old[j], j: old[i]}))
            for old in _LISTS
            for i, j in combinations(range(len(old)), 2)
            if old[j] > old[i]
        )
        found = {
            "relevance_sensitive": _first_fall(value, raised),
            "position_sensitive": _first_fall(value, moved_up),
            "sum_over_positions": _first_interaction(value),
        }
        verdicts = {key: not story for key, story in found.items()}
        rows.append(
            {
                "measure": name,
                "grem": is_grem,
                **verdicts,
                "lists": len(_LISTS),
                "counterexample": "; ".join(filter(None, found.values())),
            }
        )
    return pd.DataFrame(rows)
