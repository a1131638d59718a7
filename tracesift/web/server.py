"""Waitress, set up to keep bodies off the disk."""

import logging
import socket
import sys
from collections.abc import Callable
from wsgiref.types import WSGIApplication

from waitress.server import create_server

from tracesift.errors import TracesiftError
from tracesift.web.submission import MAX_LOG_BYTES


def listen(host: str, port: int) -> socket.socket:
    try:
        # IPv4 first, where a name such as localhost has both.
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise TracesiftError(f"cannot listen on {host}:{port}: {reason}; choose another --host or --port") from None


def make_server(app: WSGIApplication, listener: socket.socket, threads: int) -> Callable[[], None]:
    """Returns a function that serves until KeyboardInterrupt, and then lets running requests end."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        app,
        sockets=[listener],
        threads=threads,
        ident="tracesift",
        # Past these sizes waitress would spool a request or a response to a temporary file.
        inbuf_overflow=sys.maxsize,
        outbuf_overflow=sys.maxsize,
        max_request_body_size=4 * MAX_LOG_BYTES,  # up to here, the 413 is our page or our JSON
        recv_bytes=256 * 1024,
    )
    return server.run
