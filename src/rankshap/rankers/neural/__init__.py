"""Hugging Face and sentence-transformers models.

`hub` and `loading` bring a model, and `private` keeps the user's own unchanged. A `library` ranker asks the model's
library for each score. The faster rankers of `base` tokenise, run one of the `networks` on the `runtime`, and hand
over to the library wherever the two disagree.
"""

from dataclasses import replace

from rankshap.rankers.base import Traits

TRAITS = Traits(pointwise=True, neural=True)
CLASSIFIER_TRAITS = replace(TRAITS, gradients=True)
# These modules take seconds to import. A model that is given by its name alone is most often a classifier.
TRAITS_BY_MODULE = {"cross_encoder": CLASSIFIER_TRAITS, "named": CLASSIFIER_TRAITS}
