"""A real web server on a free port, and driving a real browser."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from cl_service.web.server import WebServer

QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def follow(control):
    """Click something that leads to another page, and wait until that page's scripts have run."""
    with control.page.expect_navigation():
        control.click()


@dataclass(frozen=True)
class Site:
    origin: str
    token: str
    client: httpx.Client
    """Holds the token."""

    def get(self, path, status=200, **query):
        response = self.client.get(path, params=query or None)
        assert response.status_code == status, response.text
        return response

    def json(self, path, **query):
        return self.get(f"/api{path}", **query).json()

    def post(self, path, body=None, status=200, **query):
        response = self.client.post(f"/api{path}", json=body, params=query)
        assert response.status_code == status, response.text
        return response.json() if response.content else None


@contextmanager
def served(service, **options):
    server = WebServer(service, **options)
    thread = threading.Thread(target=server.serve_until_stopped)
    thread.start()
    headers = {"Authorization": f"Bearer {server.token}"}
    try:
        with httpx.Client(
            base_url=server.origin, headers=headers, timeout=120, trust_env=False
        ) as client:
            yield Site(server.origin, server.token, client)
    finally:
        server.should_exit = True
        thread.join()
