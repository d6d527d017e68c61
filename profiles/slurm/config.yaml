# Copy this folder to add your site's partition, account and limits. See docs/clusters.md.
executor: slurm
jobs: 50
latency-wait: 60
# For a job that is cancelled, times out or loses its node.
retries: 2
# On sbatch's command line, a `$` in a path would be expanded.
slurm-pass-command-as-script: true

# A cluster without SLURM's accounting has no accounts.
slurm-no-account: true

# Otherwise `--resources gpu=1` would mean one GPU job in the whole cluster.
set-resource-scopes:
  gpu: local

# Only `measure` and `pair` are submitted. Each asks for a node to itself, and for the time and memory
# that follow from the plan. A `slurm_extra`, `runtime` or `mem_mb` given here takes the place of that.
# default-resources:
#   slurm_partition: gpu
#   slurm_extra: "'--exclusive --threads-per-core=1 --constraint=h100'"
