"""DeepSHAP and integrated gradients."""

import numpy as np
import pytest
import torch
import transformers
from captum.attr import DeepLift, LayerIntegratedGradients

import rankshap
from rankshap.errors import Unsupported
from rankshap.explainers.gradients import deeplift
from rankshap.explainers.gradients.references import REFERENCES

METHODS = ["deepshap", "integrated-gradients"]
QUERY, DOCUMENTS = rankshap.example(size=3)
TEXTS = [*DOCUMENTS.values(), "naïve [SEP] café 東京 👍", ""]


class Plain:
    """The model through transformers alone."""

    def __init__(self, name):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(name)

    def inputs(self, text):
        """The pair's ids, those with an unknown document, and the segments."""
        encoded = self.tokenizer([QUERY], [text], return_tensors="pt")
        in_document = torch.tensor([side == 1 for side in encoded.sequence_ids()])
        ids = encoded["input_ids"]
        return ids, torch.where(in_document, self.tokenizer.unk_token_id, ids), encoded["token_type_ids"]

    def score(self, ids, segments):
        logits = self.model(ids, token_type_ids=segments).logits
        return logits[:, 0] if logits.shape[1] == 1 else logits[:, 1] - logits[:, 0]

    def rise(self, text):
        ids, unknown, segments = self.inputs(text)
        return (self.score(ids, segments) - self.score(unknown, segments)).item()


@pytest.fixture(scope="module")
def models(tinybert, checkpoints):
    return {"tinybert": tinybert, "minilm": tinybert.replace("TinyBERT-L2", "MiniLM-L6"), **checkpoints}


@pytest.fixture(scope="module")
def ranker(tinybert):
    return rankshap.make_ranker(tinybert)


@pytest.mark.parametrize("model", ["tinybert", "minilm", "bert", "electra"])
@pytest.mark.parametrize("method", METHODS)
def test_values_add_up_to_the_score_minus_the_references(models, model, method):
    found = rankshap.explain(QUERY, TEXTS, models[model], method)
    plain = Plain(models[model])
    np.testing.assert_allclose(found.by_document.sum(), list(map(plain.rise, TEXTS)), rtol=0.01, atol=1e-4)


@pytest.mark.parametrize("reference", REFERENCES)
@pytest.mark.parametrize("method", METHODS)
def test_the_matching_word_lifts_its_document(ranker, method, reference):
    documents = ["the jaguar is a cat", "a loaf of bread", "rain fell all day"]
    found = rankshap.explain("jaguar", documents, ranker, method, 200, reference=reference, collection=documents[1:])
    assert found.by_document[0].idxmax() == "jaguar" and found.by_document.loc["jaguar", 0] > 1


def test_integrated_gradients_equal_captums(tinybert, ranker):
    plain, text = Plain(tinybert), "big cats like jaguars run very fast"
    ids, unknown, segments = plain.inputs(text)
    integrate = LayerIntegratedGradients(plain.score, plain.model.get_input_embeddings())
    by_token = integrate.attribute(ids, unknown, additional_forward_args=segments, n_steps=300).sum(-1)[0]
    found = rankshap.explain(QUERY, [text, "bread"], ranker, "integrated-gradients", analyzer="unstemmed")
    theirs = by_token[ids[0] != unknown[0]].detach().numpy()
    np.testing.assert_allclose(found.by_document[0][text.split()], theirs, atol=0.01 * theirs.sum())


def multipliers(function, inputs, reference):
    both = torch.cat([inputs, reference]).requires_grad_()
    return torch.autograd.grad(function(both.as_subclass(deeplift.Paired))[0].sum(), both)[0][:1]


@pytest.mark.filterwarnings("ignore:Setting forward", "ignore:Input Tensor")
def test_the_rescale_rule_equals_captums_where_captum_has_one():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        nn = torch.nn
        network = nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 1))
        inputs, reference = 3 * torch.randn(2, 1, 5)
    ours = multipliers(network, inputs, reference) * (inputs - reference)
    np.testing.assert_allclose(ours, DeepLift(network).attribute(inputs, reference).detach(), atol=1e-5)


@pytest.mark.parametrize(
    "operation",
    [
        torch.nn.functional.gelu,
        lambda x: x.softmax(-1),
        lambda x: torch.nn.functional.layer_norm(x, (4,)),
        lambda x: x @ x.transpose(1, 2),
        lambda x: torch.nn.functional.scaled_dot_product_attention(x, x.tanh(), x, torch.ones(4, 4).tril() > 0),
    ],
)
def test_each_rule_adds_up_and_tends_to_the_gradient(operation):
    inputs, reference, weights = 2 * torch.tensor(np.random.default_rng(0).normal(size=(3, 1, 4, 4)))

    def function(x):
        return (operation(x) * weights).sum((1, 2))

    total = (multipliers(function, inputs, reference) * (inputs - reference)).sum()
    assert total.item() == pytest.approx((function(inputs) - function(reference)).item(), rel=1e-6)
    gradient = torch.autograd.functional.jacobian(function, inputs)[0]
    np.testing.assert_allclose(multipliers(function, inputs, inputs), gradient, atol=1e-4)


def test_a_model_with_an_operation_that_has_no_rule_is_refused(ranker, monkeypatch):
    monkeypatch.delitem(deeplift._RULES, "layer_norm")
    with pytest.raises(Unsupported, match="use 'integrated-gradients'"):
        rankshap.explain(QUERY, TEXTS, ranker, "deepshap")


@pytest.mark.parametrize("method", METHODS)
def test_every_pass_is_a_call_within_the_budget(ranker, method):
    rows = []
    with ranker.model.classifier.register_forward_hook(
        lambda _, __, logits: rows.append(logits.requires_grad * len(logits))
    ):
        found = rankshap.explain(QUERY, DOCUMENTS, ranker, method, 8, reference="lowest-idf")
    assert 3 * 7 <= found.ranker_calls == 3 + sum(rows) <= 3 * 8
    assert method == "deepshap" or "do not add up" in found.notes[0]
    with pytest.raises(rankshap.InputError, match="a budget of at least"):
        rankshap.explain(QUERY, DOCUMENTS, ranker, method, 2)


@pytest.mark.parametrize("method", METHODS)
def test_text_that_is_no_feature_stays_and_the_callers_no_grad_is_no_obstacle(ranker, method):
    with torch.no_grad():
        found = rankshap.explain(QUERY, ["the jaguar", "the bread"], ranker, method, analyzer="content-words")
    rise = ranker([(QUERY, "the jaguar")]) - ranker([(QUERY, "the [UNK]")])
    assert found.by_document.loc["jaguar", 0] == pytest.approx(rise.item(), rel=0.01)


@pytest.mark.parametrize(("model", "kind"), [("encoder", "bi-encoder"), ("t5", "prompted")])
def test_other_neural_rankers_are_refused(checkpoints, model, kind):
    with pytest.raises(Unsupported, match="'deepshap' needs"):
        rankshap.explain(QUERY, DOCUMENTS, rankshap.make_ranker(kind, model=checkpoints[model]), "deepshap")
