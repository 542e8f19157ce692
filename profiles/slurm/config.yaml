# snakemake --profile profiles/slurm. Edit the account and the two partitions; see docs/workflow.md.
default-resources:
  # slurm_account: my-project # unset takes your default account
  slurm_partition: cpu
set-resources:
  train: # also searches and mitigations; with `device: cpu`, no job asks for a GPU
    slurm_partition: gpu
    gpu: 1

executor: slurm
jobs: 50
retries: 2 # each with twice the memory and time
latency-wait: 60
