"""Reading files. Every server here is the test's own, on loopback."""

import os
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cl_service.errors import PrivateHostError
from cl_service.vision import files
from cl_service.vision.files import FileReader, digest, is_public, read_file
from cl_service.vision.unreadable import UnreadableImage
from tests.data import require

PHOTO = b"the bytes of a photo"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        path, _, query = self.path.partition("?")
        with suppress(ConnectionError):
            if path == "/to":
                self.answer(302, b"", Location=query)
            elif path == "/loop":
                self.answer(302, b"", Location="/loop")
            elif path == "/busy":
                self.answer(503 if len(self.server.requests) <= int(query) else 200, PHOTO)
            elif path == "/cut":
                self.answer(200, PHOTO, length=1000)
            elif path == "/silent":
                time.sleep(0.5)
            elif path == "/endless":
                self.send_response(200)
                self.end_headers()
                while True:
                    self.wfile.write(b"x" * int(query))
                    time.sleep(0.01)
            else:
                self.answer(200 if path.endswith("/photo.jpg") else 404, PHOTO)

    do_HEAD = do_GET

    def answer(self, status, body, length=None, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": length or len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(address="127.0.0.1", tls=None):
    with ThreadingHTTPServer((address, 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.requests, server.url = [], f"http://{address}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setattr(files, "FIRST_PAUSE_SECONDS", 0)
    with serving() as server:
        yield server


@pytest.fixture
def lookups(monkeypatch):
    """Every name resolves to 127.0.0.1, without DNS. Lists the names that were looked up."""
    names, resolve = [], socket.getaddrinfo

    def getaddrinfo(host, *arguments, **options):
        if host != "127.0.0.1":
            names.append(host)
        return resolve("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return names


def fetch(url):
    return FileReader(allow_private_hosts=True).read(url)


def test_equal_content_has_equal_digests(tmp_path):
    (tmp_path / "é 1.jpg").write_bytes(PHOTO)
    assert digest(read_file(str(tmp_path / "é 1.jpg"))) == digest(PHOTO) != digest(b"another")
    assert len(digest(PHOTO)) == 16


def test_only_regular_files_within_the_limit_are_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with (tmp_path / "huge").open("wb") as sparse:
        sparse.truncate(files.MAX_FILE_BYTES + 1)
    reasons = {"pipe": "regular", ".": "regular", "huge": "limit", "no": "No such", "\0": "valid"}
    for name, reason in reasons.items():
        with pytest.raises(UnreadableImage, match=reason):
            read_file(f"{tmp_path}/{name}")


def test_addresses_are_classified():
    internal = """127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1
        :: ::1 fe80::1 fc00::1 fec0::1 ff0e::1
        ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::"""
    assert not any(map(is_public, internal.split()))
    assert all(map(is_public, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"]))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
def test_private_hosts_need_the_users_say(web, host):
    with pytest.raises(PrivateHostError, match="--allow-private-hosts"):
        read_file(f"http://{host}:{web.server_port}/photo.jpg")
    assert web.requests == []
    assert fetch(f"{web.url}/photo.jpg") == PHOTO


def test_a_public_host_cannot_redirect_to_a_private_one(web, monkeypatch, tmp_path):
    monkeypatch.setattr(files, "is_public", lambda address: address == "127.0.0.1")
    assert read_file(f"{web.url}/to?/photo.jpg") == PHOTO
    with serving("127.0.0.2") as private, pytest.raises(UnreadableImage, match="private"):
        read_file(f"{web.url}/to?{private.url}/photo.jpg")
    assert private.requests == []
    with pytest.raises(UnreadableImage, match="valid web address"):
        read_file(f"{web.url}/to?{tmp_path.as_uri()}")


def test_a_name_is_resolved_once_and_credentials_stay_with_their_host(web, lookups):
    port = web.server_port
    assert fetch(f"http://me:p%40ss@a.test:{port}/to?http://b.test:{port}/photo.jpg") == PHOTO
    assert lookups == ["a.test", "b.test"]
    sent = [(headers["Host"], headers["Authorization"]) for _, headers in web.requests]
    assert sent == [(f"a.test:{port}", "Basic bWU6cEBzcw=="), (f"b.test:{port}", None)]


def test_a_certificate_must_be_for_the_name(lookups, tmp_path, monkeypatch):
    require(shutil.which("openssl"), "openssl")
    request = """openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key
        -out certificate -subj /CN=photos.test -addext subjectAltName=DNS:photos.test"""
    subprocess.run(request.split(), cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate"))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    with serving(tls=tls) as server:
        assert fetch(f"https://photos.test:{server.server_port}/photo.jpg") == PHOTO
        with pytest.raises(UnreadableImage, match="certificate"):
            fetch(f"https://other.test:{server.server_port}/photo.jpg")


def test_a_passing_failure_is_retried(web):
    assert fetch(f"{web.url}/busy?{files.ATTEMPTS - 1}") == PHOTO


@pytest.mark.parametrize(
    ("path", "reason", "requests"),
    [
        ("gone.jpg?signature=secret", "404", 1),
        ("busy?99", "503", files.ATTEMPTS),
        ("cut", "broke", files.ATTEMPTS),
        ("silent", "silent", files.ATTEMPTS),
        ("loop", "redirects", files.MAX_REDIRECTS + 1),
        ("endless?1000000", "limit", 1),
        ("endless?1", "took more", 1),
    ],
)
def test_bad_servers_fail_in_bounded_time_and_keep_secrets(
    web, monkeypatch, path, reason, requests
):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10_000)
    if reason == "silent":
        monkeypatch.setattr(files, "SILENCE_SECONDS", 0.3)
    if reason == "took more":
        monkeypatch.setattr(files, "DOWNLOAD_SECONDS", 0.1)
    with pytest.raises(UnreadableImage, match=reason) as caught:
        fetch(f"{web.url.replace('//', '//me:secret@')}/{path}")
    assert "secret" not in str(caught.value)
    assert len(web.requests) == requests


def test_s3(web, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    settings = {
        "AWS_ENDPOINT_URL": web.url,
        "AWS_ACCESS_KEY_ID": "made-up",
        "AWS_SECRET_ACCESS_KEY": "made-up",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
        "no_proxy": "*",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert read_file("s3://bucket/shoot/photo.jpg") == PHOTO
    with pytest.raises(UnreadableImage, match="S3"):
        read_file("s3://bucket/gone.jpg")
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    with pytest.raises(UnreadableImage, match="limit"):
        read_file("s3://bucket/shoot/photo.jpg")
