"""Every kind of neural model gets the scores that its own library gives, and is left as it came."""

import json
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import peft
import pytest
import sentence_transformers as st
import sentencepiece
import torch
import transformers as hf
from tiny_models import write_other_kinds

import rankshap
from rankshap import make_ranker
from rankshap.errors import Cancelled
from rankshap.games.build import text_game
from rankshap.rankers import download_entry
from rankshap.rankers.neural import samples
from rankshap.rankers.neural.loading import best_device
from rankshap.rankers.neural.prompted import YES_NO_PROMPT

QUERY, DOCUMENTS = rankshap.example(size=3)
LONG = " ".join(DOCUMENTS.values()) * 5 + " zebra"
TEXTS = [next(iter(DOCUMENTS.values()))[:90], "", "naïve café 東京 👍 [SEP] </s> {query}", "A Jaguar.", "a jaguar ."]
# Each checkpoint, the class that loads it, and whether our own network may score it.
KINDS = [
    ("bert", st.CrossEncoder, True),
    ("electra", st.CrossEncoder, True),
    ("half", st.CrossEncoder, True),
    ("prompt", st.CrossEncoder, True),
    ("decoder", st.CrossEncoder, False),
    ("templated", st.CrossEncoder, False),
    ("generative", st.CrossEncoder, False),
    ("pooled", st.CrossEncoder, False),
    ("dense", st.SentenceTransformer, False),
    ("plain-dense", st.SentenceTransformer, True),
    ("routed", st.SentenceTransformer, False),
    ("static", st.SentenceTransformer, False),
    ("sparse", st.SparseEncoder, False),
    ("sparse-routed", st.SparseEncoder, False),
    ("multi-vector", st.MultiVectorEncoder, False),
]


@pytest.fixture(scope="module")
def models(tmp_path_factory, checkpoints):
    return write_other_kinds(tmp_path_factory.mktemp("kinds"), checkpoints)


def library_scores(peer, pairs):
    if isinstance(peer, st.CrossEncoder):
        logits = peer.predict(pairs, activation_fn=torch.nn.Identity())
        return logits if logits.ndim == 1 else logits[:, 1] - logits[:, 0]
    queries, texts = map(list, zip(*pairs))
    return peer.similarity_pairwise(peer.encode_query(queries), peer.encode_document(texts)).numpy()


def masked_pairs(ranker, query=QUERY, texts=TEXTS):
    """The texts as the game masks them, from all words down to none, and the scores that the game gets."""
    game = text_game(query, {str(number): text for number, text in enumerate(texts)}, ranker)
    coalitions = np.random.default_rng(0).random((4, game.instance.n_features)) < np.array([[1], [0.7], [0.3], [0]])
    return game.scorer.pairs(*game.instance.coalition_masks(coalitions)), game.scores(coalitions).ravel()


def assert_close(scores, expected):
    assert np.ptp(expected) > 1e-2
    np.testing.assert_allclose(scores, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("name", "loader", "is_fast"), KINDS, ids=[kind[0] for kind in KINDS])
def test_every_kind_scores_as_its_library_by_name_and_as_an_object(models, name, loader, is_fast):
    peer = loader(models[name], model_kwargs={"dtype": torch.float32})
    for ranker in (make_ranker(models[name]), make_ranker(loader(models[name]))):
        pairs, scores = masked_pairs(ranker)
        assert_close(scores, library_scores(peer, pairs))
        assert ranker.describe()["scored_by"] == ("fast path" if is_fast else "library")
        assert ranker.traits.gradients == (is_fast and loader is st.CrossEncoder)
        json.dumps(ranker.describe())


@pytest.mark.parametrize(
    "name", ["electra", "prompt", "templated", "generative", "pooled", "dense", "plain-dense", "sparse"]
)
@pytest.mark.parametrize("query", [QUERY, LONG[:150]], ids=["short query", "long query"])
def test_long_texts_are_cut_where_the_library_cuts_them(models, name, query):
    peer = next(loader for kind, loader, _ in KINDS if kind == name)(models[name])
    peer.max_seq_length = 96
    texts = [LONG[-500:], "a jaguar", LONG[40:200]]
    found = rankshap.explain(query, texts, peer, "query-terms")
    assert_close(found.scores, library_scores(peer, [(query, text) for text in texts]))
    assert 0 in found.cut_documents and 1 not in found.cut_documents and "zebra" not in found.attributions


def test_masking_pulls_in_no_part_of_a_long_query_that_the_pair_had_lost(models):
    ranker = make_ranker(models["electra"], max_length=24)
    pairs, _ = masked_pairs(ranker, " ".join("abcdefghijklmnop") + " 7", ["1", "2 " * 30])
    assert ["7" in query for query, text in sorted(pairs[:2], key=lambda pair: pair[1])] == [True, False]
    assert not any("7" in query and "2" in text for query, text in pairs)


def test_a_prompt_reaches_a_real_cross_encoder(tinybert):
    peer = st.CrossEncoder(tinybert, prompts={"q": "price of "}, default_prompt_name="q")
    found = rankshap.explain("kettle", ["A kettle boils water.", "kettle price"], peer)
    np.testing.assert_allclose(found.scores, [-8.00, 6.82], atol=0.01)
    assert_close(
        make_ranker(peer.half())([("kettle", "kettle price"), ("kettle", "")]),
        library_scores(peer.float(), [("kettle", "kettle price"), ("kettle", "")]),
    )


def test_the_library_scores_where_the_fast_path_differs_only_on_masked_pairs(models):
    class Penalising(st.CrossEncoder):
        def predict(self, pairs, **options):
            return super().predict(pairs, **options) - [query != QUERY for query, _ in pairs]

    peer = Penalising(models["electra"])
    ranker = make_ranker(peer)
    pairs, scores = masked_pairs(ranker)
    assert_close(scores, library_scores(peer, pairs))
    assert_close(ranker(pairs), library_scores(peer, pairs))
    assert ranker.describe()["scored_by"] == "library" and not ranker.traits.gradients


@pytest.mark.parametrize("name", ["capped", "biased"])
def test_a_language_models_head_is_applied_whole(models, name):
    model = hf.AutoModelForCausalLM.from_pretrained(models[name])
    tokenizer = hf.AutoTokenizer.from_pretrained(models[name])
    ranker = make_ranker("prompted", model=models[name])
    pairs, scores = masked_pairs(ranker)
    prompts = [
        tokenizer(YES_NO_PROMPT.format(query=query, document=text), return_tensors="pt") for query, text in pairs
    ]
    logits = torch.stack([model(**each).logits[0, -1] for each in prompts]).detach()
    yes, no = tokenizer.convert_tokens_to_ids(["▁Yes", "▁No"])
    assert_close(scores, (logits[:, yes] - logits[:, no]).numpy())
    assert ranker.matches_library


def test_a_t5_folder_with_only_a_sentencepiece_model_loads(models):
    ranker = make_ranker("monot5", model=models["spiece"])
    pieces = sentencepiece.SentencePieceProcessor(f"{models['spiece']}/spiece.model")
    expected = pieces.encode("Query: jaguar Document: a fast cat Relevant:") + [pieces.eos_id()]
    assert ranker.tokens.located(ranker.written([("jaguar", "a fast cat")]))[0].ids == expected
    assert np.ptp(masked_pairs(ranker)[1]) > 0 and ranker.matches_library


def test_roberta_is_cut_to_the_positions_that_it_has(models):
    expected = library_scores(st.CrossEncoder(models["roberta"], max_length=64), [(QUERY, LONG), (QUERY, "cat")])
    for ranker in (models["roberta"], st.CrossEncoder(models["roberta"])):
        assert_close(rankshap.explain(QUERY, [LONG, "cat"], ranker, "query-terms").scores, expected)
    with pytest.raises(rankshap.InputError, match="more than the 64 tokens"):
        make_ranker(models["roberta"], max_length=66)


def test_labels_say_whether_a_classifier_is_a_ranker_and_which_class_is_relevant(models):
    pairs = [(QUERY, text) for text in TEXTS]
    for ranker in (models["sentiment"], st.CrossEncoder(models["sentiment"])):
        with pytest.raises(rankshap.RankerError, match="classifies texts as NEGATIVE, POSITIVE"):
            make_ranker(ranker)
    chosen = make_ranker(models["sentiment"], label="POSITIVE")
    assert_close(chosen(pairs), library_scores(st.CrossEncoder(models["sentiment"]), pairs))
    assert_close(make_ranker(models["reversed"])(pairs), -library_scores(st.CrossEncoder(models["reversed"]), pairs))


def test_e5_gets_its_prefixes_or_asks_for_them(models):
    peer = st.SentenceTransformer(models["e5-small"])
    pairs = [(QUERY, text) for text in TEXTS]
    prefixed = [(f"query: {query}", f"passage: {text}") for query, text in pairs]
    assert_close(make_ranker(models["e5-small"])(pairs), library_scores(peer, prefixed))
    with pytest.raises(rankshap.InputError, match="query_prefix='query: '"):
        make_ranker(peer)
    assert_close(make_ranker(peer, query_prefix="", document_prefix="")(pairs), library_scores(peer, pairs))


@pytest.mark.parametrize(
    ("kind", "name", "cause"),
    [
        ("cross-encoder", "dense", "no weights for classifier"),
        ("bi-encoder", "electra", "type is cross-encoder"),
        ("bi-encoder", "pooled", "type is cross-encoder"),
        ("sparse-encoder", "dense", "no head for sparse vectors"),
        ("auto", "capped", "Give it the ranker type 'prompted'"),
        ("cross-encoder", "llama", "needs the ranker type 'prompted'"),
    ],
)
def test_a_model_of_another_type_is_refused(models, kind, name, cause):
    with pytest.raises(rankshap.RankerError, match=cause):
        make_ranker(kind, model=models[name])


@pytest.mark.parametrize("name", ["electra", "dense"])
def test_a_misspelt_option_is_named(models, name):
    with pytest.raises(rankshap.InputError, match="did you mean 'max_length'"):
        make_ranker(models[name], max_lenght=9)


def test_a_masked_language_model_is_a_sparse_encoder_when_asked(models):
    pairs, scores = masked_pairs(make_ranker("sparse-encoder", model=models["splade"]))
    assert_close(scores, library_scores(st.SparseEncoder(models["splade"]), pairs))


def test_rankllama_in_bfloat16_holds_bfloat16_weights_and_scores_whole_pairs_in_float32(models):
    ranker = make_ranker("rankllama", model=models["adapter"], precision="bfloat16")
    assert {weights.dtype for weights in ranker.runtime.network.parameters()} == {torch.bfloat16}
    base = hf.AutoModelForSequenceClassification.from_pretrained(models["llama"], num_labels=1, dtype=torch.bfloat16)
    peer = peft.PeftModel.from_pretrained(base, models["adapter"]).merge_and_unload().float()
    tokenizer = hf.AutoTokenizer.from_pretrained(models["llama"])
    inputs = [tokenizer(f"query: {QUERY}", f"document: {text}", return_tensors="pt") for text in TEXTS]
    found = rankshap.explain(QUERY, TEXTS, ranker, budget=10)
    assert_close(found.scores, [peer(**each).logits.item() for each in inputs])
    assert found.provenance["ranker"]["weights"] == "bfloat16" and ranker.matches_library


def test_downloading_gets_all_that_loading_reads_and_loads_no_weights(tinybert, models, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    short_name = tinybert.partition("/")[2]
    code = (
        f"import sys; from rankshap.rankers.neural.hub import download; download({short_name!r}); print(*sys.modules)"
    )
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "torch" not in imported.split()
    [snapshot] = tmp_path.glob("*/snapshots/*/model.safetensors")
    assert make_ranker(snapshot.parent)([("kettle", "kettle price")]) == pytest.approx(-2.82, abs=0.01)

    monkeypatch.setattr(hf.PreTrainedModel, "from_pretrained", None)
    stage = {"type": "rankllama", "model": models["adapter"], "depth": 5}
    found = download_entry({"type": "stack", "signals": {"words": "bm25", "tiny": short_name}, "then": [stage]})
    assert found == {tinybert: snapshot.parent.name, models["adapter"]: None, models["llama"]: None}


def test_apples_gpu_is_chosen_where_there_is_no_other(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert best_device() == "mps"


def state_of(model):
    splitter = model.tokenizer.backend_tokenizer
    return (
        [
            (type(part), part.training, len(part._forward_hooks), len(part._forward_pre_hooks))
            for part in model.modules()
        ],
        [(each.dtype, each.data_ptr()) for each in [*model.parameters(), *model.buffers()]],
        (splitter.truncation, splitter.padding, model.max_seq_length, dict(model.prompts)),
    )


@pytest.mark.parametrize(
    ("name", "loader"),
    [("electra", st.CrossEncoder), ("generative", st.CrossEncoder), ("dense", st.SentenceTransformer)],
)
def test_the_users_model_is_not_changed_even_while_it_is_explained(models, name, loader):
    peer = loader(models[name]).half().train()
    before = state_of(peer)
    during = []
    ranker = make_ranker(peer, max_length=64)
    found = rankshap.explain(QUERY, TEXTS, ranker, "exs", budget=10, progress=lambda _: during.append(state_of(peer)))
    assert len(during) > 1 and all(state == before for state in [*during, state_of(peer)])
    assert {each.data_ptr() for each in ranker.model.parameters()} == {each.data_ptr() for each in peer.parameters()}
    peer.max_seq_length = 64
    assert_close(found.scores, library_scores(peer.float(), [(QUERY, text) for text in TEXTS]))


@pytest.mark.parametrize(("kind", "name"), [("cross-encoder", "roberta"), ("monot5", "t5"), ("bi-encoder", "routed")])
def test_threads_that_share_a_ranker_get_what_each_would_get_alone(models, kind, name):
    ranker = make_ranker(kind, model=models[name], max_length=64)
    queries = [QUERY, "a cat", "speed limits"]

    def explain(query):
        return rankshap.explain(query, [LONG[:400], *TEXTS[2:]], ranker, "exs", budget=10).attributions

    alone = list(map(explain, queries))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(len(queries)) as pool:
            together = list(pool.map(explain, queries))
    finally:
        sys.setswitchinterval(interval)
    assert all(first.equals(second) for first, second in zip(alone, together))


@pytest.mark.parametrize(
    ("kind", "name"),
    [("cross-encoder", "bert"), ("cross-encoder", "pooled"), ("prompted", "llama"), ("bi-encoder", "dense")],
)
def test_each_batch_is_reported_and_the_next_can_be_cancelled(models, kind, name):
    ranker = make_ranker(kind, model=models[name])
    cancel = threading.Event()
    counts = []

    def report(progress):
        counts.append(progress.done)
        if len(set(counts)) > 2:
            cancel.set()

    with pytest.raises(Cancelled):
        rankshap.explain(QUERY, DOCUMENTS, ranker, "exs", budget=200, progress=report, cancel=cancel)
    assert len(set(counts)) == 3 and counts[-1] < 100


@pytest.mark.parametrize("name", ["electra", "decoder", "dense"])
def test_stored_scores_spare_the_model_on_every_path(models, name, tmp_path, monkeypatch):
    monkeypatch.setenv("RANKSHAP_CACHE", str(tmp_path))
    rows = []

    def count(module, inputs):
        if isinstance(module, torch.nn.Embedding) and module.num_embeddings == 600:
            rows[-1] += len(inputs[0])

    with torch.nn.modules.module.register_module_forward_pre_hook(count):
        for _ in range(2):
            rows.append(0)
            rankshap.explain(QUERY, TEXTS, make_ranker(models[name], store=True, precision="float32"), "exs", budget=60)
    assert rows[1] < rows[0] / 4


def test_checking_a_named_model_costs_one_plain_pass_over_its_first_list(models, monkeypatch):
    ranker = make_ranker(models["electra"], precision="float32")
    fast = []
    plain = []
    ranker.runtime.network.register_forward_pre_hook(lambda _, inputs: fast.append(len(inputs[0])))
    predict = ranker.library._predict
    monkeypatch.setattr(ranker.library, "_predict", lambda pairs: plain.extend(pairs) or predict(pairs))
    calls = sum(rankshap.explain(query, DOCUMENTS, ranker, "exs", budget=20).ranker_calls for query in (QUERY, "cat"))
    extra = 4 + len(samples.AWKWARD)
    assert len(DOCUMENTS) < len(plain) <= len(DOCUMENTS) + extra and calls <= sum(fast) <= calls + extra


@pytest.mark.parametrize("name", ["electra", "dense"])
def test_a_ranker_can_be_sent_to_another_process(models, name):
    ranker = make_ranker(models[name])
    pairs = [(QUERY, text) for text in TEXTS]
    assert_close(pickle.loads(pickle.dumps(ranker))(pairs), ranker(pairs))


@pytest.mark.parametrize("name", ["generative", "routed"])
def test_maxp_reads_a_whole_document_on_the_librarys_path(models, name):
    ranker = make_ranker(models[name], long_documents="maxp", max_length=64)
    game = text_game(QUERY, {"long": LONG[-700:], "short": "a jaguar"}, ranker)
    at = game.instance.doc_ids.index("long")
    passages = [(QUERY, passage.text) for passage in ranker.passages(QUERY, game.instance.pieces[at])]
    assert "".join(text for _, text in passages) == LONG[-700:] and len(passages) > 3
    peer = next(loader for kind, loader, _ in KINDS if kind == name)(models[name])
    if name == "routed":
        peer.max_seq_length = 64
    assert game.payoff.unmasked[at] == pytest.approx(library_scores(peer, passages).max(), abs=1e-4)
