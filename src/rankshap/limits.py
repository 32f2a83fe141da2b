"""Sizes past which work is refused before it starts, and how many cores it may take."""

import os
from numbers import Integral

from rankshap.errors import InputError

LIMITS = {
    "documents": 2_000,
    "features": 50_000,
    "characters in one text": 1_000_000,
    "characters in all texts": 5_000_000,
    "documents x features": 40_000_000,
    "budget": 1_000_000,
    "budget x documents": 100_000_000,
    "budget x features, for a kernel sample": 200_000_000,
}


def check_limit(name: str, amount: int) -> None:
    if amount > LIMITS[name]:
        raise InputError(f"{name}: {amount:,} is over the limit of {LIMITS[name]:,}")


def check_whole_number(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")


def usable_cores() -> int:
    """Those of this process, or fewer if OMP_NUM_THREADS says so, as the workflow does for each job."""
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    stated = os.environ.get("OMP_NUM_THREADS", "")
    if stated.isdecimal() and int(stated) > 0:
        return min(own, int(stated))
    return own
