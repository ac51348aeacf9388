"""Real brokers and commands in processes of their own, and waiting for what they do."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from signal import SIGKILL

import redis

from tests.data import require

ROOT = Path(__file__).parents[2]
PASSWORD = "s3cret/of-the@broker"
_PATIENCE = 120


def program(*names):
    """The first of these that `.ci/services` installed, or that is on the path."""
    folders = os.pathsep.join([str(ROOT / ".tools/services/bin"), os.environ["PATH"]])
    found = next(filter(None, (shutil.which(name, path=folders) for name in names)), None)
    require(found, names[0])
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def until(condition, seconds=_PATIENCE):
    """Wait for a true value, and return it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


class Process:
    """A program in a process group of its own, whose output is kept."""

    def __init__(self, *command, environment=None, folder=ROOT):
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (open for as long as this is)
        self._process = subprocess.Popen(
            list(map(str, command)),
            env=os.environ | (environment or {}),
            cwd=folder,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        print(self.output)  # Shown if the test fails.

    @property
    def output(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode(errors="replace")

    @property
    def alive(self):
        return self._process.poll() is None

    def says(self, text):
        until(lambda: text in self.output or not self.alive)
        assert text in self.output

    def wait(self):
        """The exit code."""
        return self._process.wait(_PATIENCE)

    def succeeds(self):
        assert self.wait() == 0, self.output

    def signal(self, how):
        self._process.send_signal(how)

    def kill(self, how=SIGKILL):
        """Signal the whole group, as a terminal does. Returns the exit code."""
        if self.alive:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, how)
        return self.wait()


class Broker:
    """Valkey or Redis on a loopback port, with a password and no memory across restarts."""

    def __init__(self):
        self.port = free_port()
        quoted = PASSWORD.replace("/", "%2F").replace("@", "%40")
        self.url = f"redis://:{quoted}@127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()

    def start(self):
        self._server = Process(
            program("valkey-server", "redis-server"),
            *("--bind", "127.0.0.1", "--port", self.port, "--save", "", "--requirepass", PASSWORD),
        )
        self._server.says("Ready to accept")

    def kill(self):
        self._server.kill()
