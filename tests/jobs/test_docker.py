"""The container files. No engine is needed: the compose file's commands are run natively."""

import json
import os
import re
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

import cl_service
from tests.commands import COMMAND
from tests.jobs.processes import ROOT, Process, free_port, program, until

SECRETS = {"POSTGRES_PASSWORD": "p" * 32, "BROKER_PASSWORD": "b" * 32, "CL_WEB_TOKEN": "t" * 32}
SETTINGS = SECRETS | {"PHOTOS": "/srv/photos"}
DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()


def configure(settings):
    command = [program("docker-compose"), "--file", ROOT / "docker/compose.yaml"]
    command += ["--env-file", os.devnull, "--profile", "*", "config", "--format", "json"]
    return subprocess.run(command, env=settings, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    outcome = configure(SETTINGS)
    assert outcome.returncode == 0, outcome.stderr
    return json.loads(outcome.stdout)["services"]


@pytest.mark.parametrize("name", SECRETS)
def test_no_secret_has_a_default(name):
    outcome = configure(SETTINGS | {name: ""})
    assert outcome.returncode
    assert name in outcome.stderr


def test_services_are_checked_and_closed(services):
    lasting = {name for name, service in services.items() if "restart" in service}
    assert lasting == {"postgres", "broker", "worker", "gpu-worker", "web"}
    assert all("healthcheck" in services[name] for name in lasting)
    assert urlsplit(services["web"]["environment"]["CL_DATABASE_URL"]).hostname == "postgres"
    ports = [(n, port["host_ip"]) for n, s in services.items() for port in s.get("ports", [])]
    assert ports == [("web", "127.0.0.1")]
    mounts = [mount for service in services.values() for mount in service.get("volumes", [])]
    assert all(mount["read_only"] for mount in mounts if mount["type"] == "bind")


def test_the_image_has_its_targets_and_its_sources_and_no_root(services):
    targets = {service["build"]["target"] for service in services.values() if "build" in service}
    assert targets == set(re.findall(r"^FROM base AS (\w+)", DOCKERFILE, re.MULTILINE))
    assert re.findall(r"^USER (\w+)", DOCKERFILE, re.MULTILINE) == ["1000"]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {package.partition("/")[0] for package in packages} | {project["project"]["readme"]}
    assert needed <= set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))


def test_the_commands_and_health_checks_run(services, server, shop_template, tmp_path):
    """Only the programs' places, the hosts and the ports differ from the containers'."""
    shop = shop_template[0]
    ports = {name: str(free_port()) for name in ("6379", "8765")}
    swaps = {"0.0.0.0": "127.0.0.1", "@broker:": "@127.0.0.1:", **ports}
    programs = {"conceptlearner": COMMAND, "python": [sys.executable]}

    def native(text):
        return re.sub("|".join(map(re.escape, swaps)), lambda found: swaps[found[0]], text)

    def start(name, first, *rest):
        environment = {key: native(value) for key, value in services[name]["environment"].items()}
        environment["CL_DATABASE_URL"] = database_url
        command = [*(programs.get(first) or [program(first)]), *rest]
        return stack.enter_context(Process(*command, environment=environment, folder=tmp_path))

    def is_healthy(name):
        return start(name, *map(native, services[name]["healthcheck"]["test"][1:])).wait() == 0

    def launch(name):
        return start(name, "conceptlearner", *map(native, services[name]["command"]))

    with server.database(empty=True) as database_url, ExitStack() as stack:
        assert not is_healthy("broker")
        start(
            "broker", *services["broker"]["command"], "--bind", "127.0.0.1", "--port", ports["6379"]
        )
        until(lambda: is_healthy("broker"))
        launch("migrate").succeeds()
        assert not is_healthy("worker")
        for name in ("worker", "gpu-worker"):
            launch(name).says("Listening")
            assert is_healthy(name)
        launch("web").says("Open this link")
        until(lambda: is_healthy("web"))
        learn = ["learn", shop.manifest, "--embeddings", shop.embeddings]
        start("cli", "conceptlearner", *learn).succeeds()
        with cl_service.connect(database_url) as service:
            assert service.collection().top_images("floral", k=1)
