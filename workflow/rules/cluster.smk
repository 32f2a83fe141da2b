def only_with_a_gpu(gpu_model, gpu):
    """SLURM's plug-in asks for GPUs wherever it finds a `gpu_model`, even as `a100:0`."""

    def of_job(wildcards, **context):
        has_gpu = gpu is not None and gpu.evaluate(wildcards, **context).value
        return gpu_model.evaluate(wildcards, **context).value if has_gpu else None

    return of_job


# This comes after all rules, since a profile can give any of them a `gpu_model`.
for each_rule in workflow.rules:
    requests = dict(each_rule.resources.items())
    if "gpu_model" in requests:
        each_rule.resources["gpu_model"] = only_with_a_gpu(requests["gpu_model"], requests.get("gpu"))
