"""Every example in the manual runs, and prints what the `output` block after it shows.

A `text` block is not run: it installs, downloads, or takes hours.
"""

import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import rankshap
from rankshap.benchmark.config import load_config
from rankshap.cli.main import COMMANDS
from rankshap.limits import LIMITS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
NOTEBOOK = DOCS / "tour.ipynb"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.glob("*.md"))]
BLOCK = re.compile(r"(?ms)^```(\w+)\n(.*?)^```")


def blocks_of(page, language):
    """Each block in this language, with the output that the page shows for it, or None."""
    blocks = BLOCK.findall(page.read_text())
    following = [*blocks[1:], (None, None)]
    return [
        (code, shown if next_kind == "output" else None)
        for (kind, code), (next_kind, shown) in zip(blocks, following)
        if kind == language
    ]


def examples(language):
    return [pytest.param(blocks, id=page.name) for page in PAGES if (blocks := blocks_of(page, language))]


def is_shown_by(printed, shown):
    """Spacing does not count, and a line of `...` stands for any text."""
    parts = [re.escape(" ".join(part.split())) for part in re.split(r"(?m)^ *\.\.\.$", shown)]
    return re.fullmatch(".*".join(parts), " ".join(printed.split())) is not None


def check_output(printed, shown):
    assert shown is None or is_shown_by(printed, shown), f"the manual shows:\n{shown}\nbut this is printed:\n{printed}"


def skip_without_downloads(blocks, request):
    code = "\n".join(code for code, _ in blocks)
    if re.search(r"\b(dl19|dl20|cranfield)\b", code):
        request.getfixturevalue("data")
    if re.search(r"(?m)^[^#\n]*cross-encoder/", code):
        request.getfixturevalue("tinybert")


def test_output_is_compared_whole_but_for_its_gaps():
    assert is_shown_by("a  1\nb 2\nc 3\n", "a 1\n...\nc 3\n")
    assert not is_shown_by("a 1\nb 2\nc 3\n", "a 1\nb 2\n")
    assert not is_shown_by("a 1\nb 2\nc 3\n", "a 1\n...\nc 4\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_output_follows_a_block_that_is_run(page):
    blocks = blocks_of(page, "python") + blocks_of(page, "sh")
    assert sum(shown is not None for _, shown in blocks) == len(blocks_of(page, "output"))


@pytest.mark.parametrize("blocks", examples("python"))
def test_python_examples(blocks, request, tmp_path, monkeypatch, capsys):
    skip_without_downloads(blocks, request)
    monkeypatch.chdir(tmp_path)
    names = {}
    for code, shown in blocks:
        exec(code, names)
        check_output(capsys.readouterr().out, shown)


@pytest.mark.parametrize("blocks", examples("sh"))
def test_command_examples(blocks, request, tmp_path):
    skip_without_downloads(blocks, request)
    shutil.copytree(DOCS / "examples", tmp_path, dirs_exist_ok=True)
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "COLUMNS": "120"}
    for script, shown in blocks:
        done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        check_output(done.stdout, shown)


@pytest.mark.parametrize("blocks", examples("yaml"))
def test_config_examples(blocks, tmp_path, monkeypatch):
    shutil.copy(DOCS / "examples/mine.py", tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for text, _ in blocks:
        (tmp_path / "c.yaml").write_text(text)
        assert load_config([tmp_path / "c.yaml"])["name"] != "default"


def test_the_explainers_tutorial_shows_the_example_files():
    tutorial = (DOCS / "your-explainer.md").read_text()
    function = re.search(r"(?ms)^def leave_one_out.*?^    return .*?$", (DOCS / "examples/mine.py").read_text())[0]
    assert function in tutorial
    assert (DOCS / "examples/first.yaml").read_text() in tutorial
    assert (DOCS / "examples/beside.yaml").read_text() in tutorial


def texts_shown(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = [output.get("text") or output.data["text/plain"] for output in outputs]
    return "\n".join(printed).split()


def test_the_notebook_gives_its_saved_outputs(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))  # no kernel of the user's own
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    saved = texts_shown(notebook)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert saved and texts_shown(notebook) == saved


@pytest.mark.parametrize("path", sorted(ROOT.glob("workflow/configs/*.yaml")), ids=lambda path: path.stem)
def test_packaged_configs_are_valid(path):
    assert load_config([path])["name"] == path.stem


def anchors_of(page):
    """As a forge makes them."""
    headings = re.findall(r"(?m)^#+ (.*)$", BLOCK.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, NOTEBOOK], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors_of(path), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in DOCS.glob("*.md") if f"](docs/{page.name})" not in readme] == []


def test_the_reference_has_every_public_name_and_command():
    reference, commands = (DOCS / "reference.md").read_text().split("## Commands")
    rows = re.findall(r"(?m)^\| \[`(\w+)`\]\(\.\./src/([\w/]+?)(?:/__init__)?\.py\)", reference)
    assert set(rankshap.__all__) <= {name for name, _ in rows}
    for name, path in rows:
        module = importlib.import_module(path.replace("/", "."))
        assert getattr(module, name).__module__ == module.__name__
        assert getattr(module, name).__doc__, f"{name} has no docstring"
    assert set(re.findall(r"(?m)^\| \[`(\w+)`\]", commands)) == set(COMMANDS)


def test_the_stated_limits_are_the_real_ones():
    assert all(f"| {name} | {limit:,} |" in (DOCS / "formats.md").read_text() for name, limit in LIMITS.items())
