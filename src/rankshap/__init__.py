"""Why did the ranker put documents in this order? Shapley values of words for ranked lists."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rankshap.api import explain, explain_features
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
    "GREM", "Cancelled", "Document", "Explanation", "InputError", "Progress", "RankerError", "RankshapError", "Stack",
    "compare", "example", "explain", "explain_features", "fidelity", "load", "make_ranker", "summarise",
    "weighted_fidelity",
    "Edit", "try_edit",
    "Diagnosis", "diagnose", "load_diagnosis",
]  # fmt: skip

# Searched in this order, lightest first, so that importing the package or asking for help loads next to nothing.
_HOMES = ("errors", "progress", "features.documents", "measures.grem", "rankers", "evaluation.metrics",
          "results.comparisons", "explanation", "api", "datasets.embedded", "changes",
          "diagnosis.saved", "diagnosing")  # fmt: skip


if not os.access(os.path.dirname(__file__), os.W_OK):
    importlib.import_module(f"{__name__}.compiling").provide_a_cache()


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            if name in vars(module := importlib.import_module(f"{__name__}.{home}")):
                return vars(module)[name]
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
