rule summarise:
    """Make the study's tables and verdict."""
    input:
        scores=plan.inputs_from("score"),
        selections=plan.inputs_from("select"),
        explanations=plan.inputs_from("explain"),
        fits=plan.inputs_from("fit"),
        rows=plan.inputs_from("data"),
        truth=plan.inputs_from("truth"),
    output:
        ".bakeoff/cache/summarise/{key}/{block}.rec",
    log:
        ".bakeoff/logs/summarise/{key}/{block}.log",
    resources:
        **plan.resources,
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"
