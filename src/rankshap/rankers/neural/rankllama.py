"""RankLLaMA: a LoRA adapter that turns a Llama model into a one-label classifier."""

from rankshap.errors import require
from rankshap.rankers.neural.cross_encoder import CrossEncoder
from rankshap.rankers.neural.loading import check_precision, load_model, load_tokenizer, pretrained, torch, transformers
from rankshap.rankers.neural.private import ready

_TRAINED_LENGTH = 32 + 164  # the authors' query and passage lengths
_PREFIXES = ("query: ", "document: ")


def rankllama(
    model: str = "castorini/rankllama-v1-7b-lora-passage",
    tokenizer: str | None = None,
    max_length: int = _TRAINED_LENGTH,
    precision: str = "auto",
    device: str | None = None,
    batch_tokens: int | None = None,
) -> CrossEncoder:
    """With `precision="bfloat16"` the weights are held in bfloat16 too, which halves their memory."""
    check_precision(precision)
    peft = require("peft", "neural")
    base = pretrained(peft.PeftConfig, model).base_model_name_or_path
    dtype = torch.bfloat16 if precision == "bfloat16" else torch.float32
    loader = transformers.AutoModelForSequenceClassification
    classifier = load_model(loader, base, device, dtype, untrained="score.", num_labels=1)
    with torch.random.fork_rng(devices=[]):
        merged = ready(peft.PeftModel.from_pretrained(classifier, model).merge_and_unload())
    splitter = load_tokenizer(tokenizer or base)
    return CrossEncoder(model, merged, splitter, max_length, precision, batch_tokens, prefixes=_PREFIXES)
