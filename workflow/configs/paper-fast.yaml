# The grid of paper.yaml with the fast estimator, at a twentieth of the budget for neural rankers.
# It needs GPUs, the Robust04 disks and access to Llama 2: see docs/reproducing.md.
name: paper-fast
datasets:
  - {name: msmarco}
  - {name: robust04}
rankers:
  - {name: bm25, type: bm25, budget: 5000}
  - {name: bert, label: monoBERT, type: monobert, model: castorini/monobert-large-msmarco, shard_size: 25, mem_mb: 8000}
  - {name: t5, label: monoT5, type: monot5, model: castorini/monot5-base-msmarco, shard_size: 25, mem_mb: 8000}
  - {name: llama2, label: RankLLaMA, type: rankllama, model: castorini/rankllama-v1-7b-lora-passage,
     datasets: [msmarco], precision: bfloat16, shard_size: 10, mem_mb: 64000}
sizes: [10, 20, 100]
explainers: [random, exs, ranklime, rankingshap, rankshap, query-terms, order-fit]
metrics: [fidelity, weighted_fidelity, preservation, deletion]
estimator: auto
queries: 250
budget: 250
shard_size: 125
seed: 0
