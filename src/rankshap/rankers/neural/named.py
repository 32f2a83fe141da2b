"""A model that is given by its name or folder alone. Its files say which type of ranker it is."""

from typing import Any

from rankshap.rankers.base import Ranker
from rankshap.rankers.neural import hub
from rankshap.rankers.neural.bi_encoder import BiEncoder
from rankshap.rankers.neural.cross_encoder import cross_encoder
from rankshap.registry import check_options


def named_model(model: str, **options: Any) -> Ranker:
    name = hub.full_name(model)
    build = cross_encoder if hub.saved_class(name) in (None, "CrossEncoder") else BiEncoder
    check_options(f"ranker '{name}'", build, options, given=1)
    return build(name, **options)
