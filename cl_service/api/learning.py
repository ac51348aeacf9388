"""From a source to concepts."""

import os
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cl_service.api.base import CollectionPart
from cl_service.sources.options import SourceOptions
from cl_service.store import collections, images
from cl_service.store.database import Record
from cl_service.workflows import jobs
from cl_service.workflows.train_options import TrainOptions

if TYPE_CHECKING:
    from cl_service.workflows.ingest import IngestReport

File = str | os.PathLike[str]

_TRAINING = ["duplicates", "describe", "fit", "publish"]


@dataclass(frozen=True)
class Report:
    """What a command did, and how the collection stands after it."""

    status: Record
    """The collection's row of `cl.collections`."""
    embedded: int = 0
    """Image files read, failed ones included."""
    learnt: int = 0
    """Concepts learnt or learnt again."""
    ingest: "IngestReport | None" = None


class Learning(CollectionPart):
    """Learning. Each method does only what is left to do, so running it again resumes."""

    def learn(
        self,
        source: File,
        *,
        index: bool = True,
        allow_private_hosts: bool = False,
        force: bool = False,
        **options: Any,
    ) -> Report:
        """`ingest`, `extract` and `train` in one, with their options."""
        names = {field.name for field in fields(TrainOptions)}
        settings = TrainOptions(**{name: options.pop(name) for name in names & set(options)})
        ingested = self._sync(source, **options)
        steps = ["parse", "extract", *_TRAINING, *["index"] * index]
        return self._train(
            "learn", steps, settings, force, ingested, allow_private_hosts=allow_private_hosts
        )

    def ingest(self, source: File, *, index: bool = True, **options: Any) -> Report:
        """Take in a folder or a manifest, or notice what has changed in it. Removes nothing.

        `embeddings` is a `.npy` file with a row for each row of the manifest. `encoder` is a hub
        name or a folder; a collection that has another needs `change_encoder=True`. The options
        `key`, `image`, `tags`, `caption`, `images`, `encoding`, `separator`, `tag_separator`,
        `date_format` and `sheet` are those of the command line.
        """
        return self._run("ingest", ["parse", *["index"] * index], self._sync(source, **options))

    def extract(
        self, *, index: bool = True, allow_private_hosts: bool = False, retry_failed: bool = False
    ) -> Report:
        """Embed the images that have no embedding, and score them with the concepts there are."""
        if retry_failed:
            images.reset(self.database, self.record.collection_id, "failed")
        steps = ["extract", *["index"] * index]
        return self._run("extract", steps, allow_private_hosts=allow_private_hosts)

    def train(self, *, force: bool = False, **options: Any) -> Report:
        """Learn the labels whose evidence has changed enough, or with `force` all of them.

        The options are `method`, `min_images` and `seed`, and for the method `paper`, `alpha`,
        `eta`, `clusters` and `names`.
        """
        return self._train("train", ["parse", *_TRAINING], TrainOptions(**options), force)

    def apply(self, source: str) -> int:
        """Let the concepts of the collection `source` answer for this one, from now on."""
        from cl_service.workflows import applying

        other = collections.named(self.database, source)
        return applying.apply(self.database, self.record, other, self.progress)

    def unapply(self, source: str) -> None:
        """Undo `apply`."""
        from cl_service.workflows import applying

        applying.unapply(self.database, self.record, collections.named(self.database, source))

    def _sync(
        self,
        source: File,
        embeddings: File | None = None,
        encoder: str | None = None,
        change_encoder: bool = False,
        **options: Any,
    ) -> "IngestReport":
        from cl_service.workflows.ingest import ingest

        for name in ("tags", "caption"):
            if isinstance(options.get(name), str):
                options[name] = tuple(options[name].split(","))
        return ingest(
            self.database,
            self.name,
            Path(source),
            SourceOptions(**options),
            embeddings=Path(embeddings) if embeddings else None,
            encoder=encoder and os.fspath(encoder),
            change_encoder=change_encoder,
            progress=self.progress,
        )

    def _train(
        self,
        kind: str,
        steps: list[str],
        settings: TrainOptions,
        force: bool,
        ingested: "IngestReport | None" = None,
        **options: Any,
    ) -> Report:
        if force:
            from cl_service.store import concepts

            concepts.forget_recipes(self.database, self.record.collection_id)
        return self._run(kind, steps, ingested, train=asdict(settings), **options)

    def _run(
        self, kind: str, steps: list[str], ingested: "IngestReport | None" = None, **options: Any
    ) -> Report:
        collection_id = self.record.collection_id
        done = jobs.run(self.database, collection_id, kind, steps, options, self.progress)
        status = collections.overview(self.database, self.name)[0]
        return Report(status, done.get("extract", 0), done.get("publish", 0), ingested)
