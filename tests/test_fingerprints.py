"""A job reruns when code that it runs changes, and only then."""

import sys
from pathlib import Path

import pytest
from stages import explain_first_row, plan_of, run_stage

import rankshap
from rankshap.benchmark import fingerprints, reach
from rankshap.explainers import EXPLAINERS

PACKAGE = Path(rankshap.__file__).parent
BM25 = {"ranker": {"type": "bm25"}}
JOBS = {
    **{stage: (stage, {}) for stage in ("download", "index", "retrieve", "tabulate", "plot", "report")},
    **{stage: (stage, BM25) for stage in ("rerank", "score", "evaluate")},
    **{name: ("explain", {**BM25, "explainer": {"type": name}}) for name in ("rankshap", "exs", "random", "order-fit")},
    "neural": ("rerank", {"ranker": {"type": "cross-encoder"}}),
}


def forget():
    for module in (reach, fingerprints):
        for function in vars(module).values():
            getattr(function, "cache_clear", lambda: None)()


@pytest.fixture(autouse=True)
def fresh():
    forget()
    yield
    forget()


def digests():
    forget()
    return {name: fingerprints.job_digests(*job) for name, job in JOBS.items()}


@pytest.fixture(scope="module")
def before():
    return digests()


@pytest.mark.parametrize(
    "file, function, statement, reruns",
    [
        ("measures/grem.py", "scaled", '"""Another docstring."""  # and a comment', ""),
        ("explainers/exs.py", "exs", "print()", "exs"),
        ("explainers/controls.py", "order_fit", "print()", "order-fit"),
        ("estimators/permutation.py", "permutation", "print()", "rankshap score"),
        ("rankers/neural/loading.py", "pretrained", "print()", "neural"),
        ("rankers/neural/classifiers.py", "_plain_tokenizer", "print()", "neural"),
        ("rankers/neural/embedders.py", "_is_plain_dense", "print()", "neural"),
        ("rankers/neural/language_models.py", "_as_chat", "print()", "neural"),
        ("views/figures.py", "save", "print()", "plot"),
    ],
)
def test_an_edit_reruns_only_the_jobs_that_run_it(before, monkeypatch, file, function, statement, reruns):
    source = (PACKAGE / file).read_text()
    body = source.index(":\n", source.index(f"def {function}(")) + 2
    edited = f"{source[:body]}    {statement}\n{source[body:]}".encode()
    read_bytes = Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: edited if path == PACKAGE / file else read_bytes(path))
    assert {name for name, digest in digests().items() if digest != before[name]} == set(reruns.split())


def test_every_function_that_a_job_calls_is_in_its_fingerprint(tmp_path):
    def traced(stage, settings, inputs, **outputs):
        called = set()

        def note(frame, event, argument):
            called.add((frame.f_globals.get("__name__", ""), frame.f_code.co_qualname.partition(".")[0]))

        run_stage(stage, settings, inputs, **outputs)  # first, so that importing is not traced
        sys.settrace(note)
        try:
            run_stage(stage, settings, inputs, **outputs)
        finally:
            sys.settrace(None)
        ours = {each for each in called if each[0].startswith("rankshap.") and not each[1].startswith(("<", "__"))}
        of_the_test = {("rankshap.benchmark.job", "Job"), ("rankshap.registry", "resolve")}
        assert len(ours) > 10
        assert ours - of_the_test <= fingerprints.code_of_job(stage, settings)

    neural = {"name": "bert", "type": "cross-encoder", "model": "not/run"}
    plan = plan_of(rankers=[{"name": "bm25", "type": "bm25"}, neural], explainers=[*EXPLAINERS], queries=1, budget=100)
    assert len(explain_first_row(plan, tmp_path, traced)) >= 7


@pytest.mark.parametrize(
    "file, old, new, reruns",
    [
        ("s.yaml", "rrf_constant: 60", "rrf_constant: 10", True),
        ("s.yaml", "# fused", "# fused by rank", False),
        ("own_signal.py", "+ 1", "+ 2", True),
        ("own_signal.py", "Scores.", "Scores pairs.", False),
        ("own_signal.py", "return 'unused'", "return 'other'", False),
        ("own_helper.py", "3", "4", True),
        ("own_helper.py", "5", "6", True),
        ("model/weights", "a", "ab", True),
    ],
)
def test_a_stack_reruns_with_its_file_and_what_that_names(tmp_path, monkeypatch, file, old, new, reruns):
    files = {
        "s.yaml": "signals: {a: 'own_signal:score', b: model}  # fused\nrrf_constant: 60",
        "own_signal.py": "from own_helper import WEIGHTS\n"
        "def score(pairs):\n    'Scores.'\n    return [WEIGHTS['a'] + 1 for _ in pairs]\n"
        "def other():\n    return 'unused'\n",
        "own_helper.py": "WEIGHTS = {'a': 3}\nWEIGHTS['a'] += 5\n",
        "model/weights": "a",
    }
    (tmp_path / "model").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    settings = {"ranker": {"type": "stack", "model": "s.yaml"}}
    first = fingerprints.settings_digest(settings)
    (tmp_path / file).write_text(files[file].replace(old, new))
    forget()
    assert (fingerprints.settings_digest(settings) != first) == reruns
