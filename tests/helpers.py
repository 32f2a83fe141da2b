"""Plain rankers and a brute-force oracle that share no code with the product."""

import json
import math
import re
import subprocess
import sys
import zlib
from itertools import combinations

import numpy as np

PROBES = 2  # coalitions of the budget that go to probing a function of pairs on a short list


def split(text):
    return [(match.start(), match.end(), match[1]) for match in re.finditer(r"(\S+)\s*", text)]


def linear(weights):
    def planted(pairs):
        return [sum(weights.get(word, 0) for word in text.split()) for _, text in pairs]

    return planted


def tangled(pairs):
    """A smooth ranker in which every word matters, with interactions between the query and the document."""

    def weight(*words):
        return zlib.crc32(" ".join(words).encode()) / 2**31 - 1

    return [
        sum(weight(word) + 0.3 * sum(weight(word, asked) for asked in query.split()) for word in text.split())
        / math.sqrt(1 + len(text.split()))
        for query, text in pairs
    ]


def ndcg(scores, gains):
    discounts = [1 / math.log2(position + 2) for position in range(len(scores))]
    descending = sorted(scores, reverse=True)
    shared = [np.mean([d for d, other in zip(discounts, descending) if other == score]) for score in scores]
    return np.dot(gains, shared) / np.dot(sorted(gains, reverse=True), discounts)


def kendall(first, second):
    return np.mean(
        [np.sign(first[i] - first[j]) * np.sign(second[i] - second[j]) for i, j in combinations(range(len(first)), 2)]
    )


def masked_scores(query, documents, ranker, kept):
    def mask(text):
        return "".join(text[start:end] for start, end, term in split(text) if term in kept)

    return list(ranker([(mask(query), mask(text)) for text in documents]))


def brute_force(query, documents, ranker, value=None):
    terms = sorted({term for text in [query, *documents] for _, _, term in split(text)})
    full, m = np.array(masked_scores(query, documents, ranker, terms)), len(terms)
    value = value or (lambda scores, full: ndcg(scores, (full - full.min()) / np.ptp(full)))
    subsets = (frozenset(kept) for size in range(m + 1) for kept in combinations(terms, size))
    worth = {kept: value(masked_scores(query, documents, ranker, kept), full) for kept in subsets}
    return {
        term: sum(
            (worth[kept | {term}] - worth[kept]) / (m * math.comb(m - 1, len(kept)))
            for kept in worth
            if term not in kept
        )
        for term in terms
    }


def random_instance(seed, words=8, documents=4, length=4):
    rng = np.random.default_rng(seed)
    vocabulary = [f"w{number}" for number in range(words)]
    return " ".join(vocabulary[:2]), [" ".join(rng.choice(vocabulary, length)) for _ in range(documents)]


def relative_error(estimate, truth):
    return np.linalg.norm(estimate - truth) / np.linalg.norm(truth)


def command(*arguments, cwd=None, **options):
    return subprocess.run(
        [sys.executable, "-m", "rankshap", *map(str, arguments)], cwd=cwd, text=True, capture_output=True, **options
    )


def workflow_arguments(folder, **config):
    """A small run named `t`, with these keys changed."""
    small = {"name": "t", "rankers": [{"name": "bm25", "type": "bm25"}], "sizes": [4], "queries": 3, "budget": 200}
    (folder / "t.yaml").write_text(json.dumps(small | {"explainers": ["rankshap"]} | config))
    return ["benchmark", "--configfile", "t.yaml"]


def run_workflow(folder, *more, env=None, **config):
    done = command(*workflow_arguments(folder, **config), *more, cwd=folder, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def job_counts(printed):
    table = printed.partition("Job stats:")[2].partition("\ntotal")[0]
    return {name: int(count) for name, count in re.findall(r"(?m)^(\w+) +(\d+)$", table)}
