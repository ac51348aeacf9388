"""Teaching sessions: how each started, and its rounds of judgements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from pgvector import HalfVector

from cl_schema.tables.feedback import feedback_files, feedback_labels
from cl_schema.tables.feedback import feedback_sessions as sessions
from cl_service.arrays import Floats
from cl_service.errors import NotFoundError
from cl_service.store.database import Database, Rows
from cl_service.store.judging import pictures

SPOT_CHECK = "spot-check"
"""The strategy of a session that asks about random matches."""


@dataclass(frozen=True)
class SessionRecord:
    """`cl_schema.tables.feedback` explains the fields."""

    session_id: int
    collection_id: int
    strategy: str
    seed: int
    start_text: str | None
    start_concept: str | None
    weights: list[HalfVector] | None
    biases: list[float] | None
    concept_id: int | None
    labels: list[str] | None
    definition: bool
    asked: list[int]
    started_at: datetime
    saved_at: datetime | None


def create(database: Database, collection_id: int, **columns: Any) -> int:
    insert = sa.insert(sessions).values(collection_id=collection_id, **columns)
    return int(database.value(insert.returning(sessions.c.session_id)))


def update(database: Database, session_id: int, **columns: Any) -> None:
    database.execute(sessions.update().where(sessions.c.session_id == session_id).values(columns))


def mark_saved(database: Database, session_id: int) -> None:
    update(database, session_id, saved_at=sa.func.now())


def state(database: Database, session: SessionRecord) -> str:
    """Names the session's latest round. Undoing one goes back to the name before it."""
    labels = feedback_labels.c
    query = sa.select(labels.round, labels.judged_at).filter_by(session_id=session.session_id)
    latest = database.row(query.order_by(labels.round.desc()).limit(1))
    number, moment = latest or (0, session.started_at)
    return f"{number}-{moment.timestamp():.6f}"


def set_detectors(database: Database, session_id: int, weights: Floats, biases: Floats) -> None:
    database.execute(
        "UPDATE cl_store.feedback_sessions SET weights = %b, biases = %s WHERE session_id = %s",
        [[HalfVector(row) for row in weights], biases.tolist(), session_id],
    )


def get(database: Database, collection_id: int, session_id: int | None) -> SessionRecord:
    """Without an id, the latest session. One that `define` made comes after all others."""
    query = sessions.select().where(sessions.c.collection_id == collection_id)
    if session_id is not None:
        query = query.where(sessions.c.session_id == sa.literal(session_id, sa.Numeric))
    latest = query.order_by(sessions.c.definition, sessions.c.session_id.desc()).limit(1)
    if found := database.first(SessionRecord, latest, binary=True):
        return found
    if session_id is None:
        raise NotFoundError(
            "The collection has no session yet.", "Begin one with `feedback start`."
        )
    raise NotFoundError(
        f"The collection has no session {session_id}.", "`feedback list` shows those it has."
    )


def lock(database: Database, session_id: int) -> None:
    """Keeps other writers of the session out until the transaction ends."""
    this = sessions.c.session_id == session_id
    database.execute(sa.select(sessions.c.session_id).where(this).with_for_update())


def delete(database: Database, session_id: int) -> None:
    database.execute(sessions.delete().where(sessions.c.session_id == session_id))


def overview(database: Database, collection: str, session_id: int | None = None) -> Rows:
    return database.rows(
        """SELECT session_id, concept, start_text, start_concept, strategy, rounds, relevant,
                  irrelevant, skipped, updated_at
           FROM cl.feedback_sessions WHERE collection = %s AND session_id = coalesce(%s, session_id)
           ORDER BY session_id DESC""",
        [collection, session_id],
    )


def with_rounds(database: Database, collection_id: int) -> list[SessionRecord]:
    """The sessions in which a person judged something, oldest first."""
    answered = sa.exists().where(
        feedback_labels.c.session_id == sessions.c.session_id, feedback_labels.c.round > 0
    )
    query = sessions.select().where(sessions.c.collection_id == collection_id, answered)
    return database.all(SessionRecord, query.order_by(sessions.c.session_id), binary=True)


def add_round(
    database: Database, session_id: int, answers: Mapping[int, bool | None], *, first: bool = False
) -> None:
    """Append a round, or with `first` set the examples."""
    pictures.identify(database, list(answers))
    database.execute(
        """INSERT INTO cl_store.feedback_labels (session_id, round, image_id, relevant, picture_id)
           SELECT %(session)s,
                  (SELECT coalesce(max(round), 0) + %(step)s FROM cl_store.feedback_labels
                   WHERE session_id = %(session)s), image_id, relevant, picture_id
           FROM unnest(%(ids)s::bigint[], %(answers)s::boolean[]) given (image_id, relevant)
           JOIN cl_store.picture_images USING (image_id)""",
        {
            "session": session_id,
            "step": 0 if first else 1,
            "ids": list(answers),
            "answers": list(answers.values()),
        },
    )


def drop_round(database: Database, session_id: int) -> list[int] | None:
    """Delete the latest round, never the examples. Returns its images, or None if there is none."""
    own = feedback_labels.c.session_id == session_id
    latest = database.value(sa.select(sa.func.max(feedback_labels.c.round)).where(own))
    if not latest:
        return None
    image_ids = database.values(
        """SELECT DISTINCT image_id FROM cl_store.session_rounds
           WHERE session_id = %s AND round = %s ORDER BY 1""",
        [session_id, latest],
    )
    database.execute(feedback_labels.delete().where(own, feedback_labels.c.round == latest))
    return image_ids


def answers(database: Database, session_id: int) -> dict[int, bool | None]:
    """The latest answer on each image, oldest first. None is a skip."""
    query = """SELECT image_id, relevant FROM cl_store.session_answers
               WHERE session_id = %s ORDER BY round, image_id"""
    return dict(database.rows(query, [session_id]))


def judged(database: Database, session_id: int) -> Rows:
    return database.rows(
        """SELECT image_id, i.key, i.path, a.relevant, a.round
           FROM cl_store.session_answers a JOIN cl.images i USING (image_id)
           WHERE session_id = %s ORDER BY round DESC, image_id""",
        [session_id],
    )


def add_file(
    database: Database, session_id: int, content: bytes, relevant: bool, embedding: Floats
) -> None:
    database.execute(
        """INSERT INTO cl_store.feedback_files
           SELECT %(session)s, count(*), %(relevant)s, %(content)s, %(embedding)s
           FROM cl_store.feedback_files WHERE session_id = %(session)s""",
        {
            "session": session_id,
            "relevant": relevant,
            "content": content,
            "embedding": HalfVector(embedding),
        },
    )


def files(database: Database, session_id: int) -> Rows:
    """Each file's `number`, `relevant` and `embedding`; and `content` where that is null."""
    return database.rows(
        """SELECT number, relevant, embedding,
                  CASE WHEN embedding IS NULL THEN content END AS content
           FROM cl_store.feedback_files WHERE session_id = %s ORDER BY number""",
        [session_id],
        binary=True,
    )


def embed_file(database: Database, session_id: int, number: int, embedding: Floats) -> None:
    this = feedback_files.c.session_id == session_id, feedback_files.c.number == number
    database.execute(feedback_files.update().where(*this).values(embedding=HalfVector(embedding)))


def inherit_start(database: Database, session_id: int, earlier_id: int) -> None:
    """Start a session from the text, detectors and files that an earlier one started from."""
    both = {"new": session_id, "old": earlier_id}
    database.execute(
        """UPDATE cl_store.feedback_sessions s SET (start_text, start_concept, weights, biases) =
               (coalesce(s.start_text, o.start_text), o.start_concept, o.weights, o.biases)
           FROM cl_store.feedback_sessions o
           WHERE s.session_id = %(new)s AND o.session_id = %(old)s""",
        both,
    )
    database.execute(
        """INSERT INTO cl_store.feedback_files SELECT %(new)s, number, relevant, content, embedding
           FROM cl_store.feedback_files WHERE session_id = %(old)s""",
        both,
    )


def clear_vectors(database: Database, collection_id: int) -> None:
    """Drop what sessions hold in the encoder's space. It is made again when next needed."""
    database.execute(
        """WITH cleared AS (UPDATE cl_store.feedback_sessions SET weights = NULL, biases = NULL
                            WHERE collection_id = %s RETURNING session_id)
           UPDATE cl_store.feedback_files SET embedding = NULL
           WHERE session_id IN (SELECT * FROM cleared)""",
        [collection_id],
    )


def described(database: Database, image_ids: Sequence[int], scores: Sequence[float]) -> Rows:
    """These images, in this order: `image_id`, `key`, `path` and `score`."""
    return database.rows(
        """SELECT image_id, i.key, cl_store.public_path(i.path) AS path, score
           FROM unnest(%b::bigint[], %b::float8[]) WITH ORDINALITY wanted (image_id, score, place),
                LATERAL (SELECT key, path FROM cl_store.images
                         WHERE image_id = wanted.image_id LIMIT 1) i
           ORDER BY place""",
        [image_ids, scores],
    )


def random_matches(database: Database, session: SessionRecord, k: int) -> Rows:
    """The `image_id` and `score` of matches of the session's concept that nobody has judged."""
    return database.rows(
        """SELECT image_id, score FROM cl_store.matches m
           WHERE concept_id = %(concept)s AND collection_id = %(collection)s AND present
             AND NOT EXISTS (SELECT FROM cl_store.judgements
                             WHERE concept_id = m.concept_id AND image_id = m.image_id)
             AND NOT EXISTS (SELECT FROM cl_store.session_rounds
                             WHERE session_id = %(session)s AND image_id = m.image_id)
           ORDER BY hashint8extended(image_id, %(seed)s::bigint + %(session)s) LIMIT %(k)s""",
        {
            "concept": session.concept_id,
            "collection": session.collection_id,
            "session": session.session_id,
            "seed": session.seed,
            "k": k,
        },
    )
