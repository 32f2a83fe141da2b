"""Loading a cross-encoder."""

import copy
from dataclasses import replace

from rankshap.errors import InputError
from rankshap.rankers.base import Alternative, Pair
from rankshap.rankers.neural import hub
from rankshap.rankers.neural.facts import Loaded, facts_of, prefixed
from rankshap.rankers.neural.library import LibraryCrossEncoder, LibraryRanker, reading_more, reads_plain_text
from rankshap.rankers.neural.loading import (
    length_limit,
    load_model,
    load_tokenizer,
    load_with_library,
    torch,
    transformers,
    weights_type,
)
from rankshap.rankers.neural.logits import log_odds, relevant_label
from rankshap.rankers.neural.networks import ClassifierNetwork
from rankshap.rankers.neural.plain import PlainForward
from rankshap.rankers.neural.private import private_copy, ready


class PlainClassifier(PlainForward):
    def __init__(
        self,
        name: str,
        model: transformers.PreTrainedModel,
        tokenizer: transformers.PreTrainedTokenizerBase,
        max_length: int | None,
        label: str | None = None,
        prefixes: Pair = ("", ""),
    ) -> None:
        super().__init__(name, model, tokenizer, length_limit(model, tokenizer, max_length))
        self.label = relevant_label(name, model.config.id2label, label)
        self.prefixes = prefixes

    def tokenized(self, pairs: list[Pair]) -> transformers.BatchEncoding:
        return self.tokenizer(prefixed(pairs, self.prefixes), truncation=True, max_length=self.max_length)

    def relevance(self, logits: torch.Tensor) -> torch.Tensor:
        return log_odds(logits, self.label)

    def alternatives(self) -> list[Alternative]:
        return reading_more(self.model, self.max_length, self._with_limit)

    def _with_limit(self, max_length: int) -> "PlainClassifier":
        other = copy.copy(self)  # the two share a tokenizer, and so its lock
        other.max_length = max_length
        return other

    def describe(self) -> dict[str, object]:
        return {**super().describe(), "label": self.label}


def load_classifier(
    model: str | torch.nn.Module,
    tokenizer: str | None,
    max_length: int | None,
    precision: str,
    device: str | None,
    label: str | None,
    trust_remote_code: bool,
) -> Loaded | LibraryRanker:
    """The library's own ranker, where no network of ours can serve."""
    dtype = weights_type(precision)
    if isinstance(model, str):
        splitter = _plain_tokenizer(model, tokenizer, trust_remote_code)
        if splitter is not None:
            auto_class = transformers.AutoModelForSequenceClassification
            classifier = ready(load_model(auto_class, model, device, dtype, trust_remote_code=trust_remote_code))
            return with_network(classifier, splitter, PlainClassifier(model, classifier, splitter, max_length, label))
        own = ready(load_with_library("CrossEncoder", model, device, dtype, trust_remote_code))
    else:
        own = private_copy(model).to(device) if device else private_copy(model)
    if tokenizer is not None:
        raise InputError("this cross-encoder brings its own tokenizer, so it takes no other")
    library = LibraryCrossEncoder(own, max_length, label)
    if not _is_plain_classifier(own):
        return library
    return with_network(own.model, own.tokenizer, library)


def with_network(
    model: transformers.PreTrainedModel,
    tokenizer: transformers.PreTrainedTokenizerBase,
    library: LibraryCrossEncoder | PlainClassifier,
) -> Loaded:
    facts = facts_of(library, tokenizer)
    network = ClassifierNetwork(model, library.label, facts.takes_segments)
    return Loaded(replace(facts, gradients=not network.is_decoder), model, tokenizer, network, library)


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
    """Whether our network may serve. It is still checked against `predict`."""
    return len(model) == 1 and reads_plain_text(model) and model[0].transformer_task == "sequence-classification"
