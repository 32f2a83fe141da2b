"""RankLLaMA: a LoRA adapter that turns a Llama model into a one-label classifier."""

from dataclasses import dataclass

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
    """The ranker type "rankllama". The score is the classifier's logit.

    Args:
        model: the adapter's Hugging Face name or folder.
        tokenizer: a name or folder. By default, that of the adapter's base.
        max_length: the most tokens to read of a pair.
        precision: as for `cross_encoder`. With "bfloat16" the weights are held so too, which halves their memory.
        device: by default CUDA, else Apple's GPU, else the processor.
        batch_tokens: the size of a batch.
    """
    loader = MergingLoader(model, tokenizer, max_length, precision, device)
    return opened(CrossEncoder, loader, precision, batch_tokens)


@dataclass(frozen=True)
class MergingLoader(Loader):
    """Loads the adapter's base, and merges the adapter into it."""

    model: str
    tokenizer: str | None
    max_length: int
    precision: str
    device: str | None

    @property
    def names(self) -> list[str]:
        return [self.model]

    def load(self) -> Loaded:
        peft = require("peft", "neural")
        base = pretrained(peft.PeftConfig, self.model).base_model_name_or_path
        dtype = torch.bfloat16 if self.precision == "bfloat16" else torch.float32
        auto_class = transformers.AutoModelForSequenceClassification
        classifier = load_model(auto_class, base, self.device, dtype, untrained="score.", num_labels=1)
        with torch.random.fork_rng(devices=[]):
            merged = ready(peft.PeftModel.from_pretrained(classifier, self.model).merge_and_unload())
        tokenizer = load_tokenizer(self.tokenizer or base)
        library = PlainClassifier(self.model, merged, tokenizer, self.max_length, prefixes=_PREFIXES)
        return with_network(merged, tokenizer, library)
