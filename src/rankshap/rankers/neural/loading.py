"""Loading checkpoints. Their own code runs only with `trust_remote_code`."""

from typing import TYPE_CHECKING, Protocol, TypeVar

from rankshap.errors import InputError, RankerError, require
from rankshap.rankers.neural.hub import cannot_load

if TYPE_CHECKING:
    import torch
    import transformers
else:
    torch = require("torch", "neural")
    transformers = require("transformers", "neural")


_USUAL_LIMIT = 512  # tokens, as in BERT
_NO_LIMIT = 2**31 - 1  # a tokenizer that states no limit gives 1e30, which it cannot truncate to


Pretrained = TypeVar("Pretrained", covariant=True)


class AutoClass(Protocol[Pretrained]):
    """Such as `transformers.AutoTokenizer`."""

    def from_pretrained(self, name: str, **options: object) -> Pretrained: ...


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def weights_type(precision: str) -> "torch.dtype | str":
    """With bfloat16, a checkpoint that is stored in half precision stays so in memory."""
    return "auto" if precision == "bfloat16" else torch.float32


def pretrained(auto_class: AutoClass[Pretrained], name: str, **options: object) -> Pretrained:
    transformers.utils.logging.disable_progress_bar()
    try:
        return auto_class.from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        raise cannot_load(name, error) from error


def load_tokenizer(name: str, trust_remote_code: bool = False) -> "transformers.PreTrainedTokenizerBase":
    return pretrained(transformers.AutoTokenizer, name, trust_remote_code=trust_remote_code)


def load_model(
    auto_class: AutoClass,
    name: str,
    device: str | None,
    dtype: "torch.dtype | str",
    untrained: str = "",
    **options: object,
) -> "transformers.PreTrainedModel":
    """Refuses a checkpoint that lacks weights, unless their names start with `untrained`."""
    options.setdefault("trust_remote_code", False)
    with torch.random.fork_rng(devices=[]):
        model, report = pretrained(auto_class, name, dtype=dtype, output_loading_info=True, **options)
    missing = sorted(key for key in report["missing_keys"] if not (untrained and key.startswith(untrained)))
    if missing:
        raise RankerError(
            f"'{name}' has no weights for {missing[0]}, so its scores would be random. "
            "Is it another type of ranker, such as bi-encoder, sparse-encoder or prompted?"
        )
    return model.to(device or best_device())


def load_with_library(
    class_name: str, name: str, device: str | None, dtype: "torch.dtype | str", trust_remote_code: bool
) -> "torch.nn.Module":
    """As that class of sentence-transformers loads the name."""
    loader = getattr(require("sentence_transformers", "neural"), class_name, None)
    if loader is None:
        raise cannot_load(name, f"this version of sentence-transformers has no {class_name}")
    transformers.utils.logging.disable_progress_bar()
    try:
        with torch.random.fork_rng(devices=[]):
            return loader(
                name, device=device or best_device(), trust_remote_code=trust_remote_code, model_kwargs={"dtype": dtype}
            )
    except (OSError, ValueError) as error:
        raise cannot_load(name, error) from error


def length_limit(
    model: "transformers.PreTrainedModel", tokenizer: "transformers.PreTrainedTokenizerBase", wanted: int | None = None
) -> int:
    """The most tokens to read: as many as wanted, or else as the tokenizer and the model allow."""
    positions = _learned_positions(model)
    if wanted is not None:
        if not isinstance(wanted, int) or wanted < 1:
            raise InputError(f"max_length must be a positive whole number, not {wanted!r}")
        if positions and wanted > positions:
            raise InputError(f"max_length {wanted} is more than the {positions} tokens that the model can read")
        return wanted
    stated = [tokenizer.model_max_length, positions or getattr(model.config, "max_position_embeddings", None)]
    return min(limit for limit in [*stated, _NO_LIMIT] if limit and limit > 0)


def longer_limit(model: "transformers.PreTrainedModel", limit: int) -> int | None:
    """A limit that is worth trying in place of this one, if the model can read more."""
    positions = _learned_positions(model) or getattr(getattr(model, "config", None), "max_position_embeddings", None)
    return min(positions, max(2 * limit, _USUAL_LIMIT)) if positions and positions > limit else None


def _learned_positions(model: "transformers.PreTrainedModel") -> int | None:
    """RoBERTa and its kin count positions from after the padding index, so a table of 514 serves 512 tokens."""
    for module in model.modules() if isinstance(model, torch.nn.Module) else ():
        table = getattr(module, "position_embeddings", None)
        if isinstance(table, torch.nn.Embedding):
            return table.num_embeddings - (0 if table.padding_idx is None else table.padding_idx + 1)
    return None
