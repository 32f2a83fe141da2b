name: first
rankers:
  - {name: bm25, type: bm25}
sizes: [10]
budget: 500
metrics: [fidelity, deletion, prediction]
explainers:
  - {name: leave-one-out, type: "mine:leave_one_out", label: Leave one out}
  - rankshap
  - random
  - order-fit
