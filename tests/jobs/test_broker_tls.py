"""A broker over TLS gets the password only after it has proved who it is."""

import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from cl_jobs.broker import CeleryBroker
from cl_service import UserError
from tests.certificates import certificate
from tests.commands import COMMAND
from tests.jobs.processes import Process, free_port, program, until

REFUSALS = [("localhost", False, "self.signed"), ("127.0.0.1", True, "mismatch")]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return certificate(tmp_path_factory.mktemp("tls"), "localhost")


@pytest.fixture(scope="module")
def valkey_port(files):
    port = free_port()
    options = ["--bind", "127.0.0.1", "--port", 0, "--tls-port", port, "--tls-auth-clients", "no"]
    options += ["--tls-cert-file", files[0], "--tls-key-file", files[1], "--requirepass", "hunter2"]
    with Process(program("valkey-server"), "--save", "", *options) as server:
        server.says("Ready to accept")
        yield port


def test_a_worker_and_a_sender_trust_a_private_ca(files, valkey_port, database_url):
    url = f"rediss://:hunter2@localhost:{valkey_port}/0?ssl_ca_certs={files[0]}"
    broker = CeleryBroker(url)
    broker.send("cpu", 1)
    assert broker.backlog("cpu") == 1
    with Process(*COMMAND, "worker", environment={"CL_BROKER_URL": url}) as worker:
        worker.says("Listening")
        until(lambda: broker.backlog("cpu") == 0)


@pytest.mark.parametrize(("host", "trusted", "reason"), REFUSALS)
def test_redis_refuses_an_unproven_server(files, valkey_port, host, trusted, reason):
    query = f"?ssl_ca_certs={files[0]}" * trusted
    with pytest.raises(UserError, match=reason):
        CeleryBroker(f"rediss://:hunter2@{host}:{valkey_port}/0{query}").backlog("cpu")


@pytest.mark.parametrize(("host", "trusted", "reason"), [*REFUSALS, ("localhost", True, None)])
def test_amqp_speaks_only_to_a_proven_server(files, host, trusted, reason):
    """The server does the TLS handshake, listens, and hangs up."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*files)

    def listen():
        with suppress(OSError), context.wrap_socket(server.accept()[0], True) as connection:
            return connection.recv(4)

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        server.settimeout(30)
        heard, query = pool.submit(listen), f"?ssl_ca_certs={files[0]}" * trusted
        broker = CeleryBroker(f"amqps://me:hunter2@{host}:{server.getsockname()[1]}/{query}")
        with pytest.raises(UserError, match=reason):
            broker.backlog("cpu")
    assert heard.result() == (None if reason else b"AMQP")


@pytest.mark.parametrize(
    "url", ["rediss://localhost?ssl_cert_reqs=none", "amqp://localhost/?ssl_ca_certs=ca.crt"]
)
def test_options_that_would_leave_the_server_unverified_are_refused(url):
    with pytest.raises(UserError, match="CL_BROKER_URL"):
        CeleryBroker(url)
