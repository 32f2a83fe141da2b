"""Language models that answer a prompt. The score is the log-odds of one answer against the other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from rankshap.errors import InputError
from rankshap.features.documents import Document
from rankshap.rankers.base import Pair
from rankshap.rankers.neural.base import opened
from rankshap.rankers.neural.engine import Loader
from rankshap.rankers.neural.facts import Loaded, filled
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


@dataclass(frozen=True)
class LanguageModelLoader(Loader):
    model: str
    prompt: str
    answers: list[str]
    tokenizer: str | None
    max_length: int
    precision: str
    device: str | None
    trust_remote_code: bool

    @property
    def names(self) -> list[str]:
        return [self.model, self.tokenizer or self.model]

    def load(self) -> Loaded:
        from rankshap.rankers.neural.language_models import load_language_model

        return load_language_model(
            self.model,
            self.prompt,
            self.answers,
            self.tokenizer,
            self.max_length,
            self.precision,
            self.device,
            self.trust_remote_code,
        )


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
    """The ranker type "prompted": an instruction model. The score is the log-odds of one answer against the other.

    Args:
        model: a Hugging Face name or folder.
        prompt: a text that holds `{query}` and `{document}`. A chat model gets it in its template.
        answers: the words for relevant and for not relevant. Their first tokens must differ.
        tokenizer: a name or folder, for a checkpoint that brings none.
        max_length: the most tokens to read. The texts are cut to fit, and the prompt never is.
        precision: as for `cross_encoder`.
        device: by default CUDA, else Apple's GPU, else the processor.
        batch_tokens: the size of a batch.
        trust_remote_code: whether code in the checkpoint may run.
    """
    if "{query}" not in prompt or "{document}" not in prompt:
        raise InputError("a prompt needs both {query} and {document}")
    loader = LanguageModelLoader(
        model, prompt, list(answers), tokenizer, max_length, precision, device, trust_remote_code
    )
    return opened(Prompted, loader, precision, batch_tokens)


monot5 = partial(prompted, model="castorini/monot5-base-msmarco", prompt=MONOT5_PROMPT, answers=("true", "false"))
