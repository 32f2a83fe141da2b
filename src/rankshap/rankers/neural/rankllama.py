"""RankLLaMA: a LoRA adapter that turns a Llama model into a one-label classifier."""

from rankshap.errors import require
from rankshap.rankers.neural.base import opened
from rankshap.rankers.neural.classifiers import PlainClassifier, with_network
from rankshap.rankers.neural.cross_encoder import CrossEncoder
from rankshap.rankers.neural.engine import Loader
from rankshap.rankers.neural.facts import Loaded
from rankshap.rankers.neural.loading import load_model, load_tokenizer, pretrained, torch, transformers
from rankshap.rankers.neural.private import ready
from rankshap.rankers.pairs import PairRanker

_TRAINED_LENGTH = 32 + 164  # the authors' query and passage lengths
_PREFIXES = ("query: ", "document: ")


def rankllama(
    model: str = "castorini/rankllama-v1-7b-lora-passage",
    tokenizer: str | None = None,
    max_length: int = _TRAINED_LENGTH,
    precision: str = "auto",
    device: str | None = None,
    batch_tokens: int | None = None,
) -> PairRanker:
    """With `precision="bfloat16"` the weights are held in bfloat16 too, which halves their memory."""
    load = Loader("rankllama:load_merged", (model, tokenizer, max_length, precision, device), [model])
    return opened(CrossEncoder, load, precision, batch_tokens)


def load_merged(model: str, tokenizer: str | None, max_length: int, precision: str, device: str | None) -> Loaded:
    peft = require("peft", "neural")
    base = pretrained(peft.PeftConfig, model).base_model_name_or_path
    dtype = torch.bfloat16 if precision == "bfloat16" else torch.float32
    loader = transformers.AutoModelForSequenceClassification
    classifier = load_model(loader, base, device, dtype, untrained="score.", num_labels=1)
    with torch.random.fork_rng(devices=[]):
        merged = ready(peft.PeftModel.from_pretrained(classifier, model).merge_and_unload())
    splitter = load_tokenizer(tokenizer or base)
    return with_network(merged, splitter, PlainClassifier(model, merged, splitter, max_length, prefixes=_PREFIXES))
