rule score:
    """Compute the metrics of one model on a block of seeds."""
    input:
        predictions=plan.inputs_from("fit"),
        rows=plan.inputs_from("data"),
        truth=plan.inputs_from("truth"),
    output:
        ".bakeoff/cache/score/{key}/{block}.rec",
    log:
        ".bakeoff/logs/score/{key}/{block}.log",
    resources:
        **plan.resources,
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"
