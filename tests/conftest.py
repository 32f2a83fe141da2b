import os
import sys
from pathlib import Path

import pytest
from browsers import browser, chromium, firefox  # noqa: F401  fixtures
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run side by side, and torch's threads would fight
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parents[1]
DATA = next((path for path in (ROOT / "data", ROOT.parent / "shared" / "data") if (path / "cranfield").exists()), None)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """No test reads or fills the user's cache, or downloads a collection."""
    with pytest.MonkeyPatch.context() as patch:
        cache = tmp_path_factory.mktemp("cache")
        patch.setenv("RANKSHAP_CACHE", str(cache))
        # An export takes many seconds, so the workers of one run share theirs.
        base = tmp_path_factory.getbasetemp()
        exports = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "exports"
        exports.mkdir(exist_ok=True)
        (cache / "exports").symlink_to(exports)
        patch.setenv("RANKSHAP_MIRROR", ((DATA or ROOT / "data") / "sources").as_uri())
        yield


@pytest.fixture(autouse=True)
def own_plug_ins(tmp_path_factory):
    """Tests import different plug-ins under one name, so none may stay imported."""
    before = set(sys.modules)
    yield
    folders = (str(tmp_path_factory.getbasetemp()), str(ROOT / "docs" / "examples"))
    for name in sys.modules.keys() - before:
        if str(getattr(sys.modules[name], "__dict__", {}).get("__file__")).startswith(folders):
            del sys.modules[name]


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command in this process, in an empty folder, and returns what it printed."""
    from rankshap.cli.main import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setattr(sys, "path", [*sys.path])

    def run(*arguments):
        main([*map(str, arguments)])
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="session")
def data():
    """The public collections, where a clone has them."""
    return DATA or pytest.skip("the public collections are not in data/")


@pytest.fixture(scope="session")
def tinybert():
    name = "cross-encoder/ms-marco-TinyBERT-L2-v2"
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(name, "config.json")
    except Exception:
        pytest.skip(f"{name} cannot be downloaded")
    return name


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    from tiny_models import write_checkpoints

    return write_checkpoints(tmp_path_factory.mktemp("checkpoints"))
