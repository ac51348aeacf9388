"""The runner and the dispatcher, on toy steps and with this process playing the worker."""

import base64
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import cl_service
from cl_service import UserError
from cl_service.errors import TransientError
from cl_service.progress import Progress
from cl_service.store import collections
from cl_service.store.jobs.jobs import JobRequest
from cl_service.vision import decoding
from cl_service.workflows import pipeline
from cl_service.workflows.jobs import attempts, crashes, dispatch, running, worker
from cl_service.workflows.jobs.following import JobFailedError
from cl_service.workflows.jobs.steps import Job, Step
from tests.commands import rows, run
from tests.jobs.processes import free_port, until


class Toy:
    """A job of one step, with `count` tasks of ten units, which each call `work`."""

    def __init__(self, service):
        self.service, self.database = service, service.database
        self.count, self.work, self.ran = 3, lambda job, advance: None, []
        collection = collections.create(self.database, "toys", {"name": "none", "dimensions": 2})
        self.order = JobRequest(collection.collection_id, "play", ["toy"], {})
        self.step = Step("toy", "Playing", "toys", "cpu", self._plan, self._run)

    def _plan(self, job):
        return [({"n": n}, 10) for n in range(self.count) if n not in self.ran]

    def _run(self, job, payload, advance):
        self.work(job, advance)
        self.ran.append(payload["n"])

    def start(self, detach=False):
        return running.carry_out(self.database, self.order, Progress(), detach)

    def work_once(self):
        """Do the oldest task as a worker would."""
        oldest = self.database.value("SELECT min(task_id) FROM cl_store.tasks")
        worker.receive(self.database, dispatch.open_broker(), oldest)

    def states(self):
        return [job.state for job in self.service.jobs()]


@pytest.fixture
def toy(service, monkeypatch):
    made = Toy(service)
    monkeypatch.setattr(pipeline, "named", lambda name: made.step)
    return made


def die_in_a_fork(action):
    """Run `action(database)` in a copy of this process, which it must kill."""
    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=lambda: action(cl_service.connect().database))
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL


def kill_self(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_job_shows_its_work_and_leaves_no_tasks(toy):
    job_id = toy.start()
    assert running.amounts(toy.database, job_id) == {"toy": 30}
    (job,) = rows("jobs", "list")
    expected = {"state": "done", "step": "toy", "done": 30, "total": 30, "attempts": 1}
    assert expected.items() <= job.items()
    assert job["rate"] > 0
    assert not toy.service.sql("SELECT 1 FROM cl_store.tasks")


def test_an_error_fails_the_job_and_a_retry_does_the_rest(toy):
    toy.work = lambda job, advance: 1 / (len(toy.ran) - 1)
    with pytest.raises(ZeroDivisionError):
        toy.start()
    assert "failed; toy, 10 of 30 toys" in run("status").err
    assert "ZeroDivisionError" in run("jobs", "wait", 1, fails=True).err
    toy.work = lambda job, advance: None
    assert toy.service.retry(1).done == 20
    assert toy.ran == [0, 1, 2]


def test_jobs_of_a_collection_take_turns_and_can_be_cancelled(toy):
    release = threading.Event()

    def linger(job, advance):
        while not release.wait(0.05):
            advance(1)

    toy.work = linger
    with ThreadPoolExecutor() as pool:
        try:
            first = pool.submit(toy.start)
            until(lambda: toy.service.jobs() and toy.service.jobs()[0].done)
            second = pool.submit(toy.start)
            until(lambda: toy.states() == ["queued", "running"])
            toy.service.cancel(1)
            with pytest.raises(UserError, match="Job 1 was cancelled"):
                first.result()
        finally:
            release.set()
    assert second.result() == 2
    assert toy.states() == ["done", "cancelled"]
    assert toy.ran == [0, 1, 2]


def test_a_dead_command_holds_up_nobody(toy):
    toy.work = kill_self
    die_in_a_fork(lambda database: running.carry_out(database, toy.order, Progress()))
    until(lambda: toy.states() == ["interrupted"])
    assert "interrupted" in run("jobs", "wait", 1, fails=True).err
    toy.work = lambda job, advance: None
    toy.start()
    assert toy.ran == [0, 1, 2]


def test_a_lost_connection_ends_the_command_and_the_next_resumes(toy):
    def hang_up(job, advance):
        if toy.ran:
            job.database.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    toy.work = hang_up
    with pytest.raises(UserError, match="finished work is kept"):
        toy.start()
    toy.work = lambda job, advance: None
    toy.start()
    assert toy.ran == [0, 1, 2]


@pytest.mark.parametrize(
    ("environment", "threads", "expected"),
    [({}, None, "4 4"), ({}, 3, "3 3"), ({"OMP_NUM_THREADS": "1"}, None, "4 1")],
)
def test_processes_share_the_cores(environment, threads, expected):
    script = f"""
import os
from cl_service.cores import share_cores, usable_cores
share_cores(2, {threads})
print(usable_cores(), os.environ["MKL_NUM_THREADS"])
"""
    said = subprocess.check_output(
        [sys.executable, "-c", script], env=environment | {"CL_THREADS": "8"}, text=True
    )
    assert said.strip() == expected


def test_old_jobs_are_pruned(toy):
    toy.start()
    toy.service.sql("UPDATE cl_store.jobs SET finished_at = now() - interval '31 days'")
    toy.start()
    assert [job.job_id for job in toy.service.jobs()] == [2]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["jobs", "wait", 7], "There is no job 7"),
        (["jobs", "cancel", 1], "over already: done"),
        (["train", "--detach", "--collection", "toys"], "Set CL_BROKER_URL"),
        (["worker"], "Set CL_BROKER_URL"),
    ],
)
def test_mistakes_are_explained(toy, command, message):
    toy.start()
    assert message in run(*command, fails=True).err


def test_errors_on_a_worker_are_tried_again_up_to_a_cap(toy, broker):
    toy.work = lambda job, advance: 1 / 0
    toy.start(detach=True)
    for _ in range(1 + attempts.MAX_ATTEMPTS):
        toy.work_once()
    job = toy.service.jobs()[0]
    assert (job.state, job.attempts) == ("running", attempts.MAX_ATTEMPTS)
    assert "ZeroDivisionError" in job.error
    toy.work_once()
    with pytest.raises(JobFailedError, match=r"after 5 attempts. ZeroDivisionError"):
        toy.service.wait(job.job_id)


def time_out_on_a_lock(toy, times):
    """Make the toy's work fail on a lock that another connection holds, so many times."""
    left = iter(range(times))

    def work(job, advance):
        if next(left, None) is not None:
            with cl_service.connect() as other, job.database.transaction():
                other.sql("SELECT pg_advisory_lock(7)")
                job.database.execute("SET LOCAL lock_timeout = 1; SELECT pg_advisory_lock(7)")

    toy.work = work


def test_a_lock_timeout_is_tried_again_in_process_up_to_a_cap(toy):
    time_out_on_a_lock(toy, attempts.MAX_ATTEMPTS + 2)
    with pytest.raises(TransientError):
        toy.start()
    toy.start()
    jobs = [(job.state, job.attempts, bool(job.error)) for job in toy.service.jobs()]
    assert jobs == [("done", 3, False), ("failed", attempts.MAX_ATTEMPTS, True)]
    assert toy.ran == [0, 1, 2]


def test_a_lock_timeout_is_tried_again_on_a_worker(toy, broker):
    time_out_on_a_lock(toy, 1)
    toy.start(detach=True)
    for _ in range(1 + 1 + toy.count):
        toy.work_once()
    assert (toy.service.wait(1).attempts, toy.ran) == (2, [0, 1, 2])


def test_deaths_are_capped_too(toy, broker):
    toy.work = kill_self
    toy.start(detach=True)
    toy.work_once()
    for _ in range(attempts.MAX_ATTEMPTS):
        die_in_a_fork(lambda database: worker.receive(database, dispatch.open_broker(), 2))
        until(lambda: not toy.service.sql("SELECT 1 FROM cl_store.claims"))
    toy.work_once()
    with pytest.raises(JobFailedError, match="Its process died"):
        toy.service.wait(1)


def test_a_users_error_on_a_worker_fails_the_job_at_once_and_notes_reach_the_user(toy, broker):
    def refuse(job, advance):
        job.progress.note("Mind the gap.")
        raise UserError("No model.", "Fetch one.")

    toy.work = refuse
    toy.start(detach=True)
    toy.work_once()
    toy.work_once()
    said = run("jobs", "wait", 1, fails=True).err
    assert "Mind the gap.\nError: Job 1 failed: No model. Fetch one." in said
    with pytest.raises(UserError):
        toy.service.wait(1)


def test_a_huge_job_sends_a_few_ids_and_makes_up_only_for_lost_ones(toy, broker):
    toy.count = 100_000
    toy.start(detach=True)
    toy.work_once()
    for lost in (False, True):
        if lost:
            broker.client.flushall()
        for _ in range(5):
            time.sleep(0.01)
            dispatch.send_due(toy.database, dispatch.open_broker(), lost_after=0)
        messages = [json.loads(message) for message in broker.client.lrange("cpu", 0, -1)]
        assert {message["content-type"] for message in messages} == {"application/json"}
        assert [json.loads(base64.b64decode(m["body"]))[:2] for m in messages] == [
            [[3], {}],
            [[2], {}],
        ]


def test_detach_prints_the_id_and_warns_of_silence(shop, broker):
    outcome = run("train", "--force", "--detach")
    assert "No worker is listening" in outcome.err
    job = shop.service.jobs()[0]
    assert (outcome.out, job.state) == (f"{job.job_id}\n", "queued")


@pytest.mark.parametrize(("deaths", "blamed"), [(1, set()), (2, {7})])
def test_an_image_that_takes_the_whole_process_with_it(toy, monkeypatch, deaths, blamed):
    def read(database, work):
        job = Job(database, toy.order.collection_id, {}, Progress())
        with crashes.guard(job, {7: __file__}, 224) as crashing:
            work()
        return crashing

    die_in_a_fork(lambda database: read(database, kill_self))
    with monkeypatch.context() as patch:
        patch.setattr(decoding, "decode", lambda *_: os.kill(os.getppid(), signal.SIGKILL))
        for _ in range(deaths):
            die_in_a_fork(lambda database: read(database, lambda: None))
    assert read(toy.database, lambda: None) == blamed
    assert read(toy.database, lambda: None) == set()  # A later run gives it a new chance.


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("redis://:hunter2@127.0.0.1:{closed}/0", "Connection refused"),
        ("amqp://me:hunter2@127.0.0.1:{closed}/", "Connection refused"),
        ("valkey://:hunter2@127.0.0.1:{open}/0", "invalid username-password"),
        ("redis://:hunter2/x@127.0.0.1:{closed}/0", "malformed"),
        ("redis://:12#hunter2@127.0.0.1:{closed}/0", "malformed"),
        ("sqla+postgresql://me:hunter2@127.0.0.1:{closed}/db", "malformed"),
        ("hunter2", "malformed"),
    ],
)
def test_a_bad_broker_is_named_without_its_password(shop, broker, monkeypatch, url, message):
    monkeypatch.setenv("CL_BROKER_URL", url.format(closed=free_port(), open=broker.port))
    said = run("train", fails=True).err
    assert message in said
    assert "hunter2" not in said
    assert len(said.splitlines()) <= 2
    assert len(shop.service.jobs()) == 1
