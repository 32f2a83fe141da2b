"""RankLLaMA: a LoRA adapter that turns a Llama model into a one-label classifier."""

from collections.abc import Sequence
from typing import Any

from rankshap.errors import require
from rankshap.rankers.base import Pair
from rankshap.rankers.neural.cross_encoder import CrossEncoder
from rankshap.rankers.neural.hub import load_model, load_tokenizer, pretrained, torch, transformers

_TRAINED_LENGTH = 32 + 164  # the authors' query and passage lengths


class RankLLaMA(CrossEncoder):
    def tokenize(self, pairs: Sequence[Pair], **options: Any) -> Any:
        return super().tokenize([(f"query: {query}", f"document: {text}") for query, text in pairs], **options)


def rankllama(
    model: str = "castorini/rankllama-v1-7b-lora-passage",
    tokenizer: str | None = None,
    max_length: int = _TRAINED_LENGTH,
    device: str | None = None,
    **options: Any,
) -> RankLLaMA:
    peft = require("peft", "neural")
    base = pretrained(peft.PeftConfig, model).base_model_name_or_path
    network = load_model(transformers.AutoModelForSequenceClassification, base, device, "score.", num_labels=1)
    with torch.random.fork_rng(devices=[]):
        merged = peft.PeftModel.from_pretrained(network, model).merge_and_unload()
    return RankLLaMA(model, merged, load_tokenizer(tokenizer or base), max_length, **options)
