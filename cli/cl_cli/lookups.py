"""Commands that answer questions."""

import sys
from typing import TYPE_CHECKING

import click

from cl_cli import workers
from cl_cli.options import connect, limit, prints_rows, with_collection
from cl_cli.output import remark

if TYPE_CHECKING:
    from cl_service.api.collection import Collection
    from cl_service.store.database import Rows


@click.command()
@click.argument("text", required=False)
@click.option("--related", metavar="CONCEPT", help="Those that respond to the same images as this.")
@click.option("--subconcepts", is_flag=True, help="The looks of the concepts that have several.")
@limit(None)
@prints_rows
@with_collection
def concepts(
    photos: "Collection", text: str | None, related: str | None, subconcepts: bool, k: int | None
) -> "Rows":
    """List the concepts, or find those named like TEXT.

    Example: conceptlearner concepts -k 20
    """
    if related:
        return photos.related_concepts(related, k)
    if subconcepts:
        looks = photos.subconcepts(text)
        return type(looks)(looks.columns, looks[:k])
    return photos.find_concepts(text, 10 if k is None else k) if text else photos.concepts(k)


@click.command()
@click.argument("concept")
@click.option("--and", "also", multiple=True, metavar="CONCEPT", help="Must match this too.")
@click.option("--not", "none_of", multiple=True, metavar="CONCEPT", help="Must not match this.")
@limit(20)
@prints_rows
@with_collection
def rank(
    photos: "Collection", concept: str, also: tuple[str, ...], none_of: tuple[str, ...], k: int
) -> "Rows":
    """List the images that show a concept best.

    With --and or --not, only matches are listed.

    Example: conceptlearner rank shirt --and blue --not stripe
    """
    if also or none_of:
        return photos.match([concept, *also], none_of, k)
    return photos.top_images(concept, k)


@click.command()
@click.argument("images", nargs=-1, required=True, metavar="IMAGE...")
@limit(10)
@prints_rows
@with_collection
def recognize(photos: "Collection", images: tuple[str, ...], k: int) -> "Rows":
    """List the concepts in an image, given by its key or its file.

    Example: conceptlearner recognize new-arrival.jpg
    """
    from cl_service.store.database import Rows

    return Rows(
        ("key", "concept", "score", "probability"),
        ((photos.key_of(image), *row) for image in images for row in photos.top_concepts(image, k)),
    )


@click.command()
@click.argument("image")
@click.option("--learned", is_flag=True, help="Use what `feedback consolidate` has learnt.")
@limit(10)
@prints_rows
@with_collection
def similar(photos: "Collection", image: str, learned: bool, k: int) -> "Rows":
    """List the images that look like one, given by its key or its file.

    Example: conceptlearner similar SKU-0042
    """
    return photos.similar_images(image, k, learned=learned)


@click.command()
@click.argument("text", nargs=-1, required=True)
@limit(20)
@prints_rows
@with_collection
def search(photos: "Collection", text: tuple[str, ...], k: int) -> "Rows":
    """List the images that fit a text.

    Words that are concepts use their detectors, and `not` and `without` exclude. The encoder's
    text side covers the rest.

    Example: conceptlearner search "red dress with white dots"
    """
    return photos.search(" ".join(text), k)


@click.command()
@click.argument("query")
@click.option("--collection", hidden=True, expose_value=False)
@prints_rows
def sql(query: str) -> "Rows":
    """Run SQL and print its result. A QUERY of - is read from standard input.

    Example: conceptlearner sql "SELECT * FROM cl.top_images('floral', 5)"
    """
    return connect().sql(sys.stdin.read() if query == "-" else query)


@click.command()
@click.option("--collection", metavar="NAME", help="Only this collection.")
@click.option("--failed", is_flag=True, help="List the images that failed, with the reasons.")
@prints_rows
def status(collection: str | None, failed: bool) -> "Rows | None":
    """Show each collection's progress and failures.

    Example: conceptlearner status --failed
    """
    service = connect()
    rows = service.collections()
    if collection:
        rows[:] = [service.collection(collection).status()]
    if not rows:
        remark("There are no collections yet. Try `conceptlearner demo` or `conceptlearner learn`.")
        if click.get_current_context().params["form"] == "table":
            return None
    if failed:
        return service.failures(collection)
    for image in service.failures(collection, k=5):
        remark(f"Failed: {image.key}: {image.error}")
    if sum(row.failed for row in rows) > 5:
        remark("`conceptlearner status --failed` lists them all.")
    workers.remark_on_jobs(service, collection)
    return rows


COMMANDS = [concepts, rank, recognize, similar, search, sql, status]
