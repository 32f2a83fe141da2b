"""The options that name queries, documents and judgments."""

import argparse
from pathlib import Path

from rankshap.cli.options import positive
from rankshap.datasets import NAMED

DEFAULT_SIZE = 10
DEFAULT_DEPTH = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = add_collection(parser)
    what.add_argument("--query", help="one query's text; it goes with --docs or --doc")
    what.add_argument("--doc", action="append", metavar="TEXT", help="one document; repeat it")
    what.add_argument("--query-id", action="append", metavar="ID", help="only this query; may be repeated")
    what.add_argument(
        "--include", action="extend", nargs="+", metavar="ID", help="explain this document too, at any depth"
    )


def add_collection(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """All that `Inputs` needs, without the options that name one query or one document."""
    parser.set_defaults(query=None, doc=[], query_id=[], include=[])
    what = parser.add_argument_group("what to explain")
    what.add_argument("--dataset", help=f"a folder, an ir_datasets id, or one of {', '.join(NAMED)}")
    what.add_argument("--docs", type=Path, metavar="FILE", help="documents: a table, JSON, or one on each line")
    what.add_argument("--queries", type=Path, metavar="FILE")
    what.add_argument(
        "--run", type=Path, metavar="FILE", help="a TREC run; it goes with --queries and --docs, or with --dataset"
    )
    what.add_argument("--id-column", metavar="NAME", help="the documents' column that holds their ids")
    what.add_argument(
        "--text-columns", nargs="+", metavar="NAME", help="the documents' columns that are ranked as text"
    )
    what.add_argument(
        "--index", type=Path, metavar="FOLDER", help="a Lucene index, for retrieval and BM25's statistics"
    )
    what.add_argument(
        "--depth",
        type=positive,
        help=f"how many candidates the ranker orders (default {DEFAULT_DEPTH}; of one given list, all)",
    )
    what.add_argument(
        "--size",
        type=positive,
        help=f"how many of its best are explained (default {DEFAULT_SIZE}; with --query, all)",
    )
    what.add_argument(
        "--relevance", choices=["scores", "judgments"], help="what an order is measured against (default: scores)"
    )
    what.add_argument("--qrels", type=Path, metavar="FILE", help="judgments, in place of the collection's own")
    return what
