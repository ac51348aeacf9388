"""The embedded PostgreSQL server, which lives under `CL_HOME` and is closed to other users.

Its socket lies in a folder that only its owner can enter, and whoever reaches the socket is
trusted. TCP is off unless asked for, and then admits only `cl_reader`, by password, on loopback.
"""

import hashlib
import os
import shutil
import signal
import socket
import stat
import subprocess
import tempfile
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from psycopg import pq

from cl_service.errors import DatabaseUnavailableError, DiskFullError, UserError
from cl_service.home import private_folder
from cl_service.store.server import binaries

if TYPE_CHECKING:
    import psutil

OWNER = "conceptlearner"
CLUSTER_NAME = "conceptlearner-embedded"
DATABASE = "postgres"

_SOCKET_PORT = 5432  # Without TCP the port only names the socket.
_LONGEST_SOCKET_FOLDER = 85  # A socket's path ends at 103 bytes on macOS and 107 on Linux.
_START_SECONDS = 600  # Recovery after a power cut replays up to max_wal_size.
_LEAST_FREE_BYTES = 1 << 20
_CLIENT_RULES = "local all all trust\nhost all cl_reader 127.0.0.1/32 scram-sha-256\n"
_ENVIRONMENT = {"LC_ALL": "C", "PATH": os.defpath}


class EmbeddedServer:
    def __init__(self) -> None:
        self.folder = private_folder("postgres")
        self._data = self.folder / "data"
        self._log = self.folder / "server.log"
        self._port_file = self.folder / "port"

    @property
    def port(self) -> int | None:
        """The loopback port that is open, if any."""
        return int(self._port_file.read_text()) if self._port_file.exists() else None

    @property
    def url(self) -> str:
        host = quote(os.fsencode(self._socket_folder()))
        return f"postgresql://{OWNER}@/{DATABASE}?host={host}&port={self.port or _SOCKET_PORT}"

    def start(self) -> None:
        """Make sure that the server answers. It stays up after this process ends."""
        if self._answers():
            return
        with self._lock():
            if not self._data.exists():
                self._initialise()
            deadline = time.monotonic() + _START_SECONDS
            launches = 0
            child = None
            while not self._answers():
                if (child is None or child.poll() is not None) and not self._process():
                    # The backends of a killed server take a moment to let go of its memory.
                    if launches == 3:
                        raise self._failure("did not start", self._log.read_text(errors="replace"))
                    time.sleep(launches)
                    launches += 1
                    child = self._launch()
                if time.monotonic() > deadline:
                    raise self._failure("does not answer", self._log.read_text(errors="replace"))
                time.sleep(0.02)

    def stop(self) -> bool:
        """Shut down cleanly. False if it was not running."""
        with self._lock():
            process = self._process()
            if process:
                process.send_signal(signal.SIGINT)
                while self._process():
                    time.sleep(0.02)
            return process is not None

    def listen(self, port: int | None) -> None:
        """Restart on a loopback port, or with none. The choice lasts through later restarts."""
        if port != self.port:
            if port:
                try:
                    socket.create_server(("127.0.0.1", port)).close()
                except OSError as error:
                    reason = os.strerror(error.errno or 0)
                    raise UserError(
                        f"Cannot open port {port}: {reason}.", "Choose another."
                    ) from None
            self.stop()
            if port:
                self._port_file.write_text(str(port))
            else:
                self._port_file.unlink()
        self.start()

    def _answers(self) -> bool:
        return pq.PGconn.ping(self.url.encode()) == pq.Ping.OK

    def _lock(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        return FileLock(self.folder / "lock")

    def _socket_folder(self) -> Path:
        path = os.fsencode(self.folder)
        # libpq reads a comma as the end of a host.
        if len(path) <= _LONGEST_SOCKET_FOLDER and not set(path) & set(b',"'):
            return self.folder
        folder = Path("/tmp", f"conceptlearner-{hashlib.sha256(path).hexdigest()[:16]}")
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        if found.st_uid != os.geteuid() or found.st_mode != stat.S_IFDIR | 0o700:
            raise UserError(f"{folder} is not private to you.", "Remove it, or shorten CL_HOME.")
        return folder

    def _process(self) -> "psutil.Process | None":
        """The live server. After a power cut, the number in its pid file may be anybody's."""
        import psutil

        try:
            number = (self._data / "postmaster.pid").read_text().partition("\n")[0]
            process = psutil.Process(int(number))
            return process if str(self._data) in process.cmdline() else None
        except (OSError, ValueError, psutil.Error):
            return None

    def _initialise(self) -> None:
        """Make the data directory aside and rename it, so that it is whole or absent."""
        for abandoned in self.folder.glob("new-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        fresh = Path(tempfile.mkdtemp(prefix="new-", dir=self.folder))
        os.chown(fresh, *binaries.server_owner())
        command = binaries.as_server_owner(
            [
                binaries.program("initdb"),
                *(f"--pgdata={fresh}", f"--username={OWNER}", "--auth=trust", "--encoding=UTF8"),
                *("--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"),
            ]
        )
        result = subprocess.run(command, env=_ENVIRONMENT, cwd="/", capture_output=True, text=True)
        if result.returncode:
            raise self._failure("could not be made", result.stderr)
        (fresh / "pg_hba.conf").write_text(_CLIENT_RULES)
        with (fresh / "postgresql.conf").open("a") as settings:
            settings.writelines(f"{name} = '{value}'\n" for name, value in _tuning().items())
            settings.flush()
            os.fsync(settings.fileno())
        fresh.rename(self._data)

    def _launch(self) -> "subprocess.Popen[bytes]":
        version = (self._data / "PG_VERSION").read_text().strip()
        if version != binaries.MAJOR_VERSION:
            raise UserError(
                f"{self._data} was made by PostgreSQL {version}, and this release runs "
                f"{binaries.MAJOR_VERSION}.",
                "Use the release that made it, or another CL_HOME.",
            )
        sockets = self._socket_folder()
        for stale in (self._data / "postmaster.pid", *sockets.glob(".s.PGSQL.*")):
            stale.unlink(missing_ok=True)
        command = binaries.as_server_owner(
            [
                binaries.program("postgres"),
                *(
                    "-D",
                    str(self._data),
                    "-k",
                    f'"{sockets}"',
                    "-p",
                    str(self.port or _SOCKET_PORT),
                ),
                *("-h", "127.0.0.1" if self.port else "", "-c", f"cluster_name={CLUSTER_NAME}"),
            ]
        )
        with self._log.open("wb") as log:
            return subprocess.Popen(
                command,
                env=_ENVIRONMENT,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _failure(self, what: str, output: str) -> UserError:
        # On a full disk the server cannot even write its log.
        if "No space left" in output or shutil.disk_usage(self.folder).free < _LEAST_FREE_BYTES:
            return DiskFullError(f"The database in {self.folder} {what}: the disk is full.")
        lines = output.splitlines() or ["no output"]
        reason = next((line for line in lines if "FATAL" in line or "error:" in line), lines[-1])
        return DatabaseUnavailableError(f"The database in {self.folder} {what}: {reason.strip()}")


def _tuning() -> dict[str, str]:
    """Settings for bulk loads and scans. They are written once, so a user's edits last."""
    import psutil

    megabytes = psutil.virtual_memory().total >> 20
    return {
        "shared_buffers": f"{min(megabytes // 4, 8192)}MB",
        "effective_cache_size": f"{megabytes // 2}MB",
        "work_mem": "64MB",
        "maintenance_work_mem": f"{min(megabytes // 8, 8192)}MB",
        # A container's /dev/shm is too small for a parallel index build.
        "dynamic_shared_memory_type": "mmap",
        "max_parallel_workers_per_gather": str(min(max((os.cpu_count() or 1) - 1, 1), 8)),
        "max_parallel_maintenance_workers": str(min(max((os.cpu_count() or 1) - 1, 1), 8)),
        "random_page_cost": "1.1",
        "jit": "off",
        "wal_level": "minimal",
        "max_wal_senders": "0",
        "max_wal_size": "4GB",
        "log_checkpoints": "off",
        # A failed statement's text may hold a password.
        "log_min_error_statement": "panic",
    }
