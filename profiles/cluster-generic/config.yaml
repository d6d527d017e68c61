# For any scheduler: copy this folder, and put its commands in place of these three, which are
# SLURM's. See docs/clusters.md.
executor: cluster-generic
jobs: 50
latency-wait: 60
# For a job that is cancelled, times out or loses its node.
retries: 2

# Is given the job's script, and prints the job's id. It must ask for a node alone.
cluster-generic-submit-cmd: >-
  sbatch --parsable --exclusive --output=/dev/null --cpus-per-task={threads} --threads-per-core=1
  --gres=gpu:{resources.gpu} --time={resources.runtime} --mem={resources.mem_mb}

# Is given that id, and prints success, failed or running. Snakemake takes 255 characters.
cluster-generic-status-cmd: >-
  sh -c 'case $(squeue --noheader --states=all --format=%T --jobs=$1 2>&1) in
  COMPLETED) echo success;;
  *FAIL*|CANCELLED|TIMEOUT|OUT_OF*|DEADLINE|PREEMPTED|*Invalid*) echo failed;;
  *) echo running;; esac' status

cluster-generic-cancel-cmd: scancel

# Otherwise `--resources gpu=1` would mean one GPU job in the whole cluster.
set-resource-scopes:
  gpu: local
