other_budgets: []
estimator: auto
metrics: [fidelity, weighted_fidelity, preservation, deletion, preservation_area,
  deletion_area, prediction, prediction_tau, prediction_order, stability]
analyzer: words
mask_query: true
measure: ndcg
relevance: scores
depth: 100
shard_size: 50
experiments:
- {name: claims}
stand_ins: {msmarco: dl19, bert: tinybert}
only: {}
name: laptop
datasets:
- {name: dl19}
- {name: dl20}
rankers:
- name: bm25
  type: bm25
  datasets: [dl19]
  budget: 5000
  other_budgets: [500]
- name: bm25
  type: bm25
  datasets: [dl20]
  sizes: []
- name: tinybert
  type: cross-encoder
  model: cross-encoder/ms-marco-TinyBERT-L2-v2
  precision: float32
  datasets: [dl19]
  budget: 100
sizes: [10]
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
