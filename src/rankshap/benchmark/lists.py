"""The stages up to each ranker's lists: fetch, index, retrieve, rerank."""

import hashlib
import json
import os
from collections.abc import Iterable

import numpy as np

from rankshap.benchmark.entries import (
    as_library_entry,
    background_rows,
    build_ranker,
    has_final_scores,
    open_collection,
    open_dataset,
)
from rankshap.benchmark.job import Job, progress
from rankshap.datasets import holds_vectors, open_source, open_vectors
from rankshap.datasets.lucene import build_index
from rankshap.datasets.trec import Hit, Run, read_run, trec_order, write_run
from rankshap.errors import InputError, require
from rankshap.features.documents import Document
from rankshap.rankers import download_entry
from rankshap.rankers.base import Ranker, cut_documents
from rankshap.rankers.lambdarank import train_lambdarank
from rankshap.results.saved import stored_document, stored_fields
from rankshap.storage import JsonObject, write_text

Listed = JsonObject  # one query with its documents, as the stages hand it on in JSON


def download(job: Job) -> None:
    open_dataset(job["dataset"]).download()
    write_text(job.output(), "")


def docstore(job: Job) -> None:
    open_source(job["dataset"]).build_docstore()
    write_text(job.output(), "")


def index(job: Job) -> None:
    documents = progress(open_source(job["dataset"]).iter_documents(), "documents indexed")
    build_index(documents, job.output(), int(os.environ.get("OMP_NUM_THREADS", 1)))


def model(job: Job) -> None:
    """Fills the hub's cache before many jobs want it. No weights are loaded."""
    write_text(job.output(), json.dumps(download_entry(as_library_entry(job["ranker"]))))


def train(job: Job) -> None:
    parts = open_vectors(job["dataset"]).parts()
    options = job["ranker"].get("options", {})
    write_text(job.output(), train_lambdarank(parts["train"], parts.get("validation"), job["seed"], **options))


def drawn(query_ids: Iterable[str], seed: int) -> list[str]:
    """In an order that depends on the seed and the ids alone, so that a smaller draw is the start of a larger."""
    return sorted(query_ids, key=lambda query_id: hashlib.sha256(f"{seed} {query_id}".encode()).digest())


def retrieve(job: Job) -> None:
    found = _table_candidates(job) if holds_vectors(job["dataset"]) else _text_candidates(job)
    if not found["lists"]:
        raise InputError(f"no query of '{job['dataset']['name']}' finds any document")
    write_text(job.output(), json.dumps(found))


def _text_candidates(job: Job) -> JsonObject:
    collection = open_collection(job)
    qrels = collection.qrels
    chosen = drawn(collection.queries, job["seed"])[: job["queries"]]
    found = collection.candidates(progress(chosen, "queries"), job["depth"])
    for query_id in (query_id for query_id in chosen if query_id not in found):
        print(f"query '{query_id}' finds no document and is left out", flush=True)
    return {"lists": [_listed(key, collection.queries[key], found[key], qrels.get(key, {})) for key in found]}


def _listed(query_id: str, query: str, documents: dict[str, str], grades: dict[str, float]) -> Listed:
    fields = {doc_id: stored for doc_id, text in documents.items() if (stored := stored_fields(text))}
    listed = {"query_id": query_id, "query": query, "documents": documents, "grades": grades}
    return {**listed, "fields": fields, "retrieved": list(documents)}


def document_of(listed: Listed, doc_id: str, position: int) -> Document:
    return stored_document(
        {"id": doc_id, "text": listed["documents"][doc_id], **listed["fields"].get(doc_id, {})}, position
    )


def _table_candidates(job: Job) -> JsonObject:
    parts = open_vectors(job["dataset"]).parts()
    count = background_rows(job["dataset"])
    features, grades = parts["test"]
    pool = parts["train"][0]
    if len(pool) < 2 * count:
        raise InputError(f"two backgrounds of {count} rows need more than the {len(pool)} training rows")
    rows = pool.to_numpy()[np.random.default_rng(job["seed"]).choice(len(pool), 2 * count, replace=False)]
    lists = [
        {
            "query_id": key,
            "query": key,
            "documents": features.loc[key].T.to_dict("list"),
            "grades": grades.loc[key].to_dict(),
        }
        for key in drawn(features.index.unique(0), job["seed"])[: job["queries"]]
    ]
    return {
        "lists": lists,
        "columns": list(features),
        "background": rows[:count].tolist(),
        "held_out_background": rows[count:].tolist(),
    }


def rerank(job: Job) -> None:
    """Each list in the ranker's order, with the texts as far as it reads them."""
    found = json.loads(job.input("candidates").read_text())
    ranker = build_ranker(job)
    run = {}
    found["lists"] = found["lists"][: job["queries"]]
    for listed in progress(found["lists"], "queries"):
        contents = list(listed["documents"].values())
        if isinstance(ranker, Ranker):
            given = [document_of(listed, doc_id, position) for position, doc_id in enumerate(listed["retrieved"])]
            listed["query"], contents = cut_documents(ranker, listed["query"], given)
            scores = ranker.rank(listed["query"], contents)
        else:
            scores = ranker(np.array(contents), found["columns"])
        seen = dict(zip(listed["documents"], contents))
        hits = trec_order([Hit(*hit) for hit in zip(seen, scores.tolist())])
        run[listed["query_id"]] = hits
        listed["cut"] = [doc_id for doc_id, content in seen.items() if content != listed["documents"][doc_id]]
        listed["documents"] = {hit.doc_id: seen[hit.doc_id] for hit in hits}
        listed["scores"] = {hit.doc_id: hit.score for hit in hits}
    found |= {"ranker": ranker.describe(), "scores_are_final": has_final_scores(ranker.traits)}
    if job.inputs.get("published"):
        _check_against_published(job, run)
    write_run(job.output("trec"), run, job["ranker"]["name"])
    quality = {"dataset": job["dataset"]["name"], "ranker": job["ranker"]["name"], **_ndcg_at_10(found["lists"])}
    write_text(job.output("quality"), json.dumps({**quality, "details": found["ranker"]}))
    write_text(job.output("lists"), json.dumps(found))


def _check_against_published(job: Job, run: Run) -> None:
    """A paired test between this run and a published one is of no use unless both explain the same documents."""
    published = read_run(job.input("published"))
    for query_id, hits in run.items():
        for size in job["sizes"]:
            if {hit.doc_id for hit in hits[:size]} != {hit.doc_id for hit in published.get(query_id, [])[:size]}:
                raise InputError(
                    f"the top {size} of '{job['ranker']['name']}' for query '{query_id}' is not that of "
                    f"{job.input('published')}: the data or the ranker differs from the published run's"
                )


def _ndcg_at_10(lists: list[Listed]) -> dict[str, float | None]:
    measures = require("ir_measures", "benchmark")
    judged = [listed for listed in lists if listed["grades"]]
    qrels = {each["query_id"]: {key: round(grade) for key, grade in each["grades"].items()} for each in judged}
    run = {each["query_id"]: each["scores"] for each in judged}
    return {
        "ndcg@10": (measures.nDCG @ 10).calc_aggregate(qrels, run) if judged else None,
        "judged_queries": len(judged),
    }
