"""The answers that people have given in a collection, the latest first."""

from dataclasses import dataclass
from datetime import datetime

from cl_service.store.database import Database


@dataclass(frozen=True)
class Answer:
    judgement_id: int
    image_id: int | None
    """None while no image shows the picture."""
    key: str
    concept: str
    """Its name at the time."""
    present: bool | None
    """None cleared what had been said before."""
    author: str | None
    judged_at: datetime
    session_id: int | None
    taken_back: bool
    taken_back_by: str | None


def answers(
    database: Database, collection: str, text: str, before: int | None, count: int
) -> list[Answer]:
    """The answers before an id that have a text in their concept, author or key."""
    query = """
        SELECT h.judgement_id, h.image_id, h.key, h.concept, h.present, h.author, h.judged_at,
               h.session_id, later.takes_back IS NOT NULL AS taken_back,
               later.author AS taken_back_by
        FROM cl.judgement_history h
        LEFT JOIN cl_store.judgement_history later ON later.takes_back = h.judgement_id
        WHERE h.collection = %(collection)s AND h.takes_back IS NULL
          AND h.judgement_id < coalesce(%(before)s::bigint, 9223372036854775807)
          AND (%(text)s = '' OR strpos(cl_store.fold(concat_ws(' ', h.concept, h.author, h.key)),
                                       cl_store.fold(%(text)s)) > 0)
        ORDER BY h.judgement_id DESC LIMIT %(count)s"""
    given = {"collection": collection, "text": text, "before": before, "count": count}
    return database.all(Answer, query, given)
