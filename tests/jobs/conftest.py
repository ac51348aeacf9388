import sys
from collections import Counter

import pytest

import cl_service
from cl_service.progress import Progress
from tests.jobs.gallery import OPTIONS, PICTURES, Result, make_gallery
from tests.jobs.processes import Broker, Process, until


class Faults:
    """The test's end of `tests.jobs.faulty`."""

    def __init__(self, folder):
        self._folder = folder

    def command(self, *arguments, environment=None):
        faulty = [sys.executable, "-m", "tests.jobs.faulty", self._folder]
        return Process(*faulty, *arguments, environment=environment)

    def set(self, *names):
        """Turn on these faults, and off all others."""
        for name in names:
            (self._folder / name).touch()
        for file in self._folder.glob("*-*"):
            if file.name not in names:
                file.unlink()

    def reset(self):
        for file in self._folder.iterdir():
            file.unlink()

    def log(self, name):
        """The value and the process of each record in `opened` or `batches`."""
        file = self._folder / name
        lines = file.read_text().splitlines() if file.exists() else []
        return [tuple(map(int, line.split())) for line in lines]

    def openings(self):
        return Counter(picture for picture, _ in self.log("opened"))

    def await_opening(self, picture, times=1):
        until(lambda: self.openings()[picture] >= times)


@pytest.fixture(scope="session")
def gallery(tmp_path_factory):
    return make_gallery(tmp_path_factory.mktemp("gallery"))


@pytest.fixture(scope="session")
def undisturbed(server, gallery):
    """The result of learning the gallery in one process, with nothing going wrong."""
    with server.database() as url, cl_service.connect(url, progress=Progress()) as service:
        service.collection().learn(gallery, **OPTIONS)
        result = Result.of(service.collection())
    assert len(result.embeddings) == PICTURES
    assert {"ball", "fence", "tent", "red ball"} <= {row.concept for row in result.concepts}
    return result


@pytest.fixture(scope="module")
def fault_switches(tmp_path_factory):
    return Faults(tmp_path_factory.mktemp("faults"))


@pytest.fixture
def faults(fault_switches):
    yield fault_switches
    fault_switches.reset()


@pytest.fixture
def broker(monkeypatch):
    """A broker with no workers."""
    with Broker() as running:
        monkeypatch.setenv("CL_BROKER_URL", running.url)
        yield running
