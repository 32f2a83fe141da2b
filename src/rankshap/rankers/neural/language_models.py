"""Loading a language model that answers a prompt."""

from dataclasses import replace

from rankshap.errors import InputError
from rankshap.rankers.base import Pair
from rankshap.rankers.neural.facts import Loaded, facts_of, filled
from rankshap.rankers.neural.loading import load_model, load_tokenizer, pretrained, torch, transformers, weights_type
from rankshap.rankers.neural.logits import log_odds
from rankshap.rankers.neural.networks import AnswerNetwork
from rankshap.rankers.neural.plain import PlainForward
from rankshap.rankers.neural.private import ready

_FILLINGS = [("a", "b"), ("", ""), ("?", "?"), ("東京", "\n1")]  # unlike in how they begin


class _PlainAnswerer(PlainForward):
    def __init__(
        self,
        name: str,
        model: transformers.PreTrainedModel,
        tokenizer: transformers.PreTrainedTokenizerBase,
        max_length: int,
        prompt: str,
        answers: list[str],
    ) -> None:
        super().__init__(name, model, tokenizer, max_length)
        has_encoder = model.config.is_encoder_decoder
        self.is_chat = bool(tokenizer.chat_template) and not has_encoder
        self.whole_prompt = _as_chat(prompt, tokenizer) if self.is_chat else prompt
        self.answer_ids = _first_tokens_of(answers, tokenizer, follow_text=not (self.is_chat or has_encoder))
        self._asked = {"prompt": prompt, "answers": answers}

    def tokenized(self, pairs: list[Pair]) -> transformers.BatchEncoding:
        prompts = filled(pairs, self.whole_prompt)
        return self.tokenizer(prompts, add_special_tokens=not self.is_chat, return_token_type_ids=False, verbose=False)

    def relevance(self, logits: torch.Tensor) -> torch.Tensor:
        return log_odds(logits[:, -1, self.answer_ids], 0)

    def describe(self) -> dict[str, object]:
        return {**super().describe(), **self._asked}


def load_language_model(
    name: str,
    prompt: str,
    answers: list[str],
    tokenizer: str | None,
    max_length: int,
    precision: str,
    device: str | None,
    trust_remote_code: bool,
) -> Loaded:
    has_encoder = pretrained(transformers.AutoConfig, name, trust_remote_code=trust_remote_code).is_encoder_decoder
    splitter = load_tokenizer(tokenizer or name, trust_remote_code)
    auto_class = transformers.AutoModelForSeq2SeqLM if has_encoder else transformers.AutoModelForCausalLM
    model = ready(load_model(auto_class, name, device, weights_type(precision), trust_remote_code=trust_remote_code))
    library = _PlainAnswerer(name, model, splitter, max_length, prompt, answers)
    examples = library.tokenized(_FILLINGS)["input_ids"]
    network = AnswerNetwork(model, library.answer_ids, examples[0], _common_length(examples))
    facts = replace(
        facts_of(library, splitter),
        prompt=library.whole_prompt,
        adds_special_tokens=not library.is_chat,
        takes_segments=False,
        truncation_side="",
    )
    return Loaded(facts, model, splitter, network, library)


def _as_chat(prompt: str, tokenizer: transformers.PreTrainedTokenizerBase) -> str:
    turn = [{"role": "user", "content": prompt}]
    # A model that may reason first would otherwise start with that, and not with its answer.
    return tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True, enable_thinking=False)


def _common_length(rows: list[list[int]]) -> int:
    return next((at for at, tokens in enumerate(zip(*rows)) if len(set(tokens)) > 1), 0)


def _first_tokens_of(
    answers: list[str], tokenizer: transformers.PreTrainedTokenizerBase, follow_text: bool
) -> list[int]:
    """An answer that follows text starts with a space."""
    space = " " if follow_text else ""
    encoded = [tokenizer.encode(f"{space}{answer}", add_special_tokens=False) for answer in answers]
    firsts = [ids[0] for ids in encoded if ids]
    if len(answers) != 2 or len(set(firsts)) != 2:
        raise InputError(f"the answers {answers} must be two words whose first tokens differ")
    return firsts
