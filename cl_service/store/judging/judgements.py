"""The history of judgements, and what follows from it for today's images and concepts.

Callers that write hold `collections.writing`.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Text, delete, exists, func, insert, literal, select
from sqlalchemy.dialects.postgresql import aggregate_order_by

from cl_schema.tables.collections import collections
from cl_schema.tables.concepts import concepts
from cl_schema.tables.images import images
from cl_schema.tables.judgements import judgement_history as history
from cl_schema.tables.judgements import judgements, picture_images, pictures
from cl_service.authors import current_author
from cl_service.errors import NotFoundError
from cl_service.store.database import Database, Rows
from cl_service.store.training import matches

_later = history.alias("later")
# An answer that nobody has taken back.
_STANDING = history.c.takes_back.is_(None) & ~exists().where(
    _later.c.takes_back == history.c.judgement_id
)


@dataclass(frozen=True)
class Question:
    """What a person is asked: whether a picture shows any of a collection's `labels`."""

    collection_id: int
    concept: str
    labels: list[str]


class Answer(NamedTuple):
    """A row of the history, with one of the images that show its picture."""

    image_id: int
    concept_collection_id: int
    labels: list[str]
    present: bool | None
    judged_at: datetime
    author: str | None
    collection_id: int
    """The image's."""


class Judgement(NamedTuple):
    concept_id: int
    image_id: int
    present: bool
    judged_at: datetime
    author: str | None


def append(
    database: Database,
    question: Question,
    verdicts: Mapping[int, bool | None],
    session_id: int | None,
) -> None:
    """Add answers on images that have their pictures."""
    database.execute(
        """INSERT INTO cl_store.judgement_history
               (picture_id, concept_collection_id, labels, concept, key, present, author,
                session_id)
           SELECT picture_id, %(collection_id)s, %(labels)s, %(concept)s, key, present, %(author)s,
                  %(session)s
           FROM unnest(%(images)s::bigint[], %(present)s::boolean[])
               WITH ORDINALITY given (image_id, present, place)
           JOIN cl_store.picture_images USING (image_id) JOIN cl_store.images USING (image_id)
           ORDER BY present IS NOT NULL, place""",
        vars(question)
        | {"author": current_author(), "session": session_id}
        | {"images": list(verdicts), "present": [*verdicts.values()]},
    )


def take_back(database: Database, judgement_ids: list[int]) -> None:
    """Cancel those of these answers that still stand."""
    _append_like(database, judgement_ids, _STANDING, takes_back=history.c.judgement_id)


def repeat(database: Database, judgement_ids: list[int]) -> None:
    """Give answers that were taken back again, unless they have been given since."""
    same = [_later.c[name] == history.c[name] for name in ("picture_id", "labels", "present")]
    given = exists().where(*same, _later.c.judgement_id > history.c.judgement_id)
    due = history.c.present.is_not(None) & ~_STANDING & ~given
    _append_like(database, judgement_ids, due, present=history.c.present)


def _append_like(
    database: Database, judgement_ids: list[int], condition: ColumnElement[bool], **columns: Any
) -> None:
    """Add a row of the current author's on the picture and the question of each of these."""
    copied = ("picture_id", "concept_collection_id", "labels", "concept", "key")
    columns |= {name: history.c[name] for name in copied}
    columns["author"] = literal(current_author(), Text)
    rows = select(*columns.values()).where(
        history.c.judgement_id == func.any(judgement_ids), condition
    )
    database.execute(
        insert(history).from_select(list(columns), rows.order_by(history.c.judgement_id))
    )


def images_of(database: Database, collection_id: int, judgement_ids: list[int]) -> list[int]:
    """The images that these answers hold for. All must have been given in the collection."""
    chosen = history.c.judgement_id == func.any(judgement_ids)
    own = (
        select(history.c.picture_id)
        .join(pictures)
        .where(chosen, pictures.c.collection_id == collection_id)
    )
    found = database.values(own)
    if len(found) < len(set(judgement_ids)):
        raise NotFoundError("That answer is not in this collection's history.")
    return database.values(
        select(picture_images.c.image_id).where(picture_images.c.picture_id == func.any(found))
    )


def given_in(
    database: Database, session_id: int, image_ids: list[int], after: datetime | None = None
) -> dict[int, list[int]]:
    """The ids of a session's standing answers on each image that has any, oldest first."""
    shown, ids = picture_images.c.image_id, history.c.judgement_id
    query = (
        select(shown, func.array_agg(aggregate_order_by(ids, ids)))
        .join(history, history.c.picture_id == picture_images.c.picture_id)
        .where(shown == func.any(image_ids), history.c.session_id == session_id, _STANDING)
        .group_by(shown)
    )
    if after:
        query = query.where(history.c.judged_at > after)
    return dict(database.rows(query)) if image_ids else {}


def in_force(database: Database, concept_id: int, image_ids: list[int]) -> dict[int, bool]:
    """The concept's judgements on those of these images that have one."""
    query = select(judgements.c.image_id, judgements.c.present).where(
        judgements.c.concept_id == concept_id, judgements.c.image_id == func.any(image_ids)
    )
    return dict(database.rows(query)) if image_ids else {}


def answers_on(database: Database, image_ids: list[int]) -> list[Answer]:
    """The standing answers on these images' pictures: by image, and oldest first."""
    shown = picture_images.c.image_id
    query = (
        select(shown, *(history.c[name] for name in Answer._fields[1:-1]), pictures.c.collection_id)
        .select_from(picture_images.join(pictures).join(history))
        .where(shown == func.any(image_ids), _STANDING)
        .order_by(shown, history.c.judgement_id)
    )
    return database.all(Answer, query, binary=True) if image_ids else []


def images_asked_about(database: Database, concept_collection_id: int) -> list[int]:
    """The images, of any collection, that were judged for this one's concepts."""
    return _judged_images(database, history.c.concept_collection_id == concept_collection_id)


def images_judged_for_others(database: Database, collection_id: int) -> list[int]:
    """The collection's images that were judged for concepts applied to it."""
    applied = history.c.concept_collection_id != collection_id
    return _judged_images(database, applied & (pictures.c.collection_id == collection_id))


def _judged_images(database: Database, condition: ColumnElement[bool]) -> list[int]:
    judged = select(picture_images.c.image_id).select_from(
        picture_images.join(pictures).join(history)
    )
    return database.values(judged.where(condition).distinct())


def labels_asked_about(database: Database, concept_collection_id: int) -> list[str]:
    query = select(func.unnest(history.c.labels)).distinct()
    return database.values(query.where(history.c.concept_collection_id == concept_collection_id))


def replace(database: Database, image_ids: list[int], new: Collection[Judgement]) -> set[int]:
    """Make these the images' judgements, and have the matches follow.

    Returns the collections of the images whose judgements changed.
    """
    on_images = judgements.c.image_id == func.any(image_ids)
    old = database.all(Judgement, select(judgements).where(on_images), binary=True)
    changed = sorted({judgement.image_id for judgement in set(old).symmetric_difference(new)})
    if not changed:
        return set()
    database.execute(
        """WITH gone AS (
               DELETE FROM cl_store.judgements WHERE image_id = ANY (%s::bigint[]) RETURNING *)
           UPDATE cl_store.matches m SET present = c.visual AND m.score >= c.threshold
           FROM gone JOIN cl_store.concepts c USING (concept_id)
           WHERE m.image_id = gone.image_id AND m.concept_id = gone.concept_id""",
        [changed],
    )
    rewritten = set(changed)
    with database.cursor() as cursor, cursor.copy("COPY cl_store.judgements FROM STDIN") as copy:
        for judgement in new:
            if judgement.image_id in rewritten:
                copy.write_row(judgement)
    matches.obey_judgements(database, image_ids=changed)
    owners = select(images.c.collection_id).where(images.c.image_id == func.any(changed))
    return set(database.values(owners.distinct()))


def of_concept(database: Database, collection_id: int, concept_id: int) -> dict[int, bool | None]:
    """What holds for the concept in a collection, oldest first, on one image of each picture."""
    query = """SELECT image_id, present FROM (
                   SELECT DISTINCT ON (p.picture_id) j.* FROM cl_store.judgements j
                   JOIN cl_store.images i USING (image_id)
                   JOIN cl_store.picture_images p USING (image_id)
                   WHERE collection_id = %s AND concept_id = %s
                   ORDER BY p.picture_id, i.key NOT IN (
                       SELECT key FROM cl_store.judgement_history WHERE picture_id = p.picture_id),
                       image_id) judged
               ORDER BY judged_at, image_id"""
    return dict(database.rows(query, [collection_id, concept_id]))


def of_collection(database: Database, collection_id: int) -> Rows:
    """Each `stem`, `image_id` and `present`, for the collection's own concepts and images."""
    return database.rows(
        select(concepts.c.stem, judgements.c.image_id, judgements.c.present)
        .select_from(judgements.join(concepts).join(images))
        .where(concepts.c.collection_id == collection_id, images.c.collection_id == collection_id)
        .order_by(judgements.c.judged_at, judgements.c.image_id)
    )


def count_on(database: Database, image_ids: list[int]) -> int:
    query = select(func.count()).where(judgements.c.image_id == func.any(image_ids))
    return int(database.value(query)) if image_ids else 0


def counts(database: Database, collection_id: int, label: str | None = None) -> dict[str, int]:
    """Counts the judgements on a collection, or on one of its concepts, by where they were made."""
    concerned = history.c.concept_collection_id == collection_id
    if label is None:
        concerned |= pictures.c.collection_id == collection_id
    else:
        concerned &= history.c.labels.any_() == label
    questions = func.row(history.c.picture_id, history.c.concept_collection_id, history.c.labels)
    query = (
        select(collections.c.name, func.count(questions.distinct()))
        .select_from(history.join(pictures))
        .join(collections, collections.c.collection_id == pictures.c.collection_id)
        .where(concerned, history.c.present.is_not(None), _STANDING)
        .group_by(collections.c.name)
        .order_by(collections.c.name)
    )
    return dict(database.rows(query))


def erase(database: Database, collection_id: int, label: str) -> None:
    """Delete the history of a concept that is being deleted or replaced."""
    concerned = history.c.concept_collection_id == collection_id, history.c.labels.any_() == label
    database.execute(delete(history).where(*concerned))
