"""Bi-encoders from sentence-transformers: the score is the similarity of two embeddings."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankshap.errors import RankerError, require
from rankshap.rankers.base import Pair
from rankshap.rankers.neural import TRAITS
from rankshap.rankers.neural.base import evaluating, first_tokens
from rankshap.rankers.neural.hub import revision_of
from rankshap.rankers.pairs import PairRanker


class BiEncoder(PairRanker):
    """Uses the model's own query and document prompts, unless prefixes are given."""

    traits = TRAITS

    def __init__(
        self,
        model: Any,
        query_prefix: str | None = None,
        document_prefix: str | None = None,
        device: str | None = None,
        batch_size: int = 64,
    ) -> None:
        if isinstance(model, str):
            try:
                model = require("sentence_transformers", "neural").SentenceTransformer(model, device=device)
            except OSError as error:
                raise RankerError(f"cannot load '{model}' as a Hugging Face name or folder: {error}") from error
        self.model, self.batch_size = model, batch_size
        self.name = getattr(model.tokenizer, "name_or_path", "bi-encoder")
        passage = next((model.prompts[key] for key in ("document", "passage", "corpus") if model.prompts.get(key)), "")
        self._prefixes = (query_prefix or model.prompts.get("query") or "", document_prefix or passage)

    def cut(self, query: str, documents: list[str]) -> tuple[str, list[str]]:
        tokenizer = self.model.tokenizer
        rooms = [self.model.max_seq_length - len(tokenizer(prefix.rstrip())["input_ids"]) for prefix in self._prefixes]
        return first_tokens(tokenizer, query, rooms[0]), [first_tokens(tokenizer, text, rooms[1]) for text in documents]

    def encode(self, pairs: list[Pair]) -> Sequence[Hashable]:
        """Texts that differ only in what the tokenizer ignores, such as case, are one input."""
        texts = [self._prefixes[1] + text for _, text in pairs]
        tokenized = self.model.tokenizer(texts, return_attention_mask=False, verbose=False)["input_ids"]
        return [_Input(query, text, tuple(ids)) for (query, text), ids in zip(pairs, tokenized)]

    def score_encoded(self, inputs: list["_Input"], rounded: bool) -> Any:
        with evaluating(self.model):
            queries = self._embed([each.query for each in inputs], self._prefixes[0])
            return self.model.similarity_pairwise(
                queries, self._embed([each.text for each in inputs], self._prefixes[1])
            )

    def _embed(self, texts: list[str], prefix: str) -> np.ndarray:
        row_of = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = self.model.encode(list(row_of), prompt=prefix, batch_size=self.batch_size, show_progress_bar=False)
        return vectors[[row_of[text] for text in texts]]

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "revision": revision_of(self.name), "precision": "float32"}


@dataclass(frozen=True)
class _Input:
    query: str
    text: str = field(compare=False)
    ids: tuple[int, ...]
