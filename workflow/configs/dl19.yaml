# The seven explainers on the MS MARCO passages of TREC DL 2019, on a laptop.
name: dl19
datasets:
  - {name: dl19}
metrics: [fidelity, weighted_fidelity, preservation, deletion]
