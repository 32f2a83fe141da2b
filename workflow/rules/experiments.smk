for experiment_name in EXPERIMENT_ENTRIES:

    rule:
        name:
            f"experiment_{EXPERIMENTS[experiment_name].table}"
        input:
            **experiment_inputs(experiment_name),
        output:
            table=f"{OUT}/tables/{EXPERIMENTS[experiment_name].table}.csv",
        log:
            f"{LOGS}/experiments/{experiment_name}.log",
        conda:
            ENV
        resources:
            gpu=gpus(experiment_ranker(experiment_name)),
            mem_mb=memory(experiment_ranker(experiment_name)),
            runtime=240,
        params:
            settings=settings("experiment", lambda wildcards, name=experiment_name: experiment_settings(name)),
            files=files,
        shell:
            stage("experiment")
