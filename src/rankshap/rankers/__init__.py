"""Masked list -> scores. A new type of ranker is one file and one line in `RANKERS`."""

import importlib
import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import replace

from rankshap.errors import InputError
from rankshap.rankers.base import Ranker, Traits
from rankshap.rankers.maxp import best_passage
from rankshap.rankers.store.keeping import with_store
from rankshap.registry import check_options, resolve, unknown

RANKERS = {
    "bm25": "rankshap.rankers.lexical.bm25:BM25",
    "auto": "rankshap.rankers.neural.named:named_model",
    "cross-encoder": "rankshap.rankers.neural.cross_encoder:cross_encoder",
    "monobert": "rankshap.rankers.neural.cross_encoder:monobert",
    "monot5": "rankshap.rankers.neural.prompted:monot5",
    "rankllama": "rankshap.rankers.neural.rankllama:rankllama",
    "prompted": "rankshap.rankers.neural.prompted:prompted",
    "bi-encoder": "rankshap.rankers.neural.bi_encoder:bi_encoder",
    "sparse-encoder": "rankshap.rankers.neural.bi_encoder:sparse_encoder",
    "endpoint": "rankshap.rankers.endpoint:Endpoint",
    "pyterrier": "rankshap.rankers.adapters.pyterrier:PyTerrierScorer",
    "stack": "rankshap.rankers.stacks.described:described_stack",
    "field": "rankshap.rankers.stacks.field:FieldSignal",
}
# By a library and one of its classes: what takes an object of that class, and under which name.
_OBJECTS = {
    ("sentence_transformers", "CrossEncoder"): ("cross-encoder", "model"),
    ("sentence_transformers", "SentenceTransformer"): ("bi-encoder", "model"),
    ("sentence_transformers", "SparseEncoder"): ("bi-encoder", "model"),
    ("sentence_transformers", "MultiVectorEncoder"): ("bi-encoder", "model"),
    ("pyterrier", "Transformer"): ("pyterrier", "transformer"),
    ("bm25s", "BM25"): ("rankshap.rankers.adapters.bm25s:Bm25s", "retriever"),
    ("rerankers", "BaseRanker"): ("rankshap.rankers.adapters.libraries:Rerankers", "reranker"),
    ("langchain_core", "BaseDocumentCompressor"): ("rankshap.rankers.adapters.libraries:LangChain", "reranker"),
    ("llama_index", "BaseNodePostprocessor"): ("rankshap.rankers.adapters.libraries:LlamaIndex", "reranker"),
}
_FUNCTION = "rankshap.rankers.adapters.function:function_ranker"
_FIELD_PREFIX = "field:"
_LONG_DOCUMENTS = ("cut", "maxp")
_PAPERS_RANKERS = ("monobert", "monot5", "rankllama")  # a checkpoint with one of these in its name has that type


def make_ranker(ranker: object, long_documents: str = "cut", store: bool | None = None, **options: object) -> Ranker:
    """Build a ranker once, to give it options or to use it for many explanations.

    Args:
        ranker: one of these.

            - A type: "bm25", "cross-encoder", "bi-encoder", "prompted", "endpoint" or another name in `RANKERS`.
            - A Hugging Face name or folder, a `/rerank` URL, a stack's YAML file, or `"field:NAME"`.
            - A function from a list of `(query, document)` pairs to their scores.
            - A function of a query and its documents, which makes a list ranker.
            - An object of sentence-transformers, PyTerrier, bm25s, rerankers, LangChain or LlamaIndex.
            - An import path, `module:attribute`, to a function or object, or to a class or factory that gives one.
            - A ranker that is built already, such as a `Stack`.
        long_documents: "cut" scores the start that the ranker reads, and "maxp" the best passage.
        store: whether scores are kept on disk. By default only an endpoint's are.
        **options: go to the type's constructor.

    Returns:
        A ranker that `explain` and the other functions take as it is.

    Raises:
        InputError: if the ranker or an option is not known.
        RankerError: if a model cannot be loaded, or is no ranker of that type.

    Example:
        >>> make_ranker("bm25", k1=1.2)
        >>> make_ranker("prompted", model="google/flan-t5-small")
    """
    if long_documents not in _LONG_DOCUMENTS:
        raise unknown("way to handle long documents", long_documents, _LONG_DOCUMENTS)
    built = _built(ranker, options)
    if store is not None:
        built = with_store(built, store)
    return best_passage(built) if long_documents == "maxp" else built


def _built(ranker: object, options: Mapping[str, object]) -> Ranker:
    if isinstance(ranker, Ranker):
        if options:
            raise InputError(f"ranker '{ranker.name}' is already built, so it cannot take {', '.join(options)}")
        return ranker
    if isinstance(ranker, str) and is_import_path(ranker):
        found = resolve("ranker", ranker, RANKERS)
        if _is_factory(found, options):
            return _built(_construct(ranker, found, options), {})
        return _built(found, options)
    kind, arguments = _recognise(ranker)
    return _construct(kind, resolve("ranker", kind, RANKERS), {**arguments, **options})


def ranker_of_entry(entry: object) -> Ranker:
    """An entry is what `make_ranker` takes, or a mapping of its `type` or `model` and its options."""
    ranker, options = _split(entry)
    return make_ranker(ranker, **options)  # type: ignore[arg-type]  # it checks what a config gives


def traits_of_entry(entry: object) -> Traits:
    """Loads no model. Nothing is known of the user's own code."""
    ranker, options = _split(entry)
    if isinstance(ranker, str) and is_import_path(ranker):
        return Traits()
    kind, arguments = _recognise(ranker)
    if kind == "stack":
        from rankshap.rankers.stacks.stack import joint_traits

        return joint_traits(map(traits_of_entry, _stack_entries({**arguments, **options})))
    # A family whose modules are slow to import states its traits in its package.
    module_path, _, _ = RANKERS.get(kind, kind).partition(":")
    package, _, module = module_path.rpartition(".")
    family = importlib.import_module(package)
    stated = getattr(family, "TRAITS_BY_MODULE", {}).get(module) or getattr(family, "TRAITS", None)
    traits = stated or getattr(resolve("ranker", kind, RANKERS), "traits", Traits())
    return replace(traits, gradients=False) if options.get("long_documents") == "maxp" else traits


def download_entry(entry: object) -> dict[str, str | None]:
    """Download the files of each model that an entry names, and load no weights. Returns their revisions by name."""
    if not traits_of_entry(entry).neural:
        return {}
    ranker, options = _split(entry)
    kind, arguments = _recognise(ranker)
    given = {**arguments, **options}
    if kind == "stack":
        return {name: revision for part in _stack_entries(given) for name, revision in download_entry(part).items()}
    from rankshap.rankers.neural.hub import download

    for name, parameter in inspect.signature(resolve("ranker", kind, RANKERS)).parameters.items():
        if parameter.default is not parameter.empty:
            given.setdefault(name, parameter.default)
    if "model" not in given:
        raise InputError(f"ranker '{kind}' needs the option 'model'")
    tokenizer = download(str(given["tokenizer"]), weights=False) if given.get("tokenizer") else {}
    return {**tokenizer, **download(str(given["model"]))}


def _stack_entries(options: dict[str, object]) -> list[object]:
    from rankshap.rankers.stacks.described import entries_of, read_description

    file = options.pop("model", None)
    return entries_of(read_description(str(file) if file else None, options))


def _split(entry: object) -> tuple[object, dict[str, object]]:
    if not isinstance(entry, Mapping):
        return entry, {}
    options = {**entry, **entry.get("options", {})}
    options.pop("options", None)
    for key in ("type", "ranker", "model"):
        if key in options:
            return options.pop(key), options
    raise InputError(f"a ranker's entry needs a type or a model, and this one has only {', '.join(entry) or 'nothing'}")


def is_import_path(name: str) -> bool:
    module, _, attribute = name.partition(":")
    is_dotted = all(part.isidentifier() for part in [*module.split("."), *attribute.split(".")])
    return is_dotted and not name.startswith(_FIELD_PREFIX)


def _is_factory(found: object, options: Mapping[str, object]) -> bool:
    """A class, or a function that takes the options and no texts, gives the ranker when it is called."""
    if not inspect.isfunction(found):
        return inspect.isclass(found)
    named = [each for each in inspect.signature(found).parameters.values() if each.kind is not each.VAR_KEYWORD]
    required = [each.name for each in named if each.default is each.empty]
    return set(required) <= set(options) and bool(options or not named)


def _recognise(ranker: object) -> tuple[str, dict[str, object]]:
    """The ranker's type, and the arguments that hand it to that type."""
    if isinstance(ranker, str | os.PathLike):
        return _recognise_name(os.fspath(ranker))
    for ancestor in type(ranker).__mro__:
        library_and_class = (ancestor.__module__.split(".")[0], ancestor.__name__)
        if library_and_class in _OBJECTS:
            kind, argument = _OBJECTS[library_and_class]
            return kind, {argument: ranker}
    if callable(ranker):
        return _FUNCTION, {"function": ranker}
    raise InputError(
        f"a ranker is 'bm25', a model's name or folder, a model, a stack or a function, not {type(ranker).__name__}"
    )


def _recognise_name(name: str) -> tuple[str, dict[str, object]]:
    if name.lower() in RANKERS:
        return name.lower(), {}
    if name.startswith(("http://", "https://")):
        return "endpoint", {"url": name}
    if name.startswith(_FIELD_PREFIX):
        return "field", {"field": name.removeprefix(_FIELD_PREFIX)}
    if name.lower().endswith((".yaml", ".yml")):
        return "stack", {"model": name}
    kinds = (kind for kind in _PAPERS_RANKERS if kind in os.path.basename(name).lower())
    return next(kinds, "auto"), {"model": name}


def _construct(kind: str, constructor: Callable[..., Ranker], options: Mapping[str, object]) -> Ranker:
    name = kind.rpartition(":")[2] if kind.startswith(__name__) else kind
    check_options(f"ranker '{name}'", constructor, options)
    plain = {key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in options.items()}
    return constructor(**plain)
