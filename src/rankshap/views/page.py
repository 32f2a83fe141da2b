"""The self-contained HTML page of one query."""

from functools import cache
from typing import NamedTuple

import jinja2

from rankshap.results.result import Result
from rankshap.views.payload import Payload, query_payload


class Link(NamedTuple):
    address: str
    text: str


class Neighbours(NamedTuple):
    """Where a page stands in its site. `place` is such as "3 of 43", and `command` is the one that wrote it."""

    home: Link
    previous: Link | None = None
    following: Link | None = None
    place: str = ""
    command: str = ""


@cache
def templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("rankshap.views")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def render_payload(payload: Payload | None, neighbours: Neighbours | None = None) -> str:
    return templates().get_template("page.html").render(payload=payload, neighbours=neighbours)


def render_page(result: Result) -> str:
    return render_payload(query_payload([result]))
