"""Language models that answer a prompt. The score is the log-odds of one answer against the other."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from rankshap.errors import InputError
from rankshap.features.documents import Document
from rankshap.rankers.base import Pair
from rankshap.rankers.neural.base import opened
from rankshap.rankers.neural.engine import Loader
from rankshap.rankers.neural.facts import filled
from rankshap.rankers.neural.joint import JointRanker
from rankshap.rankers.pairs import PairRanker

YES_NO_PROMPT = "Passage: {document}\nQuery: {query}\nDoes the passage answer the query? Answer Yes or No."
MONOT5_PROMPT = "Query: {query} Document: {document} Relevant:"


class Prompted(JointRanker):
    def written(self, pairs: Sequence[Pair]) -> list[str]:
        return filled(pairs, self.facts.prompt)

    # The tokenizer would cut the prompt's closing words, so the texts are cut first.
    def rank(self, query: str, documents: Sequence[Document]) -> np.ndarray:
        return PairRanker.rank(self, query, documents)

    def __call__(self, pairs: Sequence[Pair]) -> np.ndarray:
        return PairRanker.__call__(self, pairs)


def prompted(
    model: str,
    prompt: str = YES_NO_PROMPT,
    answers: Sequence[str] = ("Yes", "No"),
    tokenizer: str | None = None,
    max_length: int = 512,
    precision: str = "auto",
    device: str | None = None,
    batch_tokens: int | None = None,
    trust_remote_code: bool = False,
) -> PairRanker:
    if "{query}" not in prompt or "{document}" not in prompt:
        raise InputError("a prompt needs both {query} and {document}")
    arguments = (model, prompt, list(answers), tokenizer, max_length, precision, device, trust_remote_code)
    load = Loader("language_models:load_language_model", arguments, [model, tokenizer or model])
    return opened(Prompted, load, precision, batch_tokens)


monot5 = partial(prompted, model="castorini/monot5-base-msmarco", prompt=MONOT5_PROMPT, answers=("true", "false"))
