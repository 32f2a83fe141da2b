# The published run: every explainer and metric, on public collections and small models, sized for two cores.
# In each row all explainers have one budget. docs/reproducing.md says what it costs.
name: paper-claims
datasets:
  - {name: dl19}
  - {name: dl20}
  - {name: time}
rankers:
  # Stability explains everything twice, so only three cheap rows have it.
  # That second seed also serves `verify`.
  - name: bm25
    type: bm25
    datasets: [dl19, dl20]
    sizes: [10]
    other_budgets: [50, 500]
    metrics: &with_stability [fidelity, weighted_fidelity, preservation, deletion, preservation_area, deletion_area,
                              prediction, prediction_tau, prediction_order, stability]
  - {name: bm25, type: bm25, datasets: [dl19], sizes: [20]}
  - {name: bm25, type: bm25, datasets: [dl19], sizes: [100], queries: 20}
  - {name: bm25, type: bm25, datasets: [time], sizes: [10], queries: 40}
  - name: tinybert
    type: cross-encoder
    model: cross-encoder/ms-marco-TinyBERT-L2-v2
    precision: float32
    datasets: [dl19]
    sizes: [10]
    budget: 250
    other_budgets: [50]
    metrics: *with_stability
  # One budget at all three sizes, since the claims about list size compare them.
  - &minilm
    name: minilm
    type: cross-encoder
    model: cross-encoder/ms-marco-MiniLM-L6-v2
    precision: float32
    datasets: [dl19]
    sizes: [10]
    queries: 14
    budget: 100
  - {<<: *minilm, sizes: [20], queries: 4}
  - {<<: *minilm, sizes: [100], queries: 2}
  - name: dense
    label: Dense MiniLM
    type: bi-encoder
    model: &dense_model sentence-transformers/all-MiniLM-L6-v2
    datasets: [dl19]
    sizes: [10]
    queries: 14
    budget: 100
  - name: hybrid
    label: BM25 + dense MiniLM
    type: stack
    signals: {bm25: bm25, dense: {type: bi-encoder, model: *dense_model}}
    combine: rrf
    datasets: [dl19]
    sizes: [10]
    queries: 14
    budget: 100
sizes: [10, 20, 100]
explainers:
  - random
  - exs
  - exs-public
  - ranklime
  - ranklime-public
  - {name: ranklime-repaired, type: ranklime-public, options: {repaired: true}}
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
metrics: [fidelity, weighted_fidelity, preservation, deletion, preservation_area, deletion_area,
          prediction, prediction_tau, prediction_order]
queries: 250
budget: 5000
shard_size: 100
seed: 0
experiments:
  - {name: axioms}
  - {name: grem}
  - {name: agreement, ranker: tinybert, dataset: dl19, size: 10}
  - {name: deepshap, ranker: tinybert, dataset: dl19, size: 10, queries: 20, budget: 17}
  - {name: randomisation, ranker: tinybert, dataset: dl19, size: 10, queries: 12, budget: 100}
  - {name: known-answers, ranker: tinybert, dataset: dl19, size: 10, queries: 12}
  - {name: sensitivity, ranker: bm25, dataset: dl19, size: 10}
  - {name: claims}
stand_ins: {msmarco: [dl19, dl20], robust04: time, bert: tinybert}
