rule world:
    """Learn from a file how to draw rows like its own, with known effects."""
    output:
        ".bakeoff/cache/world/{key}/{block}.rec",
    log:
        ".bakeoff/logs/world/{key}/{block}.log",
    priority: 3
    resources:
        **plan.resources,
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"


rule data:
    """Draw a block of seeds from a scenario."""
    input:
        world=plan.inputs_from("world"),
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
    input:
        world=plan.inputs_from("world"),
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
