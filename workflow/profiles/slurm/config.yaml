# Each rule states its memory, time and GPUs. Add your site's account and partitions to a copy of this folder:
#   default-resources: {slurm_account: my-lab, slurm_partition: cpu}
#   set-resources: {score: &gpu {slurm_partition: gpu}, rerank: *gpu, explain: *gpu, mask: *gpu, evaluate: *gpu}
# A gpu_model among the default resources reaches only the jobs that use a GPU.
executor: slurm
jobs: 100
cores: 400
local-cores: 1
scheduler: greedy
keep-going: true
retries: 1
latency-wait: 60
resources: [downloads=1]
set-threads: [score=2]
