# Snakemake applies this to every run, on top of any --profile. docs/caching.md gives the reasons.
__use_yte__: true
__definitions__: [import os]
rerun-triggers: [mtime]
scheduler: greedy
scheduler-subsample: ?8 * os.cpu_count()
nolock: true
ignore-incomplete: true
rerun-incomplete: true
drop-metadata: true
