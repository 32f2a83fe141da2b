"""A pair as a cross-encoder's token embeddings. This is the only file here that touches the model."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from rankshap import progress
from rankshap.features.masking import ALWAYS
from rankshap.features.text import TextInstance
from rankshap.games.game import Game
from rankshap.rankers.base import Ranker
from rankshap.rankers.neural.cross_encoder import CrossEncoder

_TOKENS_AT_ONCE = 2048


def is_encoder(ranker: Ranker | None) -> bool:
    return isinstance(ranker, CrossEncoder) and ranker.traits.gradients


class EmbeddedPair:
    """The query stays as it is, and so does any text of the document that is no feature.

    Attributes:
        features: for each token, the feature that it belongs to, or ALWAYS.
        vectors: by token, its embedding.
        rows_at_once: how many variants of the pair make a batch.
    """

    def __init__(self, game: Game, document: int) -> None:
        instance = game.instance
        ranker = game.ranker
        assert isinstance(instance, TextInstance) and isinstance(ranker, CrossEncoder)
        pieces = instance.pieces[document]
        encoding = ranker.tokens.located(ranker.written([(instance.query, pieces.text)]))[0]
        bit_at = pieces.character_bits
        located = zip(encoding.sequence_ids, encoding.offsets)
        bits = [bit_at[end - 1] if side == 1 else ALWAYS for side, (_, end) in located]
        self.features = np.append(instance.terms_of(document), ALWAYS)[bits]
        self.rows_at_once = max(1, _TOKENS_AT_ONCE // len(bits))
        self._ranker = ranker
        self._scorer = game.scorer
        self._ids = np.array(encoding.ids)
        self._segments = torch.tensor([encoding.type_ids], device=ranker.device)
        self.vectors = self._embed(self._ids)

    def with_text(self, text: str) -> torch.Tensor:
        """The embeddings with this text, repeated or cut to fit, in place of the document's features."""
        filler = self._ranker.tokens.of_text(text).ids or [self._ranker.tokenizer.unk_token_id]
        ids = self._ids.copy()
        is_feature = self.features != ALWAYS
        ids[is_feature] = np.resize(filler, is_feature.sum())
        return self._embed(ids)

    def scores(self, vectors: torch.Tensor) -> torch.Tensor:
        """Each row is one call of the budget."""
        self._scorer.spend(len(vectors))
        segments = self._segments.expand(len(vectors), -1)
        scores = self._ranker.scores_with_gradients(inputs_embeds=vectors, token_type_ids=segments)
        progress.advance(len(vectors))
        return scores

    def _embed(self, ids: np.ndarray) -> torch.Tensor:
        return self._ranker.model.get_input_embeddings()(torch.tensor(ids, device=self._ranker.device)).detach()


@contextmanager
def differentiable(game: Game) -> Iterator[None]:
    assert isinstance(game.ranker, CrossEncoder)
    with torch.inference_mode(False), torch.enable_grad():
        yield
