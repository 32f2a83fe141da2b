"""A public text collection, which is downloaded when it is first read."""

from collections.abc import Collection, Iterator
from functools import cached_property

from rankshap.datasets.folder import Files, folder
from rankshap.datasets.published.download import Published
from rankshap.datasets.source import Source
from rankshap.datasets.trec import Qrels, Run
from rankshap.rankers.lexical.statistics import Statistics


class PublishedTexts(Source):
    needs_download = True

    def __init__(self, published: Published) -> None:
        self._published = published

    @cached_property
    def _files(self) -> Files:
        return folder(self._published.fetch())

    def download(self) -> None:
        self._published.fetch()

    def count_queries(self) -> int:
        return self._published.queries

    def queries(self) -> dict[str, str]:
        return self._files.queries()

    def iter_documents(self) -> Iterator[tuple[str, str]]:
        return self._files.iter_documents()

    def documents(self, doc_ids: Collection[str]) -> dict[str, str]:
        return self._files.documents(doc_ids)

    def qrels(self) -> Qrels:
        return self._files.qrels()

    def run(self) -> Run | None:
        return self._files.run()

    def run_name(self) -> str:
        return self._files.run_name()

    def statistics(self) -> Statistics | None:
        return self._files.statistics()
