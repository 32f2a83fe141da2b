"""Every architecture behind one signature: token ids, segments and attention, padded on the right, give logits.

A network holds no tokenizer and no batching, and does not change the model that it is made from.
"""

from collections.abc import Sequence

from rankshap.rankers.neural.bert import bert_logits, is_plain_bert
from rankshap.rankers.neural.loading import torch, transformers
from rankshap.rankers.neural.private import private_copy


class Network(torch.nn.Module):
    """The model's own forward pass."""

    rounds = False  # whether it may run in bfloat16, which needs a head that stays in float32

    def __init__(self, model: transformers.PreTrainedModel, takes_segments: bool = False) -> None:
        super().__init__()
        self.model = model
        self.takes_segments = takes_segments

    def forward(self, ids: torch.Tensor, segments: torch.Tensor, attention: torch.Tensor) -> torch.Tensor:
        """Float32 logits, by row and label."""
        inputs = {"input_ids": ids, "attention_mask": attention.long()}
        if self.takes_segments:
            inputs["token_type_ids"] = segments
        return self.model(**inputs, **answering_inputs(self.model, ids)).logits


def classifier_network(model: transformers.PreTrainedModel, takes_segments: bool) -> Network:
    if is_plain_bert(model):
        return _Bert(model)
    if hasattr(model, "score"):
        return _DecoderClassifier(model)
    return Network(model, takes_segments)


def answering_inputs(model: transformers.PreTrainedModel, ids: torch.Tensor) -> dict[str, object]:
    """What a language model needs, besides the prompt, to give the first token of its answer."""
    if not model.can_generate():
        return {}
    if not model.config.is_encoder_decoder:
        return {"use_cache": False}
    return {"use_cache": False, "decoder_input_ids": torch.full_like(ids[:, :1], model.config.decoder_start_token_id)}


class AnswerNetwork(Network):
    """A language model's logits for these tokens as the start of its answer."""

    rounds = True

    def __init__(self, model: transformers.PreTrainedModel, answer_ids: Sequence[int]) -> None:
        super().__init__(private_copy(model))
        self.answer_ids = list(answer_ids)
        # A decoder applies its head at every position, so it gets only the answers' rows.
        rows = None if model.config.is_encoder_decoder else self.answer_ids
        self.model.set_output_embeddings(_Float32Head(self.model.get_output_embeddings(), rows))

    def forward(self, ids: torch.Tensor, segments: torch.Tensor, attention: torch.Tensor) -> torch.Tensor:
        logits = super().forward(ids, segments, attention)
        return logits[:, 0, self.answer_ids] if self.model.config.is_encoder_decoder else _last(logits, attention)


class _DecoderClassifier(Network):
    """Its own forward pass finds the last position by a pad token, which many decoders lack."""

    rounds = True

    def forward(self, ids: torch.Tensor, segments: torch.Tensor, attention: torch.Tensor) -> torch.Tensor:
        states = self.model.base_model(input_ids=ids, attention_mask=attention.long(), use_cache=False)[0]
        return _Float32Head(self.model.score)(_last(states, attention))


class _Bert(Network):
    rounds = True

    def forward(self, ids: torch.Tensor, segments: torch.Tensor, attention: torch.Tensor) -> torch.Tensor:
        return bert_logits(self.model, ids, segments, attention)


class _Float32Head(torch.nn.Module):
    """A last layer that stays out of bfloat16, whose logits would tie documents that differ."""

    def __init__(self, layer: torch.nn.Module, rows: list[int] | None = None) -> None:
        super().__init__()
        self.layer = layer if rows is None else _some_rows(layer, rows)

    @property
    def weight(self) -> torch.Tensor:
        return self.layer.weight

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        with torch.autocast(states.device.type, enabled=False):
            return self.layer(states.float())


def _some_rows(layer: torch.nn.Linear, rows: list[int]) -> torch.nn.Linear:
    part = torch.nn.Linear(layer.in_features, len(rows), bias=False, device="meta")
    part.weight = torch.nn.Parameter(layer.weight[rows].detach())
    if layer.bias is not None:
        part.bias = torch.nn.Parameter(layer.bias[rows].detach())
    return part


def _last(by_position: torch.Tensor, attention: torch.Tensor) -> torch.Tensor:
    return by_position[torch.arange(len(attention)), attention.sum(1) - 1]
