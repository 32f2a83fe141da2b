"""Every architecture behind one signature: token ids, segments and attention give a score or a vector for each row.

A network holds no tokenizer and no batching, and does not change the model that it is made from.
"""

from collections.abc import Sequence

from rankshap.rankers.neural.loading import torch, transformers
from rankshap.rankers.neural.logits import log_odds
from rankshap.rankers.neural.prefix import Prefix
from rankshap.rankers.neural.private import private_copy


class Network(torch.nn.Module):
    """Rows are padded on the right, and `attention` is None if none is. The outputs are float32.

    Attributes:
        exports: whether it is worth exporting. Language models are not: int8 moves their scores too far.
        settings: all that its outputs depend on besides its modules.
    """

    exports = False
    settings: object = None

    def forward(self, ids: torch.Tensor, segments: torch.Tensor, attention: torch.Tensor | None = None) -> torch.Tensor:
        raise NotImplementedError


class ClassifierNetwork(Network):
    """The log-odds of one label."""

    def __init__(self, model: transformers.PreTrainedModel, label: int, takes_segments: bool) -> None:
        super().__init__()
        self.model = private_copy(model)
        self.label = label
        self.takes_segments = takes_segments
        self.settings = (label, takes_segments)
        self.is_decoder = hasattr(model, "score")
        self.exports = not (self.is_decoder or model.config.is_encoder_decoder)
        linear = [name for name, module in self.model.named_modules() if isinstance(module, torch.nn.Linear)]
        if linear:
            head = "score" if self.is_decoder else linear[-1]
            self.model.set_submodule(head, _Float32Head(self.model.get_submodule(head)))

    def forward(self, ids: torch.Tensor, segments: torch.Tensor, attention: torch.Tensor | None = None) -> torch.Tensor:
        if self.is_decoder:  # its own forward pass finds the last position by a pad token, which many decoders lack
            states = self.model.base_model(input_ids=ids, attention_mask=attention, use_cache=False)[0]
            return log_odds(self.model.score(_last(states, attention)), self.label)
        more = {"token_type_ids": segments} if self.takes_segments else {}
        return log_odds(self.model(input_ids=ids, attention_mask=attention, **more).logits.float(), self.label)


class AnswerNetwork(Network):
    """A language model's log-odds of the first of two tokens, as the start of its answer.

    `example` is the tokens of one prompt, whose first `fixed` begin every prompt. A decoder reads those only once.
    """

    def __init__(
        self, model: transformers.PreTrainedModel, answer_ids: Sequence[int], example: Sequence[int], fixed: int
    ) -> None:
        super().__init__()
        self.model = private_copy(model)
        self.answer_ids = list(answer_ids)
        self.has_encoder = model.config.is_encoder_decoder
        # BART and its kin add a bias of their own to the whole vocabulary's logits, so their head stays whole.
        self.has_whole_head = hasattr(model, "final_logits_bias")
        rows = None if self.has_whole_head else self.answer_ids
        self.model.set_output_embeddings(_Float32Head(self.model.get_output_embeddings(), rows))
        self.prefix = None if self.has_encoder else Prefix.checked(self.model, example, fixed)

    def forward(self, ids: torch.Tensor, segments: torch.Tensor, attention: torch.Tensor | None = None) -> torch.Tensor:
        if self.prefix is not None and self.prefix.begins(ids):
            logits = self.prefix.logits_after(self.model, ids, attention)
            return log_odds(_last(logits, None if attention is None else attention[:, self.prefix.length :]), 0)
        logits = self.model(input_ids=ids, attention_mask=attention, **answering_inputs(self.model, ids)).logits
        logits = logits[:, 0] if self.has_encoder else _last(logits, attention)
        return log_odds(logits[:, self.answer_ids] if self.has_whole_head else logits, 0)


class EmbeddingNetwork(Network):
    """The vector that a SentenceTransformer's modules give."""

    exports = True

    def __init__(self, model: torch.nn.Module, takes_segments: bool) -> None:
        super().__init__()
        self.stages = torch.nn.Sequential(*model)
        self.takes_segments = takes_segments
        self.dimensions = model.truncate_dim
        self.settings = (takes_segments, self.dimensions)

    def forward(self, ids: torch.Tensor, segments: torch.Tensor, attention: torch.Tensor | None = None) -> torch.Tensor:
        features = {"input_ids": ids}
        if attention is not None:
            features["attention_mask"] = attention
        if self.takes_segments:
            features["token_type_ids"] = segments
        return self.stages(features)["sentence_embedding"][:, : self.dimensions].float()


def answering_inputs(model: transformers.PreTrainedModel, ids: torch.Tensor) -> dict[str, object]:
    """What a language model needs, besides the prompt, to give the first token of its answer."""
    if not model.can_generate():
        return {}
    if not model.config.is_encoder_decoder:
        return {"use_cache": False}
    return {"use_cache": False, "decoder_input_ids": torch.full_like(ids[:, :1], model.config.decoder_start_token_id)}


class _Float32Head(torch.nn.Module):
    """A last layer that stays out of bfloat16, whose logits would tie documents that differ."""

    def __init__(self, layer: torch.nn.Module, rows: list[int] | None = None) -> None:
        super().__init__()
        self.layer = layer if rows is None else _some_rows(layer, rows)

    @property
    def weight(self) -> torch.Tensor:
        return self.layer.weight

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        if not torch.is_autocast_enabled(states.device.type):
            return self.layer(states)
        with torch.autocast(states.device.type, enabled=False):
            return self.layer(states.float())


def _some_rows(layer: torch.nn.Linear, rows: list[int]) -> torch.nn.Linear:
    part = torch.nn.Linear(layer.in_features, len(rows), bias=False, device="meta")
    part.weight = torch.nn.Parameter(layer.weight[rows].detach())
    if layer.bias is not None:
        part.bias = torch.nn.Parameter(layer.bias[rows].detach())
    return part


def _last(by_position: torch.Tensor, attention: torch.Tensor | None) -> torch.Tensor:
    if attention is None:
        return by_position[:, -1]
    return by_position[torch.arange(len(attention)), attention.sum(1) - 1]
