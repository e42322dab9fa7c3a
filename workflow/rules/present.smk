rule plot:
    """Draw the figures."""
    input:
        plan.inputs("plot"),
    output:
        plan.output("plot"),
    log:
        plan.log("plot"),
    threads: 4
    resources:
        **plan.resources("plot"),
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q} --threads {threads}"


rule report:
    """Write report.html."""
    input:
        plan.inputs("report"),
    output:
        plan.output("report"),
    log:
        plan.log("report"),
    resources:
        **plan.resources("report"),
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"
