"""How the ranker is set up: a stack's weights and stages, each part's own settings, and the fields that it reads."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from numbers import Real

import numpy as np

from rankshap.diagnosis.remedies import Editing, Reconfiguring
from rankshap.diagnosis.split_run import SplitRun
from rankshap.diagnosis.suspects.suspect import Suspect, in_documents
from rankshap.edits.edit import Edit, Replacement
from rankshap.features.documents import Document
from rankshap.games.parts import absent_value
from rankshap.rankers.base import Alternative, Ranker
from rankshap.rankers.maxp import best_passage
from rankshap.rankers.pairs import PairRanker
from rankshap.rankers.scorers import Cost
from rankshap.rankers.stacks.field import FieldSignal
from rankshap.rankers.stacks.rules import Rule, Table, Weighted
from rankshap.rankers.stacks.stack import Stack

_LOWER_WEIGHTS = (0.5, 0.2, 0.1, 0.03, 0.01, 0)
_HIGHER_WEIGHTS = (2, 5, 20)
_OTHER_DEPTHS = (2, 0.5, 5)
_LEAST_SHARE_CUT = 0.02
_FIELDS_TRIED = 5
_USUAL_PREFIXES = ("query: ", "passage: ")

Placing = Callable[[Ranker], Ranker]  # from a changed part to the whole ranker with that part in it


def settings(split: SplitRun) -> Iterator[Suspect]:
    for path, part, place in _parts(split.run.ranker, "", lambda changed: changed):
        if isinstance(part, Stack):
            yield from _signals(path, part, place)
            yield from _stages(path, part, place, max(len(ranked.documents) for ranked in split.run.lists.values()))
        else:
            yield from _own_settings(split, path, part, place)


def fields(split: SplitRun) -> Iterator[Suspect]:
    """Those that counted in the explained pairs. A field that is a stack's signal is tried as that."""
    weights: dict[str, float] = defaultdict(float)
    for query_id in split.suggesting:
        for pair in split.queries[query_id].pairs:
            if pair.fields is not None:
                for name, value in pair.fields["attribution"].items():
                    weights[name] += abs(value)
    signals = {
        part.field
        for _, part, _ in _parts(split.run.ranker, "", lambda changed: changed)
        if isinstance(part, FieldSignal)
    }
    documents = [document for ranked in split.suggesting.values() for document in ranked.documents]
    text_fields = {name for document in documents for name in document.text_fields}
    counted = [name for name, weight in weights.items() if weight and name not in signals and {name} != text_fields]
    for name in sorted(counted, key=lambda name: -weights[name])[:_FIELDS_TRIED]:
        value = absent_value(name, documents)
        if name in text_fields:
            yield in_documents("field", name, replace(Edit.set_field(name, ""), name=f"leave out the field {name}"))
        elif isinstance(value, float):
            mean = float(f"{value:.4g}")
            lowering = Edit(f"lower {name} to its mean, {mean:g}", document=partial(_at_most, name, mean))
            yield Suspect("field", name, [Editing(Edit.set_field(name, mean))], in_a_few=Editing(lowering))
        else:
            yield in_documents("field", name, Edit.set_field(name, value))


def _at_most(field: str, most: float, query: str, document: Document) -> Replacement:
    value = document.fields.get(field)
    return {field: most} if isinstance(value, Real) and float(value) > most else document


def prefixes(split: SplitRun) -> Iterator[Suspect]:
    """A model behind a function or a service cannot say which prefixes it was trained with."""
    if split.is_costly and not split.run.ranker.traits.neural:
        edit = Edit.prefix(_USUAL_PREFIXES[0], "queries") + Edit.prefix(_USUAL_PREFIXES[1], "documents")
        yield Suspect("prefix", "a missing prefix", [Editing(edit)])


def _parts(ranker: Ranker, path: str, place: Placing) -> Iterator[tuple[str, Ranker, Placing]]:
    """The ranker and all that it is made of. A path is the names of the signals that lead to a part."""
    yield path, ranker, place
    if isinstance(ranker, Stack):
        for name, part in ranker.parts.items():
            yield from _parts(part, f"{path}{name}: ", partial(_placed, ranker, name, place))


def _placed(stack: Stack, name: str, place: Placing, part: Ranker) -> Ranker:
    return place(_changed(stack, parts={**stack.parts, name: part}))


def _changed(stack: Stack, **attributes: object) -> Stack:
    changed = copy.copy(stack)
    vars(changed).update(attributes)
    return changed


def _own_settings(split: SplitRun, path: str, part: Ranker, place: Placing) -> Iterator[Suspect]:
    alternatives = part.alternatives()
    is_cut = _share_cut(split, part) >= _LEAST_SHARE_CUT
    if is_cut and isinstance(part, PairRanker) and not any(each.reads_more for each in alternatives):
        alternatives.append(Alternative("long_documents", "cut", "maxp", partial(best_passage, part), True))
    by_setting: dict[str, list[Alternative]] = defaultdict(list)
    for each in alternatives:
        if is_cut or not each.reads_more:
            by_setting[each.setting].append(each)

    def built(alternative: Alternative) -> Ranker:
        return place(alternative.build().with_collection(split.run.open_index))

    for setting, others in by_setting.items():
        name = path + setting
        remedies = [
            Reconfiguring(
                f"set {name} to {each.other}", partial(built, each), str(each.other), part.traits.cost < Cost.COSTLY
            )
            for each in others
        ]
        yield Suspect("setting", name, remedies, setting=name, value=str(others[0].value))


def _share_cut(split: SplitRun, part: Ranker) -> float:
    cut = []
    for ranked in split.heads.values():
        texts = list(map(str, ranked.documents))
        cut += [len(start) < len(text.rstrip()) for start, text in zip(part.cut(ranked.query, texts)[1], texts)]
    return float(np.mean(cut))


class _Without(Rule):
    """The rule with one signal at its mean over the list, as when signals are the features."""

    def __init__(self, rule: Rule, column: int) -> None:
        self.name = rule.name
        self._rule = copy.copy(rule)
        self._column = column

    def __call__(self, table: Table) -> np.ndarray:
        signals = list(table.signals)
        scores = signals[self._column]
        signals[self._column] = np.broadcast_to(scores.mean(1, keepdims=True), scores.shape).copy()
        return self._rule(table._replace(signals=signals))


def _free(name: str, ranker: Ranker, better: object = "") -> Reconfiguring:
    return Reconfiguring(name, lambda: ranker, str(better), is_free=True)


def _signals(path: str, stack: Stack, place: Placing) -> Iterator[Suspect]:
    if len(stack.signals) < 2:
        return
    for column, signal in enumerate(stack.signals):
        name = path + signal
        without = _free(f"leave out the signal {name}", place(_changed(stack, rule=_Without(stack.rule, column))))
        if not isinstance(stack.rule, Weighted):
            yield Suspect("signal", name, [without], in_all=without)
            continue
        weight = stack.rule.weights[column]
        remedies = []
        # Of two signals, raising one is lowering the other.
        for factor in _LOWER_WEIGHTS + (_HIGHER_WEIGHTS if len(stack.signals) > 2 else ()):
            other = f"{weight * factor + 0:.3g}"  # adding 0 turns -0 into 0
            rule = copy.copy(stack.rule)
            rule.weights = np.where(np.arange(len(stack.signals)) == column, float(other), rule.weights)
            remedies.append(_free(f"set the weight of {name} to {other}", place(_changed(stack, rule=rule)), other))
        yield Suspect("signal", name, remedies, in_all=without, setting=f"the weight of {name}", value=f"{weight:g}")


def _stages(path: str, stack: Stack, place: Placing, candidates: int) -> Iterator[Suspect]:
    for stage, depth in stack.depths.items():
        name = path + stage
        parts = {key: part for key, part in stack.parts.items() if key != stage}
        depths = {key: each for key, each in stack.depths.items() if key != stage}
        without = _free(f"leave out the stage {name}", place(_changed(stack, parts=parts, depths=depths)))
        yield Suspect("signal", name, [without], in_all=without)
        reached = min(depth, candidates)
        others = dict.fromkeys(min(max(round(reached * factor), 1), candidates) for factor in _OTHER_DEPTHS)
        remedies = [
            _free(
                f"set the depth of {name} to {other}",
                place(_changed(stack, depths={**stack.depths, stage: other})),
                other,
            )
            for other in others
            if other != reached
        ]
        if remedies:
            setting = f"the depth of {name}"
            yield Suspect("setting", setting, remedies, setting=setting, value=str(depth))
