"""Commands that teach concepts."""

import functools
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cl_cli.confirming import confirmed, yes_option
from cl_cli.options import (
    Command,
    combined,
    detach_option,
    format_option,
    limit,
    prints_rows,
    with_collection,
)
from cl_cli.output import counted, print_rows, remark
from cl_cli.summaries import suggest
from cl_cli.workers import report_detached

if TYPE_CHECKING:
    from cl_service.api.collection import Collection
    from cl_service.api.session import Session
    from cl_service.store.database import Record, Rows

_start_options = combined(
    click.option("--text", help="What it looks like, in words."),
    click.option("--like", multiple=True, metavar="IMAGE", help="An example. May be repeated."),
    click.option("--unlike", multiple=True, metavar="IMAGE", help="A counter-example, likewise."),
)
_replace_option = click.option(
    "--replace", is_flag=True, help="Overwrite another taught or defined concept of that name."
)


def _with_session(command: Command) -> Command:
    """Adds `--session` and `--collection`, and passes the session as the first argument."""

    @click.option("--session", type=int, metavar="ID", help="The session.  [default: the latest]")
    @with_collection
    @functools.wraps(command)
    def wrapper(photos: "Collection", session: int | None, **arguments: Any) -> Any:
        return command(photos.session(session), **arguments)

    return wrapper


@click.command()
@click.argument("name", required=False)
@_start_options
@click.option(
    "--file",
    type=click.Path(path_type=Path),
    help="Many concepts, one a line: `name` or `name: what it looks like`.",
)
@_replace_option
@yes_option
@format_option
@with_collection
def define(
    photos: "Collection", name: str | None, file: Path | None, form: str, yes: bool, **options: Any
) -> None:
    """Make a concept from words or examples, with no tags.

    Given neither, the name is the text. Words that fit no image match none.

    Example: conceptlearner define boho --text "loose dress with a folk print" --like SKU-0042
    """
    if file and not (name or options["text"] or options["like"] or options["unlike"]):
        replace = options["replace"]
        rows = confirmed(lambda sure: photos.define_many(file, replace=replace, yes=sure), yes)
        print_rows(rows, form)
        remark(f"Saved {counted(len(rows), 'concept')}.")
        return
    if file or name is None:
        raise click.UsageError("Give either NAME, with any text or examples, or --file.")
    saved = confirmed(lambda sure: photos.define(name, yes=sure, **options), yes)
    _tell_saved(saved)
    quoted = shlex.quote(saved.concept)
    suggest(
        photos.name,
        {f"rank {quoted}": "see its images", f"feedback start --concept {quoted}": "correct it"},
    )


@click.group()
def feedback() -> None:
    """Teach a concept by saying yes or no to a few images."""


@feedback.command()
@_start_options
@click.option("--concept", help="A concept to correct.")
@click.option("--strategy", help="Such as svm+uncertainty+diversity.  [default: gp+lookahead]")
@click.option("--seed", default=0, help="For random choices.")
@limit(5)
@prints_rows
@with_collection
def start(photos: "Collection", k: int, **options: Any) -> "Rows":
    """Start a session, and list the first images to judge.

    Example: conceptlearner feedback start --like SKU-0042
    """
    return _begin(photos.feedback(**options), k)


@feedback.command()
@click.argument("concept")
@limit(20)
@prints_rows
@with_collection
def check(photos: "Collection", concept: str, k: int) -> "Rows":
    """List random matches of a concept. Judging them estimates its precision.

    Example: conceptlearner feedback check floral
    """
    return _begin(photos.spot_check(concept), k)


@feedback.command("next")
@limit(5)
@prints_rows
@_with_session
def next_(session: "Session", k: int) -> "Rows":
    """List the images to judge next.

    Example: conceptlearner feedback next -k 10
    """
    return _questions(session, k)


@feedback.command()
@click.option("--yes", multiple=True, metavar="IMAGE", help="A relevant image. May be repeated.")
@click.option("--no", multiple=True, metavar="IMAGE", help="An irrelevant image, likewise.")
@click.option("--skip", multiple=True, metavar="IMAGE", help="An image to pass over, likewise.")
@click.option("--rest", type=click.Choice(["yes", "no"]), help="For the others last listed.")
@_with_session
def label(
    session: "Session",
    yes: tuple[str, ...],
    no: tuple[str, ...],
    skip: tuple[str, ...],
    rest: str | None,
) -> None:
    """Judge images, as one round.

    Example: conceptlearner feedback label --yes SKU-0007 --yes SKU-0108 --rest no
    """
    answers = dict.fromkeys(yes, True) | dict.fromkeys(no, False) | dict.fromkeys(skip)
    if not answers and not rest:
        raise click.UsageError("Give --yes, --no, --skip or --rest.")
    if len(answers) < len(set(yes)) + len(set(no)) + len(set(skip)):
        raise click.UsageError("Give each image one answer.")
    session.label(answers, rest=None if rest is None else rest == "yes")
    _tell_status(session)


@feedback.command()
@_with_session
def undo(session: "Session") -> None:
    """Take back the latest round.

    Example: conceptlearner feedback undo
    """
    remark(f"Took back {counted(len(session.undo()), 'answer')}.")
    _tell_status(session)


@feedback.command()
@limit(20)
@prints_rows
@_with_session
def rank(session: "Session", k: int) -> "Rows":
    """List a session's best images so far.

    Example: conceptlearner feedback rank -k 50
    """
    return session.ranking(k)


@feedback.command()
@click.argument("name", required=False)
@_replace_option
@yes_option
@_with_session
def save(session: "Session", name: str | None, replace: bool, yes: bool) -> None:
    """Make a concept of a session.

    Without NAME, update the concept that the session corrects or was last saved as.

    Example: conceptlearner feedback save boho
    """
    _tell_saved(confirmed(lambda sure: session.save(name, replace=replace, yes=sure), yes))


@feedback.command("list")
@prints_rows
@with_collection
def list_(photos: "Collection") -> "Rows":
    """List the sessions, latest first.

    Example: conceptlearner feedback list
    """
    return photos.sessions()


@feedback.command()
@click.argument("session", type=int)
@with_collection
def discard(photos: "Collection", session: int) -> None:
    """Delete a session, so that the next `consolidate` does not learn from it.

    Example: conceptlearner feedback discard 12
    """
    photos.session(session).discard()
    remark(f"Deleted session {session}.")


@feedback.command()
@click.option(
    "--method",
    type=click.Choice(["topics", "gram", "vectors"]),
    default="topics",
    show_default=True,
)
@click.option("--reset", is_flag=True, help="Forget what was learnt. The sessions stay.")
@detach_option
@with_collection
def consolidate(photos: "Collection", method: str, reset: bool, detach: bool) -> None:
    """Learn from past sessions, for later ones and for `similar --learned`.

    Example: conceptlearner feedback consolidate
    """
    learnt = photos.consolidate(method, reset=reset, detach=detach)
    if learnt and detach:
        report_detached(learnt.job_id)
    elif learnt:
        sessions, images = counted(learnt.sessions, "session"), counted(learnt.images, "image")
        remark(f"Learnt from {sessions}, which moved {images}.")
    else:
        remark("Forgot what was learnt from past sessions.")


def _begin(session: "Session", k: int) -> "Rows":
    remark(f"Started session {session.session_id}. Judge these with `feedback label`.")
    return _questions(session, k)


def _questions(session: "Session", k: int) -> "Rows":
    from cl_service.store.database import Rows

    questions = session.next(k)
    if k and not questions:
        remark("No image is left to judge.")
    return Rows(("session_id", *questions.columns), ((session.session_id, *q) for q in questions))


def _tell_status(session: "Session") -> None:
    from cl_service.store.teaching.feedback import SPOT_CHECK

    status = session.status()
    remark(f"Session {status.session_id}: {status.relevant} relevant, {status.irrelevant} not.")
    if status.strategy == SPOT_CHECK and (found := session.precision()).checked:
        remark(
            f"Precision of {status.start_concept}: {found.precision:.0%} "
            f"(95% interval: {found.low:.0%} to {found.high:.0%})."
        )


def _tell_saved(saved: "Record") -> None:
    remark(f"Saved the concept {saved.concept}, which matches {counted(saved.matches, 'image')}.")


COMMANDS = [define, feedback]
