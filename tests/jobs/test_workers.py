"""Real workers, a real broker and a real database, and each of them dying."""

import signal
from contextlib import ExitStack, suppress

import numpy as np
import pytest

import cl_service
from cl_service import UserError
from cl_service.progress import Progress
from cl_service.store.server.embedded import EmbeddedServer
from cl_service.workflows.jobs import crashes, dispatch
from tests.commands import COMMAND, rows, run
from tests.jobs.gallery import FLAGS, OPTIONS, PICTURES, Result
from tests.jobs.processes import Broker, Process, until


class Cluster:
    """One worker for `cpu`, and one with two processes for `gpu`. They outlive a test."""

    def __init__(self, postgres, broker, faults):
        self.postgres, self.broker, self._faults = postgres, broker, faults
        self.environment = {"CL_DATABASE_URL": postgres.url, "CL_BROKER_URL": broker.url}
        self.workers = {}

    def start(self, queue):
        processes = {"cpu": 1, "gpu": 2}[queue]
        if queue not in self.workers or not self.workers[queue].alive:
            self.workers[queue] = self._faults.command(
                *("worker", "--queue", queue, "--concurrency", processes),
                *("--threads", 1, "--watch-seconds", 0.3),
                environment=self.environment,
            )
        with cl_service.connect(self.postgres.url) as service:
            until(lambda: dispatch.listeners(service.database)[queue] == processes)

    def stop(self):
        for worker in self.workers.values():
            worker.kill()


@pytest.fixture(scope="module")
def shared_cluster(undisturbed, fault_switches, tmp_path_factory):
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:  # A server of its own, to be restarted.
            patch.setenv("CL_HOME", str(tmp_path_factory.mktemp("cluster")))
            postgres = EmbeddedServer()
        postgres.start()
        stack.callback(postgres.stop)
        cluster = Cluster(postgres, stack.enter_context(Broker()), fault_switches)
        stack.callback(cluster.stop)
        yield cluster


@pytest.fixture
def idle_cluster(shared_cluster, faults, monkeypatch):
    for name, value in shared_cluster.environment.items():
        monkeypatch.setenv(name, value)
    yield shared_cluster
    for worker in shared_cluster.workers.values():
        print(worker.output)
        assert "s3cret" not in worker.output


@pytest.fixture
def cluster(idle_cluster):
    idle_cluster.start("cpu")
    idle_cluster.start("gpu")
    return idle_cluster


@pytest.fixture
def service(idle_cluster):
    with cl_service.connect(progress=Progress()) as connected:
        yield connected


@pytest.fixture
def photos(service, request):
    return service.collection(request.node.name)


@pytest.fixture
def learn(photos, gallery):
    """Starts the command, which waits for its job."""
    return lambda: Process(*COMMAND, "learn", gallery, *FLAGS, "--collection", photos.name)


@pytest.fixture
def stuck_job(cluster, faults, photos, gallery):
    """The id of a job that a worker is in the middle of."""
    faults.set("hold-9")
    job_id = photos.learn(gallery, detach=True, **OPTIONS).job_id
    faults.await_opening(9)
    return job_id


def finished(service, job_id):
    until(lambda: service.sql("SELECT * FROM cl.jobs WHERE job_id = %s", [job_id])[0].finished_at)
    return service.wait(job_id)


def test_each_queue_is_asked_for_and_then_served(idle_cluster, faults, learn, photos, undisturbed):
    idle_cluster.stop()
    faults.set("hold-0", "hold-4")
    with learn() as command:
        command.says("No worker is listening.")
        idle_cluster.start("cpu")
        command.says("No worker is listening on the gpu queue.")
        assert "on the gpu queue" in run("status").err
        assert photos.status().pending == PICTURES
        run("worker", "--check", "--queue", "cpu")
        run("worker", "--check", "--queue", "gpu", fails=True)

        idle_cluster.start("gpu")
        until(lambda: len({process for _, process in faults.log("opened")}) == 2)
        faults.set()
        command.succeeds()
    assert f"Embedding: {PICTURES} images" in command.output
    assert set(faults.openings().values()) == {1}
    assert [(w["queue"], w["processes"]) for w in rows("jobs", "workers")] == [
        ("cpu", 1),
        ("gpu", 2),
    ]
    assert ", fit, " in idle_cluster.workers["cpu"].output
    Result.of(photos).assert_same_as(undisturbed)


def test_training_on_the_gpu_queue_and_consolidation(cluster, service, photos, shop_template):
    shop = shop_template[0]
    job_id = photos.learn(shop.manifest, embeddings=shop.embeddings, queue="gpu").job_id
    cluster.workers["gpu"].says(f"Job {job_id}, fit, ")
    assert f"Job {job_id}, fit, " not in cluster.workers["cpu"].output

    session = photos.feedback(concept="floral")
    session.label({hit.image_id: "floral" in shop.truth[hit.key] for hit in session.next(20)})
    job_id = run("feedback", "consolidate", "--detach", "--collection", photos.name).out
    job = finished(service, int(job_id))
    assert (job.step, job.done) == ("consolidate", 1)


def test_detection_on_workers(cluster, service, photos, gallery, undisturbed, tmp_path):
    np.save(tmp_path / "ready.npy", [undisturbed.embeddings[str(n)] for n in range(PICTURES)])
    photos.learn(gallery, embeddings=tmp_path / "ready.npy", **OPTIONS)
    photos.remove_images(*map(str, range(1, PICTURES)))
    job_id = run("detect", "--concept", "ball", "--detach", "--collection", photos.name).out
    assert finished(service, int(job_id)).step == "detect"
    stored = service.sql("SELECT * FROM cl.detections WHERE collection = %s", [photos.name])
    best = max(stored, key=lambda box: box.score)
    # Given as bytes that the collection does not have, the picture is searched in this process.
    here = photos.detect(gallery.with_name(f"{best.key}.png").read_bytes() + b" ", "ball")[0]
    for side in ("x1", "y1", "x2", "y2"):
        assert getattr(here, side) == pytest.approx(getattr(best, side), abs=1)


def test_worker_killed_mid_task(cluster, faults, stuck_job, service, photos, undisturbed):
    cluster.workers["gpu"].kill()
    faults.set()
    cluster.start("gpu")
    assert finished(service, stuck_job).attempts == 2
    Result.of(photos).assert_same_as(undisturbed)


def test_broker_restart_that_loses_its_queue(
    cluster, faults, service, photos, gallery, undisturbed
):
    faults.set("hold-0", "hold-4")
    job_id = photos.learn(gallery, detach=True, **OPTIONS).job_id
    until(lambda: {0, 4} <= set(faults.openings()) and cluster.broker.client.llen("gpu"))
    cluster.broker.kill()
    until(lambda: not service.workers())
    faults.set()
    until(lambda: photos.status().ready >= 8)
    cluster.broker.start()
    assert finished(service, job_id).attempts == 1
    assert set(faults.openings().values()) == {1}
    Result.of(photos).assert_same_as(undisturbed)


def test_database_restart(cluster, faults, learn, service, photos, undisturbed):
    faults.set("hold-9")
    with learn() as command:
        faults.await_opening(9)
        service.close()
        cluster.postgres.stop()
        cluster.workers["gpu"].says("Lost the connection to the database")
        faults.set()
        cluster.postgres.start()
        command.succeeds()
    Result.of(photos).assert_same_as(undisturbed)


def test_messages_delivered_twice(cluster, faults, stuck_job, service, photos, undisturbed):
    """Every task so far is sent again: those that are done, running and waiting."""
    newest = service.sql("SELECT max(task_id) FROM cl_store.tasks")[0].max
    for task_id in range(max(newest - 10, 1), newest + 1):
        dispatch.open_broker().send("gpu", task_id)
    until(lambda: not cluster.broker.client.llen("gpu"))
    faults.set()
    assert finished(service, stuck_job).attempts == 1
    assert set(faults.openings().values()) == {1}
    Result.of(photos).assert_same_as(undisturbed)


def test_image_that_kills_its_worker(cluster, faults, learn, service, photos, undisturbed):
    faults.set("poison-9")
    with learn() as command:
        command.succeeds()
    assert [(f.key, f.error) for f in service.failures(photos.name)] == [("9", crashes.REASON)]
    Result.of(photos).assert_embeddings_of(undisturbed, but=["9"])
    assert photos.status().concepts
    assert "a task had 2 attempts" in run("status", "--collection", photos.name).err


def test_two_commands_at_once(cluster, faults, learn, service, photos, undisturbed):
    faults.set("hold-9")
    with learn() as one, learn() as other:
        until(lambda: "Waiting for job" in one.output + other.output)
        faults.await_opening(9)
        assert [job.state for job in service.jobs(photos.name)] == ["queued", "running"]
        faults.set()
        one.succeeds()
        other.succeeds()
    assert set(faults.openings().values()) == {1}
    Result.of(photos).assert_same_as(undisturbed)


def test_cancel_and_retry(cluster, faults, stuck_job, service, photos, undisturbed):
    with Process(*COMMAND, "jobs", "wait", stuck_job) as waiting:
        run("jobs", "cancel", stuck_job)
        assert waiting.wait() == 1
    assert "was cancelled" in waiting.output
    assert photos.status().pending
    faults.set()
    assert ": done" in run("jobs", "retry", stuck_job).err
    assert [job.state for job in service.jobs(photos.name)] == ["done", "cancelled"]
    Result.of(photos).assert_same_as(undisturbed)


def test_out_of_memory_shrinks_the_batch(cluster, faults, photos, gallery, undisturbed):
    faults.set("small-card")
    photos.learn(gallery, **OPTIONS)
    sizes = [size for size, _ in faults.log("batches")]
    assert 1 <= sizes.count(4) <= 2  # Once in each process, which then remembers.
    assert sizes.count(2) == PICTURES // 2
    Result.of(photos).assert_same_as(undisturbed)


def test_sigterm_lets_the_running_task_finish(cluster, faults, stuck_job, service, photos):
    worker = cluster.workers["gpu"]
    worker.signal(signal.SIGTERM)
    worker.says("Warm shutdown")
    faults.set()
    worker.succeeds()
    assert "9" in Result.of(photos).embeddings
    with suppress(UserError):  # It may be done already.
        service.cancel(stuck_job)
