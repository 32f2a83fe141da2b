"""Cross-encoders: models that read a query and a document together."""

import string
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from rankshap.errors import InputError
from rankshap.features.documents import Document
from rankshap.features.masking import ALWAYS, Pieces, Sequences
from rankshap.rankers.base import Alternative, Pair
from rankshap.rankers.neural import CLASSIFIER_TRAITS, hub
from rankshap.rankers.neural.base import NeuralRanker
from rankshap.rankers.neural.cutting import ReadPartsScorer, cut_as_read
from rankshap.rankers.neural.library import LibraryCrossEncoder
from rankshap.rankers.neural.loading import (
    length_limit,
    load_model,
    load_tokenizer,
    load_with_library,
    longer_limit,
    torch,
    transformers,
    weights_type,
)
from rankshap.rankers.neural.logits import relevant_label
from rankshap.rankers.neural.networks import classifier_network
from rankshap.rankers.neural.private import private_copy, ready
from rankshap.rankers.neural.runtime import pack
from rankshap.rankers.pairs import CachingScorer

_WORD_BREAKS = frozenset(string.punctuation + " \t\r\n\u00a0‘’“”–—…")
_NO_LIMIT = 2**31 - 1  # a tokenizer that states no limit gives 1e30, which it cannot truncate to


class CrossEncoder(NeuralRanker):
    """A sequence classifier. The score is its logit; with several labels, the log-odds of the relevant one."""

    def __init__(
        self,
        name: str,
        model: transformers.PreTrainedModel,
        tokenizer: transformers.PreTrainedTokenizerBase,
        max_length: int | None = None,
        precision: str = "auto",
        batch_tokens: int | None = None,
        label: str | None = None,
        prefixes: Pair = ("", ""),
        library: LibraryCrossEncoder | None = None,
    ) -> None:
        network = classifier_network(model, "token_type_ids" in tokenizer.model_input_names)
        limit = min(length_limit(model, tokenizer, max_length), _NO_LIMIT)
        super().__init__(name, model, tokenizer, network, limit, precision, batch_tokens, library)
        self.label = relevant_label(name, model.config.id2label, label)
        self.prefixes = prefixes
        if not hasattr(model, "score"):  # the gradient methods have no rules for a decoder
            self.traits = CLASSIFIER_TRAITS

    def tokenize(self, pairs: Sequence[Pair], **options: object) -> transformers.BatchEncoding:
        queries = [self.prefixes[0] + query for query, _ in pairs]
        return self.call_tokenizer(queries, [self.prefixes[1] + text for _, text in pairs], **options)

    def model_inputs(self, pairs: Sequence[Pair]) -> transformers.BatchEncoding:
        # Deleting a word can make its neighbour split into more tokens than the cut allowed for.
        return self.tokenize(pairs, truncation=True, max_length=self.max_length)

    def rank(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        return self([(query, str(document)) for document in documents])

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        return self._score_whole([(query, text) for query, text in pairs])  # the tokenizer cuts them

    def is_long(self, query: str) -> bool:
        return super().is_long(self.prefixes[0] + query)

    def cut_long_query(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        """The tokenizer shortens the longer text of each pair, so it reads more of the query beside some documents."""
        return cut_as_read(self.encode, query, documents)

    def fast_scorer(self, query: Pieces, documents: Sequence[Pieces]) -> CachingScorer:
        if self.is_long(query.text):
            return ReadPartsScorer(self, query, documents)
        splitter = self.tokenizer.backend_tokenizer.pre_tokenizer
        if type(splitter).__name__ == "BertPreTokenizer" and not any(self.prefixes):
            return _TokenScorer(self, query, documents)
        return CachingScorer(self, query, documents)

    def alternatives(self) -> list[Alternative]:
        label = self.model.config.id2label[self.label]
        if isinstance(self.library, LibraryCrossEncoder):
            own = self.library.model
            build = partial(cross_encoder, own, precision=self.precision, label=label)
            prompted = partial(_prompted, own, precision=self.precision, label=label)
            found = [
                Alternative("default_prompt_name", own.default_prompt_name, name, partial(prompted, name))
                for name in [None, *own.prompts]
                if (own.prompts.get(name) or "") != self.library.prompt and (name is None or own.prompts[name])
            ]
        else:
            build = partial(CrossEncoder, self.name, self.model, self.tokenizer, precision=self.precision, label=label)
            found = []
        if longer := longer_limit(self.model, self.max_length):
            found.append(Alternative("max_length", self.max_length, longer, partial(build, max_length=longer), True))
        return found

    def describe(self) -> dict[str, object]:
        return {**super().describe(), "label": self.label}


class _TokenScorer(CachingScorer):
    """Tokenises once and masks the ids, for the pairs where that is sure to equal tokenising the masked text."""

    def __init__(self, ranker: CrossEncoder, query: Pieces, documents: Sequence[Pieces]) -> None:
        super().__init__(ranker, query, documents)
        specials = [token.content for token in ranker.tokenizer.added_tokens_decoder.values()]
        self._separable = np.array([_separable(pieces, specials) for pieces in documents]) & _separable(query, specials)
        tokenized = ranker.model_inputs([(query.text, pieces.text) for pieces in documents])
        slots = []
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
    model: str | torch.nn.Module,
    tokenizer: str | None = None,
    max_length: int | None = None,
    precision: str = "auto",
    device: str | None = None,
    batch_tokens: int | None = None,
    label: str | None = None,
    trust_remote_code: bool = False,
) -> CrossEncoder | LibraryCrossEncoder:
    """`model` is a Hugging Face name or folder, or a `sentence_transformers.CrossEncoder`."""
    dtype = weights_type(precision)
    if isinstance(model, str):
        name = hub.full_name(model)
        splitter = _plain_tokenizer(name, tokenizer, trust_remote_code)
        if splitter is not None:
            loader = transformers.AutoModelForSequenceClassification
            classifier = ready(load_model(loader, name, device, dtype, trust_remote_code=trust_remote_code))
            return CrossEncoder(name, classifier, splitter, max_length, precision, batch_tokens, label)
        own = ready(load_with_library("CrossEncoder", name, device, dtype, trust_remote_code))
    else:
        own = private_copy(model).to(device) if device else private_copy(model)
    if tokenizer is not None:
        raise InputError("this cross-encoder brings its own tokenizer, so it takes no other")
    library = LibraryCrossEncoder(own, max_length, label)
    if not _is_plain_classifier(own):
        return library
    prefixes = (library.prompt, "")
    return CrossEncoder(library.name, own.model, own.tokenizer, None, precision, batch_tokens, label, prefixes, library)


def _prompted(model: torch.nn.Module, prompt_name: str | None, **options: Any) -> CrossEncoder | LibraryCrossEncoder:
    own = private_copy(model)
    own.default_prompt_name = prompt_name
    return cross_encoder(own, **options)


def _plain_tokenizer(
    name: str, tokenizer: str | None, trust_remote_code: bool
) -> transformers.PreTrainedTokenizerBase | None:
    """None where sentence-transformers adds something to the checkpoint. Elsewhere its slow import is spared."""
    if hub.saved_class(name) == "CrossEncoder":
        return None
    architecture = hub.architecture_of(name)
    if architecture.endswith("ForCausalLM"):
        return None
    splitter = load_tokenizer(tokenizer or name, trust_remote_code)
    needs_library = splitter.chat_template or not splitter.is_fast
    return None if needs_library and architecture.endswith("ForSequenceClassification") else splitter


def _is_plain_classifier(model: torch.nn.Module) -> bool:
    """Whether our network may serve. Each explanation still checks it against `predict`."""
    module = model[0]
    if len(model) > 1 or model.backend != "torch" or not hasattr(module, "transformer_task"):
        return False
    reads_plain_pairs = module.modalities == ["text"] and not module.processing_kwargs and module.tokenizer.is_fast
    return module.transformer_task == "sequence-classification" and reads_plain_pairs


monobert = partial(
    cross_encoder, model="castorini/monobert-large-msmarco", tokenizer="google-bert/bert-large-uncased", max_length=512
)
