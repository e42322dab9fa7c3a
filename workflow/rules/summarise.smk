rule summarise:
    """Make the study's tables and verdict."""
    input:
        plan.inputs("summarise"),
    output:
        plan.output("summarise"),
    log:
        plan.log("summarise"),
    resources:
        **plan.resources("summarise"),
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"
