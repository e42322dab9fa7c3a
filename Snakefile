# Bakeoff's workflow. The study is config.yaml, or the one file given with --configfile.

from bakeoff.running.rules import Rules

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


rule publish:
    """Copy this run's tables, figures and report to results/<name>/. It always runs."""
    default_target: True
    input:
        plan.targets,
    log:
        plan.publish_log,
    retries: 0
    localrule: True
    params:
        command=plan.command,
    shell:
        "{params.command} --log {log:q}"


onstart:
    plan.started()


onerror:
    plan.failed()
