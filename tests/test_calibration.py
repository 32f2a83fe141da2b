"""The default estimate of a real model, against references from real walks, on queries that it was not tuned on."""

import json
from pathlib import Path

import numpy as np
import pytest

import rankshap
from rankshap.datasets.texts import read_queries, read_texts
from rankshap.datasets.trec import read_run

REFERENCES = Path(__file__).parents[1] / "benchmarks" / "references"


def test_every_estimate_has_true_intervals_and_the_last_beats_shap(data, tinybert):
    folder = data / "msmarco-dl20"
    queries = read_queries(folder / "queries.tsv")
    texts = read_texts(folder / "docs.jsonl")
    run = read_run(folder / "run.txt")
    gaps = {}
    for query_id in ("42255", "768208"):
        stored = json.loads((REFERENCES / f"tinybert-msmarco-dl20-top10-{query_id}.json").read_text())
        truth, noise = np.array(stored["values"]), np.array(stored["standard_errors"])
        largest = np.argsort(-np.abs(truth))[:20]
        documents = {hit.doc_id: texts[hit.doc_id] for hit in run[query_id][:10]}
        for found in rankshap.estimates(queries[query_id], documents, tinybert):
            off = found.attributions.sort_index().to_numpy() - truth
            stated = np.hypot(found.standard_errors.sort_index().to_numpy(), noise)
            gaps.setdefault(found.provenance["budget"], []).extend((off / stated)[largest])
        assert np.linalg.norm(off) / np.linalg.norm(truth) < stored["peer_errors"]["shap"]
    # With true errors this is 1. Errors that are twice too narrow or too wide fail.
    assert [np.sqrt(np.mean(np.square(each))) for each in gaps.values()] == pytest.approx([1, 1, 1], abs=0.45)
