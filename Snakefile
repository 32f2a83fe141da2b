from snakemake.utils import min_version

min_version("9.10")


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/rank.smk"
include: "workflow/rules/explain.smk"
include: "workflow/rules/experiments.smk"
include: "workflow/rules/study.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        rules.tabulate.output,
        rules.plot.output,
        experiment_tables(),
        kit_files,
        rules.report.output if "claims" in EXPERIMENT_ENTRIES else [],


include: "workflow/rules/cluster.smk"
