"""Asking before money is spent."""

import sys

from rankshap.errors import InputError


def ask_to_go_on(cost: str, is_agreed: bool) -> None:
    print(cost, file=sys.stderr)
    if is_agreed:
        return
    answer = input("Go on? [y/N] ") if sys.stdin.isatty() else ""
    if answer.strip().lower() not in ("y", "yes"):
        raise InputError("nothing was sent; add --yes to go on")
