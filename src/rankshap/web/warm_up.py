"""A first use checks the model and loads compiled code and the index. The server does all that at its start."""

from rankshap.api import explain
from rankshap.datasets.embedded import example
from rankshap.edits.ranked_list import RankedList
from rankshap.rankers import make_ranker
from rankshap.rankers.base import Pair, Ranker
from rankshap.rankers.scorers import Cost
from rankshap.web.workbench import Workbench

_BUDGET = 30


def warm_up(workbench: Workbench) -> None:
    """Neither the user's own code nor an endpoint is called, as either may cost money."""
    query, documents = example()
    catalogue = workbench.catalogue
    if catalogue.collection is not None and catalogue.documents_in_memory:
        catalogue.collection.index.search(query, 1)
    ranked = RankedList(query, documents, workbench.ranker)
    for part in ranked.parts.values():
        explain(query, documents, _harmless(part.given), budget=_BUDGET)


def _harmless(ranker: Ranker) -> Ranker:
    traits = ranker.traits
    if not traits.paid and (traits.neural or traits.needs_collection):
        return ranker
    return make_ranker(_lengths if traits.cost is Cost.COSTLY else "bm25")


def _lengths(pairs: list[Pair]) -> list[int]:
    return [len(text) for _, text in pairs]
