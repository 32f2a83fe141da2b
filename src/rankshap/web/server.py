"""The server itself: a socket on localhost, and uvicorn."""

import errno
import socket

import uvicorn

from rankshap.errors import InputError
from rankshap.web.app import make_app
from rankshap.web.guard import Keys
from rankshap.web.jobs import Jobs
from rankshap.web.pages import Pages
from rankshap.web.questions import LIMITS
from rankshap.web.workbench import Workbench

HOST = "127.0.0.1"
USUAL_PORT = 8642
_SECONDS_TO_STOP = 2


def listen(port: int | None) -> socket.socket:
    """Without a port, the usual one if it is free, and otherwise any."""
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None and getattr(error, "errno", None) == errno.EADDRINUSE:
            return listen(0)
        raise InputError(f"cannot listen on port {port or USUAL_PORT}: {error}") from error


class Server(uvicorn.Server):
    """`run()` serves until Ctrl-C, or until `should_exit` is set."""

    def __init__(self, workbench: Workbench, listener: socket.socket) -> None:
        self.keys = Keys()
        self.jobs = Jobs()
        self.origin = f"http://{HOST}:{listener.getsockname()[1]}"
        self._listener = listener
        config = uvicorn.Config(
            make_app(workbench, Pages(workbench), self.keys, self.jobs),
            loop="asyncio",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,  # addresses hold the token, and what was typed
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_SECONDS_TO_STOP,
            h11_max_incomplete_event_size=LIMITS["bytes in an address"],
        )
        super().__init__(config)

    @property
    def address(self) -> str:
        return f"{self.origin}/?token={self.keys.token}"

    @property
    def launch_address(self) -> str:
        return f"{self.origin}/?token={self.keys.launch_token}"

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        super().run([self._listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.jobs.stop(_SECONDS_TO_STOP)
        await super().shutdown(sockets)
