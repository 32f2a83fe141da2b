localrules:
    download,
    install_lucene,
    model,


rule download:
    """Fetch a collection on the machine that has the network."""
    input:
        data=lambda wildcards: dataset_files(wildcards.dataset),
    output:
        result=f"{WORK}/{{dataset}}/download.done",
    log:
        f"{LOGS}/download/{{dataset}}.log",
    conda:
        ENV
    resources:
        mem_mb=2000,
        runtime=120,
        downloads=1,
    params:
        settings=settings("download", lambda wildcards: {"dataset": PLAN.datasets[wildcards.dataset]}),
        files=files,
    shell:
        stage("download")


rule docstore:
    """Build the store that looks documents up by id, once, before any job wants it."""
    input:
        downloaded=f"{WORK}/{{dataset}}/download.done",
    output:
        result=f"{WORK}/{{dataset}}/docstore.done",
    log:
        f"{LOGS}/docstore/{{dataset}}.log",
    conda:
        ENV
    resources:
        mem_mb=4000,
        runtime=120,
        downloads=1,
    params:
        settings=settings("docstore", lambda wildcards: {"dataset": PLAN.datasets[wildcards.dataset]}),
        files=files,
    shell:
        stage("docstore")


rule install_lucene:
    """Add Pyserini and Java to the environment that ./run made. Any other environment is left as it is."""
    output:
        touch(f"{WORK}/lucene.done"),
    log:
        f"{LOGS}/install_lucene.log",
    conda:
        ENV
    shell:
        'if [ -n "${{RANKSHAP_RUN:-}}" ]; then "$RANKSHAP_RUN" setup lucene; fi 2>&1 | tee {log:q}'


rule index:
    """Index a collection with Pyserini."""
    input:
        unpack(lambda wildcards: collection(wildcards.dataset)),
        java=f"{WORK}/lucene.done",
    output:
        result=directory(f"{WORK}/{{dataset}}/index"),
    log:
        f"{LOGS}/index/{{dataset}}.log",
    conda:
        ENV
    threads: 4
    resources:
        mem_mb=4000,
        runtime=240,
    params:
        settings=settings("index", lambda wildcards: {"dataset": PLAN.datasets[wildcards.dataset]}),
        files=files,
    shell:
        stage("index")


rule model:
    """Download a ranker's models once, without loading them."""
    output:
        result=f"{WORK}/models/{{ranker}}.json",
    log:
        f"{LOGS}/model/{{ranker}}.log",
    conda:
        ENV
    resources:
        mem_mb=2000,
        runtime=60,
    params:
        settings=settings("model", lambda wildcards: {"ranker": PLAN.rankers[wildcards.ranker]}),
        files=files,
    shell:
        stage("model")
