"""From each public collection's own files to a dataset folder's."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

_WORST_CRANFIELD_GRADE = 4
MQ2008_PARTS = ("S1.txt", "S2.txt", "S3.txt", "S4.txt", "S5.txt")


def deep_learning_track(name: str, results: bytes, qrels: bytes) -> dict[str, bytes]:
    lists = json.loads(results)
    hits = [hit for listed in lists for hit in listed["hits"]]
    return {
        "docs.jsonl": _documents({hit["docid"]: hit["content"] for hit in hits}),
        "queries.tsv": _queries({listed["hits"][0]["qid"]: listed["query"] for listed in lists}),
        "run.txt": _lines(f"{hit['qid']} Q0 {hit['docid']} {hit['rank']} {hit['score']:.6f} bm25" for hit in hits),
        "qrels.txt": qrels,
        "statistics.json": Path(__file__).with_name(f"{name}-statistics.json").read_bytes(),
    }


def time(articles: bytes, queries: bytes) -> dict[str, bytes]:
    """The published judgments are left out: they number the articles differently from the article file."""
    return {
        "docs.jsonl": _documents(_time_records(articles, "TEXT")),
        "queries.tsv": _queries(_time_records(queries, "FIND")),
    }


def _time_records(content: bytes, marker: str) -> dict[str, str]:
    records = re.findall(rf"(?ms)^\*{marker} +(\d+)[^\n]*\n(.*?)(?=^\*(?:{marker}|STOP))", content.decode())
    return {number: _one_line(text) for number, text in records}


def cranfield(abstracts: bytes, queries: bytes, qrels: bytes) -> dict[str, bytes]:
    """The judgments number the queries in file order, and give 1 to the best documents and -1 to the useless."""
    in_file_order = {str(number): text for number, text in enumerate(_cranfield_records(queries).values(), 1)}
    judgments = []
    for query_id, doc_id, written in map(str.split, filter(str.strip, qrels.decode().splitlines())):
        grade = _WORST_CRANFIELD_GRADE + 1 - int(written) if int(written) > 0 else 0
        judgments.append(f"{query_id} 0 {doc_id} {grade}")
    return {
        "docs.jsonl": _documents(_cranfield_records(abstracts)),
        "queries.tsv": _queries(in_file_order),
        "qrels.txt": _lines(judgments),
    }


def _cranfield_records(content: bytes) -> dict[str, str]:
    """The text after `.W`, which repeats the title. Two garbled records have a second `.W`, and the last counts."""
    records = re.findall(r"(?ms)^\.I (\d+)(.*?)(?=^\.I |\Z)", content.decode())
    return {number: _one_line(record.rpartition("\n.W")[2]) for number, record in records}


def mq2008(*parts: bytes) -> dict[str, bytes]:
    return dict(zip(MQ2008_PARTS, parts, strict=True))


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _documents(texts: Mapping[str, str]) -> bytes:
    return _lines(json.dumps({"doc_id": doc_id, "text": text}, ensure_ascii=False) for doc_id, text in texts.items())


def _queries(texts: Mapping[str, str]) -> bytes:
    return _lines(f"{query_id}\t{text}" for query_id, text in texts.items())


def _lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
