rule select:
    """Choose a model inside the training folds, and value it on the held-out fold."""
    input:
        predictions=plan.inputs_from("fit"),
        rows=plan.inputs_from("data"),
    output:
        ".bakeoff/cache/select/{key}/{block}.rec",
    log:
        ".bakeoff/logs/select/{key}/{block}.log",
    resources:
        **plan.resources,
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"
