rule explain:
    """Compute Shapley values of one model's cached fits."""
    input:
        fits=plan.inputs_from("fit"),
        rows=plan.inputs_from("data"),
    output:
        ".bakeoff/cache/explain/{key}/{block}.rec",
    log:
        ".bakeoff/logs/explain/{key}/{block}.log",
    priority: 2
    resources:
        **plan.resources,
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"
