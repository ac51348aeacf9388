"""Commands that take in images and learn from them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cl_cli import summaries
from cl_cli.confirming import confirmed, yes_option
from cl_cli.options import (
    collection_option,
    combined,
    connect,
    detach_option,
    file_options,
    given,
    hosts_option,
    with_collection,
)
from cl_cli.output import counted, remark
from cl_service.progress import Progress
from cl_service.terminal import TerminalProgress, printable

if TYPE_CHECKING:
    from cl_service.api.collection import Collection


def _columns(context: click.Context, option: click.Parameter, value: Any) -> tuple[str, ...] | None:
    listed = tuple(name.strip() for names in value for name in names.split(",") if name.strip())
    return listed if value else None


_source_options = combined(
    click.argument("source", type=click.Path(path_type=Path), required=False),
    click.option("--query", metavar="SQL", help="Take the rows from a query, in place of SOURCE."),
    click.option(
        "--source-url",
        metavar="URL",
        help="The PostgreSQL database of the query, if not this one. No password is stored.",
    ),
    click.option("--encoder", metavar="NAME", help="A model on the hub or in a folder."),
    click.option(
        "--embeddings",
        type=click.Path(path_type=Path),
        metavar="FILE.npy",
        help="Ready vectors, one for each row of the manifest.",
    ),
    click.option(
        "--change-encoder", is_flag=True, help="Embed the collection anew with --encoder."
    ),
    click.option("--add", is_flag=True, help="The source lists only some images; keep the others."),
    click.option(
        "--allow-missing", is_flag=True, help="Go on although most of the source is gone."
    ),
    click.option(
        "--replace-embeddings",
        is_flag=True,
        help="Take the vectors although they seem to be in another order than the rows.",
    ),
    yes_option,
    click.option("--key", metavar="COLUMN", help="The column of your own identifiers."),
    click.option("--image", metavar="COLUMN", help="The column of files or addresses."),
    *(
        click.option(
            f"--{role}",
            metavar="COLUMNS",
            multiple=True,
            callback=_columns,
            help=f"The columns of {what}, separated by commas.",
        )
        for role, what in (("tags", "tags"), ("caption", "titles or captions"))
    ),
    click.option(
        "--images",
        type=click.Path(path_type=Path),
        metavar="FOLDER",
        help="Where the files are, if not beside the manifest.",
    ),
    click.option("--tag-separator", metavar="TEXT", help="The separator between tags in a cell."),
    file_options,
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark of numbers."),
    click.option(
        "--dry-run", is_flag=True, help="Show how the source is understood; store nothing."
    ),
)
_index_option = click.option(
    "--index/--no-index",
    default=True,
    help="Whether to index 100,000 images or more for similarity search.",
)
_extract_options = combined(
    hosts_option,
    click.option(
        "--images-per-task",
        type=click.IntRange(1, 10**6),
        metavar="N",
        help="How many a worker takes at a time; 2048 suits GPUs.  [default: 64]",
    ),
)
_train_options = combined(
    click.option("--method", type=click.Choice(["robust", "paper"]), help="[default: robust]"),
    click.option(
        "--min-images",
        type=int,
        metavar="N",
        help="The fewest pictures that a label needs.  [default: 0, for 5 to 50 by size]",
    ),
    click.option(
        "--seed", type=int, metavar="N", help="paper: for its random choices.  [default: 0]"
    ),
    click.option("--force", is_flag=True, help="Learn every label again, changed or not."),
    click.option(
        "--queue", type=click.Choice(["cpu", "gpu"]), help="Which workers train.  [default: cpu]"
    ),
    click.option("--alpha", type=float, help="paper: negatives per positive, α.  [default: 10]"),
    click.option("--eta", type=float, help="paper: the margin of hard instances, η.  [default: 1]"),
    click.option("--clusters", type=int, help="paper: sub-concepts per label, M.  [default: 1]"),
    click.option("--names", type=int, help="paper: labels in a name set, K.  [default: 3]"),
)


class _PreviewProgress(Progress):
    """What a dry run understands is its result, so that goes to the standard output."""

    def bar(self, *arguments: Any, **options: Any) -> Any:
        return TerminalProgress().bar(*arguments, **options)

    def note(self, text: str) -> None:
        click.echo(printable(text))


def _preview(collection: str, yes: bool, **options: Any) -> None:
    photos = connect().collection(collection)
    photos.progress = _PreviewProgress()
    summaries.preview(confirmed(lambda sure: photos.preview(yes=sure, **given(options)), yes))


@click.command()
@_source_options
@_train_options
@_extract_options
@_index_option
@detach_option
@collection_option
def learn(collection: str, dry_run: bool, yes: bool, **options: Any) -> None:
    """Learn concepts from a folder, a manifest or a query.

    Runs ingest, extract and train. Run it again to resume, or to take in what has changed.
    Options are remembered, and with no SOURCE all of the collection's are read again.

    Example: conceptlearner learn listings.csv --tags colour,category
    """
    if dry_run:
        return _preview(collection, yes, learn=True, **options)
    photos = connect().collection(collection)
    done = confirmed(lambda sure: photos.learn(yes=sure, **given(options)), yes)
    return summaries.report(photos, done, trained=True)


@click.command()
@_source_options
@_index_option
@collection_option
def ingest(collection: str, dry_run: bool, yes: bool, **options: Any) -> None:
    """Take in a folder, a manifest or a query, or what has changed in it.

    Sub-folder names and embedded keywords become tags. Nothing is ever removed here.

    Example: conceptlearner ingest shop.csv --embeddings shop.npy --encoder facebook/dinov2-small
    """
    if dry_run:
        return _preview(collection, yes, **options)
    photos = connect().collection(collection)
    done = confirmed(lambda sure: photos.ingest(yes=sure, **given(options)), yes)
    return summaries.report(photos, done, trained=False)


@click.command()
@click.option("--retry-failed", is_flag=True, help="Try the images that failed again.")
@_extract_options
@_index_option
@detach_option
@with_collection
def extract(photos: "Collection", **options: Any) -> None:
    """Embed the images that have no embedding.

    Example: conceptlearner extract --retry-failed
    """
    summaries.report(photos, photos.extract(**options), trained=False)


@click.command()
@_train_options
@detach_option
@with_collection
def train(photos: "Collection", **options: Any) -> None:
    """Learn detectors for the labels, and store their matches.

    Only labels whose evidence has changed are learnt again. Options that are left out stay as they
    were the last time.

    Example: conceptlearner train --method paper --clusters 4
    """
    summaries.report(photos, photos.train(**given(options)), trained=True)


@click.command()
@click.option("--from", "source", required=True, metavar="NAME", help="The concepts' collection.")
@click.option("--undo", is_flag=True, help="Stop those concepts answering here.")
@with_collection
def apply(photos: "Collection", source: str, undo: bool) -> None:
    """Score a collection with another's concepts.

    They go on answering for it as either collection changes. Both need the same encoder.

    Example: conceptlearner apply --from archive --collection arrivals
    """
    if undo:
        photos.unapply(source)
        remark(f"The concepts of {source} no longer answer for {photos.name}.")
    else:
        remark(f"{counted(photos.apply(source), 'concept')} of {source} answer for {photos.name}.")


@click.command()
@click.argument("keys", nargs=-1, metavar="[KEY]...")
@click.option("--missing", is_flag=True, help="The images that the last ingest did not find.")
@click.option("--concept", metavar="NAME", help="A concept that does not come from labels.")
@click.option("--all", "everything", is_flag=True, help="The whole collection.")
@yes_option
@with_collection
def remove(
    photos: "Collection",
    keys: tuple[str, ...],
    missing: bool,
    concept: str | None,
    everything: bool,
    yes: bool,
) -> None:
    """Forget images, a concept or a collection. Files are never touched.

    Example: conceptlearner remove --missing
    """
    if sum(map(bool, (keys or missing, concept, everything))) != 1:
        raise click.UsageError("Say what to remove: keys or --missing, or --concept, or --all.")
    if concept:
        confirmed(lambda sure: photos.remove_concept(concept, yes=sure), yes)
        remark(f"Removed the concept {concept}.")
    elif everything:
        confirmed(lambda sure: photos.remove(yes=sure), yes)
        remark(f"Removed the collection {photos.name}.")
    else:
        count = confirmed(lambda sure: photos.remove_images(*keys, missing=missing, yes=sure), yes)
        remark(f"Removed {counted(count, 'image')}.")


COMMANDS = [learn, ingest, extract, train, apply, remove]
