for experiment_name in (name for name in EXPERIMENT_ENTRIES if name != STUDY):

    rule:
        name:
            f"experiment_{EXPERIMENTS[experiment_name].table}"
        input:
            **experiment_inputs(experiment_name),
        output:
            table=experiment_table(experiment_name),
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
