"""What the explainers that look inside a cross-encoder share."""
