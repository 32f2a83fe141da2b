"""Cross-encoders: classifiers that read a query and a document together."""

import string
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from rankshap.features.masking import ALWAYS, Pieces, Sequences
from rankshap.rankers.base import Pair
from rankshap.rankers.neural import hub
from rankshap.rankers.neural.base import opened
from rankshap.rankers.neural.cutting import ReadPartsScorer, cut_as_read
from rankshap.rankers.neural.engine import Loader
from rankshap.rankers.neural.facts import Loaded, prefixed
from rankshap.rankers.neural.joint import JointRanker
from rankshap.rankers.pairs import CachingScorer, PairRanker

if TYPE_CHECKING:
    import torch

    from rankshap.rankers.neural.library import LibraryRanker

_WORD_BREAKS = frozenset(string.punctuation + " \t\r\n\u00a0‘’“”–—…")


class CrossEncoder(JointRanker):
    """A sequence classifier. The score is its logit; with several labels, the log-odds of the relevant one."""

    def written(self, pairs: Sequence[Pair]) -> list[Pair]:
        return prefixed(pairs, self.facts.prefixes)

    @property
    def device(self) -> "torch.device":
        return self.model.device

    def scores_with_gradients(self, **inputs: "torch.Tensor") -> "torch.Tensor":
        """From the model's own forward pass on these inputs."""
        from rankshap.rankers.neural.logits import log_odds

        if not self.facts.takes_segments:
            inputs.pop("token_type_ids", None)
        return log_odds(self.model(**inputs).logits, self.engine.loaded.network.label)

    def is_long(self, query: str) -> bool:
        return super().is_long(self.facts.prefixes[0] + query)

    def cut_long_query(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        """The tokenizer shortens the longer text of each pair, so it reads more of the query beside some documents."""
        return cut_as_read(self.encode, query, documents)

    def fast_scorer(self, query: Pieces, documents: Sequence[Pieces]) -> CachingScorer:
        if self.is_long(query.text):
            return ReadPartsScorer(self, query, documents)
        if self.tokens.splits_as_bert and not any(self.facts.prefixes):
            return _TokenScorer(self, query, documents)
        return CachingScorer(self, query, documents)


class _TokenScorer(CachingScorer):
    """Tokenises once and masks the ids, for the pairs where that is sure to equal tokenising the masked text."""

    def __init__(self, ranker: CrossEncoder, query: Pieces, documents: Sequence[Pieces]) -> None:
        super().__init__(ranker, query, documents)
        specials = ranker.tokens.special_tokens
        self._separable = np.array([_separable(pieces, specials) for pieces in documents]) & _separable(query, specials)
        encodings = ranker.tokens.located([(query.text, pieces.text) for pieces in documents])
        bits = []
        for encoding, pieces in zip(encodings, documents):
            owners = [side.character_bits for side in (query, pieces)]
            located = zip(encoding.sequence_ids, encoding.offsets)
            bits.append(np.array([ALWAYS if side is None else owners[side][start] for side, (start, _) in located]))
        self._tokens = Sequences([np.frombuffer(ranker.tokens.pack(each), np.uint32) for each in encodings], bits)

    def inputs(self, documents: np.ndarray, masks: np.ndarray) -> Sequence[Hashable]:
        inputs: list[Hashable] = list(self._tokens.masked(documents, masks))
        rows = np.flatnonzero(~self._separable[documents])
        if len(rows):
            for row, encoded in zip(rows, super().inputs(documents[rows], masks[rows])):
                inputs[row] = encoded
        return inputs


def _separable(pieces: Pieces, specials: list[str]) -> bool:
    text = pieces.text
    could_form_special = any(token[0] in text and token.strip(string.punctuation) in text for token in specials)
    return not could_form_special and all(piece[-1:] in _WORD_BREAKS for piece in pieces.texts[:-1])


@dataclass(frozen=True)
class ClassifierLoader(Loader):
    model: "str | torch.nn.Module"
    tokenizer: str | None
    max_length: int | None
    precision: str
    device: str | None
    label: str | None
    trust_remote_code: bool

    @property
    def names(self) -> list[str]:
        if not isinstance(self.model, str):
            return []
        return [self.model, self.tokenizer] if self.tokenizer else [self.model]

    def load(self) -> "Loaded | LibraryRanker":
        from rankshap.rankers.neural.classifiers import load_classifier

        return load_classifier(
            self.model, self.tokenizer, self.max_length, self.precision, self.device, self.label, self.trust_remote_code
        )


def cross_encoder(
    model: "str | torch.nn.Module",
    tokenizer: str | None = None,
    max_length: int | None = None,
    precision: str = "auto",
    device: str | None = None,
    batch_tokens: int | None = None,
    label: str | None = None,
    trust_remote_code: bool = False,
) -> PairRanker:
    """The ranker type "cross-encoder". The score is the model's logit, without its activation.

    Args:
        model: a Hugging Face name or folder, or a `sentence_transformers.CrossEncoder`.
        tokenizer: a name or folder, for a checkpoint that brings none.
        max_length: the most tokens to read of a pair. By default, the model's limit.
        precision: "auto" scores a surrogate's training pairs in a lower precision, "bfloat16" all masked pairs, and
            "float32" none.
        device: by default CUDA, else Apple's GPU, else the processor. An object stays where it is.
        batch_tokens: the size of a batch.
        label: the one to rank by, where the model's labels do not speak of relevance.
        trust_remote_code: whether code in the checkpoint may run.
    """
    if isinstance(model, str):
        model = hub.full_name(model)
    loader = ClassifierLoader(model, tokenizer, max_length, precision, device, label, trust_remote_code)
    return opened(CrossEncoder, loader, precision, batch_tokens)


monobert = partial(
    cross_encoder, model="castorini/monobert-large-msmarco", tokenizer="google-bert/bert-large-uncased", max_length=512
)
