"""The workflow's plan and stages, the experiments, and publishing."""
