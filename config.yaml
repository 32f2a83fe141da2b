# The default run, on the embedded collection. Another config takes from here the keys that it lacks.
# docs/workflow.md lists all keys.
name: default
datasets:
  - {name: embedded}
rankers:
  - {name: bm25, type: bm25}
  - name: tinybert
    type: cross-encoder
    model: cross-encoder/ms-marco-TinyBERT-L2-v2
    sizes: [10]
    budget: 1000
    metrics: [fidelity, weighted_fidelity, preservation, deletion]  # stability would double its calls
sizes: [10, 20, 100]
explainers: [random, exs, ranklime, rankingshap, rankshap, query-terms, order-fit]
queries: 250
budget: 5000
seed: 0
