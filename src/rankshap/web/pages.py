"""The server's pages, from the same templates as the static ones."""

from itertools import islice
from urllib.parse import urlencode

from rankshap.views.page import Link, Neighbours, templates
from rankshap.views.site import index_context
from rankshap.web.questions import LIMITS, Screen
from rankshap.web.workbench import Workbench

_MOST_QUERIES_LISTED = 2000


def address_of(**listing: str) -> str:
    return f"/live?{urlencode(listing)}"


def saved_page(screen: Screen) -> str:
    """It is made from the static template, so it holds no token and no address, and can ask nothing."""
    return templates().get_template("live.saved.html").render(payload=screen.payload, selection=screen.selection)


class Pages:
    """With a diagnosis, its index is the first page, and its order of queries is the order of their pages."""

    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench
        self._diagnosis = workbench.catalogue.diagnosis
        self._queries = workbench.catalogue.queries
        self._query_ids = list(self._diagnosis.queries_table()["query_id"] if self._diagnosis else self._queries)

    def home(self) -> str:
        if self._diagnosis is None:
            return self.start()
        # From the folder's data. Its own index.html may have come from anyone, and must not run on this origin.
        return self._render("live.index.html", **index_context(self._diagnosis, lambda key: address_of(id=key)))

    def start(self) -> str:
        qrels = self._workbench.catalogue.qrels
        documents = self._workbench.catalogue.documents_in_memory
        rows = [
            (query_id, self._link(query_id), sum(grade > 0 for grade in qrels.get(query_id, {}).values()))
            for query_id in islice(self._queries, _MOST_QUERIES_LISTED)
        ]
        return self._render("live.start.html", rows=rows, queries=len(self._queries), qrels=qrels, documents=documents)

    def live(self, query_id: str | None) -> str:
        neighbours = None
        if query_id in self._query_ids:
            at = self._query_ids.index(query_id)
            before = self._link(self._query_ids[at - 1]) if at else None
            after = self._link(self._query_ids[at + 1]) if at + 1 < len(self._query_ids) else None
            neighbours = Neighbours(Link("/", "All queries"), before, after, f"{at + 1} of {len(self._query_ids):,}")
        return self._render("live.html", payload=None, neighbours=neighbours)

    def _link(self, query_id: str) -> Link:
        return Link(address_of(id=query_id), self._queries[query_id])

    def _render(self, template: str, **context: object) -> str:
        workbench = self._workbench
        shared = {
            "ranker": workbench.ranker.name,
            "size": workbench.size,
            "depth": workbench.catalogue.depth,
            "metric": workbench.metric.name,
            "can_search": workbench.catalogue.collection is not None,
            "spending": workbench.spending,
            "limits": LIMITS,
        }
        return templates().get_template(template).render(shared | context)
