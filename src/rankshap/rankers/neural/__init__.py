"""Hugging Face and sentence-transformers models."""

from rankshap.rankers.base import Traits

TRAITS = Traits(pointwise=True, neural=True)
