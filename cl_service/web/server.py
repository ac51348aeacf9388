"""Listening on a port, with a token."""

import ipaddress
import os
import re
import secrets
import socket
from collections.abc import Sequence
from pathlib import Path

import uvicorn

from cl_service.api.service import Service
from cl_service.errors import UserError
from cl_service.web.app import create_app

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


class WebServer(uvicorn.Server):
    """The interface on a socket that is already listening, so its address works at once."""

    def __init__(
        self,
        service: Service,
        host: str = "127.0.0.1",
        port: int = 0,
        allowed_hosts: Sequence[str] = (),
        collection: str | None = None,
        folders: Sequence[Path] = (),
    ) -> None:
        """Port 0 takes any that is free. The token is `CL_WEB_TOKEN`, or else a new one."""
        self.token = _token()
        self._socket = _listen(host, port)
        address, port = self._socket.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        name = "localhost" if bound.is_unspecified else f"[{host}]" if ":" in host else host
        self.origin = f"http://{name}:{port}"
        self.is_local = bound.is_loopback
        hosts = [*(f"{known}:{port}" for known in (name, *_LOOPBACK)), *allowed_hosts]
        app = create_app(service, self.token, hosts, collection, folders)
        # An access log would record the token.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=3,
        )
        super().__init__(config)

    def serve_until_stopped(self) -> None:
        with self._socket:
            self.run([self._socket])


def _token() -> str:
    token = os.environ.get("CL_WEB_TOKEN") or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[\w.~-]{16,}", token, re.ASCII):
        raise UserError(
            "CL_WEB_TOKEN must be 16 or more letters, digits, dots, dashes or underscores.",
            "`openssl rand -hex 24` makes a good one.",
        )
    return token


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise UserError(
            f"Cannot listen on port {port} of {host}: {reason}.", "Choose another --port or --host."
        ) from None
    # Accepted connections inherit this. Without it, each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
