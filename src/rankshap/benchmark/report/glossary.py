"""The terms of the report, so that it can be read without the manual."""

import re
from collections.abc import Iterator
from pathlib import Path

from rankshap.benchmark.config import Config
from rankshap.benchmark.report.results import Results
from rankshap.evaluation.metrics import METRICS, metric_traits
from rankshap.storage import read_yaml
from rankshap.views.document import Term
from rankshap.views.names import COLLECTIONS, EXPLAINER_NAMES


def glossary(results: Results) -> list[Term]:
    """Of two terms with one name, the general one is kept."""
    collections = [_named(each.label, each.description) for each in COLLECTIONS.values()]
    by_name: dict[str, Term] = {}
    for term in [*general_terms(), *collections, *_metrics(results), *_explainers(results), *_rankers(results)]:
        by_name.setdefault(term.name, term)
    return list(by_name.values())


def general_terms() -> Iterator[Term]:
    for name, entry in read_yaml(Path(__file__).with_suffix(".yaml")).items():
        yield Term(name, entry["means"], f"(?i:{entry['matches']})")


def _named(name: str, definition: str) -> Term:
    return Term(name, definition, re.escape(name))


def _metrics(results: Results) -> Iterator[Term]:
    for traits in map(metric_traits, [*METRICS, *results.summary["metric"].unique()]):
        if traits.description:
            yield Term(traits.label, traits.description, f"(?i:{re.escape(traits.label)})")


def _explainers(results: Results) -> Iterator[Term]:
    for name, kind in (dict(zip(EXPLAINER_NAMES, EXPLAINER_NAMES)) | results.naming.types).items():
        known = EXPLAINER_NAMES.get(name) or EXPLAINER_NAMES.get(kind)
        yield _named(results.naming.title(name), known.description if known else f"The run's own explainer {kind}.")


def _rankers(results: Results) -> Iterator[Term]:
    for entry in results.config["rankers"]:
        yield _named(results.naming.title(entry["name"]), _ranker(entry))


def _ranker(entry: Config) -> str:
    if "signals" in entry:
        return f"A ranker that combines the signals {', '.join(entry['signals'])}."
    model = f", with the model {entry['model']}" if "model" in entry else ""
    return f"A ranker of the type {entry['type']}{model}."
