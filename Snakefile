# Bakeoff's workflow. The study is config.yaml, or the one file given with --configfile.
# Another Snakefile can include this one as `bakeoff.SNAKEFILE`.
#
# A {key} is the hash of all that determines an output, and a {block} is a range of seeds.
# `plan.inputs_from("data")` gives the outputs of the rule `data` that one job reads.

from bakeoff.execution.running.rules import Rules

plan = Rules(workflow)


envvars:
    "BAKEOFF_RUN",


include: "workflow/rules/data.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/select.smk"
include: "workflow/rules/explain.smk"
include: "workflow/rules/summarise.smk"
include: "workflow/rules/present.smk"
include: "workflow/rules/publish.smk"


rule study:
    """Publish the study, then fail if a model failed on every seed."""
    default_target: True
    input:
        ".bakeoff/runs/published",
    output:
        touch(".bakeoff/runs/finished"),
    log:
        ".bakeoff/logs/study.log",
    retries: 0
    localrule: True
    params:
        command=plan.command,
    shell:
        "{params.command} finish --log {log:q}"
