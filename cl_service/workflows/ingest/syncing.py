"""Taking in a folder or a manifest, and noticing what has changed since the last time."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, fields
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cl_schema.addresses import without_secrets
from cl_service import parquet_pictures
from cl_service.arrays import Floats
from cl_service.errors import UserError
from cl_service.progress import Advance, Progress
from cl_service.sources import notes
from cl_service.sources.problems import Problems
from cl_service.sources.source import Source
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.ingest import image_states, sources, staging
from cl_service.store.ingest.pairing import Reading
from cl_service.store.ingest.sources import SourceRecord
from cl_service.store.ingest.sync import Sync
from cl_service.workflows.ingest import matching, ready_embeddings

MOSTLY_GONE = (
    "If the source holds only new rows, add --add. If the others really are gone, add "
    "--allow-missing."
)
_SAMPLE_ROWS = 5


@dataclass(frozen=True)
class Changes:
    """How far one run may change what is stored. Each field is the option of the same name."""

    add: bool = False
    allow_missing: bool = False
    replace_embeddings: bool = False
    dry_run: bool = False


@dataclass
class IngestReport:
    rows: int = 0
    """The source's rows, bad ones included."""
    usable: int = 0
    """The images that the good rows stand for."""
    labelled: int = 0
    """The rows that have a tag or a caption."""
    added: int = 0
    moved: int = 0
    changed: int = 0
    """Files that look different, or have come back, and will be read again."""
    relabelled: int = 0
    replaced: int = 0
    """Images that were given another ready embedding."""
    rekeyed: int = 0
    missing: int = 0
    """Images that were there the last time, and are not now."""
    problems: Problems = field(default_factory=Problems)
    skipped: Counter[str] = field(default_factory=Counter)
    sample: list[dict[str, Any]] = field(default_factory=list)
    """The `key`, `path`, `tags` and `caption` of the first good rows."""

    def include(self, other: "IngestReport") -> None:
        for count in (each.name for each in fields(self) if each.type is int):
            setattr(self, count, getattr(self, count) + getattr(other, count))
        self.problems.count += other.problems.count
        self.problems.first += other.problems.first
        self.skipped += other.skipped
        self.sample += other.sample


def sync(
    database: Database,
    collection: CollectionRecord,
    record: SourceRecord,
    source: Source,
    vectors: Floats | None,
    changes: Changes,
    progress: Progress,
) -> IngestReport:
    """Bring a collection in line with a source, in the caller's transaction. Removes nothing."""
    reading = Reading(
        collection.collection_id,
        record.source_id,
        source.keyed,
        source.has_tags,
        source.has_captions,
        source.columns.get("attributes", []),
        with_embeddings=vectors is not None,
        add=changes.add,
    )
    # Another encoder's vectors say nothing of which image is which.
    ready = None if collection.next_encoder else vectors
    digest = None if vectors is None else ready_embeddings.digest(vectors)
    known = sources.of_collection(database, collection.collection_id)
    with ExitStack() as stack:
        with progress.bar("Reading", unit="rows") as advance:
            compared = ready if collection.images else None
            seen = _Seen()
            batches = _with_contents(source, record, vectors is None, compared, seen, advance)
            usable = stack.enter_context(staging.staged(database, batches))
            for line in notes.after_reading(source, seen.absent, seen.first_absent):
                progress.note(line)
            _check_counts(database, record, source, usable, vectors, changes)
            own = [record.source_id]
            if collection.images:
                checked = ready is not None and not changes.replace_embeddings
                old_matrix = digest in (s.vectors_digest for s in known) if checked else None
                own = matching.match(database, reading, known, old_matrix)
            pairs = Sync(database, reading, own, ready is not None)
            report = _apply(pairs, record, source, changes, progress)
            report.usable, report.labelled, report.sample = usable, source.labelled, seen.sample
        if vectors is not None:
            replaced = pairs.replaced_vectors()
            report.replaced = len(replaced)
            image_states.forget_contents(database, replaced)
            storing = not changes.dry_run or collection.next_encoder
            if storing and (owners := pairs.images_without_their_vectors()):
                with progress.bar("Storing embeddings", len(owners), "images") as advance:
                    ready_embeddings.store(database, collection, vectors, owners, advance)
    digest = digest or record.vectors_digest
    sources.mark_read(database, record.source_id, keyed=source.keyed, vectors_digest=digest)
    return report


def _check_counts(
    database: Database,
    record: SourceRecord,
    source: Source,
    usable: int,
    vectors: Floats | None,
    changes: Changes,
) -> None:
    had_images = not usable and sources.has_images(database, record.source_id)
    if not usable and not (
        had_images and (changes.allow_missing or changes.add) and not source.rows
    ):
        why = "".join(f" ({place}: {reason})" for place, reason in source.problems.first[:1])
        raise UserError(
            f"{source.origin} has no usable image{why}. Nothing was changed.",
            MOSTLY_GONE if had_images and not source.rows else "",
        )
    if vectors is not None and "embedding" not in source.columns and len(vectors) != source.rows:
        raise UserError(
            f"There are {len(vectors):,} embeddings for the {source.rows:,} rows of "
            f"{source.origin}. They must agree, row by row. Nothing was changed."
        )


def _apply(
    pairs: Sync,
    record: SourceRecord,
    source: Source,
    changes: Changes,
    progress: Progress,
) -> IngestReport:
    before = pairs.present()
    rekeyed = pairs.other_keys() if source.keyed else 0
    # Format 0001 knew no layouts, so even a few other keys in a shop's export are ours.
    if record.keeps_keys and rekeyed > (0 if source.manifests[0].roles.layout.shop else before / 2):
        progress.note(
            "The images keep the keys that they were first given, which are not those of the "
            f"column {source.columns['key'][0]}. To take those, name it with --key."
        )
        rekeyed = 0
    elif rekeyed:
        pairs.take_keys()
    updates = pairs.update()
    missing = updates.vanished + pairs.mark_missing(not changes.add and not source.incomplete)
    if missing > max(before / 2, 1) and not changes.allow_missing:
        raise UserError(
            f"{missing:,} of the {before:,} images of {source.origin} are not there any more. "
            "Nothing was changed.",
            MOSTLY_GONE,
        )
    if not source.keyed:
        pairs.make_keys_distinct(source.folder.name)
    elif shared := pairs.shared_keys():
        progress.note(
            f"{shared:,} of the new images have keys that another source uses too, so they join "
            "its items. If they are other things, remove them and use another collection."
        )
    return IngestReport(
        rows=source.rows,
        added=pairs.insert(),
        moved=updates.moved,
        changed=updates.changed,
        relabelled=updates.relabelled,
        rekeyed=rekeyed,
        missing=missing,
        problems=source.problems,
        skipped=source.skipped,
    )


@dataclass
class _Seen:
    """What is noticed of the rows on their way to the database."""

    sample: list[dict[str, Any]] = field(default_factory=list)
    absent: int = 0
    """How many of the local files do not exist."""
    first_absent: str = ""

    def add_sample(self, batch: pa.RecordBatch) -> None:
        if room := _SAMPLE_ROWS - len(self.sample):
            good = batch.filter(pc.invert(batch["refused"]))[:room]
            for row in good.select(["key", "path", "tags", "caption"]).to_pylist():
                self.sample.append(row | {"path": row["path"] and without_secrets(row["path"])})

    def add_absent(self, paths: pa.Array) -> None:
        self.absent += len(paths)
        self.first_absent = self.first_absent or "".join(paths[:1].to_pylist())


def _with_contents(
    source: Source,
    record: SourceRecord,
    look: bool,
    vectors: Floats | None,
    seen: _Seen,
    advance: Advance,
) -> Iterator[pa.RecordBatch]:
    """The source's batches, with what tells their contents apart.

    That is each vector's `fingerprint`, and if we are to look, each local file's `size`, its
    `modified_ns`, and whether it was `touched` in any way since the source was last read.
    """
    last_read = record.named_at.timestamp()
    for batch in source.batches(keep_refused=True):
        sizes = times = prints = pa.nulls(len(batch), pa.int64())
        touched = pa.nulls(len(batch), pa.bool_())
        seen.add_sample(batch)
        local = pc.starts_with(batch["path"], "/")
        if look and local.true_count:
            paths = batch["path"].to_pylist()
            if inside := "size" in batch.column_names:
                paths = [path and parquet_pictures.file_of(path) for path in paths]
            found = list(map(matching.status, paths))
            sizes = pa.array([file and file.st_size for file in found], pa.int64())
            times = pa.array([file and file.st_mtime_ns for file in found], pa.int64())
            touched = pa.array([file and file.st_ctime > last_read for file in found], pa.bool_())
            seen.add_absent(batch["path"].filter(pc.and_(local, sizes.is_null())))
            if inside:
                sizes = pc.coalesce(batch["size"].cast(pa.int64()), sizes)
        batch = batch.select([name for name in batch.column_names if name != "size"])
        if vectors is not None and len(vectors):
            prints = ready_embeddings.fingerprints(vectors, batch["row"].to_numpy())
        batch = batch.append_column("size", sizes).append_column("modified_ns", times)
        yield batch.append_column("touched", touched).append_column("fingerprint", prints)
        advance(len(batch))
