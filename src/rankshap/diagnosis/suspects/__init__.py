"""What might be wrong with a ranker. A detector looks only at the suggesting queries, and proves nothing.

Their thresholds were tried on faults planted in DL 2019 and in the last 90 queries of Cranfield. A poor threshold can
hide a cause, but cannot confirm a false one.

A new detector is one function from a `SplitRun` to suspects, and one line in `DETECTORS`.
"""

from rankshap.diagnosis.split_run import Report, SplitRun, counted
from rankshap.diagnosis.suspects import boilerplate, cues, forms, settings
from rankshap.diagnosis.suspects.suspect import Suspect

DETECTORS = (
    settings.settings,
    settings.fields,
    settings.prefixes,
    boilerplate.boilerplate,
    cues.cues,
    cues.query_words,
    forms.echoes,
    forms.repeats,
    forms.length,
    forms.late_answers,
    forms.duplicates,
)


def find_suspects(split: SplitRun, report: Report | None) -> list[Suspect]:
    """Several words that all lie within an earlier suspect, as a phrase does in boilerplate, are that suspect again."""
    found: list[Suspect] = []
    for detect in counted("looking for causes", DETECTORS, report):
        for suspect in detect(split):
            terms = set(suspect.terms)
            if len(terms) < 2 or not any(terms.issubset(earlier.terms) for earlier in found):
                found.append(suspect)
    return found
