"""One embedded server for the whole run, and a database of its own for each test that asks."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

import cl_service
from cl_service.progress import Progress
from tests.databases import Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def home():
    """No test sees the developer's own database, broker or caches."""
    folder = Path(tempfile.mkdtemp(prefix="cl-tests-"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CL_HOME", str(folder))
        for name in ("CL_DATABASE_URL", "CL_BROKER_URL"):
            patch.delenv(name, raising=False)
        yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def server(home):
    """The embedded server, or the one at `CL_TEST_SERVER`, which makes databases on demand."""
    from cl_service.store.server.embedded import EmbeddedServer

    if url := os.environ.get("CL_TEST_SERVER"):
        yield Server(url)
        return
    embedded = EmbeddedServer()
    embedded.start()
    yield Server(embedded.url)
    embedded.stop()


@pytest.fixture
def database_url(server, monkeypatch):
    """An installed database with no collections. Commands and child processes use it too."""
    with server.database() as url:
        monkeypatch.setenv("CL_DATABASE_URL", url)
        yield url


@pytest.fixture
def service(database_url):
    with cl_service.connect(progress=Progress()) as connected:
        yield connected


@pytest.fixture(scope="session")
def shop_template(server, tmp_path_factory):
    from tests.shop import make_shop

    shop = make_shop(tmp_path_factory.mktemp("shop"))
    with server.database() as url:
        with cl_service.connect(url, progress=Progress()) as connected:
            connected.collection().learn(shop.manifest, embeddings=shop.embeddings)
        yield shop, url


@pytest.fixture
def shop(server, shop_template, monkeypatch):
    """A copy of the small learnt collection of `tests.shop`, with `.service` and `.photos`."""
    from dataclasses import replace

    made, template = shop_template
    with server.database(like=template) as url:
        monkeypatch.setenv("CL_DATABASE_URL", url)
        with cl_service.connect(progress=Progress()) as connected:
            yield replace(made, service=connected, photos=connected.collection())
