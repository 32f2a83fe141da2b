"""Words and phrases that the explained pairs point to, alone and together."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from textwrap import shorten
from typing import NamedTuple

import numpy as np

from rankshap.diagnosis.remedies import Editing
from rankshap.diagnosis.split_run import SplitRun
from rankshap.diagnosis.suspects.suspect import Suspect
from rankshap.edits.edit import Edit, Replacement, field_texts
from rankshap.edits.texts import without_extents
from rankshap.features.analyzers import STOP_WORDS, Span, porter, words, written_form
from rankshap.features.documents import Document
from rankshap.storage import digest

STOP_TERMS = frozenset(map(porter, STOP_WORDS))
_SEEDS = 60
_CUES_TRIED_ALONE = 8
_CUES_TRIED_TOGETHER = 12
_QUERY_WORDS_TRIED = 2
_FEWEST_HELD_OUT_QUERIES = 4  # with fewer, no test could confirm it
_ONE_QUERY_COUNTS = 0.5  # a word that decided one pair is less likely to be a habit than one that helped in several
_SHARED_BY = 0.75  # of a word's occurrences, for its neighbour to join it in a phrase
_LEAST_SHARE_OF_A_GROUP = 0.05
_MORE_THAN_THE_SUM = 1.25
_LONGEST_SUBJECT = 80


class Cue(NamedTuple):
    """A word or a phrase. `lift` is positive if it raises the documents that hold it."""

    text: str
    terms: tuple[str, ...]
    lift: float


def cues(split: SplitRun) -> Iterator[Suspect]:
    found = [cue for cue in _attributed_cues(split) if _can_be_tested(split, cue)]
    for cue in found[:_CUES_TRIED_ALONE]:
        yield _suspect(split, "word" if len(cue.terms) == 1 else "phrase", [cue])
    for sign in (1, -1):
        group = _needed(split, [cue for cue in found if sign * cue.lift > 0][:_CUES_TRIED_TOGETHER], sign)
        if len(group) > 1:
            apart = sum(max(sign * _score_lost(split, [cue]), 0) for cue in group)
            stand_in = sign * _score_lost(split, group) > _MORE_THAN_THE_SUM * apart
            together = _suspect(split, "cues", group)
            # Unrelated words may do harm together, but they are not one thing that the ranker leans on.
            yield together if stand_in else replace(together, in_a_few=None)


def _suspect(split: SplitRun, kind: str, group: Sequence[Cue]) -> Suspect:
    """Dropping any word at all shortens a document and spoils its grammar, so leaning is measured against that."""
    remedy = _dropping(split, group)
    terms = [term for cue in group for term in cue.terms]

    def without_others(query: str, document: Document) -> Replacement:
        def content(text: str) -> list[Span]:
            return [span for span in words(text) if span[2] not in STOP_TERMS]

        count = len(content(document)) - len(content(remedy.edit.edited_document(query, document)))
        spared = {*terms, *split.terms(query)}
        texts = field_texts(document)
        others = [(field, span) for field, text in texts.items() for span in content(text) if span[2] not in spared]
        drawn = sorted(others, key=lambda other: digest(split.seed, document.id, other))[:count]
        return {
            field: without_extents(text, [span[:2] for owner, span in drawn if owner == field])
            for field, text in texts.items()
        }

    control = Editing(Edit("dropping as many other words", document=without_others))
    return Suspect(kind, _subject(group), [remedy], in_a_few=remedy, control=control, terms=terms)


def query_words(split: SplitRun) -> Iterator[Suspect]:
    """Words that many queries hold, and that put the worse document above in the explained pairs."""
    harm: dict[tuple[str, str], float] = defaultdict(float)
    written: dict[str, str] = {}
    for query_id, ranked in split.suggesting.items():
        for pair in split.queries[query_id].pairs:
            for term in pair.terms.index.intersection(split.terms(ranked.query)):
                word = written.setdefault(term, pair.terms["word"][term])
                harm[term, word] += pair.terms["attribution"][term]
    asked = Counter(term for ranked in split.held_out.values() for term in set(split.terms(ranked.query)))
    common = [key for key, total in harm.items() if total > 0 and asked[key[0]] >= _FEWEST_HELD_OUT_QUERIES]
    for term, word in sorted(common, key=lambda key: -harm[key])[:_QUERY_WORDS_TRIED]:
        yield Suspect("query word", word, [Editing(Edit.drop(word, where="queries"))], terms=[term])


def _attributed_cues(split: SplitRun) -> list[Cue]:
    """The strongest first. Only a word that the query lacks and one document of a pair holds says whom it lifts."""
    lifts: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    holders: dict[str, dict[str, None]] = defaultdict(dict)
    for query_id in split.suggesting:
        query = split.queries[query_id]
        for pair in query.pairs:
            upper = query.by_id[pair.upper]
            lower = query.by_id[pair.lower]
            in_upper = set(split.terms(upper))
            telling = (in_upper ^ set(split.terms(lower))) - set(split.terms(query.text)) - STOP_TERMS
            for term, value in pair.terms["attribution"].items():
                if term in telling and value:
                    lifts[term][query_id] += value if term in in_upper else -value
                    holders[term][upper if term in in_upper else lower] = None
    habit = {
        term: sum(by_query.values()) - (1 - _ONE_QUERY_COUNTS) * max(by_query.values(), key=abs)
        for term, by_query in lifts.items()
    }
    found: dict[tuple[str, ...], Cue] = {}
    for term in sorted(habit, key=lambda term: -abs(habit[term]))[:_SEEDS]:
        text = _phrase_around(split, term, list(holders[term]))
        terms = split.terms(text)
        known = found.get(terms, Cue(text, terms, 0.0))
        found[terms] = known._replace(lift=known.lift + habit[term])
    return sorted(found.values(), key=lambda cue: -abs(cue.lift))


def _phrase_around(split: SplitRun, term: str, texts: list[str]) -> str:
    """The word as it is written, with the neighbours that it nearly always has in these texts."""
    places = [(text, split.terms(text).index(term)) for text in texts]
    fewest = max(2, _SHARED_BY * len(places))
    reach = []
    for step in (-1, 1):
        offset = 0
        while True:
            beside = {(text, at): _term_at(split, text, at + offset + step) for text, at in places}
            commonest = Counter(filter(None, beside.values())).most_common(1)
            if not commonest or commonest[0][1] < fewest:
                break
            places = [place for place in places if beside[place] == commonest[0][0]]
            offset += step
        reach.append(offset)
    text, at = places[0]
    spans = words(text)[at + reach[0] : at + reach[1] + 1]
    telling = [span for span in spans if span[2] not in STOP_TERMS]
    start, end, _ = telling[-1]
    return text[telling[0][0] : start] + written_form(text[start:end])


def _term_at(split: SplitRun, text: str, place: int) -> str | None:
    terms = split.terms(text)
    return terms[place] if 0 <= place < len(terms) else None


def _can_be_tested(split: SplitRun, cue: Cue) -> bool:
    holding = 0
    for ranked in split.held_out.values():
        holding += any(_may_hold(split, document, cue) for document in ranked.documents)
        if holding >= _FEWEST_HELD_OUT_QUERIES:
            return True
    return False


def _may_hold(split: SplitRun, text: str, cue: Cue) -> bool:
    return all(map(split.terms(text).__contains__, cue.terms))


def _dropping(split: SplitRun, group: Sequence[Cue]) -> Editing:
    """A ranker is right to lean on a word that the query asks for, so there it stays."""

    def of_holders(query: str, document: Document) -> Replacement:
        held = [cue.text for cue in group if _may_hold(split, document, cue) and not _may_hold(split, query, cue)]
        return Edit.drop(*held).edited_document(query, document) if held else document

    name = f"{Edit.drop(*(cue.text for cue in group)).name}, unless the query asks for it"
    return Editing(Edit(name, document=of_holders))


def _score_lost(split: SplitRun, group: Sequence[Cue]) -> float:
    """By the documents that hold these cues once all are dropped, in standard deviations of their lists' scores."""
    lost = 0.0
    for query_id, outcome in split.outcomes(_dropping(split, group), split.heads).items():
        before = split.heads[query_id].scores
        lost += (before - outcome.scores)[outcome.edited].sum() / (np.std(before) or 1)
    return lost


def _needed(split: SplitRun, candidates: list[Cue], sign: int) -> list[Cue]:
    """Drop them all, and put back one at a time. A cue that can stand in for the others undoes much of the effect."""
    group = candidates
    whole = sign * _score_lost(split, group) if len(group) > 1 else 0.0
    if whole <= 0:
        return []
    for cue in reversed(candidates):
        rest = [other for other in group if other != cue]
        if rest and (without := sign * _score_lost(split, rest)) >= (1 - _LEAST_SHARE_OF_A_GROUP) * whole:
            group = rest
            whole = without
    return group


def _subject(group: Sequence[Cue]) -> str:
    texts = (cue.text for cue in group)
    return ", ".join(
        text if len(text.split()) == 1 else shorten(text, _LONGEST_SUBJECT, placeholder=" …") for text in texts
    )
