"""The report's sections, in order."""

from functools import cached_property

from rankshap.benchmark.report import answers, evidence
from rankshap.benchmark.report.advice import all_advice
from rankshap.benchmark.report.claims import claims, claims_in_short
from rankshap.benchmark.report.experiments import experiment_sections
from rankshap.benchmark.report.results import Results
from rankshap.views.document import Point, Section

_WHICH = "Which explainer should I use, and at what cost?"
_CHEAP = "When is a cheap baseline enough?"
_CLAIMS = "Which of the paper's claims hold?"


class Report:
    def __init__(self, results: Results) -> None:
        self.results = results
        self._advice = all_advice(results)

    @cached_property
    def in_short(self) -> list[Point]:
        return [
            Point(_WHICH, answers.choice_in_short(self.results, self._advice)),
            Point(_CHEAP, answers.cheap_in_short(self._advice)),
            Point(_CLAIMS, claims_in_short(self.results, self._advice)),
        ]

    @cached_property
    def sections(self) -> list[Section]:
        """Those that the manual has too."""
        results = self.results
        return [
            Section(_WHICH, [*answers.which_explainer(results, self._advice), *evidence.pictures(results, "calls")]),
            Section(_CHEAP, list(answers.cheap_baselines(results, self._advice))),
            Section(_CLAIMS, list(claims(results))),
            Section("What was run", list(evidence.settings(results))),
            Section("Every explainer by every metric", list(evidence.every_metric(results))),
            *experiment_sections(results),
        ]

    @cached_property
    def appendices(self) -> list[Section]:
        results = self.results
        typeset = results.naming.typeset(results.summary, results.table("tests"))
        drawn = evidence.pictures(results, "methods", "curves", "rankers", "datasets", "size", "attributions")
        folded = [table._replace(is_folded=True) for table in [*typeset["summary"], *typeset["tests"]]]
        sections = [
            Section("Beside the paper's figures", list(evidence.beside_paper(results, typeset["paper"]))),
            Section("More figures", list(drawn)),
            Section("Every mean, interval and test", [*folded]),
        ]
        return [section for section in sections if section.blocks]
