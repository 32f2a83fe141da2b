rule score:
    """Make the ranker calls that several explainers share."""
    input:
        unpack(lambda wildcards: game_inputs(wildcards.dataset, wildcards.ranker)),
    output:
        result=f"{WORK}/{{dataset}}/{{ranker}}/{{row}}/{{design}}.{{shard}}.npz",
    log:
        f"{LOGS}/score/{{dataset}}/{{ranker}}/{{row}}/{{design}}.{{shard}}.log",
    conda:
        ENV
    resources:
        gpu=lambda wildcards: gpus(wildcards.ranker),
        mem_mb=lambda wildcards: memory(wildcards.ranker),
        runtime=lambda wildcards: shard_minutes(wildcards),
    params:
        settings=settings(
            "score",
            lambda wildcards: of_shard(
                wildcards, {**PLAN.row_settings(row_of(wildcards)), "design": wildcards.design}
            ),
        ),
        files=files,
    shell:
        stage("score")


rule explain:
    """Explain one shard of queries with one method."""
    input:
        unpack(explain_inputs),
    output:
        result=f"{OUT}/attributions/{{dataset}}/{{ranker}}/{{row}}/{{explainer}}.{{shard}}.parquet",
    log:
        f"{LOGS}/explain/{{dataset}}/{{ranker}}/{{row}}/{{explainer}}.{{shard}}.log",
    conda:
        ENV
    resources:
        gpu=lambda wildcards: gpus(wildcards.ranker, explainer_loads_ranker(wildcards)),
        mem_mb=lambda wildcards: memory(wildcards.ranker, explainer_loads_ranker(wildcards)),
        runtime=lambda wildcards: shard_minutes(wildcards, PLAN.spends(wildcards.ranker, wildcards.explainer)),
    params:
        settings=settings(
            "explain",
            lambda wildcards: of_shard(wildcards, PLAN.explain_settings(row_of(wildcards), wildcards.explainer)),
        ),
        files=files,
    shell:
        stage("explain")


rule mask:
    """Score the held-out masks of `prediction`, which all explainers share."""
    input:
        unpack(lambda wildcards: game_inputs(wildcards.dataset, wildcards.ranker)),
    output:
        result=f"{WORK}/{{dataset}}/{{ranker}}/{{row}}/masks/{{shard}}.npz",
    log:
        f"{LOGS}/mask/{{dataset}}/{{ranker}}/{{row}}/{{shard}}.log",
    conda:
        ENV
    resources:
        gpu=lambda wildcards: gpus(wildcards.ranker),
        mem_mb=lambda wildcards: memory(wildcards.ranker),
        runtime=mask_minutes,
    params:
        settings=settings("mask", lambda wildcards: of_shard(wildcards, PLAN.list_settings(row_of(wildcards)))),
        files=files,
    shell:
        stage("mask")


rule evaluate:
    """Score one method's explanations, query by query."""
    input:
        unpack(evaluate_inputs),
    output:
        result=f"{WORK}/{{dataset}}/{{ranker}}/{{explainer}}.csv",
    log:
        f"{LOGS}/evaluate/{{dataset}}/{{ranker}}/{{explainer}}.log",
    conda:
        ENV
    resources:
        gpu=lambda wildcards: gpus(wildcards.ranker),
        mem_mb=lambda wildcards: memory(wildcards.ranker),
        runtime=evaluate_minutes,
    params:
        settings=settings("evaluate", evaluate_settings),
        files=files,
    shell:
        stage("evaluate")
