# Snakemake applies this to every run, on top of any --profile. docs/caching.md gives the reasons.
rerun-triggers: [mtime]
scheduler: greedy
nolock: true
ignore-incomplete: true
drop-metadata: true
