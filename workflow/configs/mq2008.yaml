# Learning to rank, set up as in Heuss, de Rijke and Anand (SIGIR 2025): LambdaRank on fold 1 of MQ2008.
name: mq2008
datasets:
  - {name: mq2008}
rankers:
  - {name: lambdarank, type: lambdarank}
sizes: [200]  # more than any query has, so each list is whole
explainers: [random, rankingshap, rankshap]
metrics: [preservation, deletion]
queries: 156
budget: 100  # for each background row
shard_size: 78
