"""A small collection written for this project: 150 passages, 10 queries and model-labelled judgments."""

from pathlib import Path

from rankshap.datasets.texts import read_queries, read_texts
from rankshap.rankers.lexical.index import MemoryIndex
from rankshap.registry import choose

FOLDER = Path(__file__).parent


def example(query_id: str | int = 6, size: int = 10) -> tuple[str, dict[str, str]]:
    """Get a query and some documents to try rankshap on. They come with the package, so nothing is downloaded.

    Args:
        query_id: Which query, from 1 to 10. The default is "how fast can a jaguar run".
        size: The most documents to return.

    Returns:
        The query's text, and the best passages that BM25 finds for it, by id.
    """
    query = choose("query", str(query_id), read_queries(FOLDER / "queries.tsv"))
    texts = {doc_id: str(text) for doc_id, text in read_texts(FOLDER / "docs.jsonl").items()}
    return query, {doc_id: texts[doc_id] for doc_id, _ in MemoryIndex(texts.items()).search(query, size)}
