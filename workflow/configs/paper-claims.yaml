# The paper's claims on public collections and small models.
# docs/reproducing.md says what it costs.
name: paper-claims
datasets:
  - {name: dl19}
  - {name: dl20}
  - {name: time}
rankers:
  - {name: bm25, type: bm25, sizes: [10], metrics: &all [fidelity, weighted_fidelity, preservation, deletion,
     preservation_area, deletion_area, prediction, prediction_tau, prediction_order, stability], other_budgets: [50, 500]}
  - {name: bm25, type: bm25, sizes: [20, 100]}
  - &tinybert
    name: tinybert
    type: cross-encoder
    model: cross-encoder/ms-marco-TinyBERT-L2-v2
    precision: float32
    budget: 500
    shard_size: 28
    datasets: [dl19, dl20]
    sizes: [20]
  - {<<: *tinybert, sizes: [10], metrics: *all, other_budgets: [50, 150]}
  - {<<: *tinybert, sizes: [100], queries: 20, shard_size: 5}
  - {<<: *tinybert, sizes: [10], datasets: [time], shard_size: 14}
  - {<<: *tinybert, sizes: [5], datasets: [dl19], queries: 10}
  - &small
    name: minilm
    type: cross-encoder
    model: cross-encoder/ms-marco-MiniLM-L6-v2
    precision: float32
    budget: 1000
    shard_size: 22
    datasets: [dl19]
    sizes: [10]
  - {<<: *small, name: flan-t5-small, type: prompted, model: google/flan-t5-small, queries: 24, shard_size: 8}
  - {<<: *small, name: smollm2-135m, label: SmolLM2-135M, type: prompted, model: HuggingFaceTB/SmolLM2-135M-Instruct, queries: 12, shard_size: 4}
sizes: [10, 20, 100]
explainers:
  - random
  - exs
  - {name: exs-public, rankers: &quick [bm25, tinybert]}
  - ranklime
  - {name: ranklime-public, rankers: *quick}
  - {name: ranklime-repaired, type: ranklime-public, options: {repaired: true}, rankers: *quick}
  - {name: rankingshap-kernel, type: rankingshap, estimator: kernel}
  - rankingshap
  - {name: rankshap-kernel, type: rankshap, estimator: kernel}
  - rankshap
  - occlusion
  - greedy
  - pointwise-shap
  - deepshap
  - integrated-gradients
  - query-terms
  - order-fit
metrics: [fidelity, weighted_fidelity, preservation, deletion, preservation_area, deletion_area, prediction]
queries: 250
budget: 5000
shard_size: 100
seed: 0
experiments:
  - {name: axioms}
  - {name: grem}
  - {name: agreement, ranker: tinybert, dataset: dl19, size: 10}
  - {name: deepshap, ranker: tinybert, dataset: dl19, size: 10, budget: 17}
  - {name: randomisation, ranker: tinybert, dataset: dl19, size: 10, queries: 15, budget: 250}
  - {name: known-answers, ranker: tinybert, dataset: dl19, size: 10, queries: 20}
  - {name: sensitivity, ranker: bm25, dataset: dl19, size: 10}
  - {name: study, ranker: tinybert, dataset: dl19, size: 5}
  - {name: claims}
stand_ins: {msmarco: [dl19, dl20], robust04: time, bert: tinybert, t5: flan-t5-small, llama2: smollm2-135m}
