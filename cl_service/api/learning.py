"""From a source to concepts."""

import os
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cl_service.api.base import CollectionPart
from cl_service.errors import UserError
from cl_service.sources.options import Frame, SourceOptions
from cl_service.store import collections
from cl_service.store.database import Record
from cl_service.store.jobs.jobs import JobRequest
from cl_service.workflows.jobs import dispatch, running
from cl_service.workflows.training.options import TrainOptions

if TYPE_CHECKING:
    from cl_service.arrays import Floats
    from cl_service.workflows.ingest.syncing import IngestReport

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Report:
    """What a command did, and how the collection stands after it."""

    status: Record
    """The collection's row of `cl.collections`."""
    job_id: int
    detached: bool
    """Whether the job was left to the workers. `Service.wait` follows it."""
    embedded: int = 0
    """Image files read, failed ones included."""
    learnt: int = 0
    """Concepts learnt or learnt again."""
    ingest: "IngestReport | None" = None
    set_aside: int = 0
    """Judged pictures that no image shows any more. Their judgements wait for them to return."""


class Learning(CollectionPart):
    """Learning. Each method does only what is left to do, so running it again resumes.

    With `CL_BROKER_URL` set, workers do the work. Then `detach=True` returns as soon as they have
    the job, `images_per_task` sizes their chunks, and `queue="gpu"` has the GPU workers train.
    """

    def learn(
        self,
        source: File | Frame | None = None,
        *,
        index: bool = True,
        allow_private_hosts: bool = False,
        images_per_task: int | None = None,
        force: bool = False,
        queue: str = "cpu",
        detach: bool = False,
        **options: Any,
    ) -> Report:
        """`ingest`, `extract` and `train` in one, with their options."""
        from cl_service.workflows.ingest.ingesting import trusts_private_hosts

        names = {field.name for field in fields(TrainOptions)} & set(options)
        settings = self._train_options({name: options.pop(name) for name in names})
        placing = _placing(detach, queue, images_per_task)
        _refuse_dry_run(options)
        set_aside = self._set_aside()
        ingested = self._sync(source, allow_private_hosts=allow_private_hosts, **options)
        if source is None and not options.get("query"):
            allow_private_hosts |= trusts_private_hosts(self.database, self.record.collection_id)
        return self._train(
            "learn",
            settings,
            force,
            ingested=ingested,
            set_aside=set_aside,
            index=index,
            allow_private_hosts=allow_private_hosts,
            allow_missing=options.get("allow_missing", False),
            **placing,
        )

    def ingest(
        self, source: File | Frame | None = None, *, index: bool = True, **options: Any
    ) -> Report:
        """Take in a folder, a manifest or a DataFrame, or what has changed in it. Removes nothing.

        `query` takes the rows from SQL instead, on this database or on `source_url`. With no
        source, all of the collection's are read again. Each source's options are remembered.
        `embeddings` is an array or a `.npy` file, with a row for each row of the manifest.
        `encoder` is a hub name or a folder; a collection that has another needs
        `change_encoder=True`. The other options are those of the command line, such as `key`,
        `tags`, `add` and `allow_missing`.
        """
        _refuse_dry_run(options)
        set_aside = self._set_aside()
        return self._run("ingest", self._sync(source, **options), set_aside, index=index)

    def preview(
        self, source: File | Frame | None = None, *, learn: bool = False, **options: Any
    ) -> "IngestReport":
        """What `ingest` would do, or with `learn=True` what `learn` would take in. Stores nothing.

        It takes their options and raises their errors. The result's `sample` has the first rows.
        """
        from cl_service.workflows.ingest import changing_encoder
        from cl_service.workflows.ingest.ingesting import undone

        def take(*names: str) -> dict[str, Any]:
            return {name: options.pop(name) for name in names if name in options}

        self._train_options(take(*(field.name for field in fields(TrainOptions))))
        _placing(take("detach").get("detach", False), **take("queue", "images_per_task"))
        take("index", "force")
        with undone(self.database):
            report = self._sync(source, dry_run=True, **options)
            if learn and not options.get("allow_missing"):
                changing_encoder.require_files(self.database, self.record)
        return report

    def extract(
        self,
        *,
        index: bool = True,
        allow_private_hosts: bool = False,
        retry_failed: bool = False,
        images_per_task: int | None = None,
        detach: bool = False,
    ) -> Report:
        """Embed the images that have no embedding, and score them with the concepts there are."""
        placing = _placing(detach, images_per_task=images_per_task)
        if retry_failed:
            from cl_service.store.ingest import image_states

            image_states.reset(self.database, self.record.collection_id, "failed")
        return self._run("extract", index=index, allow_private_hosts=allow_private_hosts, **placing)

    def train(
        self, *, force: bool = False, queue: str = "cpu", detach: bool = False, **options: Any
    ) -> Report:
        """Learn the labels whose evidence has changed enough, or with `force` all of them.

        The options are `method`, `min_images` and `seed`, and for the method `paper`, `alpha`,
        `eta`, `clusters` and `names`. Those left out stay as they were the last time.
        """
        placing = _placing(detach, queue)
        return self._train("train", self._train_options(options), force, **placing)

    def apply(self, source: str) -> int:
        """Let the concepts of the collection `source` answer for this one, from now on."""
        from cl_service.workflows.training import applying

        other = collections.named(self.database, source)
        return applying.apply(self.database, self.record, other, self.progress)

    def unapply(self, source: str) -> None:
        """Undo `apply`."""
        from cl_service.workflows.training import applying

        applying.unapply(self.database, self.record, collections.named(self.database, source))

    def _sync(
        self, source: File | Frame | None, embeddings: "File | Floats | None" = None, **options: Any
    ) -> "IngestReport":
        from cl_service.workflows.ingest.ingesting import Request, ingest
        from cl_service.workflows.ingest.syncing import Changes

        def take(kind: type) -> dict[str, Any]:
            return {f.name: options.pop(f.name) for f in fields(kind) if f.name in options}

        if options.get("encoder"):
            options["encoder"] = os.fspath(options["encoder"])
        request = Request(
            Path(source) if isinstance(source, str | os.PathLike) else source,
            {name: value for name, value in take(SourceOptions).items() if value is not None},
            Path(embeddings) if isinstance(embeddings, str | os.PathLike) else embeddings,
            changes=Changes(**take(Changes)),
            **options,
        )
        return ingest(self.database, self.name, request, self.progress)

    def _train_options(self, given: dict[str, Any]) -> TrainOptions:
        existing = collections.find(self.database, self.name)
        return TrainOptions.after(existing.train_options if existing else None, given)

    def _set_aside(self) -> int:
        from cl_service.store.judging import pictures

        existing = collections.find(self.database, self.name)
        return pictures.count_set_aside(self.database, existing.collection_id) if existing else 0

    def _train(self, kind: str, settings: TrainOptions, force: bool, **options: Any) -> Report:
        from cl_service.store.training import concepts

        collection = self.record
        if collection.train_options != asdict(settings):  # Now, so that an interrupted run resumes.
            collections.update(
                self.database, collection.collection_id, train_options=asdict(settings)
            )
        if force:
            concepts.forget_recipes(self.database, collection.collection_id)
        return self._run(kind, train=asdict(settings), **options)

    def _run(
        self,
        kind: str,
        ingested: "IngestReport | None" = None,
        set_aside: int | None = None,
        detach: bool = False,
        index: bool = True,
        **options: Any,
    ) -> Report:
        from cl_service.workflows import pipeline
        from cl_service.workflows.ingest import changing_encoder

        if kind != "ingest" and not options.get("allow_missing"):
            changing_encoder.require_files(self.database, self.record)
        before = self._set_aside() if set_aside is None else set_aside
        order = JobRequest(
            self.record.collection_id, kind, pipeline.step_names(kind, index), options
        )
        job_id = running.carry_out(self.database, order, self.progress, detach)
        done = running.amounts(self.database, job_id)
        status = collections.overview(self.database, self.name)[0]
        learnt = status.concepts if done.keys() & {"switch", "discover"} else done.get("publish", 0)
        set_aside = max(self._set_aside() - before, 0)
        return Report(status, job_id, detach, done.get("extract", 0), learnt, ingested, set_aside)


def _refuse_dry_run(options: dict[str, Any]) -> None:
    if options.pop("dry_run", False):
        raise UserError("For a dry run, call `preview`.")


def _placing(
    detach: bool, queue: str = "cpu", images_per_task: int | None = None
) -> dict[str, Any]:
    """The options that say where a job runs, checked before anything is changed."""
    if queue not in ("cpu", "gpu"):
        raise UserError("There is no such queue.", "--queue is cpu or gpu.")
    if images_per_task is not None and images_per_task < 1:
        raise UserError("A task needs an image.", "--images-per-task must be 1 or more.")
    if detach or dispatch.has_broker():
        dispatch.open_broker()
    return {"detach": detach, "queue": queue, "images_per_task": images_per_task}
