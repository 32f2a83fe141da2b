"""Loading Hugging Face checkpoints without running code from them."""

from pathlib import Path
from typing import Any

from rankshap.errors import RankerError, require

torch = require("torch", "neural")
transformers = require("transformers", "neural")


def pretrained(loader: Any, name: str, **options: Any) -> Any:
    transformers.utils.logging.disable_progress_bar()
    try:
        return loader.from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        raise RankerError(f"cannot load '{name}' as a Hugging Face name or folder: {error}") from error


def load_tokenizer(name: str, trust_remote_code: bool = False) -> Any:
    return pretrained(transformers.AutoTokenizer, name, trust_remote_code=trust_remote_code)


def load_model(loader: Any, name: str, device: str | None, untrained: str = "", **options: Any) -> Any:
    """Refuses a checkpoint that lacks weights, unless their names start with `untrained`."""
    options.setdefault("trust_remote_code", False)
    with torch.random.fork_rng(devices=[]):
        model, report = pretrained(loader, name, dtype=torch.float32, output_loading_info=True, **options)
    if missing := sorted(key for key in report["missing_keys"] if not (untrained and key.startswith(untrained))):
        raise RankerError(
            f"'{name}' has no weights for {missing[0]}, so its scores would be random. "
            "Is it another type of ranker, such as bi-encoder or prompted?"
        )
    return model.to(device or ("cuda" if torch.cuda.is_available() else "cpu"))


def revision_of(name: str) -> str | None:
    """The commit of a model in the hub's cache; None for a folder."""
    from huggingface_hub import try_to_load_from_cache

    if Path(name).exists() or name.count("/") > 1 or not name:
        return None
    paths = [try_to_load_from_cache(name, file) for file in ("config.json", "adapter_config.json")]
    return next((Path(path).parent.name for path in paths if isinstance(path, str)), None)
