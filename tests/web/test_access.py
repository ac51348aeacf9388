"""Who is let in, and the command that prints the link."""

import signal
import socket
import subprocess

import httpx
import pytest

from cl_service.web.rendering import ASSETS_PATH, MAX_UPLOAD_MB
from tests.commands import COMMAND, run
from tests.web.sites import served


@pytest.fixture
def stranger(site):
    with httpx.Client(base_url=site.origin, trust_env=False) as client:
        yield client


def test_nothing_is_told_or_done_without_the_token(site, stranger):
    described = site.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in described.items() for method in methods]
    routes += [("get", path) for path in ("/", "/status", "/images/1", "/openapi.json", "/nowhere")]
    for method, path in routes:
        response = stranger.request(method, path.replace("{image_id}", "1"))
        assert response.status_code == 401, path
        assert "shirt" not in response.text
    for wrong in ("", "é", site.token[:-1]):
        assert stranger.get("/", params={"token": wrong}).status_code == 401
    assert stranger.get("/healthz", headers={"Host": "web:8765"}).text == "ok\n"


def test_the_link_moves_the_token_into_a_cookie_of_this_port(site, stranger):
    response = stranger.get("/concept", params={"name": "shirt", "token": site.token})
    assert response.headers["location"] == "/concept?name=shirt"
    cookie = response.headers["set-cookie"].lower()
    assert cookie.startswith(f"cl_token_{stranger.base_url.port}=")
    assert "httponly" in cookie
    assert "samesite=lax" in cookie
    assert stranger.get("/concept?name=shirt").status_code == 200
    doubled = stranger.get(f"{site.origin}//elsewhere.invalid/?token={site.token}")
    assert doubled.headers["location"] == "/elsewhere.invalid/"


def test_other_hosts_and_origins_are_refused_even_with_the_token(site):
    port = site.client.base_url.port
    for headers in (
        {"Host": f"shop.invalid:{port}"},
        {"Host": f"localhost:{port + 1}"},
        {"Host": f"localhost.shop.invalid:{port}"},
        {"Origin": "http://shop.invalid"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
    ):
        assert site.client.get("/api/status", headers=headers).status_code == 403, headers
        assert site.client.post("/api/train", headers=headers).status_code == 403, headers
    for headers in (
        {"Host": f"localhost:{port}"},
        {"Origin": site.origin},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ):
        response = site.client.get("/", headers=headers)
        assert response.status_code == 200
        assert "default-src 'none'" in response.headers["content-security-policy"]


def test_names_can_be_allowed_and_the_token_set(shop, monkeypatch):
    monkeypatch.setenv("CL_WEB_TOKEN", "sixteen-letters-or-more")
    with served(shop.service, allowed_hosts=["Photos.test", "localhost:9"]) as site:
        assert site.token == "sixteen-letters-or-more"
        statuses = {"photos.test": 200, "photos.test:81": 200, "localhost:9": 200, "localhost": 403}
        for host, status in statuses.items():
            assert site.client.get("/api/status", headers={"Host": host}).status_code == status
    monkeypatch.setenv("CL_WEB_TOKEN", "short")
    assert "16 or more" in run("serve", "--port", 0, fails=True).err


def test_an_upload_is_cut_off_at_the_limit_although_it_states_no_length(site):
    megabytes = (bytes(1 << 20) for _ in range(MAX_UPLOAD_MB + 1))
    assert site.client.post("/api/uploads", content=megabytes).status_code == 413
    response = site.client.post("/api/uploads", content=b"not a picture")
    assert response.status_code == 400
    assert "Not an image" in response.json()["detail"]


def test_files_cannot_be_asked_for_by_path(site):
    site.get("/api/images/..%2F..%2Fapp.py/picture", 404)
    site.get(f"{ASSETS_PATH}/..%2Fapp.py", 404)
    site.get("/api/search", 422, upload="../embeddings")
    site.get("/api/search", 422, like=__file__)


def test_serve_prints_a_link_that_works_and_stops_quietly(shop):
    command = [*COMMAND, "serve", "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            link = server.stdout.readline().strip()
            assert link.startswith("http://127.0.0.1:")
            page = httpx.get(link, follow_redirects=True, trust_env=False, timeout=60)
            assert "floral" in page.text
        finally:
            server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0
        assert "Traceback" not in server.stderr.read()


def test_serve_explains_a_busy_port_and_an_unknown_collection(shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in run("serve", "--port", taken.getsockname()[1], fails=True).err
    assert "The collections are: default" in run("serve", "--collection", "x", fails=True).err
