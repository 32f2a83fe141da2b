# This comes after all rules, since a profile can give any of them a `gpu_model`.
for each_rule in workflow.rules:
    requests = dict(each_rule.resources.items())
    if "gpu_model" in requests:
        each_rule.resources["gpu_model"] = only_with_a_gpu(requests["gpu_model"], requests.get("gpu"))
