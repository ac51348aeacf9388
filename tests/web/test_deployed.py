"""The interface as a team runs it: behind a proxy that adds TLS, and training on workers."""

import asyncio
import ssl
import threading
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace

from playwright.sync_api import expect

from tests.certificates import certificate
from tests.commands import COMMAND
from tests.jobs.processes import Broker, Process
from tests.web.sites import follow, served


@contextmanager
def tls_proxy(port, files):
    """Decrypts what comes to a free port, which it yields, and passes it on with its `Host`."""

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)
        writer.close()

    async def relay(reader, writer):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, to_server), copy(from_server, writer))

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(*files)
    started, stop = Future(), Future()

    async def serve():
        server = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
        started.set_result(server.sockets[0].getsockname()[1])
        await asyncio.wrap_future(stop)
        server.close()

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    try:
        yield started.result(60)
    finally:
        stop.set_result(None)
        thread.join()


def test_review_and_train_on_workers_through_a_tls_proxy(visit, shop, tmp_path, monkeypatch):
    files = certificate(tmp_path, "localhost")
    with (
        Broker() as broker,
        served(shop.service, allowed_hosts=["localhost"]) as site,
        tls_proxy(site.client.base_url.port, files) as port,
    ):
        monkeypatch.setenv("CL_BROKER_URL", broker.url)
        page = visit(replace(site, origin=f"https://localhost:{port}"), ignore_https_errors=True)
        follow(page.get_by_role("link", name="Review"))
        page.keyboard.press("y")
        follow(page.get_by_role("button", name="Train"))
        assert page.url.startswith(f"https://localhost:{port}/status")
        latest = page.locator(".job").first
        expect(latest).to_contain_text("queued")
        with Process(*COMMAND, "worker"):
            expect(latest).to_contain_text("done", timeout=120_000)
    assert len(shop.service.sql("SELECT concept FROM cl.concepts WHERE version > 1")) == 1
