"""A model that is given by its name or folder alone. Its files say which type of ranker it is."""

from collections.abc import Callable

import regex

from rankshap.errors import RankerError
from rankshap.rankers.base import Ranker
from rankshap.rankers.neural import hub
from rankshap.rankers.neural.bi_encoder import bi_encoder
from rankshap.rankers.neural.cross_encoder import cross_encoder
from rankshap.registry import check_options

_DOCUMENT_ROLE = regex.compile(r"""["']document["']""")  # a reranker's chat template looks for that turn


def named_model(model: str, **options: object) -> Ranker:
    """The ranker type "auto": a cross-encoder or a bi-encoder, as the model's files say.

    Args:
        model: a Hugging Face name or folder.
        **options: those of `cross_encoder` or of `bi_encoder`.
    """
    name = hub.full_name(model)
    saved = hub.saved_class(name)
    build: Callable[..., Ranker] = cross_encoder if saved in (None, "CrossEncoder") else bi_encoder
    check_options(f"ranker '{name}'", build, options, given=1)
    if saved is None and hub.architecture_of(name).endswith("ForCausalLM"):
        from rankshap.rankers.neural.loading import load_tokenizer

        template = load_tokenizer(name, bool(options.get("trust_remote_code"))).chat_template
        if not _DOCUMENT_ROLE.search(str(template)):
            raise RankerError(
                f"'{name}' is a language model, and nothing in its files says how it reads a query and a document. "
                "Give it the ranker type 'prompted', or 'cross-encoder' to score it as sentence-transformers does"
            )
    return build(name, **options)
