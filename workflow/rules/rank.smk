rule retrieve:
    """Draw the queries, and take their candidates from the run or from BM25."""
    input:
        unpack(lambda wildcards: collection(wildcards.dataset) | lucene_index(wildcards.dataset)),
    output:
        result=f"{WORK}/{{dataset}}/candidates-{{queries}}x{{depth}}.json",
    log:
        f"{LOGS}/retrieve/{{dataset}}-{{queries}}x{{depth}}.log",
    conda:
        ENV
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        settings=settings(
            "retrieve",
            lambda wildcards: {
                "dataset": PLAN.datasets[wildcards.dataset],
                "seed": PLAN.config["seed"],
                "queries": int(wildcards.queries),
                "depth": int(wildcards.depth),
            },
        ),
        files=files,
    shell:
        stage("retrieve")


rule train:
    """Train LambdaRank on feature vectors."""
    input:
        unpack(lambda wildcards: collection(wildcards.dataset)),
    output:
        result=f"{WORK}/{{dataset}}/{{ranker}}/model.txt",
    log:
        f"{LOGS}/train/{{dataset}}/{{ranker}}.log",
    conda:
        ENV
    resources:
        mem_mb=4000,
        runtime=60,
    params:
        settings=settings("train", lambda wildcards: PLAN.game_settings(wildcards.dataset, wildcards.ranker)),
        files=files,
    shell:
        stage("train")


rule rerank:
    """Order the candidates by the ranker, and measure its nDCG@10."""
    input:
        unpack(rerank_inputs),
    output:
        lists=f"{WORK}/{{dataset}}/{{ranker}}/lists.json",
        quality=f"{WORK}/{{dataset}}/{{ranker}}/quality.json",
        trec=f"{OUT}/lists/{{dataset}}/{{ranker}}.txt",
    log:
        f"{LOGS}/rerank/{{dataset}}/{{ranker}}.log",
    conda:
        ENV
    resources:
        gpu=lambda wildcards: gpus(wildcards.ranker),
        mem_mb=lambda wildcards: memory(wildcards.ranker),
        runtime=rerank_minutes,
    params:
        settings=settings("rerank", rerank_settings),
        files=files,
    shell:
        stage("rerank")
