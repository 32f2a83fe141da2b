"""Requests, error and coverage with an endpoint, beside the same model called as a local function.

A server on localhost stands in for the service. The default cases are those that the design was not tuned on.
"""

import argparse
import json
import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
from cases import RESULTS, Case, coverage, error, load_ranker, matching

import rankshap

REFERENCE_BUDGET = 3000  # a lengthened query has no stored reference, so the local model at this budget is one


@cache
def serve(ranker: str) -> str:
    """In the form of text-embeddings-inference."""
    model = load_ranker(ranker)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            scores = model.score_encoded(
                model.encode([(body["query"], text) for text in body["texts"]]), False
            ).tolist()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps([{"index": at, "score": score} for at, score in enumerate(scores)]).encode())

        def log_message(self, *arguments: object) -> None:
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/rerank"


def measure(case: Case, words: int, seeds: int, data: Path, url: str) -> Iterator[dict[str, object]]:
    """With `words`, the query is lengthened to so many by the passages that follow the top 10."""
    model = load_ranker(case.ranker)
    query, documents = case.texts(data)
    if words:
        further = list(replace(case, size=2 * case.size).texts(data)[1].values())[case.size :]
        query = " ".join(" ".join([query, *further]).split()[:words])
    explain = partial(rankshap.explain, query, documents, analyzer=case.analyzer)
    closer = explain(model, budget=REFERENCE_BUDGET, seed=seeds) if words else None
    for seed in range(seeds):
        endpoint = rankshap.make_ranker(url, protocol="tei", store=False)
        for ranker in (model, endpoint):
            found = explain(ranker, seed=seed)
            terms = list(found.attributions.index)
            values = found.attributions.to_numpy()
            if closer is None:
                reference = case.reference(terms)
            else:
                reference = closer.attributions[terms].to_numpy(), closer.standard_errors[terms].to_numpy()
            yield {
                "case": case.name,
                "lengthened_to": words,
                "ranker": "endpoint" if ranker is endpoint else "local",
                "seed": seed,
                "requests": endpoint.requests_sent,
                "error": round(error(values, *reference), 4),
                "coverage": coverage(values, found.standard_errors.to_numpy(), *reference),
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds msmarco-dl19 and msmarco-dl20")
    parser.add_argument("cases", nargs="*", default=["tinybert-msmarco-dl20-top10-"], help="parts of case names")
    parser.add_argument("--words", type=int, default=0, help="lengthen each query to so many words")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--output", type=Path, default=RESULTS / "endpoints.csv", help="its other rows are kept")
    arguments = parser.parse_args()
    rows = pd.read_csv(arguments.output).to_dict("records") if arguments.output.exists() else []
    keys = ["lengthened_to", "ranker", "case", "seed"]
    for case in matching(arguments.cases):
        rows += measure(case, arguments.words, arguments.seeds, arguments.data, serve(case.ranker))
        table = pd.DataFrame(rows).drop_duplicates(keys, keep="last").sort_values(keys)
        table.to_csv(arguments.output, index=False)
    print(table.groupby(keys[:2]).agg({"requests": "max", "error": "mean", "coverage": "mean"}).round(3).to_string())
