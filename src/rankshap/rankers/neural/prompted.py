"""Language models that answer a prompt. The score is the log-odds of one answer against the other."""

from collections.abc import Sequence
from typing import Any

import regex

from rankshap.errors import InputError
from rankshap.rankers.base import Pair
from rankshap.rankers.neural.base import NeuralRanker
from rankshap.rankers.neural.hub import load_model, load_tokenizer, pretrained, torch, transformers

YES_NO_PROMPT = "Passage: {document}\nQuery: {query}\nDoes the passage answer the query? Answer Yes or No."
MONOT5_PROMPT = "Query: {query} Document: {document} Relevant:"


class Prompted(NeuralRanker):
    def __init__(
        self, name: str, model: Any, tokenizer: Any, prompt: str, answers: Sequence[str], **options: Any
    ) -> None:
        super().__init__(name, model, tokenizer, **options)
        if "{query}" not in prompt or "{document}" not in prompt:
            raise InputError("a prompt needs both {query} and {document}")
        self.prompt, self.answers = prompt, list(answers)
        self._is_chat = bool(tokenizer.chat_template) and not model.config.is_encoder_decoder
        if self._is_chat:
            turn = [{"role": "user", "content": prompt}]
            prompt = tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
        self._parts = regex.split(r"(\{query\}|\{document\})", prompt)
        lead = "" if self._is_chat or model.config.is_encoder_decoder else " "
        self._answer_ids = [tokenizer.encode(lead + answer, add_special_tokens=False)[0] for answer in answers]
        if len(set(self._answer_ids)) != 2:
            raise InputError(f"the answers {self.answers} must be two words whose first tokens differ")

    def tokenize(self, pairs: Sequence[Pair]) -> Any:
        fillings = ({"{query}": query, "{document}": text} for query, text in pairs)
        prompts = ["".join(filling.get(part, part) for part in self._parts) for filling in fillings]
        return self.tokenizer(prompts, add_special_tokens=not self._is_chat, return_attention_mask=False, verbose=False)

    def forward(self, ids: Any, segments: Any, attention: Any) -> Any:
        head = self.model.get_output_embeddings()
        if self.model.config.is_encoder_decoder:
            logits = self._first_answer(head, ids, attention)
        else:
            logits = self.last_position(self.model.base_model, head.weight[self._answer_ids], ids, attention)
        return logits[:, 0] - logits[:, 1]

    def _first_answer(self, head: Any, ids: Any, attention: Any) -> Any:
        states: list[Any] = []
        start = torch.full((len(ids), 1), self.model.config.decoder_start_token_id, device=ids.device)
        with head.register_forward_pre_hook(lambda _, given: states.append(given[0])):
            self.model(input_ids=ids, attention_mask=attention.long(), decoder_input_ids=start, use_cache=False)
        with self.full_precision():
            return states[0][:, 0].float() @ head.weight[self._answer_ids].T

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "prompt": self.prompt, "answers": self.answers}


def prompted(
    model: str,
    prompt: str = YES_NO_PROMPT,
    answers: Sequence[str] = ("Yes", "No"),
    tokenizer: str | None = None,
    max_length: int = 512,
    device: str | None = None,
    trust_remote_code: bool = False,
    **options: Any,
) -> Prompted:
    config = pretrained(transformers.AutoConfig, model, trust_remote_code=trust_remote_code)
    loader = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    network = load_model(loader, model, device, trust_remote_code=trust_remote_code)
    splitter = load_tokenizer(tokenizer or model, trust_remote_code)
    return Prompted(model, network, splitter, prompt, answers, max_length=max_length, **options)


def monot5(model: str = "castorini/monot5-base-msmarco", **options: Any) -> Prompted:
    return prompted(model, MONOT5_PROMPT, ("true", "false"), **options)
