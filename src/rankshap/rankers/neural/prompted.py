"""Language models that answer a prompt. The score is the log-odds of one answer against the other."""

from collections.abc import Sequence
from functools import partial

import regex

from rankshap.errors import InputError
from rankshap.rankers.base import Pair
from rankshap.rankers.neural.base import NeuralRanker
from rankshap.rankers.neural.loading import load_model, load_tokenizer, pretrained, torch, transformers, weights_type
from rankshap.rankers.neural.networks import AnswerNetwork
from rankshap.rankers.neural.private import ready

YES_NO_PROMPT = "Passage: {document}\nQuery: {query}\nDoes the passage answer the query? Answer Yes or No."
MONOT5_PROMPT = "Query: {query} Document: {document} Relevant:"


class Prompted(NeuralRanker):
    def __init__(
        self,
        model: str,
        prompt: str = YES_NO_PROMPT,
        answers: Sequence[str] = ("Yes", "No"),
        tokenizer: str | None = None,
        max_length: int = 512,
        precision: str = "auto",
        device: str | None = None,
        batch_tokens: int | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        if "{query}" not in prompt or "{document}" not in prompt:
            raise InputError("a prompt needs both {query} and {document}")
        self.prompt = prompt
        self.answers = list(answers)
        has_encoder = pretrained(transformers.AutoConfig, model, trust_remote_code=trust_remote_code).is_encoder_decoder
        splitter = load_tokenizer(tokenizer or model, trust_remote_code)
        self._is_chat = bool(splitter.chat_template) and not has_encoder
        if self._is_chat:
            turn = [{"role": "user", "content": prompt}]
            # A model that may reason first would otherwise start with that, and not with its answer.
            options = {"add_generation_prompt": True, "enable_thinking": False}
            prompt = splitter.apply_chat_template(turn, tokenize=False, **options)
        self._parts = regex.split(r"(\{query\}|\{document\})", prompt)
        self._answer_ids = _first_tokens_of(self.answers, splitter, follow_text=not (self._is_chat or has_encoder))
        loader = transformers.AutoModelForSeq2SeqLM if has_encoder else transformers.AutoModelForCausalLM
        loaded = ready(load_model(loader, model, device, weights_type(precision), trust_remote_code=trust_remote_code))
        network = AnswerNetwork(loaded, self._answer_ids)
        super().__init__(model, loaded, splitter, network, max_length, precision, batch_tokens)

    def tokenize(self, pairs: Sequence[Pair]) -> transformers.BatchEncoding:
        fillings = ({"{query}": query, "{document}": text} for query, text in pairs)
        prompts = ["".join(filling.get(part, part) for part in self._parts) for filling in fillings]
        return self.call_tokenizer(prompts, add_special_tokens=not self._is_chat, return_token_type_ids=False)

    def label_logits(self, logits: torch.Tensor) -> torch.Tensor:
        return logits[:, -1, self._answer_ids]

    def describe(self) -> dict[str, object]:
        return {**super().describe(), "prompt": self.prompt, "answers": self.answers}


def _first_tokens_of(
    answers: list[str], tokenizer: transformers.PreTrainedTokenizerBase, follow_text: bool
) -> list[int]:
    """An answer that follows text starts with a space."""
    encoded = [tokenizer.encode(" " * follow_text + str(answer), add_special_tokens=False) for answer in answers]
    firsts = [ids[0] for ids in encoded if ids]
    if len(answers) != 2 or len(set(firsts)) != 2:
        raise InputError(f"the answers {answers} must be two words whose first tokens differ")
    return firsts


monot5 = partial(Prompted, model="castorini/monot5-base-msmarco", prompt=MONOT5_PROMPT, answers=("true", "false"))
