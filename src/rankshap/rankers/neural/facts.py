"""A model in two parts: the facts that scoring needs, and the objects that only torch can load."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import regex

from rankshap.errors import RankerError
from rankshap.rankers.base import Pair
from rankshap.registry import unknown

if TYPE_CHECKING:
    import torch
    import transformers

    from rankshap.rankers.neural.library import LibraryRanker
    from rankshap.rankers.neural.networks import Network

PRECISIONS = ("auto", "float32", "bfloat16")


@dataclass(frozen=True)
class Facts:
    """They are kept as JSON beside an export.

    Attributes:
        tokenizer: as the `tokenizers` library writes it.
        truncation_side: where the tokenizer cuts an input that is too long; empty if it must not.
        prefixes: what goes before the query and before the document.
        prompt: a language model's, as it reads it.
        described: what saved results record of the model.
        similarity: of two vectors, by sentence-transformers' name for it; empty if the network gives a score.
        gradients: whether the gradient explainers have rules for it.
    """

    name: str
    tokenizer: str
    splits_special_tokens: bool
    takes_segments: bool
    pad_id: int
    max_length: int
    truncation_side: str
    described: dict[str, object]
    adds_special_tokens: bool = True
    prefixes: Pair = ("", "")
    prompt: str = ""
    similarity: str = ""
    gradients: bool = False


@dataclass(frozen=True)
class Loaded:
    """All of it is ours alone, and ready to score: see `private`."""

    facts: Facts
    model: "torch.nn.Module"
    tokenizer: "transformers.PreTrainedTokenizerBase"
    network: "Network"
    library: "LibraryRanker"

    def with_library(self, library: "LibraryRanker") -> "Loaded":
        """The same network, with the settings of another library ranker of this model."""
        facts = replace(self.facts, max_length=library.max_length, prefixes=library.prefixes)
        return replace(self, facts=replace(facts, described=library.describe()), library=library)


def facts_of(library: "LibraryRanker", tokenizer: "transformers.PreTrainedTokenizerBase") -> Facts:
    """Those of a model that reads what its tokenizer gives by default."""
    if not tokenizer.is_fast:
        raise RankerError(f"'{library.name}' has no tokenizer of the `tokenizers` library, which says where it cuts")
    return Facts(
        name=library.name,
        tokenizer=tokenizer.backend_tokenizer.to_str(),
        splits_special_tokens=tokenizer.split_special_tokens,
        takes_segments="token_type_ids" in tokenizer.model_input_names,
        pad_id=tokenizer.pad_token_id or 0,
        max_length=library.max_length,
        prefixes=library.prefixes,
        truncation_side=tokenizer.truncation_side,
        described=library.describe(),
    )


def check_precision(precision: str) -> None:
    if precision not in PRECISIONS:
        raise unknown("precision", precision, PRECISIONS)


def prefixed(pairs: Sequence[Pair], prefixes: Pair) -> list[Pair]:
    return [(prefixes[0] + query, prefixes[1] + text) for query, text in pairs]


def filled(pairs: Sequence[Pair], prompt: str) -> list[str]:
    """A text that itself holds a placeholder stays as it is."""
    parts = regex.split(r"(\{query\}|\{document\})", prompt)
    fillings = ({"{query}": query, "{document}": text} for query, text in pairs)
    return ["".join(filling.get(part, part) for part in parts) for filling in fillings]
