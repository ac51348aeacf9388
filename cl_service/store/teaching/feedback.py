"""Teaching sessions: how each started, and its rounds of judgements."""

from collections.abc import Mapping, Sequence
from typing import Any

from pgvector import HalfVector

from cl_service.arrays import Floats
from cl_service.errors import NotFoundError
from cl_service.store.database import Database, Record, Rows

SPOT_CHECK = "spot-check"
"""The strategy of a session that asks about random matches."""


def create(database: Database, collection_id: int, **columns: Any) -> int:
    query = f"""INSERT INTO cl_store.feedback_sessions (collection_id, {", ".join(columns)})
                VALUES (%s{", %s" * len(columns)}) RETURNING session_id"""
    return int(database.value(query, [collection_id, *columns.values()]))


def update(database: Database, session_id: int, **columns: Any) -> None:
    changes = ", ".join(f"{column} = %s" for column in columns)
    database.execute(
        f"UPDATE cl_store.feedback_sessions SET {changes} WHERE session_id = %s",
        [*columns.values(), session_id],
    )


def set_detectors(database: Database, session_id: int, weights: Floats, biases: Floats) -> None:
    database.execute(
        "UPDATE cl_store.feedback_sessions SET weights = %b, biases = %s WHERE session_id = %s",
        [[HalfVector(row) for row in weights], biases.tolist(), session_id],
    )


def get(database: Database, collection_id: int, session_id: int | None) -> Record:
    """The session's row; without an id, the latest one's."""
    found = database.rows(
        """SELECT * FROM cl_store.feedback_sessions
           WHERE collection_id = %(collection)s AND (%(id)s::numeric IS NULL OR session_id = %(id)s)
           ORDER BY session_id DESC LIMIT 1""",
        {"collection": collection_id, "id": session_id},
        binary=True,
    )
    if not found:
        raise NotFoundError(
            "The collection has no session yet. Begin one with `feedback start`."
            if session_id is None
            else f"The collection has no session {session_id}. `feedback list` shows those it has."
        )
    return found[0]


def lock(database: Database, session_id: int) -> int | None:
    """Keeps other writers of the session out until the transaction ends. Returns its concept."""
    query = "SELECT concept_id FROM cl_store.feedback_sessions WHERE session_id = %s FOR UPDATE"
    return database.value(query, [session_id])  # type: ignore[no-any-return]


def delete(database: Database, session_id: int) -> None:
    database.execute("DELETE FROM cl_store.feedback_sessions WHERE session_id = %s", [session_id])


def overview(database: Database, collection: str, session_id: int | None = None) -> Rows:
    return database.rows(
        """SELECT session_id, concept, start_text, start_concept, strategy, rounds, relevant,
                  irrelevant, skipped, updated_at
           FROM cl.feedback_sessions WHERE collection = %s AND session_id = coalesce(%s, session_id)
           ORDER BY session_id DESC""",
        [collection, session_id],
    )


def with_rounds(database: Database, collection_id: int) -> Rows:
    """The sessions in which a person judged something, oldest first."""
    return database.rows(
        """SELECT * FROM cl_store.feedback_sessions s WHERE collection_id = %s AND EXISTS (
               SELECT FROM cl_store.feedback_labels WHERE session_id = s.session_id AND round > 0)
           ORDER BY session_id""",
        [collection_id],
        binary=True,
    )


def add_round(
    database: Database, session_id: int, answers: Mapping[int, bool | None], *, first: bool = False
) -> None:
    """Append a round, or with `first` set the examples."""
    database.execute(
        """INSERT INTO cl_store.feedback_labels (session_id, round, image_id, relevant)
           SELECT %(session)s,
                  (SELECT coalesce(max(round), 0) + %(step)s FROM cl_store.feedback_labels
                   WHERE session_id = %(session)s), *
           FROM unnest(%(ids)s::bigint[], %(answers)s::boolean[])""",
        {
            "session": session_id,
            "step": 0 if first else 1,
            "ids": list(answers),
            "answers": list(answers.values()),
        },
    )


def drop_round(database: Database, session_id: int) -> list[int]:
    """Delete the latest round, never the examples. Returns its images."""
    return database.values(
        """DELETE FROM cl_store.feedback_labels WHERE session_id = %(session)s AND round > 0
               AND round = (SELECT max(round) FROM cl_store.feedback_labels
                            WHERE session_id = %(session)s)
           RETURNING image_id""",
        {"session": session_id},
    )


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
    database.execute(
        "UPDATE cl_store.feedback_files SET embedding = %s WHERE session_id = %s AND number = %s",
        [HalfVector(embedding), session_id, number],
    )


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


def random_matches(database: Database, session: Record, k: int) -> Rows:
    """The `image_id` and `score` of matches of the session's concept that nobody has judged."""
    return database.rows(
        """SELECT image_id, score FROM cl_store.matches m
           WHERE concept_id = %(concept)s AND collection_id = %(collection)s AND present
             AND NOT EXISTS (SELECT FROM cl_store.judgements
                             WHERE concept_id = m.concept_id AND image_id = m.image_id)
             AND NOT EXISTS (SELECT FROM cl_store.feedback_labels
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
