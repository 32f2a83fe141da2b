"""The lists that a server can open: a collection's queries, typed queries and pasted documents."""

import tempfile
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rankshap.datasets.collection import MOST_DOCUMENTS_IN_MEMORY, Collection
from rankshap.datasets.texts import read_listed
from rankshap.datasets.trec import Hit, Qrels
from rankshap.diagnosis.result import Diagnosis
from rankshap.errors import InputError
from rankshap.limits import LIMITS, check_limit
from rankshap.storage import digest
from rankshap.web.cache import LruCache
from rankshap.web.questions import Listing, Paste

_PASTES_KEPT = 50


class Candidates(NamedTuple):
    """`grades` holds all the query's judgments, and is None if it has none."""

    query: str
    documents: Mapping[str, str]
    grades: Mapping[str, float] | None = None
    notes: Sequence[str] = ()
    diagnosed_scores: np.ndarray | None = None


class Catalogue:
    """`depth` is the number of candidates of a query. A diagnosed query keeps its own candidates and judgments."""

    def __init__(
        self, collection: Collection | None, depth: int, qrels: Qrels | None = None, diagnosis: Diagnosis | None = None
    ) -> None:
        self.collection = collection
        self.depth = depth
        self.diagnosis = diagnosis
        self._diagnosed = diagnosis.queries if diagnosis else {}
        texts = {query_id: query.text for query_id, query in self._diagnosed.items()}
        self.queries = (collection.queries if collection else {}) | texts
        self.qrels = (qrels or {}) | {key: query.grades for key, query in self._diagnosed.items() if query.grades}
        self._id_of = {text.strip(): query_id for query_id, text in reversed(self.queries.items())}
        self._pastes: LruCache[Candidates] = LruCache(_PASTES_KEPT)
        self._texts = _texts_if_few(collection) if collection else None

    @property
    def documents_in_memory(self) -> int:
        """All of the collection's, or none."""
        return len(self._texts or ())

    def id_of(self, search: str) -> str | None:
        """A typed query may be one of the collection's."""
        return self._id_of.get(search.strip())

    def paste(self, paste: Paste) -> str:
        """The key under which these documents can be opened. They are read as the file of `--docs` is."""
        if not paste.documents.strip():
            raise InputError("paste at least one document")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "pasted")
            path.write_text(paste.documents, encoding="utf-8")
            try:
                documents = read_listed(path, LIMITS["documents"] + 1)
            except InputError as error:
                raise InputError(str(error).replace(str(path), "the pasted text")) from error
        check_limit("documents", len(documents))
        key = digest(paste.query, paste.documents).hex()
        self._pastes.put(key, Candidates(paste.query, documents))
        return key

    def open(self, listing: Listing) -> Candidates:
        if listing.pasted is not None:
            if pasted := self._pastes.get(listing.pasted):
                return pasted
            raise InputError("the server no longer holds these documents: paste them again")
        if listing.id is not None and (diagnosed := self._diagnosed.get(listing.id)):
            return Candidates(diagnosed.text, diagnosed.by_id, diagnosed.grades or None, (), diagnosed.scores)
        if self.collection is None:
            raise InputError("this server has no collection: paste a query and its documents")
        run = self.collection.run
        if listing.id is None:
            notes = [] if run is None else ["This query is not in the run, so BM25 found its candidates."]
            return Candidates(listing.search or "", self._found(listing.search or ""), notes=notes)
        if listing.id not in self.queries:
            raise InputError(f"the collection has no query '{listing.id:.80}'")
        query = self.queries[listing.id]
        documents = self._found(query) if run is None else self._texts_of(run[listing.id][: self.depth])
        return Candidates(query, documents, self.qrels.get(listing.id) or None)

    def _found(self, query: str) -> dict[str, str]:
        assert self.collection is not None
        return self._texts_of([Hit(*hit) for hit in self.collection.index.search(query, self.depth)])

    def _texts_of(self, hits: list[Hit]) -> dict[str, str]:
        assert self.collection is not None
        if not hits:
            raise InputError("no document of the collection holds a word of this query")
        if self._texts is not None and all(hit.doc_id in self._texts for hit in hits):
            return {hit.doc_id: self._texts[hit.doc_id] for hit in hits}
        return self.collection.source.texts_of({"": hits})[""]


def _texts_if_few(collection: Collection) -> dict[str, str] | None:
    """A file of documents would otherwise be read through for each query."""
    texts = dict(islice(collection.source.iter_documents(), MOST_DOCUMENTS_IN_MEMORY + 1))
    return texts if len(texts) <= MOST_DOCUMENTS_IN_MEMORY else None
