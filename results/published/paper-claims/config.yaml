other_budgets: []
estimator: auto
metrics: [fidelity, weighted_fidelity, preservation, deletion, preservation_area,
  deletion_area, prediction, prediction_tau, prediction_order]
analyzer: words
mask_query: true
measure: ndcg
relevance: scores
depth: 100
shard_size: 100
experiments:
- {name: axioms}
- {name: grem}
- {name: agreement, ranker: tinybert, dataset: dl19, size: 10}
- {name: deepshap, ranker: tinybert, dataset: dl19, size: 10, queries: 20, budget: 17}
- {name: randomisation, ranker: tinybert, dataset: dl19, size: 10, queries: 12, budget: 100}
- {name: known-answers, ranker: tinybert, dataset: dl19, size: 10, queries: 12}
- {name: sensitivity, ranker: bm25, dataset: dl19, size: 10}
- {name: claims}
stand_ins:
  msmarco: [dl19, dl20]
  robust04: time
  bert: tinybert
only: {}
name: paper-claims
datasets:
- {name: dl19}
- {name: dl20}
- {name: time}
rankers:
- name: bm25
  type: bm25
  datasets: [dl19, dl20]
  sizes: [10]
  other_budgets: [50, 500]
  metrics: [fidelity, weighted_fidelity, preservation, deletion, preservation_area,
    deletion_area, prediction, prediction_tau, prediction_order, stability]
- name: bm25
  type: bm25
  datasets: [dl19]
  sizes: [20]
- name: bm25
  type: bm25
  datasets: [dl19]
  sizes: [100]
  queries: 20
- name: bm25
  type: bm25
  datasets: [time]
  sizes: [10]
  queries: 40
- name: tinybert
  type: cross-encoder
  model: cross-encoder/ms-marco-TinyBERT-L2-v2
  precision: float32
  datasets: [dl19]
  sizes: [10]
  budget: 250
  other_budgets: [50]
  metrics: [fidelity, weighted_fidelity, preservation, deletion, preservation_area,
    deletion_area, prediction, prediction_tau, prediction_order, stability]
- name: minilm
  type: cross-encoder
  model: cross-encoder/ms-marco-MiniLM-L6-v2
  precision: float32
  datasets: [dl19]
  sizes: [10]
  queries: 14
  budget: 100
- name: minilm
  type: cross-encoder
  model: cross-encoder/ms-marco-MiniLM-L6-v2
  precision: float32
  datasets: [dl19]
  sizes: [20]
  queries: 4
  budget: 100
- name: minilm
  type: cross-encoder
  model: cross-encoder/ms-marco-MiniLM-L6-v2
  precision: float32
  datasets: [dl19]
  sizes: [100]
  queries: 2
  budget: 100
- name: dense
  label: Dense MiniLM
  type: bi-encoder
  model: sentence-transformers/all-MiniLM-L6-v2
  datasets: [dl19]
  sizes: [10]
  queries: 14
  budget: 100
- name: hybrid
  label: BM25 + dense MiniLM
  type: stack
  signals:
    bm25: bm25
    dense: {type: bi-encoder, model: sentence-transformers/all-MiniLM-L6-v2}
  combine: rrf
  datasets: [dl19]
  sizes: [10]
  queries: 14
  budget: 100
sizes: [10, 20, 100]
explainers:
- type: random
  estimator: auto
  options: {}
  name: random
- type: exs
  estimator: auto
  options: {}
  name: exs
- type: exs-public
  estimator: auto
  options: {}
  name: exs-public
- type: ranklime
  estimator: auto
  options: {}
  name: ranklime
- type: ranklime-public
  estimator: auto
  options: {}
  name: ranklime-public
- type: ranklime-public
  estimator: auto
  options: {repaired: true}
  name: ranklime-repaired
- type: rankingshap
  estimator: kernel
  options: {}
  name: rankingshap-kernel
- type: rankingshap
  estimator: auto
  options: {}
  name: rankingshap
- type: rankshap
  estimator: kernel
  options: {}
  name: rankshap-kernel
- type: rankshap
  estimator: auto
  options: {}
  name: rankshap
- type: occlusion
  estimator: auto
  options: {}
  name: occlusion
- type: greedy
  estimator: auto
  options: {}
  name: greedy
- type: pointwise-shap
  estimator: auto
  options: {}
  name: pointwise-shap
- type: deepshap
  estimator: auto
  options: {}
  name: deepshap
- type: integrated-gradients
  estimator: auto
  options: {}
  name: integrated-gradients
- type: query-terms
  estimator: auto
  options: {}
  name: query-terms
- type: order-fit
  estimator: auto
  options: {}
  name: order-fit
queries: 250
budget: 5000
seed: 0
