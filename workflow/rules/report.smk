rule tabulate:
    """The tables, with bootstrap intervals over queries."""
    input:
        scores=[
            f"{WORK}/{dataset}/{ranker}/{name}.csv"
            for dataset, ranker in PLAN.pairings
            for name in PLAN.explainers_of(ranker)
        ],
        quality=[f"{WORK}/{dataset}/{ranker}/quality.json" for dataset, ranker in PLAN.pairings],
    output:
        summary=report(f"{OUT}/tables/fidelity.csv", category="Tables"),
        markdown=f"{OUT}/tables/fidelity.md",
        latex=f"{OUT}/tables/fidelity.tex",
        per_query=f"{OUT}/tables/per_query.csv",
        cost=report(f"{OUT}/tables/cost.csv", category="Tables"),
        rankers=report(f"{OUT}/tables/rankers.csv", category="Tables"),
        config=f"{OUT}/config.yaml",
        provenance=f"{OUT}/provenance.json",
    log:
        f"{LOGS}/tabulate.log",
    conda:
        ENV
    resources:
        mem_mb=4000,
        runtime=15,
    params:
        settings=settings("tabulate", lambda wildcards: {"config": PLAN.config}),
        files=files,
    shell:
        stage("tabulate")


rule plot:
    """The figures. One query's attributions come from the first row of the grid."""
    input:
        summary=rules.tabulate.output.summary,
        lists=game_inputs(*PLAN.pairings[0])["lists"],
        attributions=attribution_files([next(iter(PLAN.rows.values()))], PLAN.explainers_of(PLAN.pairings[0][1])),
    output:
        **{
            name: [report(f"{OUT}/figures/{name}.png", category="Figures"), f"{OUT}/figures/{name}.pdf"]
            for name in FIGURES
        },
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
    """One page with the ledger of claims, the tables beside the paper's, and the figures."""
    input:
        summary=rules.tabulate.output.summary,
        per_query=rules.tabulate.output.per_query,
        rankers=rules.tabulate.output.rankers,
        tables=experiment_tables(),
        figures=[f"{OUT}/figures/{name}.png" for name in FIGURES],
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
        settings=settings(
            "report",
            lambda wildcards: {
                "name": PLAN.config["name"],
                "stand_ins": EXPERIMENT_ENTRIES["claims"]["options"].get("stand_ins", {}),
            },
        ),
        files=files,
    shell:
        stage("report")
