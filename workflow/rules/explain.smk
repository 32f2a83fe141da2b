rule score:
    """Make the ranker calls that several explainers share."""
    input:
        unpack(lambda wildcards: game_inputs(wildcards.dataset, wildcards.ranker)),
    output:
        result=f"{WORK}/{{dataset}}/{{ranker}}/top{{size}}/{{design}}.{{shard}}.npz",
    log:
        f"{LOGS}/score/{{dataset}}/{{ranker}}/top{{size}}/{{design}}.{{shard}}.log",
    conda:
        ENV
    resources:
        gpu=lambda wildcards: gpus(wildcards.ranker),
        mem_mb=lambda wildcards: memory(wildcards.ranker),
        runtime=lambda wildcards: shard_minutes(wildcards),
    params:
        settings=settings("score", lambda wildcards: {**shard_settings(wildcards), "design": wildcards.design}),
        files=files,
    shell:
        stage("score")


rule explain:
    """Explain one shard of queries with one method."""
    input:
        unpack(explain_inputs),
    output:
        result=f"{OUT}/attributions/{{dataset}}/{{ranker}}/top{{size}}/{{explainer}}.{{shard}}.parquet",
    log:
        f"{LOGS}/explain/{{dataset}}/{{ranker}}/top{{size}}/{{explainer}}.{{shard}}.log",
    conda:
        ENV
    resources:
        gpu=lambda wildcards: gpus(wildcards.ranker, explainer_loads_ranker(wildcards)),
        mem_mb=lambda wildcards: memory(wildcards.ranker, explainer_loads_ranker(wildcards)),
        runtime=lambda wildcards: shard_minutes(wildcards, PLAN.spends(wildcards.ranker, wildcards.explainer)),
    params:
        settings=settings(
            "explain",
            lambda wildcards: {**shard_settings(wildcards), "explainer": PLAN.explainer_settings(wildcards.explainer)},
        ),
        files=files,
    shell:
        stage("explain")


rule evaluate:
    """Score one method's explanations, query by query."""
    input:
        unpack(lambda wildcards: game_inputs(wildcards.dataset, wildcards.ranker)),
        attributions=lambda wildcards: attribution_files(
            PLAN.rows_of(wildcards.dataset, wildcards.ranker), [wildcards.explainer]
        ),
    output:
        result=f"{WORK}/{{dataset}}/{{ranker}}/{{explainer}}.csv",
    log:
        f"{LOGS}/evaluate/{{dataset}}/{{ranker}}/{{explainer}}.log",
    conda:
        ENV
    resources:
        gpu=lambda wildcards: gpus(wildcards.ranker),
        mem_mb=lambda wildcards: memory(wildcards.ranker),
        runtime=lambda wildcards: minutes(wildcards.ranker, 2000 * PLAN.draw(wildcards.dataset, wildcards.ranker)[0]),
    params:
        settings=settings("evaluate", evaluate_settings),
        files=files,
    shell:
        stage("evaluate")
