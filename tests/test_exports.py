"""An exported network gives its library's scores, and the cache of exports never gives another model's."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import threading

import numpy as np
import onnx_ir as ir
import pytest
import torch
import transformers as hf
from tiny_models import SIZES

import rankshap
from rankshap import make_ranker
from rankshap.rankers.neural import base, exporting, exports, samples
from rankshap.rankers.neural.bi_encoder import EmbedderLoader
from rankshap.rankers.neural.onnx_runtime import FILES, OnnxRuntime

QUERY, DOCUMENTS = rankshap.example(size=4)
PAIRS = [*((QUERY, text) for text in DOCUMENTS.values()), ("", "a"), (QUERY, " ".join(DOCUMENTS.values()) * 9)]


def unreported(_):
    pass


@pytest.fixture(scope="module")
def exported(tinybert):
    ranker = make_ranker(tinybert)
    ranker(PAIRS)
    return ranker


@pytest.fixture
def own_exports(tmp_path, monkeypatch):
    """An empty cache, in which even a tiny network is exported."""
    monkeypatch.setenv("RANKSHAP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(exports, "_FEWEST_WEIGHTS", 0)
    return exports.exports_folder()


@pytest.fixture
def exporter_runs(monkeypatch):
    """Stands in for an exporter that fails, and lists its runs."""
    runs = []

    def fail(work, log):
        runs.append(work)
        log.write_text("no rule for this operator")
        return 1

    monkeypatch.setattr(exports, "_run_exporter", fail)
    return runs


def test_a_real_model_runs_in_onnx_with_its_librarys_scores_and_int8_close_to_them(exported):
    assert isinstance(exported.runtime, OnnxRuntime)
    np.testing.assert_allclose(exported(PAIRS), exported.library(PAIRS), atol=1e-4)
    assert 0 < exported.rounding_noise(PAIRS) < base.MOST_ROUNDING_NOISE
    assert exported.describe()["precision"] == "float32, surrogate pairs in int8"
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(exported))(PAIRS), exported(PAIRS))


def test_an_int8_score_does_not_depend_on_its_batch(exported):
    inputs = exported.encode([("cat", word) for word in "the fast car ran over a big red dog".split()])
    alone = [exported.computed([each], True, unreported)[0] for each in inputs]
    np.testing.assert_allclose(exported.computed(inputs, True, unreported), alone, atol=1e-5)


def test_int8_moves_the_values_far_less_than_their_errors_and_never_the_scores(exported, tinybert):
    rounded = rankshap.explain(QUERY, DOCUMENTS, exported)
    exact = rankshap.explain(QUERY, DOCUMENTS, make_ranker(tinybert, precision="float32"))
    assert 0 < np.linalg.norm(rounded.attributions - exact.attributions) < 0.7 * np.linalg.norm(exact.standard_errors)
    assert rounded.scores.equals(exact.scores) and rounded.without("fast").equals(exact.without("fast"))


def test_estimates_take_known_scores_in_place_of_the_unmasked_pairs(exported):
    scores = exported(PAIRS[:4]) + 1e-3
    *_, last = rankshap.estimates(QUERY, DOCUMENTS, exported, scores=scores, budget=20)
    assert last.scores.tolist() == scores.tolist()
    assert last.ranker_calls == rankshap.explain(QUERY, DOCUMENTS, exported, budget=20).ranker_calls


def test_a_precision_that_moves_the_scores_is_dropped(exported, monkeypatch):
    ranker = type(exported)(exported.engine.with_library(exported.library))
    monkeypatch.setattr(base, "MOST_ROUNDING_NOISE", 1e-4)
    assert not ranker.is_rounded(for_training=True) and ranker.describe()["precision"] == "float32"


def test_bfloat16_serves_where_only_int8_moves_the_scores(exported, monkeypatch):
    ranker = type(exported)(exported.engine.with_library(exported.library))
    monkeypatch.setattr(base, "MOST_ROUNDING_NOISE", 0.99 * exported.rounding_noise(samples.checking_pairs()))
    np.testing.assert_allclose(ranker(PAIRS), exported(PAIRS), atol=1e-4)
    has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
    assert ranker.describe()["precision"] == ("float32, surrogate pairs in bfloat16" if has_bfloat16 else "float32")


def test_float32_runs_no_check_of_a_lower_precision(exported, tinybert, monkeypatch):
    monkeypatch.setattr(base.NeuralRanker, "rounding_noise", lambda *_: pytest.fail("a lower precision was checked"))
    ranker = make_ranker(tinybert, precision="float32", max_length=77)  # options that no note knows yet
    assert not ranker.engine.was_checked
    ranker(PAIRS)
    assert isinstance(ranker.runtime, OnnxRuntime) and ranker.describe()["precision"] == "float32"
    assert make_ranker(tinybert, precision="float32", max_length=77).engine.was_checked


def test_the_note_of_one_precision_does_not_serve_another(checkpoints):
    """Or a first use in float32 would settle that "auto" never rounds. A bi-encoder's loader has no precision."""
    loader = EmbedderLoader(str(checkpoints["encoder"]), None, None, None, None, None, False, "SentenceTransformer")
    assert loader.note_path("auto") == loader.note_path("auto") != loader.note_path("float32")


def test_the_second_use_imports_no_torch_and_gives_the_same_answer(exported, tinybert):
    code = (
        f"import json, sys, rankshap; e = rankshap.explain(*rankshap.example(size=4), {tinybert!r}, budget=20); "
        "print(json.dumps([[*sys.modules], e.attributions.tolist(), e.provenance['ranker']]))"
    )
    modules, values, described = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    first = rankshap.explain(QUERY, DOCUMENTS, exported, budget=20)
    assert not {"torch", "transformers"} & set(modules)
    assert values == first.attributions.tolist() and described == first.provenance["ranker"]


def test_changed_files_or_weights_never_get_the_old_export(exported, tmp_path, exporter_runs):
    model = hf.AutoModelForSequenceClassification.from_pretrained(exported.name)
    model.save_pretrained(tmp_path)
    exported.tokenizer.save_pretrained(tmp_path)
    before = make_ranker(tmp_path)(PAIRS)
    model.classifier.bias.data += 1
    model.save_pretrained(tmp_path)
    np.testing.assert_allclose(make_ranker(tmp_path)(PAIRS), before + 1, atol=1e-4)
    ranker = make_ranker(exported.name)
    ranker.changeable_model().classifier.bias.data += 2
    np.testing.assert_allclose(ranker(PAIRS), before + 2, atol=1e-4)


def test_a_network_that_cannot_be_exported_runs_in_torch_and_is_tried_once(checkpoints, own_exports, exporter_runs):
    for _ in range(2):
        ranker = make_ranker(checkpoints["bert"])
        np.testing.assert_allclose(ranker(PAIRS), ranker.library(PAIRS), atol=1e-4)
    assert len(exporter_runs) == 1 and ranker.describe()["scored_by"] == "fast path"
    assert [path.read_text() for path in own_exports.glob("*/*")] == ["no rule for this operator"]


def test_without_a_cache_to_write_to_a_model_still_scores(checkpoints, own_exports):
    own_exports.parent.write_text("a file, where the folder should be")
    ranker = make_ranker(checkpoints["bert"])
    np.testing.assert_allclose(ranker(PAIRS), ranker.library(PAIRS), atol=1e-4)


def test_an_export_is_reported_and_can_be_cancelled_and_leaves_nothing(checkpoints, own_exports):
    cancel = threading.Event()

    def report(progress):
        if progress.stage == "exporting" and any(own_exports.glob(".partial-*")):
            cancel.set()

    with pytest.raises(rankshap.Cancelled):
        rankshap.explain(QUERY, DOCUMENTS, checkpoints["bert"], progress=report, cancel=cancel)
    assert not [path for path in own_exports.iterdir() if path.is_dir()]


def test_the_exports_used_longest_ago_make_room(exported, checkpoints, own_exports, exporter_runs):
    for age in range(exports._MOST_EXPORTS):
        (own_exports / f"old-{age}").mkdir(parents=True)
        os.utime(own_exports / f"old-{age}", (0, 1000 - age))
    make_ranker(checkpoints["bert"])(PAIRS)
    assert {path.name for path in own_exports.glob("old-*")} == {f"old-{age}" for age in range(11)}


def modern_bert(folder, checkpoints):
    """Its attention is local in some layers, its positions are rotary, and its feed-forward layers are gated."""
    torch.manual_seed(0)
    special = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"], 0)
    config = hf.ModernBertConfig(num_labels=1, local_attention=8, classifier_pooling="cls", **special, **SIZES)
    hf.ModernBertForSequenceClassification(config).save_pretrained(folder)
    tokenizer = hf.AutoTokenizer.from_pretrained(checkpoints["bert"], model_input_names=["input_ids", "attention_mask"])
    tokenizer.save_pretrained(folder)
    return make_ranker(folder)


def dense(folder, checkpoints):
    return make_ranker("bi-encoder", model=shutil.copytree(checkpoints["encoder"], folder))


@pytest.mark.parametrize(("build", "rounded_products"), [(modern_bert, 5), (dense, 12)])
def test_other_architectures_are_exported_too(checkpoints, own_exports, tmp_path, monkeypatch, build, rounded_products):
    monkeypatch.setattr(exports, "_run_exporter", lambda work, log: exporting.export(work) or 0)  # spares the imports
    monkeypatch.setattr(base, "MOST_ROUNDING_NOISE", 0.5)  # or these random weights would be left to torch
    ranker = build(tmp_path / "model", checkpoints)
    np.testing.assert_allclose(ranker(PAIRS), ranker.library(PAIRS), atol=1e-4)
    assert ranker.matches_library and 0 < ranker.rounding_noise(samples.checking_pairs()) < 0.5
    # A classifier's last layer rounds only the products that every token needs.
    graph = ir.load(ranker.runtime.folder / FILES[True]).graph
    assert sum(node.op_type == "MatMulIntegerToFloat" for node in graph) == rounded_products


def test_a_decoder_reads_the_start_of_its_prompt_once(checkpoints):
    ranker = make_ranker("prompted", model=checkpoints["llama"], prompt="Does the passage answer? {query} {document}")
    ranker(PAIRS[:1])
    network = ranker.runtime.network
    read = []
    network.model.get_input_embeddings().register_forward_pre_hook(lambda _, ids: read.append(ids[0].shape[1]))
    pair = [("a", "cat")]
    np.testing.assert_allclose(ranker(pair), ranker.library(pair), atol=1e-4)
    assert network.prefix.length > 3 and read == [len(ranker.encode(pair)[0]) // 4 - network.prefix.length]
