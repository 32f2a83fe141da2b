FIRST_ROW = next(iter(PLAN.rows.values()))


rule tabulate:
    """The tables, with bootstrap intervals and paired tests over queries."""
    input:
        scores=[f"{WORK}/{dataset}/{ranker}/{explainer}.csv" for dataset, ranker, explainer in EVALUATIONS],
        quality=[f"{WORK}/{dataset}/{ranker}/quality.json" for dataset, ranker in PLAN.pairings],
        published_per_query=published_scores(MAIN_SCORES),
        published_other_budgets=published_scores(OTHER_SCORES),
    output:
        summary=report(f"{OUT}/tables/fidelity.csv", category="Tables"),
        typeset_summary=typeset("fidelity"),
        tests=report(f"{OUT}/tables/tests.csv", category="Tables"),
        typeset_tests=typeset("tests"),
        typeset_paper=typeset("paper"),
        per_query=f"{OUT}/tables/{MAIN_SCORES}",
        other_budgets=f"{OUT}/tables/{OTHER_SCORES}",
        budgets=report(f"{OUT}/tables/budgets.csv", category="Tables"),
        cost=report(f"{OUT}/tables/cost.csv", category="Tables"),
        seeds=f"{OUT}/tables/seeds.csv",
        skipped=f"{OUT}/tables/skipped.csv",
        rankers=report(f"{OUT}/tables/rankers.csv", category="Tables"),
        config=f"{OUT}/config.yaml",
        provenance=f"{OUT}/provenance.json",
    log:
        f"{LOGS}/tabulate.log",
    conda:
        ENV
    resources:
        mem_mb=4000,
        runtime=30,
    params:
        settings=settings("tabulate", lambda wildcards: tabulate_settings(PLAN)),
        files=files,
    shell:
        stage("tabulate")


rule plot:
    """The figures for which the run has something to show. One query's attributions come from the grid's first row."""
    input:
        summary=rules.tabulate.output.summary,
        budgets=rules.tabulate.output.budgets,
        config=rules.tabulate.output.config,
        lists=game_inputs(FIRST_ROW.dataset, FIRST_ROW.ranker)["lists"],
        attributions=[attribution_files([FIRST_ROW], [name])[0] for name in PLAN.explainers_in(FIRST_ROW)],
    output:
        result=report(directory(f"{OUT}/figures"), patterns=["{name}.png"], category="Figures"),
    log:
        f"{LOGS}/plot.log",
    conda:
        ENV
    resources:
        mem_mb=2000,
        runtime=15,
    params:
        settings=settings("plot", lambda wildcards: {}),
        files=files,
    shell:
        stage("plot")


rule report:
    """The answers, and the tables and figures that they rest on, as one page."""
    input:
        tables=rules.tabulate.output,
        experiments=experiment_tables(),
        figures=rules.plot.output.result,
    output:
        result=f"{OUT}/report.html",
    log:
        f"{LOGS}/report.log",
    conda:
        ENV
    resources:
        mem_mb=2000,
        runtime=15,
    params:
        settings=settings("report", lambda wildcards: {}),
        files=files,
    shell:
        stage("report")
