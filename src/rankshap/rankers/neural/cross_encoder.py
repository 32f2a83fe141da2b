"""Cross-encoders: sequence classifiers that read a query and a document together."""

import string
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from rankshap.errors import RankerError
from rankshap.features.masking import ALWAYS, Pieces, Sequences
from rankshap.rankers.base import Pair
from rankshap.rankers.neural.base import NeuralRanker, pack
from rankshap.rankers.neural.bert import bert_logits, is_plain_bert
from rankshap.rankers.neural.hub import load_model, load_tokenizer, transformers
from rankshap.rankers.pairs import CachingScorer
from rankshap.rankers.scorers import Scorer

_WORD_BREAKS = frozenset(string.punctuation + " \t\r\n\u00a0‘’“”–—…")


class CrossEncoder(NeuralRanker):
    """The score is the logit; with two labels, the log-odds of the second."""

    @cached_property
    def _is_plain_bert(self) -> bool:
        return is_plain_bert(self.model)

    def is_rounded(self, draft: bool) -> bool:
        """The head of any other encoder cannot be kept out of bfloat16, so all of it stays in float32."""
        return super().is_rounded(draft) and (self._is_plain_bert or hasattr(self.model, "score"))

    def tokenize(self, pairs: Sequence[Pair], **options: Any) -> Any:
        queries, texts = map(list, zip(*pairs))
        return self.tokenizer(queries, texts, return_attention_mask=False, verbose=False, **options)

    def encode(self, pairs: list[Pair]) -> list[bytes]:
        # Deleting a word can make its neighbour split into more tokens than the cut allowed for.
        return pack(self.tokenize(pairs, truncation=True, max_length=self.max_length))

    def forward(self, ids: Any, segments: Any, attention: Any) -> Any:
        if self._is_plain_bert:
            return self.relevance(bert_logits(self.model, ids, segments, attention))
        if hasattr(self.model, "score"):  # a decoder, which may have no pad token to find its last position by
            return self.relevance(self.last_position(self.model.base_model, self.model.score.weight, ids, attention))
        extra = {"token_type_ids": segments} if "token_type_ids" in self.tokenizer.model_input_names else {}
        return self.relevance(self.model(input_ids=ids, attention_mask=attention.long(), **extra).logits)

    def relevance(self, logits: Any) -> Any:
        if logits.shape[1] > 2:
            raise RankerError(f"ranker '{self.name}' has {logits.shape[1]} labels; a ranker has one or two")
        return logits[:, 0] if logits.shape[1] == 1 else logits[:, 1] - logits[:, 0]

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        splitter = getattr(getattr(self.tokenizer, "backend_tokenizer", None), "pre_tokenizer", None)
        if type(splitter).__name__ == "BertPreTokenizer":
            return _TokenScorer(self, query, documents)
        return super().bind(query, documents)


class _TokenScorer(CachingScorer):
    """Tokenises once and masks the ids, for the pairs where that is sure to equal tokenising the masked text."""

    def __init__(self, ranker: CrossEncoder, query: Pieces, documents: Sequence[Pieces]) -> None:
        super().__init__(ranker, query, documents)
        specials = [token.content for token in ranker.tokenizer.added_tokens_decoder.values()]
        self._separable = np.array([_separable(pieces, specials) for pieces in documents]) & _separable(query, specials)
        tokenized, slots = ranker.tokenize([(query.text, pieces.text) for pieces in documents]), []
        for encoding, pieces in zip(tokenized.encodings, documents):
            owners = [np.repeat(side.slots, [len(text) for text in side.texts]) for side in (query, pieces)]
            located = zip(encoding.sequence_ids, encoding.offsets)
            slots.append(np.array([ALWAYS if side is None else owners[side][start] for side, (start, _) in located]))
        self._tokens = Sequences([np.frombuffer(units, np.uint32) for units in pack(tokenized)], slots)

    def inputs(self, documents: np.ndarray, masks: np.ndarray) -> Sequence[Hashable]:
        inputs: list[Hashable] = list(self._tokens.masked(documents, masks))
        if len(rows := np.flatnonzero(~self._separable[documents])):
            for row, encoded in zip(rows, super().inputs(documents[rows], masks[rows])):
                inputs[row] = encoded
        return inputs


def _separable(pieces: Pieces, specials: list[str]) -> bool:
    text = pieces.text
    could_form_special = any(token[0] in text and token.strip(string.punctuation) in text for token in specials)
    return not could_form_special and all(piece[-1:] in _WORD_BREAKS for piece in pieces.texts[:-1])


def cross_encoder(
    model: Any,
    tokenizer: str | None = None,
    max_length: int | None = None,
    device: str | None = None,
    trust_remote_code: bool = False,
    **options: Any,
) -> CrossEncoder:
    """`model` is a Hugging Face name or folder, or a `sentence_transformers.CrossEncoder`."""
    if isinstance(model, str):
        network = load_model(
            transformers.AutoModelForSequenceClassification, model, device, trust_remote_code=trust_remote_code
        )
        name, splitter = model, load_tokenizer(tokenizer or model, trust_remote_code)
    else:
        network, splitter = model.model, model.tokenizer
        name, max_length = network.config.name_or_path, max_length or getattr(model, "max_seq_length", None)
    limit = min(splitter.model_max_length, getattr(network.config, "max_position_embeddings", 512))
    return CrossEncoder(name, network, splitter, max_length or limit, **options)


def monobert(
    model: str = "castorini/monobert-large-msmarco", tokenizer: str = "google-bert/bert-large-uncased", **options: Any
) -> CrossEncoder:
    return cross_encoder(model, tokenizer, **{"max_length": 512, **options})
