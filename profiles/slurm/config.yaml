# One SLURM job for each block of seeds. Rules work out their own memory and time.
executor: slurm
jobs: 200
retries: 2 # each attempt asks for twice the memory and time
latency-wait: 60
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
