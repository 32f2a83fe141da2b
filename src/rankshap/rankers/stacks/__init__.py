"""Stacks: named signals that a rule combines, and then reranking stages."""
