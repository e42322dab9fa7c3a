rule data:
    """Draw a block of seeds from a scenario."""
    output:
        ".bakeoff/cache/data/{key}/{block}.rec",
    log:
        ".bakeoff/logs/data/{key}/{block}.log",
    priority: 2
    resources:
        **plan.resources,
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"


rule truth:
    """Work out a scenario's true average effects."""
    output:
        ".bakeoff/cache/truth/{key}/{block}.rec",
    log:
        ".bakeoff/logs/truth/{key}/{block}.log",
    resources:
        **plan.resources,
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"
