"""The errors that users are meant to read."""

import importlib
from types import ModuleType


class RankshapError(Exception):
    """The base of every error that rankshap raises on purpose. The command prints these without a traceback."""


class InputError(RankshapError, ValueError):
    """An argument, a setting or a file is wrong. The message says which, and often what to do."""


class RankerError(RankshapError, ValueError):
    """A ranker failed to load, or gave something that is not one finite score for each pair."""


class Unsupported(InputError):
    """An explainer or an estimator does not suit this kind of ranker or of feature."""


class OverBudget(InputError):
    """An explainer asked the ranker for more than its budget allows."""


class Cancelled(RankshapError):
    """The call was stopped, because the event that was passed as `cancel` was set."""


class MissingExtra(RankshapError, ImportError):
    """An optional dependency is not installed."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"this needs {error.name}, which is not installed. Install rankshap with its '{extra}' extra: "
            f'pip install ".[{extra}]" in a clone, or pip install "rankshap[{extra}] @ git+<repository URL>"'
        ) from error
