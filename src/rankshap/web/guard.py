"""Who may talk to the server: a browser on this machine that holds the token, from the server's own pages."""

import html
import secrets
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOCAL_HOSTS = ("127.0.0.1", "localhost", "[::1]")
_TOKEN_BYTES = 24
_READING = ("GET", "HEAD")
_OWN_SITE = ("same-origin", "none")  # "none" is an address that the user typed, or a bookmark
_HEADERS = {
    "Cache-Control": "private, no-cache",
    "Content-Security-Policy": "frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NO_TOKEN = "This needs the server's token. Open the address that `rankshap serve` printed in its terminal."


class Keys:
    """The token, and one that works once. The latter starts the browser, whose command line other users can read."""

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(_TOKEN_BYTES)
        self.launch_token: str | None = secrets.token_urlsafe(_TOKEN_BYTES)
        self.cookie = f"rankshap-{secrets.token_hex(4)}"  # all ports of a host share its cookies

    def is_token(self, offered: str) -> bool:
        return _same(offered, self.token)

    def redeem(self, offered: str) -> bool:
        if self.launch_token is not None and _same(offered, self.launch_token):
            self.launch_token = None
            return True
        return self.is_token(offered)


def _same(offered: str, secret: str) -> bool:
    return secrets.compare_digest(offered.encode(errors="replace"), secret.encode())


class Guard:
    """Middleware. `?token=` is exchanged for a cookie, so that no page and no later address holds the token."""

    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self.app = app
        self.keys = keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._own_answer(Request(scope)) or self.app
        await answer(scope, receive, send_with_headers)

    def _own_answer(self, request: Request) -> Response | None:
        """None if the request may pass."""
        host = request.headers.get("host", "").lower()
        if not _is_local(host):  # another site's name can be made to resolve to this machine
            return _refusal("This server answers only to the names 127.0.0.1 and localhost.")
        origin = request.headers.get("origin")
        if origin not in (None, f"http://{host}"):
            return _refusal("This server answers only its own pages.")
        if request.method == "GET" and "token" in request.query_params:
            return self._sign_in(request)
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self.keys.is_token(offered):
            return None
        if not self.keys.is_token(request.cookies.get(self.keys.cookie, "")):
            return _refusal(_NO_TOKEN)
        # A browser sends the cookie from pages on other ports of localhost too.
        is_from_elsewhere = request.headers.get("sec-fetch-site", "none") not in _OWN_SITE
        if is_from_elsewhere or (origin is None and request.method not in _READING):
            return _refusal("This server answers only its own pages. If you followed a link, paste it into a new tab.")
        return None

    def _sign_in(self, request: Request) -> Response:
        """After a link from another site, a browser sends a strict cookie on a refresh, but not on a redirect."""
        if not self.keys.redeem(request.query_params["token"]):
            return _refusal(_NO_TOKEN)
        rest = request.url.remove_query_params("token").query
        onward = html.escape(f"/{quote(request.url.path.lstrip('/'))}{'?' if rest else ''}{rest}")
        response = HTMLResponse(
            f'<!doctype html><html lang="en"><title>rankshap</title><link rel="icon" href="data:,">'
            f'<meta name="color-scheme" content="light dark"><meta http-equiv="refresh" content="0; url={onward}">'
        )
        response.set_cookie(self.keys.cookie, self.keys.token, httponly=True, samesite="strict")
        return response


def _is_local(host: str) -> bool:
    """Any port will do, as an SSH tunnel may change it."""
    name, _, port = host.rpartition(":")
    return host in LOCAL_HOSTS or (name in LOCAL_HOSTS and port.isdecimal())


def _refusal(reason: str) -> Response:
    return PlainTextResponse(reason, status_code=403)
