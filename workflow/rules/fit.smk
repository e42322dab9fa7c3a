rule compile:
    """Install CmdStan if need be, and compile a program. Local, since nodes may lack a network."""
    output:
        ".bakeoff/cache/compile/{key}/{block}.rec",
    log:
        ".bakeoff/logs/compile/{key}/{block}.log",
    priority: 3
    localrule: True
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"


rule fit:
    """Fit one model to a block of seeds, and predict the held-out rows."""
    input:
        rows=plan.inputs_from("data"),
        programs=plan.inputs_from("compile"),
        shared_fits=plan.inputs_from("fit"),
    output:
        ".bakeoff/cache/fit/{key}/{block}.rec",
    log:
        ".bakeoff/logs/fit/{key}/{block}.log",
    priority: plan.priority
    resources:
        **plan.resources,
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q} --retries-left {resources.retries_left}"
