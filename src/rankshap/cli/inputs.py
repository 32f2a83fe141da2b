"""The ways to tell `rankshap explain` what to explain."""

import argparse
from collections.abc import Callable
from functools import cache
from itertools import islice
from pathlib import Path

from rankshap.cli.options import positive
from rankshap.datasets import NAMED, open_source
from rankshap.datasets.folder import Files
from rankshap.datasets.lines import numbered_lines, suffix_of
from rankshap.datasets.lucene import LuceneIndex
from rankshap.datasets.source import Source
from rankshap.datasets.texts import read_texts
from rankshap.datasets.trec import Hit, read_run
from rankshap.errors import InputError
from rankshap.limits import LIMITS
from rankshap.rankers.lexical.bm25 import Index, MemoryIndex
from rankshap.registry import unknown

Listed = tuple[str, dict[str, str]]
DEFAULT_SIZE = 10
_MOST_DOCUMENTS_IN_MEMORY = 300_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_argument_group("what to explain")
    what.add_argument("--query", help="one query's text; it goes with --docs or --doc")
    what.add_argument("--doc", action="append", default=[], metavar="TEXT", help="one document; repeat it")
    what.add_argument(
        "--docs", type=Path, metavar="FILE", help="documents: .jsonl, .tsv, .csv, or .txt with one on each line"
    )
    what.add_argument(
        "--run", type=Path, metavar="FILE", help="a TREC run; it goes with --queries and --docs, or with --dataset"
    )
    what.add_argument("--queries", type=Path, metavar="FILE")
    what.add_argument("--dataset", help=f"a folder, an ir_datasets id, or one of {', '.join(NAMED)}")
    what.add_argument(
        "--index", type=Path, metavar="FOLDER", help="a Lucene index, for retrieval and BM25's statistics"
    )
    what.add_argument("--query-id", action="append", default=[], metavar="ID", help="only this query; may be repeated")
    what.add_argument(
        "--size", type=positive, help=f"how many of each query's first candidates (default {DEFAULT_SIZE})"
    )


def read_lists(arguments: argparse.Namespace) -> tuple[dict[str, Listed], Callable[[], Index | None]]:
    """The lists by query id, and a way to get the collection's index if there is a collection."""
    if arguments.query is not None:
        listed = arguments.query, _given_documents(arguments)
        return {"query": listed}, lambda: arguments.index and LuceneIndex(arguments.index)
    source, size = _source(arguments), arguments.size or DEFAULT_SIZE

    @cache
    def index() -> Index:
        return LuceneIndex(arguments.index) if arguments.index else memory_index(source)

    run = read_run(arguments.run) if arguments.run and arguments.dataset else source.run()
    queries = source.queries() if run is None else source.queries_of(run)
    for query_id in (query_id for query_id in arguments.query_id if query_id not in queries):
        raise unknown("query id", query_id, list(queries)[:20])
    chosen = arguments.query_id or list(queries)
    hits = {
        key: run[key][:size] if run else [Hit(*hit) for hit in index().search(queries[key], size)] for key in chosen
    }
    texts = source.texts_of({key: found for key, found in hits.items() if found})
    if not texts:
        raise InputError("BM25 finds no document for any of these queries")
    return {key: (queries[key], documents) for key, documents in texts.items()}, index


def memory_index(source: Source) -> MemoryIndex:
    documents = list(islice(source.iter_documents(), _MOST_DOCUMENTS_IN_MEMORY + 1))
    if len(documents) > _MOST_DOCUMENTS_IN_MEMORY:
        raise InputError(f"BM25 over more than {_MOST_DOCUMENTS_IN_MEMORY:,} documents needs a Lucene index (--index)")
    return MemoryIndex(documents)


def _source(arguments: argparse.Namespace) -> Source:
    name = arguments.dataset
    if name is None and arguments.docs and arguments.queries:
        return Files(arguments.docs, arguments.queries, arguments.run)
    if name is None or arguments.docs or arguments.queries or arguments.doc:
        raise InputError("give --query with --docs or --doc; or --queries with --docs and perhaps --run; or --dataset")
    return named_source(name)


def named_source(name: str) -> Source:
    if Path(name).is_dir():
        return open_source({"path": name})
    return open_source({"name": name} if name in NAMED else {"ir_datasets": name})


def _given_documents(arguments: argparse.Namespace) -> dict[str, str]:
    if bool(arguments.doc) == bool(arguments.docs) or arguments.run or arguments.dataset or arguments.queries:
        raise InputError("--query goes with either --docs or --doc; to pick a query of a run, use --query-id")
    most = arguments.size or LIMITS["documents"] + 1
    if arguments.doc:
        documents = {str(number): text for number, text in enumerate(arguments.doc[:most], 1)}
    elif suffix_of(arguments.docs) == ".txt" and not all(
        "\t" in line for _, line in islice(numbered_lines(arguments.docs), 5)
    ):
        documents = {
            str(number): line for number, (_, line) in enumerate(islice(numbered_lines(arguments.docs), most), 1)
        }
    else:
        documents = read_texts(arguments.docs, most=most)
    if len(documents) > LIMITS["documents"]:
        raise InputError(
            f"there are over {LIMITS['documents']:,} documents, which is the limit; for a collection use --queries"
        )
    return documents
