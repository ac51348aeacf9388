"""What the long commands say when they end, and what they suggest next."""

import shlex
from typing import TYPE_CHECKING

import click

from cl_cli.analysis import remark_on_changes
from cl_cli.output import counted, remark, table_cell
from cl_cli.workers import report_detached

if TYPE_CHECKING:
    from cl_service.api.collection import Collection
    from cl_service.api.learning import Report
    from cl_service.sources.problems import Problems
    from cl_service.workflows.ingest.syncing import IngestReport


def report(photos: "Collection", done: "Report", trained: bool) -> None:
    status = done.status
    if done.ingest:
        _ingested(done.ingest)
    if done.detached:
        report_detached(done.job_id)
        return
    states = _listed(ready=status.ready, pending=status.pending, failed=status.failed)
    remark(
        f"The collection {photos.name} has {counted(status.images, 'image')}: {states or 'none'}."
    )
    if done.set_aside:
        remark(
            f"Judgements of {counted(done.set_aside, 'picture')} are set aside, since other "
            "pictures have replaced them. They hold again if those come back."
        )
    if photos.record.next_encoder:
        remark("The old encoder stays in use until `train` has learnt from the new one.")
    if trained and status.concepts:
        fresh = "all" if done.learnt == status.concepts else f"{done.learnt or 'none'} of them"
        remark(f"{counted(status.concepts, 'concept')}, {fresh} learnt now.")
        remark_on_changes(photos, done.job_id)
    elif trained and done.ingest and done.ingest.usable and not done.ingest.labelled:
        remark("Nothing was learnt, since the images have no labels.")
    elif trained and not status.pending:
        remark("No label is on enough images to learn from. Lower --min-images, or teach concepts.")

    best = photos.concepts(k=1)
    suggestions = {
        "status --failed": (status.failed, "why images failed"),
        "remove --missing": (status.missing, f"forget the {status.missing:,} that were not found"),
        "extract": (status.pending, "embed the pending images"),
        "train": (not trained and not status.pending, "learn concepts from the labels"),
        "concepts": (trained and best, "what was learnt"),
        f"rank {shlex.quote(best[0].concept if best else '')}": (
            trained and best,
            "its best images",
        ),
        "serve": (trained and status.ready, "browse, search and teach"),
    }
    suggest(photos.name, {command: why for command, (apt, why) in suggestions.items() if apt})


def suggest(collection: str, commands: dict[str, str]) -> None:
    where = "" if collection == "default" else f" --collection {shlex.quote(collection)}"
    lines = {f"conceptlearner {command}{where}": why for command, why in commands.items()}
    if lines:
        remark("\nNext:")
    for line, why in lines.items():
        remark(f"  {line:<{max(map(len, lines))}}  # {why}")


def preview(seen: "IngestReport") -> None:
    for row in seen.sample:  # As a table, paths and captions would not fit a terminal.
        click.echo()
        for field, value in row.items():
            if value:
                click.echo(f"{field + ':':<12}{table_cell(value)}")
    remark(f"\n{counted(seen.usable, 'image')} would go in: {_changes(seen)}. Nothing was stored.")
    _refused(seen.problems)


def _ingested(done: "IngestReport") -> None:
    remark(f"Read {counted(done.rows, 'row')}: {_changes(done)}.")
    _refused(done.problems)


def _changes(done: "IngestReport") -> str:
    changes = _listed(
        new=done.added,
        moved=done.moved,
        changed=done.changed,
        relabelled=done.relabelled,
        missing=done.missing,
        **{"with changed vectors": done.replaced, "with changed keys": done.rekeyed},
    )
    return changes or "nothing new"


def _refused(problems: "Problems") -> None:
    if problems.count:
        remark(f"Refused {counted(problems.count, 'bad row')}:")
    for place, reason in problems.first:
        remark(f"  {place}: {reason}")
    if problems.count > len(problems.first):
        remark(f"  and {problems.count - len(problems.first):,} more")


def _listed(**counts: int) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
