"""Why did the ranker put documents in this order? Shapley values of words for ranked lists."""

import importlib
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rankshap.api import estimates, explain, explain_features, why_above
    from rankshap.changes import compare, try_edit
    from rankshap.datasets.embedded import example
    from rankshap.diagnosing import diagnose
    from rankshap.diagnosis.result import Diagnosis
    from rankshap.diagnosis.saved import load_diagnosis
    from rankshap.edits.edit import Edit
    from rankshap.errors import Cancelled, InputError, RankerError, RankshapError
    from rankshap.evaluation.metrics import fidelity, weighted_fidelity
    from rankshap.explanation import Explanation, load
    from rankshap.features.documents import Document
    from rankshap.measures.grem import GREM
    from rankshap.progress import Progress
    from rankshap.rankers import make_ranker
    from rankshap.rankers.stacks.stack import Stack
    from rankshap.results.comparisons import summarise

__version__ = "0.1.0"
__all__ = [
    "Cancelled", "Diagnosis", "Document", "Edit", "Explanation", "GREM", "InputError", "Progress", "RankerError",
    "RankshapError", "Stack", "compare", "diagnose", "estimates", "example", "explain", "explain_features", "fidelity",
    "load", "load_diagnosis", "make_ranker", "summarise", "try_edit", "weighted_fidelity", "why_above",
]  # fmt: skip

# Each name's module is imported on its first use, so that importing the package or asking for help loads little.
_NAMES_BY_MODULE = {
    "api": ("estimates", "explain", "explain_features", "why_above"),
    "changes": ("compare", "try_edit"),
    "datasets.embedded": ("example",),
    "diagnosing": ("diagnose",),
    "diagnosis.result": ("Diagnosis",),
    "diagnosis.saved": ("load_diagnosis",),
    "edits.edit": ("Edit",),
    "errors": ("Cancelled", "InputError", "RankerError", "RankshapError"),
    "evaluation.metrics": ("fidelity", "weighted_fidelity"),
    "explanation": ("Explanation", "load"),
    "features.documents": ("Document",),
    "measures.grem": ("GREM",),
    "progress": ("Progress",),
    "rankers": ("make_ranker",),
    "rankers.stacks.stack": ("Stack",),
    "results.comparisons": ("summarise",),
}


if not os.access(os.path.dirname(__file__), os.W_OK):
    importlib.import_module(f"{__name__}.compiling").provide_a_cache()


def __getattr__(name: str) -> object:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
