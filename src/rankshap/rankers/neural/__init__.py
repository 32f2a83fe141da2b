"""Hugging Face and sentence-transformers models.

`hub` and `loading` bring a model, and `private` keeps the user's own unchanged. A `library` ranker asks the model's
library for each score. The faster rankers (`base`, with `joint` and `bi_encoder`) make their own `tokens` and give them
to an `engine`, which runs one of the `networks` in torch or, from its `exports`, in ONNX Runtime. They hand over to
the library wherever the two disagree.

torch takes seconds to import, and a model that has been exported needs none of it. So the faster rankers import the
modules that use torch only inside the functions that load a model.
"""

from dataclasses import replace

from rankshap.rankers.base import Traits

TRAITS = Traits(pointwise=True, neural=True)
CLASSIFIER_TRAITS = replace(TRAITS, gradients=True)
# A model that is given by its name alone is most often a classifier.
TRAITS_BY_MODULE = {"cross_encoder": CLASSIFIER_TRAITS, "named": CLASSIFIER_TRAITS}
