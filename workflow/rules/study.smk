# A kit's folder is named after its content, so a changed study never replaces the key of one that was sent out.
if STUDY in EXPERIMENT_ENTRIES:

    checkpoint design_study:
        """Who sees which set with which method. The kit's name is known only after this."""
        input:
            **experiment_inputs(STUDY),
        output:
            table=experiment_table(STUDY),
            design=f"{WORK}/study.json",
        log:
            f"{LOGS}/experiments/{STUDY}.log",
        conda:
            ENV
        resources:
            mem_mb=2000,
            runtime=15,
        params:
            settings=settings("experiment", lambda wildcards: experiment_settings(STUDY)),
            files=files,
        shell:
            stage("experiment")

    rule study_kit:
        """The key, and a page for each participant."""
        input:
            design=design_of_kit,
        output:
            key=f"{OUT}/study/{{study}}/key.json",
            pages=study_pages("{study}"),
        log:
            f"{LOGS}/study_kit/{{study}}.log",
        conda:
            ENV
        resources:
            mem_mb=2000,
            runtime=15,
        params:
            settings=settings("kit", lambda wildcards: {}),
            files=files,
        shell:
            stage("kit")
