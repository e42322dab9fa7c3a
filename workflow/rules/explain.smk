rule explain:
    """Compute Shapley values of one model's cached fits."""
    input:
        plan.inputs("explain"),
    output:
        plan.output("explain"),
    log:
        plan.log("explain"),
    priority: 2
    resources:
        **plan.resources("explain"),
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"
