"""Is a planted fault the first finding? With Shapley values, with occlusion, and with the judgments shuffled.

Finished steps are kept in the cache, so a rerun is quick. Delete its folder `planted` after changing the diagnosis.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from faults import FAULTS, Fault, Site
from result_files import replace_rows

from rankshap.datasets import open_source
from rankshap.datasets.collection import Collection
from rankshap.diagnosis.journal import journal_in
from rankshap.diagnosis.pairs import PairMethod, shapley
from rankshap.diagnosis.procedure import Plan, diagnosed
from rankshap.diagnosis.result import Diagnosis
from rankshap.diagnosis.runs import JudgedRun, open_run
from rankshap.evaluation.judged import Metric
from rankshap.games.budget import held_to
from rankshap.games.game import Game
from rankshap.storage import cache_folder

SIZES = {"dl19": (43, 100), "dl20": (54, 100), "cranfield": (90, 40)}  # queries and depth
SHUFFLED = ("boost", "other_statistics", "echo")


def occlusion(game: Game, upper: int, budget: int, seed: int) -> tuple[pd.Series, pd.Series]:
    """What deleting each word does to the gap in scores, which shows more than whether the two swap."""
    terms = game.instance.terms
    with held_to(game, budget + len(terms)):  # its probes spare a function of pairs the other candidates
        scores = game.scores(np.vstack([np.ones(len(terms), bool), ~np.eye(len(terms), dtype=bool)]))[0]
    gaps = scores[:, upper] - scores[:, 1 - upper]
    return pd.Series(gaps[0] - gaps[1:], terms), pd.Series(np.zeros(len(terms)), terms)


def runs_of(site: Site, fault: Fault) -> tuple[JudgedRun, dict[str, tuple[str, dict[str, str]]]]:
    """The run with the fault, and its lists without."""
    collection = site.collection
    count, depth = SIZES[site.name]
    candidates = collection.candidates(list(collection.queries)[:count], depth)
    clean = {query_id: (collection.queries[query_id], texts) for query_id, texts in candidates.items()}
    planted = {
        query_id: (query, {doc_id: fault.document(query_id, query, doc_id, text) for doc_id, text in texts.items()})
        for query_id, (query, texts) in clean.items()
    }
    return replace(open_run(planted, fault.ranker, collection.qrels), open_index=lambda: collection.index), clean


def diagnosis_of(site: Site, name: str, run: JudgedRun, method: PairMethod = shapley) -> Diagnosis:
    with journal_in(cache_folder() / "planted" / f"{site.name}-{name}-{site.seed}") as journal:
        return diagnosed(run, Plan(Metric(), site.seed, worst=0, method=method), journal)


def first_harm(diagnosis: Diagnosis) -> dict[str, object]:
    harms = diagnosis.findings_table().query("harms")
    first = harms.iloc[0][["kind", "subject", "better", "effect", "ci_low", "ci_high"]] if len(harms) else {}
    return {"ndcg": diagnosis.value, "harms": len(harms), **first}


def planted(site: Site, name: str) -> list[dict[str, object]]:
    fault = FAULTS[name](site)
    run, clean = runs_of(site, fault)
    with journal_in(cache_folder() / "planted" / f"{site.name}-{name}-{site.seed}-sound") as journal:
        sound = journal.cached("sound", lambda: _value(open_run(clean, fault.sound(), run.qrels)))
    rows = []
    for method in (shapley, occlusion):
        diagnosis = diagnosis_of(site, name, run, method)
        is_first = any(found.harms and fault.is_named_by(found) for found in diagnosis.findings[:1])
        row = {"method": method.__name__, "is_first": is_first, "ndcg_without": sound}
        rows.append(row | first_harm(diagnosis))
    return rows


def _value(run: JudgedRun) -> float:
    scores = {key: dict(zip(ranked.doc_ids, ranked.scores.tolist())) for key, ranked in run.lists.items()}
    return float(Metric().by_query(scores, run.qrels).mean())


def shuffled(site: Site, number: int) -> dict[str, object]:
    """Each query's grades, and its gaps in them, are dealt out again among its candidates."""
    name = SHUFFLED[number % len(SHUFFLED)]
    run, _ = runs_of(site, FAULTS[name](site))
    rng = np.random.default_rng([site.seed, number])
    qrels = {}
    for query_id, grades in run.qrels.items():
        doc_ids = run.lists[query_id].doc_ids
        dealt = dict(zip(doc_ids, rng.permutation(doc_ids).tolist()))
        qrels[query_id] = {dealt.get(doc_id, doc_id): grade for doc_id, grade in grades.items()}
    diagnosis = diagnosis_of(site, name, replace(run, qrels=qrels))
    tests = sum(found.queries > 0 for found in [*diagnosis.findings, *diagnosis.unconfirmed])
    return {"fault": name, "shuffle": number, "tests": tests, **first_harm(diagnosis)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=["dl20", "cranfield"], choices=SIZES)
    parser.add_argument("--faults", nargs="*", default=list(FAULTS), choices=FAULTS)
    parser.add_argument("--shuffles", type=int, default=21, help="for each dataset")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for dataset in arguments.datasets:
        site = Site(dataset, Collection(open_source({"name": dataset})), arguments.seed)
        for name in arguments.faults:
            table = pd.DataFrame(planted(site, name))
            replace_rows("planted-faults.csv", table, dataset=dataset, fault=name)
            print(dataset, name, table.round(3).to_string(index=False), sep="\n", flush=True)
        if arguments.shuffles:
            table = pd.DataFrame([shuffled(site, number) for number in range(arguments.shuffles)])
            replace_rows("shuffled-judgments.csv", table, dataset=dataset)
            print(f"{dataset}: {(table['harms'] > 0).sum()} of {len(table)} shuffled runs report harm", flush=True)


if __name__ == "__main__":
    main()
