rule compile:
    """Install CmdStan if need be, and compile a program. Local, since nodes may lack a network."""
    input:
        plan.inputs("compile"),
    output:
        plan.output("compile"),
    log:
        plan.log("compile"),
    priority: 3
    localrule: True
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q}"


rule fit:
    """Fit one model to a block of seeds, and predict the held-out rows."""
    input:
        plan.inputs("fit"),
    output:
        plan.output("fit"),
    log:
        plan.log("fit"),
    priority: plan.priority("fit")
    resources:
        **plan.resources("fit"),
    params:
        command=plan.command,
    shell:
        "{params.command} {output:q} --log {log:q} --retries-left {resources.retries_left}"
