# `bakeoff run` applies this on top of any --profile. docs/caching.md gives the reasons.
__use_yte__: true
__definitions__: [import os]
scheduler: greedy
scheduler-subsample: ?8 * os.cpu_count()
nolock: true
drop-metadata: true
