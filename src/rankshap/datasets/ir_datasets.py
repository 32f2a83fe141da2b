"""Collections from ir_datasets."""

import importlib
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from operator import attrgetter, methodcaller
from pathlib import Path
from typing import TYPE_CHECKING

from rankshap.datasets.source import Source
from rankshap.datasets.trec import Qrels, Run, read_run
from rankshap.errors import InputError, require

if TYPE_CHECKING:
    from ir_datasets import Dataset

_ROBUST04_INSTRUCTIONS = (
    "Robust04 is licensed, so it cannot be downloaded. Get TREC disks 4 and 5 from NIST "
    "(https://trec.nist.gov/data/cd45/) and unpack or link them in {path}, so that it holds the folders "
    "FBIS, FR94, FT and LATIMES. IR_DATASETS_HOME moves that place."
)


class IrDataset(Source):
    """`register` names a module that adds a local collection to ir_datasets' registry when it is imported."""

    needs_download = True

    def __init__(
        self, name: str, query_field: str | None = None, run: str | None = None, register: str | None = None
    ) -> None:
        self.name = name
        self._query_field = query_field
        self._run = run
        self._register = register
        os.environ.setdefault("IR_DATASETS_DL_DISABLE_PBAR", "true")

    @cached_property
    def dataset(self) -> "Dataset":
        library = require("ir_datasets", "datasets")
        try:
            if self._register:
                importlib.import_module(self._register)
            dataset = library.load(self.name)
        except ModuleNotFoundError as error:
            raise InputError(f"cannot import '{self._register}', which registers '{self.name}': {error}") from error
        except KeyError as error:
            raise InputError(f"ir_datasets has no dataset '{self.name}'; see https://ir-datasets.com") from error
        if not (dataset.has_docs() and dataset.has_queries()):
            raise InputError(f"'{self.name}' lacks documents or queries: name one of its subsets")
        return dataset

    @cached_property
    def _readable(self) -> "Dataset":
        """The dataset, once it is clear that no licensed part is missing. Nothing is downloaded before that."""
        if self.name.startswith("disks45"):
            corpus = Path(self.dataset.docs_path(force=False))
            if not any(files for _, _, files in os.walk(corpus, followlinks=True)):
                raise InputError(_ROBUST04_INSTRUCTIONS.format(path=corpus))
        return self.dataset

    @contextmanager
    def _reading(self) -> Iterator["Dataset"]:
        try:
            yield self._readable
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"ir_datasets cannot fetch '{self.name}' (any instructions are above): {error!r}"
            ) from error

    def files(self) -> list[Path]:
        dataset = self.dataset  # refuses an unknown name
        paths = [Path(self._run)] if self._run else []
        if self._register:
            getters = [getattr(dataset, f"{part}_path", None) for part in ("docs", "queries", "qrels")]
            paths += [Path(getter()) for getter in getters if getter]
        return paths

    def is_small(self) -> bool:
        return False

    def download(self) -> None:
        self.queries()
        self.qrels()
        if next(self.iter_documents(), None) is None:
            raise InputError(f"ir_datasets finds no document in '{self.name}'")

    def build_docstore(self) -> None:
        store = self._readable.docs_store()
        if self._register:  # ir_datasets never notices that a local file has changed
            store.clear_cache()
        try:
            store.build()
        except RuntimeError as error:
            raise InputError(f"the documents of '{self.name}' are incomplete: {error}") from error

    def queries(self) -> dict[str, str]:
        fields = self._readable.queries_cls()._fields
        if self._query_field not in (None, *fields):
            raise InputError(f"the queries of '{self.name}' have no '{self._query_field}', only {', '.join(fields)}")
        text_of = attrgetter(self._query_field) if self._query_field else methodcaller("default_text")
        with self._reading() as dataset:
            return {query.query_id: " ".join(text_of(query).split()) for query in dataset.queries_iter()}

    def qrels(self) -> Qrels:
        qrels: Qrels = {}
        with self._reading() as dataset:
            if not dataset.has_qrels():
                return {}
            for judgment in dataset.qrels_iter():
                qrels.setdefault(judgment.query_id, {})[judgment.doc_id] = judgment.relevance
        return qrels

    def run(self) -> Run | None:
        return read_run(self._run) if self._run else None

    def run_name(self) -> str:
        return str(self._run)

    def iter_documents(self) -> Iterator[tuple[str, str]]:
        with self._reading() as dataset:
            for document in dataset.docs_iter():
                yield document.doc_id, document.default_text()

    def documents(self, doc_ids: Collection[str]) -> dict[str, str]:
        with self._reading() as dataset:
            found = dataset.docs_store().get_many(doc_ids)
        return {doc_id: document.default_text() for doc_id, document in found.items()}
