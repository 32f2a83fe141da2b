name: next-paper
beside: results/published/paper-claims
explainers:
  - {name: leave-one-out, type: "mine:leave_one_out", label: Leave one out}
metrics: ["mine:sparsity"]
only: {rankers: [bm25], datasets: [dl19], sizes: [10]}
