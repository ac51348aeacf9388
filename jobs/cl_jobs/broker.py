"""The Celery application, and its broker as the library's dispatcher sees it."""

import functools
import os
import re
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from celery import Celery
from kombu.connection import Connection
from kombu.entity import Exchange, Queue

from cl_service.errors import UserError
from cl_service.store.jobs.claims import QUEUES

TASK = "conceptlearner.task"
_SCHEMES = ("redis", "rediss", "redis+socket", "amqp", "amqps")
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_SECONDS_TO_ANSWER = 10
# RabbitMQ hangs up on a worker that holds a message for half an hour, as an index build may.
_QUEUE_ARGUMENTS = {"x-consumer-timeout": 7 * 24 * 3600 * 1000}


class CeleryBroker:
    def __init__(self, url: str) -> None:
        url = re.sub("^valkey", "redis", url)
        self.address = _public_address(url)
        self.app = _application(url)
        self._password = urlsplit(url).password
        self._connection: Connection | None = None
        self._lock = threading.Lock()

    def send(self, queue: str, task_id: int) -> None:
        with self._connected() as connection:
            self.app.send_task(
                TASK, [task_id], queue=queue, connection=connection, retry=False, ignore_result=True
            )

    def backlog(self, queue: str) -> int:
        with self._connected() as connection:
            declared = self.app.amqp.queues[queue](connection.default_channel).queue_declare()
            return int(declared.message_count)

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        with self._lock:
            try:
                if self._connection is None:
                    self._connection = self.app.connection_for_write(heartbeat=0)
                    self._connection.ensure_connection(max_retries=0)
                yield self._connection
            except Exception as error:  # The transports' errors have no common base.
                if self._connection:
                    self._connection.collect()
                self._connection = None
                reason = str(error).rstrip(".")
                if self._password:
                    reason = reason.replace(self._password, "***")
                raise UserError(
                    f"Cannot use the broker at {self.address}: {reason}.",
                    "Check that it runs and that CL_BROKER_URL is right.",
                ) from None


def open_broker(url: str) -> CeleryBroker:
    """This process's own: a forked one must not use its parent's connection."""
    return _broker_of(os.getpid(), url)


@functools.cache
def _broker_of(process: int, url: str) -> CeleryBroker:
    return CeleryBroker(url)


def _public_address(url: str) -> str:
    """The URL without its credentials. Celery would quote those of a malformed one."""
    try:
        parts = urlsplit(url)
        parts.port  # noqa: B018 (raises if it is not a number)
    except ValueError:
        parts = urlsplit("")
    stray = "@" in parts.path + parts.query + parts.fragment or "password" in parts.query
    if parts.scheme not in _SCHEMES or "://" not in url or stray:
        raise UserError(
            "CL_BROKER_URL is malformed.",
            "Write it as redis://:password@host:6379/0 or "
            "amqp://user:password@host:5672/, with special characters percent-encoded.",
        )
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _split_tls(url: str) -> tuple[str, dict[str, Any] | bool]:
    """The URL without its TLS options, and settings that verify the server and its host name.

    Left to itself, kombu checks nothing for `rediss`, and no host name for `amqps`.
    """
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    given = {name: query.pop(name) for name in list(query) if name.startswith("ssl")}
    if parts.scheme not in ("rediss", "amqps"):
        if given:
            raise UserError(
                "CL_BROKER_URL has TLS options.", "Start it with rediss:// or amqps://."
            )
        return url, False
    if given.get("ssl_cert_reqs") in ("required", "CERT_REQUIRED"):
        del given["ssl_cert_reqs"]
    if unknown := given.keys() - _TLS_FILES:
        raise UserError(
            f"CL_BROKER_URL cannot have {min(unknown)}: the server is always verified.",
            "To trust a private CA, end the URL with ?ssl_ca_certs=FILE.",
        )
    settings: dict[str, Any] = {**given, "ssl_cert_reqs": ssl.CERT_REQUIRED}
    if parts.scheme == "rediss":
        settings["ssl_check_hostname"] = True
    else:
        settings = {name.removeprefix("ssl_"): value for name, value in settings.items()}
        settings["server_hostname"] = parts.hostname or "localhost"
    return parts._replace(query=urlencode(query)).geturl(), settings


def _application(url: str) -> Celery:
    url, tls = _split_tls(url)
    app = Celery("conceptlearner", set_as_current=False)
    app.conf.update(
        # Unlike broker_url, these do not yield to another program's CELERY_BROKER_URL.
        broker_read_url=url,
        broker_write_url=url,
        broker_use_ssl=tls,
        broker_connection_timeout=_SECONDS_TO_ANSWER,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options={
            "socket_timeout": _SECONDS_TO_ANSWER,
            "socket_connect_timeout": _SECONDS_TO_ANSWER,
        },
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        task_default_queue=QUEUES[0],
        task_queues=[
            Queue(name, Exchange(name), name, queue_arguments=_QUEUE_ARGUMENTS) for name in QUEUES
        ],
        worker_lost_wait=1,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_prefetch_count_reduction=False,
    )
    # Either way, a busy process reserves no task that an idle one could do.
    if url.startswith("redis"):
        # Not by a prefetch limit: each acknowledgement that fails while Redis is away would take
        # up one of its places for ever, and the worker would fall silent.
        app.conf.update(worker_disable_prefetch=True, worker_prefetch_multiplier=0)
    else:
        app.conf.update(task_acks_late=True, worker_prefetch_multiplier=1)
    return app
