rule data:
    """Draw a block of seeds from a scenario."""
    input:
        plan.inputs("data"),
    output:
        plan.output("data"),
    log:
        plan.log("data"),
    priority: 2
    resources:
        **plan.resources("data"),
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"


rule truth:
    """Work out a scenario's true average effects."""
    input:
        plan.inputs("truth"),
    output:
        plan.output("truth"),
    log:
        plan.log("truth"),
    resources:
        **plan.resources("truth"),
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"
