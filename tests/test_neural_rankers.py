import numpy as np
import peft
import pytest
import sentence_transformers
import torch
import transformers as hf
from helpers import relative_error

import rankshap
from rankshap import conformance, make_ranker
from rankshap.games.build import text_game
from rankshap.rankers.neural.prompted import YES_NO_PROMPT

QUERY, DOCUMENTS = rankshap.example(size=4)
AWKWARD = [
    "",
    "naïve café 東京の天気 ok 👍 don't",
    "a [ b SEP] c [SEP] </s> {query} {document}",
    "itâ\x80\x99s U.S. 3.5%  a\tb",
]
TEXTS = [*DOCUMENTS.values(), *AWKWARD]
LONG = " ".join(DOCUMENTS.values()) * 8 + " zebra"


def masked_pairs(ranker, texts=TEXTS, count=6):
    """Random masked pairs, and their scores through the fast path."""
    game = text_game(QUERY, {str(i): text for i, text in enumerate(texts)}, ranker)
    coalitions = np.random.default_rng(0).random((count, game.instance.n_features)) < np.linspace(0, 1, count)[:, None]
    return game.scorer.pairs(*game.instance.coalition_masks(coalitions)), game.scores(coalitions).ravel()


def test_cross_encoder_scores_equal_sentence_transformers(tinybert):
    peer = sentence_transformers.CrossEncoder(tinybert, activation_fn=torch.nn.Identity())
    for ranker in (make_ranker(tinybert), make_ranker(peer)):
        pairs, scores = masked_pairs(ranker, count=40)
        np.testing.assert_allclose(scores, peer.predict(pairs), atol=1e-4)
        np.testing.assert_allclose(ranker([(QUERY, LONG)]), peer.predict([(QUERY, LONG)]), atol=1e-4)


@pytest.mark.parametrize(("name", "kind"), [("bert", "monobert"), ("electra", "cross-encoder")])
def test_classifiers_equal_a_plain_computation(checkpoints, name, kind):
    path = checkpoints[name]
    model, tokenizer = (
        hf.AutoModelForSequenceClassification.from_pretrained(path),
        hf.AutoTokenizer.from_pretrained(path),
    )
    pairs, scores = masked_pairs(make_ranker(kind, model=path, tokenizer=path))
    logits = torch.cat(
        [model(**tokenizer([query], [text], return_tensors="pt")).logits for query, text in pairs]
    ).detach()
    np.testing.assert_allclose(
        scores, logits[:, 0] if name == "electra" else logits.double().softmax(1)[:, 1].logit(), atol=1e-3
    )


@pytest.mark.parametrize(
    ("name", "kind", "prompt", "answers"),
    [
        ("t5", "monot5", "Query: {query} Document: {document} Relevant:", ["▁true", "▁false"]),
        ("t5", "prompted", YES_NO_PROMPT, ["▁Yes", "▁No"]),
        ("llama", "prompted", YES_NO_PROMPT, ["▁Yes", "▁No"]),
    ],
)
def test_prompted_models_equal_a_plain_computation(checkpoints, name, kind, prompt, answers):
    path, tokenizer = checkpoints[name], hf.AutoTokenizer.from_pretrained(checkpoints[name])
    model = (hf.AutoModelForSeq2SeqLM if name == "t5" else hf.AutoModelForCausalLM).from_pretrained(path)
    start = {"decoder_input_ids": torch.tensor([[0]])} if name == "t5" else {}
    pairs, scores = masked_pairs(make_ranker(kind, model=path))
    prompts = [tokenizer(prompt.format(query=query, document=text), return_tensors="pt") for query, text in pairs]
    logits = torch.stack(
        [model(**each, **start).logits[0, -1, tokenizer.convert_tokens_to_ids(answers)] for each in prompts]
    ).detach()
    np.testing.assert_allclose(scores, logits[:, 0] - logits[:, 1], atol=1e-3)


def test_rankllama_equals_a_plain_computation_without_a_pad_token(checkpoints):
    tokenizer = hf.AutoTokenizer.from_pretrained(checkpoints["llama"])
    base = hf.AutoModelForSequenceClassification.from_pretrained(checkpoints["llama"], num_labels=1)
    model = peft.PeftModel.from_pretrained(base, checkpoints["adapter"]).eval()
    pairs, scores = masked_pairs(make_ranker("rankllama", model=checkpoints["adapter"]))
    expected = [
        model(**tokenizer(f"query: {query}", f"document: {text}", return_tensors="pt")).logits.item()
        for query, text in pairs
    ]
    assert tokenizer.pad_token is None
    np.testing.assert_allclose(scores, expected, atol=1e-3)


def test_a_bi_encoder_equals_sentence_transformers(checkpoints):
    peer = sentence_transformers.SentenceTransformer(
        checkpoints["encoder"], prompts={"query": "query: ", "document": "passage: "}
    )
    pairs, scores = masked_pairs(make_ranker(peer))
    queries, texts = map(list, zip(*pairs))
    np.testing.assert_allclose(
        scores, peer.similarity_pairwise(peer.encode_query(queries), peer.encode_document(texts)), atol=1e-4
    )
    assert "zebra" not in make_ranker(peer).cut(QUERY, [LONG])[1][0]


@pytest.mark.parametrize(
    ("kind", "name"), [("cross-encoder", "bert"), ("monot5", "t5"), ("prompted", "llama"), ("rankllama", "adapter")]
)
def test_long_texts_are_cut_once_and_the_prompt_survives(checkpoints, kind, name):
    ranker = make_ranker(kind, model=checkpoints[name], max_length=96)
    conformance.check_ranker(ranker)
    found = rankshap.explain(QUERY, {"long": LONG, "short": "a jaguar"}, ranker, budget=10)
    assert (
        found.cut_documents == ["long"]
        and "zebra" not in found.attributions
        and LONG.startswith(found.documents["long"])
    )
    ids = ranker.tokens.located(ranker.written([(QUERY, found.documents["long"])]))[0].tokens
    assert 90 < len(ids) <= 96
    assert kind != "monot5" or ids[-2:] == ["▁Relevant:", "</s>"]
    assert "start of the query" in rankshap.explain(LONG, ["a", "b"], ranker, "query-terms").notes[-1]


def test_maxp_scores_the_best_fixed_passage(checkpoints):
    plain = make_ranker(checkpoints["bert"], max_length=64)
    ranker = make_ranker(plain, long_documents="maxp")
    game = text_game(QUERY, {"long": LONG[:900], "short": "a jaguar"}, ranker)
    at = game.instance.doc_ids.index("long")
    passages = [passage.text for passage in ranker.passages(QUERY, game.instance.pieces[at])]
    assert "".join(passages) == LONG[:900] and len(passages) > 3
    best = plain([(QUERY, passage) for passage in passages]).max()
    assert [game.payoff.unmasked[at], ranker([(QUERY, LONG[:900])])[0]] == pytest.approx([best, best], abs=1e-4)
    without = game.scores(np.array([[term != "kilometr" for term in game.instance.terms]]))[0, 0, at]
    assert without == pytest.approx(
        plain([(QUERY, passage.replace("kilometres", "")) for passage in passages]).max(), abs=1e-4
    )


def test_a_model_in_training_mode_and_half_precision_is_scored_on_logits_and_handed_back(checkpoints):
    peer = sentence_transformers.CrossEncoder(checkpoints["electra"])
    peer.model.classifier.out_proj.bias.data += 30  # a half-precision sigmoid would give 1.0 for every document
    peer.model.half().train()
    peer.model.electra.embeddings.eval()
    first, second = (rankshap.explain(QUERY, DOCUMENTS, peer, budget=10) for _ in range(2))
    assert first.attributions.equals(second.attributions) and first.scores.nunique() == len(DOCUMENTS)
    assert peer.model.training and not peer.model.electra.embeddings.training and peer.model.dtype == torch.float16


def test_a_model_that_gives_nan_is_named(checkpoints):
    ranker = make_ranker("monot5", model=checkpoints["t5"])
    ranker.changeable_model().decoder.final_layer_norm.weight.data[0] = torch.nan
    with pytest.raises(rankshap.RankerError, match=r"t5' returned nan for the pair \('how fast"):
        rankshap.explain(QUERY, DOCUMENTS, ranker)


def test_running_out_of_memory_shrinks_the_batch(checkpoints, monkeypatch):
    ranker = make_ranker(checkpoints["bert"])
    expected, forward = masked_pairs(ranker)[1], ranker.runtime.network.forward

    def cramped(ids, *others):
        if len(ids) > 1:
            raise torch.OutOfMemoryError
        return forward(ids, *others)

    monkeypatch.setattr(ranker.runtime.network, "forward", cramped)
    np.testing.assert_allclose(masked_pairs(ranker)[1], expected, atol=1e-4)
    assert ranker.runtime.batch_tokens < 1000 and ranker.matches_library


@pytest.mark.parametrize("estimator", ["kernel", "surrogate"])
def test_batch_size_and_precision_hardly_change_the_attributions(tinybert, estimator):
    def explain(**options):
        return rankshap.explain(QUERY, DOCUMENTS, make_ranker(tinybert, **options), estimator=estimator, budget=300)

    state = torch.random.get_rng_state()
    usual, small = explain(precision="float32"), explain(precision="float32", batch_tokens=64)
    rounded = explain(precision="bfloat16")
    # Where a processor rounds a pair differently in another batch, fitting magnifies that to about 2%.
    assert relative_error(small.attributions, usual.attributions) < {"kernel": 0.01, "surrogate": 0.04}[estimator]
    assert np.linalg.norm(rounded.attributions - usual.attributions) < 0.5 * np.linalg.norm(usual.standard_errors)
    was_rounded = torch.cuda.is_available() or torch.cpu._is_avx512_bf16_supported()
    assert not (was_rounded and rounded.attributions.equals(usual.attributions))
    assert rounded.provenance["ranker"]["precision"] == ("bfloat16" if was_rounded else "float32")
    np.testing.assert_allclose(rounded.scores, usual.scores, rtol=0, atol=1e-5)  # torch against ONNX Runtime
    assert explain().scores.equals(usual.scores)
    assert torch.equal(state, torch.random.get_rng_state())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_gpu_gives_the_processors_scores(checkpoints):
    on_cpu, on_gpu = (masked_pairs(make_ranker(checkpoints["bert"], device=device))[1] for device in ("cpu", "cuda"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-3)


def test_checkpoints_that_would_score_at_random_or_run_code_are_refused(checkpoints, tmp_path):
    with pytest.raises(rankshap.RankerError, match="no weights for classifier"):
        make_ranker(checkpoints["encoder"])
    (tmp_path / "config.json").write_text('{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}')
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(rankshap.RankerError, match="cannot load"):
        make_ranker(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("precision", ["float32", "auto"])
def test_a_gpu_gives_the_processors_attributions_well_within_their_errors(tinybert, precision):
    on_cpu = rankshap.explain(*rankshap.example(), make_ranker(tinybert, device="cpu", precision="float32"))
    on_gpu = rankshap.explain(*rankshap.example(), make_ranker(tinybert, device="cuda", precision=precision))
    gap = np.linalg.norm(on_gpu.attributions - on_cpu.attributions)
    print(f"{precision}: gap {gap / np.linalg.norm(on_cpu.attributions):.4f} of the values' norm")
    np.testing.assert_allclose(on_gpu.scores, on_cpu.scores, atol=1e-3)
    assert gap < 0.6 * np.linalg.norm(on_cpu.standard_errors)
