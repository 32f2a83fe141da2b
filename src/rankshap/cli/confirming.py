"""Asking before money is spent."""

import sys

from rankshap.errors import InputError


def ask_to_go_on(cost: str, is_agreed: bool) -> None:
    print(cost, file=sys.stderr)
    if not is_agreed and not (sys.stdin.isatty() and input("Go on? [y/N] ").strip().lower() in ("y", "yes")):
        raise InputError("nothing was sent; add --yes to go on")
