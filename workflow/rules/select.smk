rule select:
    """Choose a model inside the training folds, and value it on the held-out fold."""
    input:
        plan.inputs("select"),
    output:
        plan.output("select"),
    log:
        plan.log("select"),
    resources:
        **plan.resources("select"),
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"
