"""A short paper of paragraphs, tables and figures, set as a page or in Markdown."""

import base64
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from rankshap.views import escaping
from rankshap.views.page import templates
from rankshap.views.typeset import Table, markdown_rows


class Point(NamedTuple):
    """An item of a list, which opens in bold."""

    lead: str
    text: str


class Picture(NamedTuple):
    """`legend` has the names that are drawn in it."""

    title: str
    caption: str
    png: Path
    legend: Sequence[str] = ()

    @property
    def data_url(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png.read_bytes()).decode()}"


Block = str | Point | Table | Picture  # a string is a paragraph


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]

    @property
    def anchor(self) -> str:
        return "-".join(re.findall(r"[a-z0-9]+", self.title.lower().replace("'", "")))


class Term(NamedTuple):
    """`pattern` finds it, as whole words, in a text."""

    name: str
    definition: str
    pattern: str

    def position_in(self, text: str) -> int | None:
        found = re.search(rf"(?<!\w)(?:{self.pattern})(?!\w)", text)
        return found.start() if found else None


class _Passage(NamedTuple):
    """A list of points, or one other block, and the terms that first appear in it."""

    kind: str
    blocks: list[Block]
    terms: list[Term]


def _sentence(title: str) -> str:
    return title if title.endswith("?") else f"{title}."


def _grouped(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    for is_point, alike in groupby(blocks, lambda block: isinstance(block, Point)):
        if is_point:
            yield list(alike)
        else:
            yield from ([block] for block in alike)


def _words(block: Block) -> Iterator[str]:
    if isinstance(block, str):
        yield block
    elif isinstance(block, Point):
        yield from block
    else:
        if isinstance(block, Table):
            yield from block.headings
            for name, cells in block.rows:
                yield from [name, *(f"{cell.value} {cell.note}" for cell in cells)]
        else:
            yield from block.legend
        yield from (block.title, block.caption)


def _take_terms(text: str, undefined: list[Term]) -> list[Term]:
    """Removes and gives those that this text uses, in its order, and then those that their definitions use."""
    positions = {term: position for term in undefined if (position := term.position_in(text)) is not None}
    used = sorted(positions, key=positions.__getitem__)
    undefined[:] = [term for term in undefined if term not in positions]
    if not used:
        return []
    return used + _take_terms("\n".join(term.definition for term in used), undefined)


def as_html(
    title: str, subtitle: str, in_short: Sequence[Point], sections: Sequence[Section], glossary: Iterable[Term]
) -> str:
    """One page that stands alone. Each term of the glossary is defined right after the block that first uses it."""
    undefined = list(glossary)

    def passages(blocks: Iterable[Block]) -> list[_Passage]:
        found = []
        for group in _grouped(blocks):
            text = "\n".join(words for block in group for words in _words(block))
            found.append(_Passage(type(group[0]).__name__, group, _take_terms(text, undefined)))
        return found

    opening = passages(in_short)
    body = [(section, passages(section.blocks)) for section in sections]
    return (
        templates()
        .get_template("report.html")
        .render(title=title, subtitle=subtitle, opening=opening, body=body, sentence=_sentence)
    )


def sections_as_markdown(sections: Iterable[Section], folder: Path) -> str:
    """For a file in this folder."""
    return "\n\n".join(f"## {each.title}\n\n{blocks_as_markdown(each.blocks, folder)}" for each in sections)


def blocks_as_markdown(blocks: Iterable[Block], folder: Path) -> str:
    return "\n\n".join("\n".join(_markdown(block, folder) for block in group) for group in _grouped(blocks))


def _markdown(block: Block, folder: Path) -> str:
    if isinstance(block, str):
        return escaping.markdown(block)
    if isinstance(block, Point):
        return f"- **{escaping.markdown(_sentence(block.lead))}** {escaping.markdown(block.text)}"
    title = escaping.markdown(block.title)
    caption = f"**{escaping.markdown(_sentence(block.title))}** {escaping.markdown(block.caption)}"
    if isinstance(block, Picture):
        return f"![{title}]({Path(os.path.relpath(block.png, folder)).as_posix()})\n\n{caption}"
    return "\n".join([*markdown_rows(block), "", caption])
