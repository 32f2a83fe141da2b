"""Masked instance -> scores. One file for each family."""

import inspect
import os
from collections.abc import Mapping
from typing import Any

from rankshap.errors import InputError
from rankshap.rankers.base import Ranker
from rankshap.rankers.adapters.function import FunctionRanker
from rankshap.rankers.maxp import MaxP
from rankshap.registry import check_options, choose, resolve

RANKERS = {
    "bm25": "rankshap.rankers.lexical.bm25:BM25",
    "cross-encoder": "rankshap.rankers.neural.cross_encoder:cross_encoder",
    "monobert": "rankshap.rankers.neural.cross_encoder:monobert",
    "monot5": "rankshap.rankers.neural.prompted:monot5",
    "rankllama": "rankshap.rankers.neural.rankllama:rankllama",
    "prompted": "rankshap.rankers.neural.prompted:prompted",
    "bi-encoder": "rankshap.rankers.neural.bi_encoder:BiEncoder",
    "endpoint": "rankshap.rankers.endpoint:Endpoint",
    "pyterrier": "rankshap.rankers.adapters.pyterrier:PyTerrierScorer",
}


def make_ranker(ranker: Any, long_documents: str = "cut", **options: Any) -> Ranker:
    """Build a ranker from a type, a model's name, a URL, an import path, a model object or a function.

    The options go to the type's constructor: `make_ranker("prompted", model="google/flan-t5-small")`.
    """
    wrap = choose("way to handle long documents", long_documents, {"cut": lambda built: built, "maxp": MaxP})
    if isinstance(ranker, Ranker):
        return wrap(ranker)
    if isinstance(ranker, str) and _is_import_path(ranker):
        found = resolve("ranker", ranker, RANKERS)
        return wrap(make_ranker(_build(ranker, found, options) if options or inspect.isclass(found) else found))
    if isinstance(ranker, str) and ranker.lower() in RANKERS:
        return wrap(_build(ranker, resolve("ranker", ranker.lower(), RANKERS), options))
    kind, argument = _recognise(ranker)
    constructor = resolve("ranker", kind, RANKERS) if kind else FunctionRanker
    return wrap(_build(kind, constructor, {argument: ranker, **options}))


def _is_import_path(name: str) -> bool:
    module, _, attribute = name.partition(":")
    return all(part.isidentifier() for part in [*module.split("."), *attribute.split(".")])


def _recognise(ranker: Any) -> tuple[str, str]:
    """The ranker's type, and the name under which that type takes it."""
    ancestors = {(kind.__module__.split(".")[0], kind.__name__) for kind in type(ranker).__mro__}
    if isinstance(ranker, str) and ranker.startswith(("http://", "https://")):
        return "endpoint", "url"
    if isinstance(ranker, str | os.PathLike):
        name = os.path.basename(ranker).lower()
        return next((kind for kind in ("monobert", "monot5", "rankllama") if kind in name), "cross-encoder"), "model"
    if ("sentence_transformers", "CrossEncoder") in ancestors:
        return "cross-encoder", "model"
    if ("sentence_transformers", "SentenceTransformer") in ancestors:
        return "bi-encoder", "model"
    if ("pyterrier", "Transformer") in ancestors:
        return "pyterrier", "transformer"
    if callable(ranker):
        return "", "function"
    raise InputError(
        f"a ranker is 'bm25', a model's name or folder, a model or a function, not {type(ranker).__name__}"
    )


def _build(kind: str, constructor: Any, options: Mapping[str, Any]) -> Any:
    check_options(f"ranker '{kind or 'function'}'", constructor, options)
    return constructor(
        **{key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in options.items()}
    )
