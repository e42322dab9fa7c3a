rule score:
    """Compute the metrics of one model on a block of seeds."""
    input:
        plan.inputs("score"),
    output:
        plan.output("score"),
    log:
        plan.log("score"),
    resources:
        **plan.resources("score"),
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"
