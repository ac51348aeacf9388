import shutil
from contextlib import ExitStack

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.data import ENCODERS, data_path, read_rows, require
from tests.shop import write_manifest
from tests.web.sites import QUIET_CHROMIUM, served

expect.set_options(timeout=60_000)


@pytest.fixture(autouse=True)
def fresh_token(monkeypatch):
    monkeypatch.delenv("CL_WEB_TOKEN", raising=False)


@pytest.fixture
def site(shop):
    """The interface to the small shop, whose images have no files."""
    with served(shop.service) as running:
        yield running


@pytest.fixture
def ingest_catalogue(service, tmp_path):
    """Takes in 150 real product photos, without tags, with an encoder's ready embeddings."""

    def ingest(encoder):
        folder = data_path("catalogue")
        rows = [
            {"sku": row["sku"], "image": folder / row["image"], "title": row["title"]}
            for row in read_rows("catalogue/listings.csv")[::6][:150]
        ]
        vectors = np.load(folder / f"listings.{encoder}.npy")[::6][:150]
        bare = [{"sku": row["sku"], "image": row["image"]} for row in rows]
        manifest, embeddings = write_manifest(tmp_path, bare, vectors)
        service.collection().ingest(manifest, embeddings=embeddings, encoder=ENCODERS[encoder])
        return rows

    return ingest


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    require(program, "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET_CHROMIUM)


@pytest.fixture
def visit(browser):
    """Opens a site's printed link as a new person. No script may fail, or break the policy."""
    errors = []

    def note(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            errors.append(message.text)

    with ExitStack() as contexts:

        def open_site(site, **options):
            usual = {"base_url": site.origin, "reduced_motion": "reduce"}
            context = contexts.enter_context(browser.new_context(**usual | options))
            context.set_default_timeout(60_000)
            page = context.new_page()
            page.on("pageerror", errors.append)
            page.on("console", note)
            page.goto(f"/?token={site.token}")
            return page

        yield open_site
    assert not errors
