"""The endpoints in a ranker's entry in a config, found without loading any model."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from rankshap.errors import InputError
from rankshap.rankers.endpoint.address import Address
from rankshap.rankers.stacks.described import entries_of, read_description
from rankshap.storage import read_yaml

_STACK_FILES = (".yaml", ".yml")


def parts_of_entry(entry: object) -> Iterator[object]:
    """The entry itself, or the entries of its signals and stages."""
    given = {**entry, **entry.get("options", {})} if isinstance(entry, Mapping) else {"model": entry}
    named = (str(given.get(key)) for key in ("type", "ranker", "model"))
    file = next((name for name in named if name.lower().endswith(_STACK_FILES)), None)
    if file is None and "signals" not in given:
        yield entry
        return
    for part in entries_of(read_description(file, {key: given[key] for key in ("signals", "then") if key in given})):
        yield from parts_of_entry(part)


def check_no_secrets(entry: object) -> None:
    """Refuse a URL that could hold a key, since a config is copied into logs and reports. The entry may be invalid."""
    for url in _urls(entry, set()):
        address = Address(url)
        if address.could_hold_a_key:
            raise InputError(
                f"the URL {address.name} has a path or a query that could hold a key, and a config is written to logs. "
                "Write $NAME for that part, or for the whole URL, and put it in the environment variable NAME"
            )


def _urls(value: object, opened: set[str], key: object = None) -> Iterator[str]:
    if isinstance(value, Mapping):
        for inner_key, inner in value.items():
            yield from _urls(inner, opened, inner_key)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _urls(inner, opened)
    elif isinstance(value, str):
        if key == "url" or value.strip().lower().startswith(("http://", "https://")):
            yield value.strip()
        elif value.lower().endswith(_STACK_FILES) and value not in opened and Path(value).is_file():
            opened.add(value)
            yield from _urls(read_yaml(Path(value)), opened)
