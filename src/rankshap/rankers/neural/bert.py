"""A BERT classifier's forward pass that skips what the score does not need."""

from rankshap.rankers.neural.loading import torch
from rankshap.rankers.neural.onednn import linear

_ROW_MULTIPLE = 128  # few distinct shapes, so that few kernels are compiled
_PAIR_MULTIPLE = 8  # left-over rows take a kernel that rounds differently, so a score would depend on its batch


def is_plain_bert(model: torch.nn.Module) -> bool:
    """Adapters and quantisation replace the linear layers that this module reads directly."""
    kind = type(model)
    if kind.__name__ != "BertForSequenceClassification" or not kind.__module__.startswith("transformers."):
        return False
    parts = model.bert.encoder.named_modules()
    type_of = torch.nn.utils.parametrize.type_before_parametrizations
    layers = {type_of(part) for name, part in parts if name.endswith(("query", "key", "value", "dense"))}
    return not model.config.is_decoder and model.config.hidden_act == "gelu" and layers == {torch.nn.Linear}


def bert_logits(
    model: torch.nn.Module, ids: torch.Tensor, segments: torch.Tensor, attention: torch.Tensor
) -> torch.Tensor:
    """Equal to `model(...).logits`. Only [CLS] goes through the last layer, which is then cheap in float32."""
    states = _padded(model.bert.embeddings(input_ids=ids, token_type_ids=segments).flatten(0, 1))
    *early, last = model.bert.encoder.layer
    for layer in early:
        states = _feed_forward(layer, _padded(_attend(layer.attention.self, states, attention)), states)
    rows = torch.arange(len(ids) + -len(ids) % _PAIR_MULTIPLE, device=ids.device) % len(ids)
    states, attention = states[: ids.numel()].view(*ids.shape, -1)[rows], attention[rows]
    with torch.autocast(ids.device.type, enabled=False):
        first = _feed_forward(last, _attend_from_first(last.attention.self, states, attention), states[:, 0])
        return model.classifier(model.bert.pooler(first[:, None]))[: len(ids)]


def _padded(rows: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.pad(rows, (0, 0, 0, -len(rows) % _ROW_MULTIPLE))


def _dense(layer: torch.nn.Module, states: torch.Tensor, gelu: bool = False) -> torch.Tensor:
    return linear(states, layer.weight, layer.bias, gelu)


def _feed_forward(layer: torch.nn.Module, context: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
    mixed = layer.attention.output.LayerNorm(states + _dense(layer.attention.output.dense, context))
    widened = _dense(layer.intermediate.dense, mixed, gelu=True)
    return layer.output.LayerNorm(mixed + _dense(layer.output.dense, widened))


def _attend(heads: torch.nn.Module, states: torch.Tensor, attention: torch.Tensor) -> torch.Tensor:
    parts = (heads.query, heads.key, heads.value)
    projected = linear(states, torch.cat([part.weight for part in parts]), torch.cat([part.bias for part in parts]))
    by_head = projected[: attention.numel()].view(*attention.shape, 3, heads.num_attention_heads, -1)
    query, key, value = by_head.permute(2, 0, 3, 1, 4)
    visible = attention[:, None, None, :]
    if states.is_cpu and query.dtype == torch.bfloat16:  # twice as fast there as torch's fused kernel
        affinity = (query @ key.transpose(2, 3)).mul_(query.shape[-1] ** -0.5)
        context = affinity.add_(torch.where(visible, 0.0, -torch.inf).bfloat16()).softmax(-1) @ value
    else:
        context = torch.nn.functional.scaled_dot_product_attention(query, key, value, visible)
    return context.transpose(1, 2).flatten(2).flatten(0, 1)


def _attend_from_first(heads: torch.nn.Module, states: torch.Tensor, attention: torch.Tensor) -> torch.Tensor:
    """With one query, the key and value matrices can be applied once instead of to every token."""
    count, size = heads.num_attention_heads, heads.attention_head_size
    query = heads.query(states[:, 0]).view(-1, count, size) / size**0.5
    probes = torch.einsum("bhs,hsw->bhw", query, heads.key.weight.view(count, size, -1))
    weights = (probes @ states.transpose(1, 2)).masked_fill(~attention[:, None], -torch.inf).softmax(-1)
    context = torch.einsum("bhw,hsw->bhs", weights @ states, heads.value.weight.view(count, size, -1))
    return context.flatten(1) + heads.value.bias
