"""A real shop without its labels, and a word list short enough to embed in a test."""

import pytest

import cl_service
from cl_service.progress import Progress
from cl_service.workflows.discovery import words
from tests.unlabelled import Catalogue

SHORT_LIST = """
[thing]
clothes: t-shirt, shirt, jeans, skirt, wedding dress
shoes: flip flops, dress shoes, running shoes
animal: giraffe, dog
wristwatch, handbag, necktie, tractor, pizza
[scene]
beach, kitchen
"""


@pytest.fixture(scope="module", autouse=True)
def short_list(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(words, "FILE", tmp_path_factory.mktemp("words") / "words.txt")
        words.FILE.write_text(SHORT_LIST)
        words.built_in.cache_clear()
        yield
    words.built_in.cache_clear()


@pytest.fixture(scope="module")
def catalogue_template(server, short_list, tmp_path_factory):
    folder = tmp_path_factory.mktemp("catalogue")
    with server.database() as url:
        with cl_service.connect(url, progress=Progress()) as service:
            Catalogue(service, folder).learn()
        yield folder, url


@pytest.fixture
def catalogue(server, catalogue_template, monkeypatch):
    """The shop's first 500 products, after one `learn`."""
    folder, template = catalogue_template
    with server.database(like=template) as url:
        monkeypatch.setenv("CL_DATABASE_URL", url)
        with cl_service.connect(progress=Progress()) as service:
            yield Catalogue(service, folder)
