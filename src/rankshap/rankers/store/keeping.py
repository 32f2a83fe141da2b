"""Turning the store on or off for any ranker."""

import copy

from rankshap.errors import InputError
from rankshap.rankers.base import Ranker
from rankshap.rankers.lists import ListRanker
from rankshap.rankers.maxp import MaxP
from rankshap.rankers.pairs import PairRanker
from rankshap.rankers.scorers import Cost
from rankshap.rankers.store.lists import StoredListRanker


def with_store(ranker: Ranker, store: bool) -> Ranker:
    """A copy of the ranker that keeps its scores on disk, or does not. What is quicker to compute is never kept."""
    from rankshap.rankers.stacks.stack import Stack  # which builds its signals with `make_ranker`

    if not isinstance(store, bool):
        raise InputError(f"store must be true or false, not {store!r}")
    changed = copy.copy(ranker)
    if isinstance(changed, Stack):
        changed.parts = {name: with_store(part, store) for name, part in changed.parts.items()}
    elif isinstance(changed, MaxP):
        changed.ranker = copy.copy(changed.ranker)
        changed.ranker.stores = store
    elif isinstance(changed, PairRanker):
        changed.stores = store
    elif isinstance(changed, StoredListRanker):
        return changed if store else changed.ranker
    elif store and isinstance(changed, ListRanker):
        return StoredListRanker(changed)
    elif store and changed.traits.cost is Cost.COSTLY:
        raise InputError(f"ranker '{ranker.name}' makes its own scorer, so its scores cannot be stored")
    return changed
