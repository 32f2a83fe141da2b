"""Rankers that leave the scoring to the model's own library."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from rankshap import progress
from rankshap.errors import RankerError
from rankshap.features.documents import Document
from rankshap.features.masking import Pieces
from rankshap.locks import Lock
from rankshap.rankers.base import Alternative, Pair, Ranker
from rankshap.rankers.neural import TRAITS
from rankshap.rankers.neural.cutting import ReadPartsScorer, cut_as_read
from rankshap.rankers.neural.hub import revision_of
from rankshap.rankers.neural.loading import length_limit, longer_limit, torch
from rankshap.rankers.neural.logits import log_odds, relevant_label
from rankshap.rankers.neural.onednn import FastLinear
from rankshap.rankers.neural.private import private_copy, stored_type
from rankshap.rankers.neural.torch_runtime import halved_on_full_memory
from rankshap.rankers.pairs import PairRanker
from rankshap.rankers.scorers import Scorer

_READ_AT_ONCE = 256
_PAIRS_PER_BATCH = {"cpu": 32, "cuda": 128}
_PAIRS_ON_OTHER_DEVICES = 64


@dataclass(frozen=True)
class ReadPair:
    """Pairs that differ only in what the tokenizer ignores, such as case, are one input and so tie exactly."""

    pair: Pair = field(compare=False, repr=False)
    tokens: Hashable


class LibraryRanker(PairRanker):
    """`model` is ours alone. The lock guards its tokenizer, whose truncation and padding are set by each call."""

    traits = TRAITS
    max_length: int  # in tokens
    prefixes: Pair = ("", "")  # what goes before the query and before the document

    def __init__(self, name: str, model: torch.nn.Module, batch_size: int | None = None) -> None:
        self.name = name
        self.model = model
        self.batch_size = batch_size or _PAIRS_PER_BATCH.get(model.device.type, _PAIRS_ON_OTHER_DEVICES)
        self.lock = Lock()

    @abstractmethod
    def read(self, pairs: list[Pair]) -> Sequence[Hashable]:
        """What reaches the network, for each pair."""

    @abstractmethod
    def predictor(self) -> Callable[[list[Pair]], Sequence[float]]:
        """What scores the batches of one call."""

    def encode(self, pairs: list[Pair]) -> list[ReadPair]:
        inputs: list[ReadPair] = []
        for start in range(0, len(pairs), _READ_AT_ONCE):
            progress.check_cancelled()
            part = pairs[start : start + _READ_AT_ONCE]
            with self.lock:
                inputs += map(ReadPair, part, self.read(part))
        return inputs

    def score_encoded(self, inputs: list[ReadPair], rounded: bool) -> np.ndarray:
        pairs = [each.pair for each in inputs]
        order = sorted(range(len(pairs)), key=lambda row: (-len(pairs[row][1]), pairs[row][1]))
        predict = self.predictor()
        scores = np.empty(len(pairs))
        done = 0
        while rows := order[done : done + self.batch_size]:
            try:
                with self.lock, torch.no_grad(), FastLinear():
                    scores[rows] = predict([pairs[row] for row in rows])
            except RuntimeError as error:
                self.batch_size = halved_on_full_memory(self.name, error, len(rows))
                continue
            done += len(rows)
            progress.advance(len(rows))
        return scores

    def cut(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        return cut_as_read(self.encode, query, documents)

    def rank(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        return self([(query, str(document)) for document in documents])

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        return self._score_whole([(query, text) for query, text in pairs])  # the library cuts them

    def bind(self, query: Pieces, documents: Sequence[Pieces]) -> Scorer:
        return ReadPartsScorer(self, query, documents)

    def describe(self) -> dict[str, object]:
        return {
            "name": self.name,
            "revision": revision_of(self.name),
            "precision": "float32",
            "weights": stored_type(self.model),
            "device": self.model.device.type,
            "scored_by": "library",
        }


class SentenceTransformersRanker(LibraryRanker):
    """`model` is one of that library's, with any modules."""

    def __init__(self, model: torch.nn.Module, max_length: int | None, batch_size: int | None = None) -> None:
        config = getattr(model.transformers_model, "config", None)
        name = model.model_card_data.base_model or getattr(config, "name_or_path", "") or type(model).__name__
        super().__init__(name, model, batch_size)
        for module in model.modules():
            if hasattr(module, "auto_model") and module.tokenizer is not None:
                module.max_seq_length = length_limit(module.auto_model, module.tokenizer, max_length)
        self.max_length = model.max_seq_length

    def tokens(self, inputs: Sequence[str | Pair], prompt: str | None, **options: str) -> list[bytes]:
        features = self.model.preprocess(list(inputs), prompt=prompt, **options)
        ids = features.get("input_ids")
        attention = features.get("attention_mask")
        if ids is not None and attention is not None and attention.shape == ids.shape and len(ids) == len(inputs):
            return [row[kept].tobytes() for row, kept in zip(ids.numpy(), attention.bool().numpy())]
        if len(inputs) > 1:  # a module that does not pad its inputs into rows, such as StaticEmbedding
            return [self.tokens([each], prompt, **options)[0] for each in inputs]
        return [b"".join(value.numpy().tobytes() for value in features.values() if torch.is_tensor(value))]

    def describe(self) -> dict[str, object]:
        limit = self.model.max_seq_length
        return {**super().describe(), "max_length": limit if isinstance(limit, int) else None}


class LibraryCrossEncoder(SentenceTransformersRanker):
    """`CrossEncoder.predict` without its activation: prompts, chat templates, generative and modular rerankers."""

    def __init__(self, model: torch.nn.Module, max_length: int | None, label: str | None) -> None:
        super().__init__(model, max_length)
        self.prompt = model.prompts.get(model.default_prompt_name) or ""
        self.prefixes = (self.prompt, "")
        self._chosen_label = label
        labels = model.config.id2label
        if len(labels) != model.num_labels:  # a later module gives the scores
            labels = {number: f"LABEL_{number}" for number in range(model.num_labels)}
        self.label = relevant_label(self.name, labels, label)
        try:
            self.read([("query", "document")])
        except ValueError as error:
            raise RankerError(
                f"sentence-transformers cannot score pairs with '{self.name}'. "
                f"An instruction model needs the ranker type 'prompted'. The cause: {error}"
            ) from error
        if hasattr(model.model, "score") and model.config.get_text_config().pad_token_id is None:
            self.batch_size = 1  # such a decoder cannot tell where a padded row ends

    def read(self, pairs: list[Pair]) -> list[bytes]:
        return self.tokens(pairs, self.prompt)

    def predictor(self) -> Callable[[list[Pair]], Sequence[float]]:
        return self._predict

    def _predict(self, pairs: list[Pair]) -> list[float]:
        logits = self.model.predict(
            pairs, activation_fn=torch.nn.Identity(), batch_size=len(pairs), show_progress_bar=False
        )
        return log_odds(torch.as_tensor(logits).reshape(len(pairs), -1), self.label).tolist()

    def alternatives(self) -> list[Alternative]:
        prompts = {None: ""} | {name: prompt for name, prompt in self.model.prompts.items() if prompt}
        current = self.model.default_prompt_name
        found = [
            Alternative("default_prompt_name", current, name, partial(self._with, name, self.max_length))
            for name, prompt in prompts.items()
            if prompt != self.prompt
        ]
        return found + reading_more(self.model.model, self.max_length, partial(self._with, current))

    def _with(self, prompt_name: str | None, max_length: int) -> "LibraryCrossEncoder":
        own = private_copy(self.model)
        own.default_prompt_name = prompt_name
        return LibraryCrossEncoder(own, max_length, self._chosen_label)

    def describe(self) -> dict[str, object]:
        return {**super().describe(), "prompt": self.prompt, "label": self.label}


def reading_more(model: torch.nn.Module, limit: int | None, build: Callable[[int], Ranker]) -> list[Alternative]:
    """A longer limit, if the model can read more."""
    longer = longer_limit(model, limit) if isinstance(limit, int) else None
    return [Alternative("max_length", limit, longer, partial(build, longer), reads_more=True)] if longer else []


def reads_plain_text(model: torch.nn.Module) -> bool:
    """Whether this model of sentence-transformers hands texts to a fast tokenizer and a torch module as they are."""
    first = model[0]
    if model.backend != "torch" or not hasattr(first, "transformer_task"):
        return False
    return first.modalities == ["text"] and not first.processing_kwargs and first.tokenizer.is_fast
