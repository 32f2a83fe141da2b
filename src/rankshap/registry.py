"""Names for built-in parts, and import paths for the user's own."""

import difflib
import inspect
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from rankshap.errors import InputError

# An error about an unknown id names so many of the valid ones.
MOST_DOCUMENTS_NAMED = 30
MOST_QUERIES_NAMED = 20

Option = TypeVar("Option")


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    names = list(valid)
    close = difflib.get_close_matches(str(name), names, n=1)
    hint = f" (did you mean '{close[0]}'?)" if close else ""
    return InputError(f"unknown {kind} '{name}'{hint}; valid names: {', '.join(names)}")


def choose(kind: str, name: str, options: Mapping[str, Option]) -> Option:
    if name not in options:
        raise unknown(kind, name, options)
    return options[name]


def resolve(kind: str, name: str, import_paths: Mapping[str, str]) -> Any:
    """Import the built-in called `name`, or `name` itself if it has the form `module:attribute`."""
    path = name if ":" in name else choose(kind, name, import_paths)
    try:
        return pkgutil.resolve_name(path)
    except (ModuleNotFoundError, AttributeError) as error:
        raise InputError(f"cannot import {kind} '{name}': {error}") from error


def check_options(owner: str, function: Callable[..., object], options: Mapping[str, object], given: int = 0) -> None:
    """Refuse options that `function` does not take after its first `given` arguments, or that it lacks."""
    parameters = list(inspect.signature(function).parameters.values())[given:]
    named = {each.name: each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)}
    takes_any_option = len(named) < len(parameters)
    unexpected = [option for option in options if option not in named]
    if unexpected and not takes_any_option:
        raise unknown(f"option of {owner}:", unexpected[0], named or ["(it takes none)"])
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in options:
            raise InputError(f"{owner} needs the option '{name}'")
