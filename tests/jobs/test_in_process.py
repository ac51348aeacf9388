"""Faults and remote images without a broker."""

import functools
import signal
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from cl_service.workflows.jobs import crashes
from tests.commands import run
from tests.jobs.gallery import FLAGS, OPTIONS, PICTURES, Result, make_gallery


def test_only_the_image_that_kills_is_blamed(service, faults, gallery, undisturbed):
    """Picture 9 kills the process. Picture 8, before it, is open at a kill -9 and a Ctrl-C."""
    faults.set("poison-9")
    with faults.command("learn", gallery, *FLAGS) as command:
        assert command.wait() == -signal.SIGKILL
    for how in (signal.SIGKILL, signal.SIGINT):
        faults.set("poison-9", "hold-8")
        opened = faults.openings()[8]
        with faults.command("learn", gallery, *FLAGS) as command:
            faults.await_opening(8, opened + 1)
            assert service.jobs()[0].state == "running"
            assert command.kill(how) != 0
    assert [job.state for job in service.jobs()] == ["interrupted"] * 3
    assert not service.failures()

    faults.set("poison-9")
    with faults.command("learn", gallery, *FLAGS) as command:
        command.succeeds()
    assert [(image.key, image.error) for image in service.failures()] == [("9", crashes.REASON)]
    Result.of(service.collection()).assert_embeddings_of(undisturbed, but=["9"])
    assert service.collection().status().concepts
    assert not service.sql("SELECT 1 FROM cl_store.tasks")
    assert len(service.sql("SELECT 1 FROM cl_store.image_reads")) == 1


def test_detect_passes_over_an_image_that_kills(service, faults, gallery, undisturbed, tmp_path):
    np.save(tmp_path / "ready.npy", [undisturbed.embeddings[str(n)] for n in range(PICTURES)])
    service.collection().learn(gallery, embeddings=tmp_path / "ready.npy", **OPTIONS)
    faults.set("poison-9")
    with faults.command("detect", 9, 12, "--concept", "ball") as command:
        assert command.wait() == -signal.SIGKILL
    with faults.command("detect", 9, 12, "--concept", "ball") as command:
        command.succeeds()
    assert f"The file of '9' cannot be read. {crashes.REASON}" in command.output
    assert service.sql("SELECT DISTINCT key FROM cl.detections") == [("12",)]


@pytest.fixture
def web_gallery(tmp_path):
    """A manifest of addresses on a loopback server, and the paths that the server is asked for."""
    asked = []

    class Files(SimpleHTTPRequestHandler):
        def log_request(self, *outcome):
            asked.append(self.path)

    handler = functools.partial(Files, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler, bind_and_activate=False) as server:
        server.request_queue_size = PICTURES
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever).start()
        yield make_gallery(tmp_path, f"http://127.0.0.1:{server.server_port}/"), asked
        server.shutdown()


def test_private_addresses_are_read_only_when_allowed(service, web_gallery, undisturbed):
    manifest, asked = web_gallery
    run("learn", manifest, *FLAGS)
    assert not asked
    assert ["--allow-private-hosts" in f.error for f in service.failures()] == [True] * PICTURES

    run("learn", manifest, *FLAGS, "--allow-private-hosts")
    assert len(asked) == len(set(asked)) == PICTURES
    Result.of(service.collection()).assert_same_as(undisturbed)
