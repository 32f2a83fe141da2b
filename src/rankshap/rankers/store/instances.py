"""The shelf of a ranker that is bound to one instance."""

from collections.abc import Callable, Sequence

import numpy as np

from rankshap.features.masking import Pieces
from rankshap.rankers.base import Ranker
from rankshap.rankers.store.shelf import Shelf


def shelf_of_instance(
    ranker: Ranker,
    query: Pieces,
    documents: Sequence[Pieces],
    score_unmasked: Callable[[], np.ndarray],
    context: object = None,
) -> Shelf:
    """`context` is whatever else the ranker sees."""
    originals = [pieces.document for pieces in documents if pieces.document is not None]
    listed = [
        [(pieces.texts, pieces.bits) for pieces in [query, *documents]],
        [(document.id, document.position, list(document.fields.items())) for document in originals],
        context,
    ]
    return Shelf([type(ranker).__name__, ranker.describe()], listed, score_unmasked)
