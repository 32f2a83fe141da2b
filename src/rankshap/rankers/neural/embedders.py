"""Loading a dense, sparse or multi-vector model, and scoring it with sentence-transformers."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import regex

from rankshap.errors import InputError, RankerError
from rankshap.rankers.base import Alternative, Pair
from rankshap.rankers.neural import hub
from rankshap.rankers.neural.bi_encoder import SIMILARITIES
from rankshap.rankers.neural.facts import Loaded, facts_of
from rankshap.rankers.neural.library import SentenceTransformersRanker, reading_more, reads_plain_text
from rankshap.rankers.neural.loading import load_with_library, torch
from rankshap.rankers.neural.networks import EmbeddingNetwork
from rankshap.rankers.neural.private import private_copy, ready
from rankshap.rankers.scorers import PairLengths

# The prompts that `encode_query` and `encode_document` look for, in their order.
_PROMPT_NAMES = {"query": ("query",), "document": ("document", "passage", "corpus")}
# E5's model cards demand these prefixes, and its files do not hold them.
_E5 = regex.compile(r"(?i)\be5[-_](small|base|large|mistral)")
_E5_PREFIXES = {"query": "query: ", "document": "passage: "}


class LibraryBiEncoder(SentenceTransformersRanker):
    """Scores as `encode_query`, `encode_document` and `similarity_pairwise` do. Prefixes replace the model's own."""

    training_lengths = PairLengths.LONGER

    def __init__(
        self,
        model: str | torch.nn.Module,
        query_prefix: str | None,
        document_prefix: str | None,
        max_length: int | None = None,
        device: str | None = None,
        batch_size: int | None = None,
        trust_remote_code: bool = False,
        default_class: str = "SentenceTransformer",
    ) -> None:
        if isinstance(model, str):
            own = _load(model, default_class, device, trust_remote_code)
        else:
            own = private_copy(model).to(device) if device else private_copy(model)
        super().__init__(own, max_length, batch_size)
        given = {"query": query_prefix, "document": document_prefix}
        if None in given.values() and _E5.search(Path(self.name).name) and not any(own.prompts.values()):
            given = self._with_e5_prefixes(given, is_loaded_by_us=isinstance(model, str))
        query, document = (self._own_prompt(task) if prefix is None else prefix for task, prefix in given.items())
        self.prefixes = (query, document)
        self._prompts = {"query": query, "document": document}

    def _own_prompt(self, task: str) -> str:
        names = [name for name in _PROMPT_NAMES[task] if name in self.model.prompts]
        return self.model.prompts.get(names[0] if names else self.model.default_prompt_name) or ""

    def _with_e5_prefixes(self, given: dict[str, str | None], is_loaded_by_us: bool) -> dict[str, str | None]:
        """The owner of an object may already write them into the texts, and an instruction depends on the task."""
        if "instruct" in Path(self.name).name.lower():
            if given["query"] is None:
                raise InputError(
                    f"'{self.name}' was trained with an instruction before each query. "
                    "Give yours as query_prefix: 'Instruct: <the task>\\nQuery: '"
                )
            return given
        if not is_loaded_by_us:
            raise InputError(
                f"'{self.name}' was trained with prefixes, and this object has no prompts. Give it to make_ranker with "
                "query_prefix='query: ' and document_prefix='passage: ', or with both empty if your texts hold them"
            )
        return {task: _E5_PREFIXES[task] if prefix is None else prefix for task, prefix in given.items()}

    def read(self, pairs: list[Pair]) -> Sequence[Hashable]:
        queries, texts = zip(*pairs)
        return list(zip(self._tokens_of(queries, "query"), self._tokens_of(texts, "document")))

    def _tokens_of(self, texts: Sequence[str], task: str) -> list[bytes]:
        distinct = list(dict.fromkeys(texts))
        tokens = dict(zip(distinct, self.tokens(distinct, self._prompts[task], task=task)))
        return [tokens[text] for text in texts]

    def predictor(self) -> Callable[[list[Pair]], Sequence[float]]:
        return partial(self._predict, queries={})

    def _predict(self, pairs: list[Pair], queries: dict[str, torch.Tensor]) -> list[float]:
        """`queries` keeps their embeddings from batch to batch, since few are distinct."""
        queries |= self._embed(self.model.encode_query, [query for query, _ in pairs if query not in queries], "query")
        texts = self._embed(self.model.encode_document, [text for _, text in pairs], "document")
        of_queries = [queries[query] for query, _ in pairs]
        of_texts = [texts[text] for _, text in pairs]
        if of_queries[0].ndim == 1:  # a multi-vector model's differ in length, and stay in lists
            return self.model.similarity_pairwise(torch.stack(of_queries), torch.stack(of_texts)).tolist()
        return self.model.similarity_pairwise(of_queries, of_texts).tolist()

    def _embed(self, encode: Callable[..., Sequence[object]], texts: list[str], task: str) -> dict[str, torch.Tensor]:
        distinct = list(dict.fromkeys(texts))
        if not distinct:
            return {}
        vectors = encode(distinct, prompt=self._prompts[task], batch_size=len(distinct), show_progress_bar=False)
        return dict(zip(distinct, map(torch.as_tensor, vectors)))

    def alternatives(self) -> list[Alternative]:
        own = (self._own_prompt("query"), self._own_prompt("document"))
        known = [(_E5_PREFIXES["query"], _E5_PREFIXES["document"])] if _E5.search(Path(self.name).name) else []
        saved = [(prompt, own[1]) for prompt in self.model.prompts.values() if prompt and prompt != own[1]]
        build = partial(LibraryBiEncoder, self.model)
        found = [
            Alternative("query_prefix, document_prefix", self.prefixes, other, partial(build, *other))
            for other in dict.fromkeys([*known, own, *saved])
            if other != self.prefixes
        ]
        return found + reading_more(self.model.transformers_model, self.max_length, partial(build, *self.prefixes))

    def describe(self) -> dict[str, object]:
        return {
            **super().describe(),
            "query_prefix": self._prompts["query"],
            "document_prefix": self._prompts["document"],
        }


def _load(name: str, default_class: str, device: str | None, trust_remote_code: bool) -> torch.nn.Module:
    """sentence-transformers would make an embedder of any checkpoint, from layers that were never trained for it."""
    saved = hub.saved_class(name)
    architecture = hub.architecture_of(name)
    if saved == "CrossEncoder" or (saved is None and architecture.endswith("ForSequenceClassification")):
        raise RankerError(f"'{name}' gives no embeddings: its ranker type is cross-encoder")
    if default_class == "SparseEncoder" and saved != default_class:
        if architecture and not architecture.endswith("ForMaskedLM"):
            raise RankerError(f"'{name}' has no head for sparse vectors. Is its ranker type bi-encoder?")
        saved = None
    return ready(load_with_library(saved or default_class, name, device, torch.float32, trust_remote_code))


def with_network(library: LibraryBiEncoder) -> Loaded | LibraryBiEncoder:
    """The library's ranker itself, where no network of ours can serve."""
    model = library.model
    if not _is_plain_dense(model):
        return library
    facts = replace(facts_of(library, model.tokenizer), similarity=model.similarity_fn_name)
    return Loaded(facts, model, model.tokenizer, EmbeddingNetwork(model, facts.takes_segments), library)


def _is_plain_dense(model: torch.nn.Module) -> bool:
    """Whether queries and documents go through one transformer alike, into one vector. A check still follows."""
    first = model[0]
    is_dense = any(kind.__name__ == "SentenceTransformer" for kind in type(model).__mro__)
    if not (is_dense and reads_plain_text(model) and first.transformer_task == "feature-extraction"):
        return False
    has_own_lengths = getattr(first, "query_length", None) or getattr(first, "document_length", None)
    pools_prompts = all(getattr(module, "include_prompt", True) for module in model)
    return pools_prompts and not has_own_lengths and model.similarity_fn_name in SIMILARITIES
