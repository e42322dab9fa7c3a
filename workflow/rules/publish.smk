rule publish:
    """Copy the study's tables, figures and report to results/<name>/."""
    input:
        tables=plan.published_from("summarise"),
        figures=plan.published_from("plot"),
        page=plan.published_from("report"),
        new_plan=plan.if_out_of_date,
    output:
        [update(path) for path in plan.published],
        touch(".bakeoff/runs/published"),
    log:
        ".bakeoff/logs/publish.log",
    retries: 0
    localrule: True
    params:
        command=plan.command,
    shell:
        "{params.command} publish --log {log:q}"


rule optional_result:
    """Stand for a table or figure that only some results call for, until they are known."""
    input:
        plan.after_publishing,
    output:
        update("results/{study}/{file}"),
    log:
        ".bakeoff/logs/optional_result/{study}/{file}.log",
    wildcard_constraints:
        study=plan.study_pattern,
        file=plan.result_pattern,
    retries: 0
    localrule: True
    params:
        command=plan.command,
    shell:
        "{params.command} require --file {wildcards.file:q} --log {log:q}"


ruleorder: publish > optional_result
