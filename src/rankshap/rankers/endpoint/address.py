"""A service's URL. Any part of it that is not plainly harmless is treated as a key."""

import os
from urllib.parse import quote, unquote

import httpx
import regex

from rankshap.errors import InputError

HIDDEN = "***"
_VARIABLE = regex.compile(r"\$(?|\{(\w+)\}|([A-Z_][A-Z0-9_]*))")
_PLAIN_SEGMENT = regex.compile(r"(?i)|api|v\d{1,2}(?:alpha|beta)?|rerank(?:ing)?")
_PLAIN_PARAMETER = regex.compile(r"|api-version=\d{4}-\d\d-\d\d(?:-preview)?")
_KEY_PARAMETER = regex.compile(r"(?i)key|token|secret|sig|auth|code")
_PARTS = regex.compile(r"(?s)(?P<scheme>(?:\w+://)?)(?P<host>[^/?#]*)(?P<path>[^?#]*)\??(?P<query>.*)")
_SHORTEST_SECRET = 4  # hiding anything shorter would garble a server's message


class Address:
    """`$NAME` or `${NAME}` in the URL stands for that environment variable, which is read when it is needed."""

    def __init__(self, written: str) -> None:
        if not isinstance(written, str):
            raise InputError(f"an endpoint's url must be text, not {type(written).__name__}")
        self.written = written
        origin, _, parameters = _split(written)
        named_keys = [each for each in parameters if _KEY_PARAMETER.search(each.partition("=")[0])]
        if "@" in origin or not all(map(_is_plain_parameter, named_keys)):
            raise InputError(
                "put the key in the environment variable RANKSHAP_API_KEY, not in the URL. "
                "If the service wants it in the URL, write $NAME there and put it in the variable NAME"
            )

    def __repr__(self) -> str:
        return f"Address({self.name!r})"

    @property
    def name(self) -> str:
        """Safe to print and to save."""
        origin, segments, _ = _split(self.written)
        return "/".join([origin, *(each if _is_plain_segment(each) else HIDDEN for each in segments)])

    @property
    def could_hold_a_key(self) -> bool:
        _, segments, parameters = _split(self.written)
        return not all([*map(_is_plain_segment, segments), *map(_is_plain_parameter, parameters)])

    def url(self) -> httpx.URL:
        for variable in _VARIABLE.findall(self.written):
            if not os.environ.get(variable):
                raise InputError(f"the endpoint's URL needs the environment variable {variable}, which is not set")
        try:
            url = httpx.URL(self._expanded())
        except httpx.InvalidURL:
            url = httpx.URL()  # its message would quote the URL
        if url.scheme not in ("http", "https") or not url.host:
            raise InputError("an endpoint's url must have the form http://host/path or https://host/path")
        return url

    def without_secrets(self, message: str, key: str) -> str:
        """Servers quote the path or the key in their errors."""
        _, segments, parameters = _split(self._expanded())
        secrets = [
            *(os.environ.get(variable, "").strip() for variable in _VARIABLE.findall(self.written)),
            *(each for each in segments if not _is_plain_segment(each)),
            *(each.partition("=")[2] or each for each in parameters if not _is_plain_parameter(each)),
        ]
        forms = {
            form for each in secrets if len(each) >= _SHORTEST_SECRET for form in (each, quote(each), unquote(each))
        }
        for form in sorted({*forms, key} - {""}, key=len, reverse=True):
            message = message.replace(form, HIDDEN)
        return message

    def _expanded(self) -> str:
        return _VARIABLE.sub(lambda found: os.environ.get(found[1], "").strip(), self.written)


def _split(url: str) -> tuple[str, list[str], list[str]]:
    """The scheme and host, the path's segments and the query's parameters, as written."""
    parts = _PARTS.fullmatch(url)
    assert parts  # the pattern matches any text
    return parts["scheme"] + parts["host"], parts["path"].split("/")[1:], parts["query"].split("&")


def _is_plain_segment(segment: str) -> bool:
    return bool(_PLAIN_SEGMENT.fullmatch(segment) or _VARIABLE.fullmatch(segment))


def _is_plain_parameter(parameter: str) -> bool:
    return bool(_PLAIN_PARAMETER.fullmatch(parameter) or _VARIABLE.fullmatch(parameter.rpartition("=")[2]))
