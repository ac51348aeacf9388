"""Access control: the token, the Host and Origin checks, and the security headers."""

import secrets
from collections.abc import Sequence
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cl_service.web.rendering import ASSETS_PATH, problem, wants_json

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Middleware that accepts only same-origin requests that have the token."""

    def __init__(self, app: ASGIApp, token: str, hosts: Sequence[str]) -> None:
        """Each of `hosts` is `name:port`, or a name alone for any port."""
        self._app = app
        self._token = token
        self._hosts = {host.lower() for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                lasting = _is_asset(scope["path"]) and message["status"] == 200
                caching = "max-age=31536000, immutable" if lasting else "no-store"
                headers.setdefault("Cache-Control", caching)
            await send(message)

        await (self._own_answer(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _own_answer(self, request: Request) -> Response | None:
        path, host = request.scope["path"], request.headers.get("host", "").lower()
        if path == "/healthz":
            return PlainTextResponse("ok\n")
        name, port = _split(host)
        if not {name, f"{name}:{port}"} & self._hosts:
            message = (
                f"This server does not accept the host {host!r}. Start it with --allow-host.\n"
            )
            return PlainTextResponse(message, 403)
        if _is_foreign(request, host):
            return PlainTextResponse("Requests from other origins are refused.\n", 403)
        if _is_asset(path):
            return None

        # Browsers share cookies between ports, so two servers must not use one name.
        cookie = f"cl_token_{port}"
        # People paste the whole link into the form.
        typed = request.query_params.get("token", "").rpartition("token=")[2].strip()
        if self._is_token(typed):
            return None if wants_json(request) else self._sign_in(request, cookie)
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        bearer = credentials.strip() if scheme.lower() == "bearer" else ""
        if self._is_token(request.cookies.get(cookie, "")) or self._is_token(bearer):
            return None
        message = "Open the link that `conceptlearner serve` printed, or give its token."
        if typed or bearer:
            message = f"That is not the token, which changes when the server restarts. {message}"
        return problem(request, 401, message, {"WWW-Authenticate": "Bearer"})

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), self._token.encode())

    def _sign_in(self, request: Request, cookie: str) -> Response:
        """Move the token from the address, where history and bookmarks keep it, to a cookie."""
        query = urlencode(
            [item for item in request.query_params.multi_items() if item[0] != "token"]
        )
        # With two slashes in front, the path would name another site.
        path = "/" + quote(request.scope["path"].lstrip("/"))
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        secure = request.scope["scheme"] == "https"
        response.set_cookie(cookie, self._token, httponly=True, samesite="lax", secure=secure)
        return response


def _is_asset(path: str) -> bool:
    return path.startswith(f"{ASSETS_PATH}/")


def _split(host: str) -> tuple[str, str]:
    name, _, port = host.rpartition(":")
    return (name, port) if name and port.isascii() and port.isdigit() else (host, "80")


def _is_foreign(request: Request, host: str) -> bool:
    """Whether the request comes from another origin or port, and is not just a followed link."""
    headers = request.headers
    if "origin" in headers and headers["origin"] not in (f"http://{host}", f"https://{host}"):
        return True
    followed_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site") in ("same-site", "cross-site") and not followed_link
