"""The embedded server, through the command line and in processes of its own."""

import os
import pwd
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
import pytest

from cl_service.store.server import binaries
from cl_service.store.server.binaries import program
from cl_service.store.server.embedded import EmbeddedServer
from tests.commands import COMMAND, rows, run


@pytest.fixture(scope="module")
def awkward_home(tmp_path_factory):
    """Too long for a socket, with spaces, and made by two commands at once under the C locale."""
    parent = tmp_path_factory.mktemp("private")
    parent.chmod(0o700)
    home = parent / ("Études, with spaces " * 5).strip()
    environment = os.environ | {"CL_HOME": str(home), "LC_ALL": "C", "PGPORT": "1"}
    starters = [
        subprocess.Popen(
            [*COMMAND, "db", "url"], env=environment, stdout=subprocess.PIPE, text=True
        )
        for _ in range(2)
    ]
    urls = [starter.communicate()[0] for starter in starters]
    yield home, urls
    subprocess.run([*COMMAND, "db", "stop"], env=environment, check=True)


@pytest.fixture
def embedded(awkward_home, monkeypatch):
    monkeypatch.setenv("CL_HOME", str(awkward_home[0]))
    return EmbeddedServer()


def test_two_first_commands_share_one_server(awkward_home, embedded):
    assert awkward_home[1] == [embedded.url + "\n"] * 2
    with psycopg.connect(embedded.url) as connection:
        assert connection.execute("SHOW server_encoding").fetchone() == ("UTF8",)
        assert connection.execute("SHOW listen_addresses").fetchone() == ("",)


def test_no_folder_is_widened(awkward_home, embedded):
    for folder in (awkward_home[0].parent, embedded.folder):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
@pytest.mark.parametrize("user", ["nobody", "daemon"])
def test_other_users_cannot_connect(embedded, user):
    host = psycopg.conninfo.conninfo_to_dict(embedded.url)["host"]
    attempt = (
        f"import os, socket; os.setuid({pwd.getpwnam(user).pw_uid}); "
        f"socket.socket(socket.AF_UNIX).connect({host!r} + '/.s.PGSQL.5432')"
    )
    result = subprocess.run([sys.executable, "-c", attempt], capture_output=True, text=True)
    assert "PermissionError" in result.stderr


def test_restarts_after_a_power_cut_whose_pid_is_reused(embedded):
    run("sql", "CREATE TABLE survivor AS SELECT 7 AS n")
    pid_file = embedded.folder / "data" / "postmaster.pid"
    pid, rest = pid_file.read_text().split("\n", 1)
    os.kill(int(pid), signal.SIGKILL)
    with subprocess.Popen(["sleep", "60"]) as stranger:
        pid_file.write_text(f"{stranger.pid}\n{rest}")
        try:
            assert rows("sql", "TABLE survivor") == [{"n": 7}]
            assert stranger.poll() is None
        finally:
            stranger.kill()


def test_a_port_admits_only_the_reader_with_its_password(embedded):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "Choose another" in run("db", "start", "--port", port, fails=True).err
    url = run("db", "start", "--port", port).out.strip()
    assert run("db", "start").out.strip() == url
    with psycopg.connect(url, autocommit=True) as reader:
        assert reader.execute("SELECT count(*) FROM cl.images").fetchone() == (0,)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute("CREATE TEMPORARY TABLE scratch ()")
    for intruder in ({"password": "guess"}, {"user": "conceptlearner"}):
        with pytest.raises(psycopg.OperationalError):
            psycopg.connect(url, **intruder)
    run("db", "start", "--port", 0)
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(url)


def test_psql_opens_on_it(embedded):
    query = ["db", "psql", "-At", "-c", "SELECT count(*) FROM cl.collections"]
    assert subprocess.check_output([*COMMAND, *query], text=True) == "0\n"


def test_data_of_another_major_version_is_refused(embedded):
    run("db", "stop")
    version = embedded.folder / "data" / "PG_VERSION"
    original = version.read_text()
    version.write_text("99\n")
    assert "PostgreSQL 99" in run("status", fails=True).err
    version.write_text(original)
    assert rows("status") == []


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests already run as an ordinary user")
def test_an_ordinary_user_can_run_it():
    """The modules are loaded first, because root's Python may lie where others cannot read."""
    user = pwd.getpwnam("daemon")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, user.pw_uid, user.pw_gid)
        package = Path(program("psql")).parents[2]
        subprocess.run(["cp", "-R", *package.parent.glob(f"{package.name}*"), folder], check=True)
        script = f"""
import os, filelock, psutil, psycopg
from cl_service.store.server import embedded, binaries
shipped = binaries.program("")
binaries.program = lambda name: shipped.replace("{package.parent}", "{folder}") + "/" + name
os.setgid({user.pw_gid}); os.setuid({user.pw_uid})
server = embedded.EmbeddedServer()
server.start()
try:
    with psycopg.connect(server.url) as connection:
        connection.execute("CREATE EXTENSION vector")
        print(connection.execute("SELECT '[3,4]'::halfvec <#> '[1,1]'").fetchone()[0])
finally:
    server.stop()
"""
        environment = os.environ | {"CL_HOME": f"{folder}/home", "HOME": folder}
        output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
        assert output == "-7.0\n"


def test_a_full_disk_at_start_up_is_named(embedded, monkeypatch):
    embedded.stop()
    # As on a full disk, the server ends at once and cannot even write its log.
    monkeypatch.setattr(binaries, "program", lambda name: shutil.which("false"))
    usage = shutil.disk_usage(embedded.folder)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    assert "the disk is full" in run("status", fails=True).err
