"""MkDocs hooks that make a site of pages which were written to be read in the repository.

They add the pages that lie outside docs/ and the notebook, mend the links, and expand the reference.
"""

import json
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
NOTEBOOK = DOCS / "tour.ipynb"
ADDED_PAGES = {
    ROOT / "README.md": "index.md",
    ROOT / "CHANGELOG.md": "changelog.md",
    ROOT / "CONTRIBUTING.md": "contributing.md",
    NOTEBOOK: "tour.md",
}
SOURCES = {name: source for source, name in ADDED_PAGES.items()}
LINK = re.compile(r"(?P<image>!?)\[(?P<text>[^\[\]]*)\]\((?!\w+:)(?P<path>[^)#]+)(?P<anchor>#[^)]*)?\)")
REFERENCE_ROW = re.compile(r"^\| \[`(?P<name>\w+)`\]\(\.\./src/(?P<module>[\w/]+?)(/__init__)?\.py\)", re.MULTILINE)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for source, name in ADDED_PAGES.items():
        text = _notebook_as_markdown() if source == NOTEBOOK else source.read_text(encoding="utf-8")
        files.append(File.generated(config, name, content=text))
    for page in files.documentation_pages():
        for link in LINK.finditer(page.content_string):
            target = _target(link, page)
            if link["image"] and not target.is_relative_to(DOCS) and not files.get_file_from_path(_copy_of(target)):
                files.append(File.generated(config, _copy_of(target), abs_src_path=str(target)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if page.file.src_uri == "reference.md":
        sections = re.split(r"(?m)^(?=## )", markdown)
        markdown = "".join(map(_with_docstrings, sections))
    return LINK.sub(lambda link: _link_in_site(link, page.file), markdown)


def _target(link: re.Match[str], page: File) -> Path:
    source = SOURCES.get(page.src_uri, DOCS / page.src_uri)
    return (source.parent / link["path"]).resolve()


def _copy_of(image: Path) -> str:
    return image.relative_to(ROOT).as_posix()


def _link_in_site(link: re.Match[str], page: File) -> str:
    """The site holds nothing else of the repository, so any other link becomes its text and its path."""
    target = _target(link, page)
    if target in ADDED_PAGES:
        address = ADDED_PAGES[target]
    elif target.is_relative_to(DOCS):
        address = target.relative_to(DOCS).as_posix()
    elif link["image"]:
        address = _copy_of(target)
    else:
        path = target.relative_to(ROOT).as_posix()
        return link["text"] if path in link["text"] else f"{link['text']} (`{path}` in the repository)"
    return f"{link['image']}[{link['text']}]({address}{link['anchor'] or ''})"


def _with_docstrings(section: str) -> str:
    """A row that links a name to its file leads to its docstring instead, which follows the section."""
    docstrings = [f"::: {_full_name(row)}\n\n" for row in REFERENCE_ROW.finditer(section)]
    table = REFERENCE_ROW.sub(lambda row: f"| [`{row['name']}`][{_full_name(row)}]", section)
    return table + "\n" + "".join(docstrings)


def _full_name(row: re.Match[str]) -> str:
    return f"{row['module'].replace('/', '.')}.{row['name']}"


def _notebook_as_markdown() -> str:
    parts = []
    for cell in json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"]:
        source = "".join(cell["source"])
        parts.append(source if cell["cell_type"] == "markdown" else f"```python\n{source}\n```")
        parts.extend(map(_output_as_markdown, cell.get("outputs", [])))
    parts.append(f'To run this page yourself, <a href="{NOTEBOOK.name}" download>download the notebook</a>.')
    return "\n\n".join(parts)


def _output_as_markdown(output: dict) -> str:
    data = output.get("data", {})
    if "image/png" in data:
        return f'<img alt="The plot that this cell draws" src="data:image/png;base64,{data["image/png"].strip()}">'
    text = "".join(output.get("text") or data["text/plain"])
    return f"```output\n{text.rstrip()}\n```"
