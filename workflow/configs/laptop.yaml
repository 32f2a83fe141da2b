# The laptop reproduction: every explainer and metric on the top 10 of TREC DL 2019.
# docs/reproducing.md says what it costs.
name: laptop
datasets:
  - {name: dl19}
  - {name: dl20}
rankers:
  - {name: bm25, type: bm25, datasets: [dl19], budget: 5000, other_budgets: [500]}
  - {name: bm25, type: bm25, datasets: [dl20], sizes: []}  # only its nDCG@10
  - name: tinybert
    type: cross-encoder
    model: cross-encoder/ms-marco-TinyBERT-L2-v2
    precision: float32
    datasets: [dl19]
    budget: 100
sizes: [10]
explainers:
  - random
  - exs
  - exs-public
  - ranklime
  - ranklime-public
  - {name: ranklime-repaired, type: ranklime-public, options: {repaired: true}}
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
          prediction, prediction_tau, prediction_order, stability]
stand_ins: {msmarco: dl19, bert: tinybert}
experiments:
  - {name: claims}
