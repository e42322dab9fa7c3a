rule plot:
    """Draw the figures."""
    input:
        tables=plan.inputs_from("summarise"),
        explanations=plan.inputs_from("explain"),
        fits=plan.inputs_from("fit"),
        rows=plan.inputs_from("data"),
        truth=plan.inputs_from("truth"),
    output:
        ".bakeoff/cache/plot/{key}/{block}.rec",
    log:
        ".bakeoff/logs/plot/{key}/{block}.log",
    threads: 4
    resources:
        **plan.resources,
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q} --threads {threads}"


rule report:
    """Write report.html."""
    input:
        tables=plan.inputs_from("summarise"),
        figures=plan.inputs_from("plot"),
    output:
        ".bakeoff/cache/report/{key}/{block}.rec",
    log:
        ".bakeoff/logs/report/{key}/{block}.log",
    resources:
        **plan.resources,
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"
