"""The stored scores of a ranker that is bound to one instance."""

from collections.abc import Callable, Sequence

import numpy as np

from rankshap.features.masking import Pieces
from rankshap.rankers.base import Ranker
from rankshap.rankers.store.database import StoredScores


def stored_scores_of(
    ranker: Ranker,
    query: Pieces,
    documents: Sequence[Pieces],
    score_unmasked: Callable[[], np.ndarray],
    context: object = None,
) -> StoredScores:
    """`context` is whatever else the ranker sees."""
    originals = [pieces.document for pieces in documents if pieces.document is not None]
    listed = [
        [(pieces.texts, pieces.bits) for pieces in [query, *documents]],
        [(document.id, document.position, list(document.fields.items())) for document in originals],
        context,
    ]
    return StoredScores([type(ranker).__name__, ranker.describe()], listed, score_unmasked)
