"""Every example in the manual runs. A `text` block is not run: it installs, or takes hours."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rankshap.benchmark.config import load_config
from rankshap.limits import LIMITS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(language):
    found = {page.name: re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text()) for page in PAGES}
    return [pytest.param("\n".join(blocks), id=name) for name, blocks in found.items() if blocks]


@pytest.mark.parametrize("code", examples("python"))
def test_python_examples(code, request, tmp_path, monkeypatch, capsys):
    if re.search(r"\b(dl19|dl20|cranfield)\b", code):
        request.getfixturevalue("data")
    if "cross-encoder/" in code:
        request.getfixturevalue("tinybert")
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("script", examples("sh"))
def test_command_examples(script, request, tmp_path):
    if re.search(r"\b(dl19|dl20|cranfield)\b", script):
        request.getfixturevalue("data")
    shutil.copytree(ROOT / "docs" / "examples", tmp_path, dirs_exist_ok=True)
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("text", examples("yaml"))
def test_config_examples(text, tmp_path):
    (tmp_path / "c.yaml").write_text(text)
    assert load_config([tmp_path / "c.yaml"])["name"] != "default"


@pytest.mark.parametrize("path", sorted(ROOT.glob("workflow/configs/*.yaml")), ids=lambda path: path.stem)
def test_packaged_configs_are_valid(path):
    assert load_config([path])["name"] == path.stem


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or re.search(rf"(?im)^#+ {anchor.replace('-', ' ')}$", path.read_text()), anchor


def test_the_stated_limits_are_the_real_ones():
    assert all(f"| {name} | {limit:,} |" in (ROOT / "docs/formats.md").read_text() for name, limit in LIMITS.items())
