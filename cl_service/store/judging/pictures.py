"""Which images show the pictures that people have judged. Content decides, never a name."""

from sqlalchemy import exists, func, select

from cl_schema.tables.judgements import judgement_history, picture_images, pictures
from cl_service.store.database import Database

# The distance between appearances, of 300 values from 0 to 255, is up to 3 levels a value. Copies
# of another size or quality stay within that, and a shop's most alike products lie beyond it.
_SAME_APPEARANCE = 3 * 300**0.5
# Pictures of little contrast all lie that close, so there the limit is a twentieth of the contrast.
_SAME_AT_ITS_CONTRAST = """greatest(0.5 * sqrt(300), 0.05 * sqrt(abs(
    l2_norm(k.appearance) ^ 2 - (k.appearance <#> array_fill(1, '{300}')::halfvec) ^ 2 / 300)))"""
# A mere likeness counts only for a picture that has lost its image.
_STILL_SHOWN = """EXISTS (
    SELECT FROM cl_store.picture_images p JOIN cl_store.images i USING (image_id)
    WHERE p.picture_id = k.picture_id AND i.status = 'ready' AND NOT i.missing
      AND image_id NOT IN (SELECT image_id FROM new))"""
# Fine detail, such as a page's text, is lost on an appearance. The embeddings must agree too.
_LIKE_EMBEDDING = 0.8
# With no appearance to go by, a new vector is the same picture only under its old name, and only
# if it is closer than different pictures come.
_SAME_EMBEDDING = 0.98

_CONTENTS = """
    SELECT image_id, i.collection_id, i.digest, e.fingerprint, e.embedding, a.appearance
    FROM cl_store.images i LEFT JOIN cl_store.embeddings e USING (image_id)
    LEFT JOIN cl_store.appearances a USING (image_id)
    WHERE image_id = ANY (%(images)s::bigint[])"""


def identify(database: Database, image_ids: list[int]) -> None:
    """Give each of these images a picture, which all images with its vector share."""
    database.execute(
        f"""WITH new AS (
                SELECT DISTINCT ON (coalesce(fingerprint, image_id)) * FROM ({_CONTENTS}) c
                WHERE NOT EXISTS (SELECT FROM cl_store.picture_images WHERE image_id = c.image_id)),
            numbered AS (SELECT nextval('cl_store.pictures_picture_id_seq') AS id, * FROM new),
            made AS (
                INSERT INTO cl_store.pictures
                SELECT id, collection_id, digest, fingerprint, embedding, appearance FROM numbered)
            INSERT INTO cl_store.picture_images
            SELECT coalesce(copy.image_id, n.image_id), id FROM numbered n
            LEFT JOIN cl_store.embeddings copy USING (collection_id, fingerprint)
            ON CONFLICT DO NOTHING""",
        {"images": image_ids},
    )


def images_like(database: Database, image_ids: list[int]) -> list[int]:
    """All images that show the same pictures as these."""
    return database.values(
        """SELECT DISTINCT other.image_id
           FROM cl_store.picture_images own JOIN cl_store.picture_images other USING (picture_id)
           WHERE own.image_id = ANY (%s::bigint[])""",
        [image_ids],
    )


def any_in(database: Database, collection_id: int) -> bool:
    return bool(database.value(select(exists().where(pictures.c.collection_id == collection_id))))


def count_set_aside(database: Database, collection_id: int) -> int:
    """How many judged pictures no image shows at present."""
    query = select(func.count()).where(
        pictures.c.collection_id == collection_id,
        exists().where(judgement_history.c.picture_id == pictures.c.picture_id),
        ~exists().where(picture_images.c.picture_id == pictures.c.picture_id),
    )
    return int(database.value(query))


def clear_vectors(database: Database, collection_id: int) -> None:
    """Forget the pictures' embeddings. Each takes its images' next one for its own."""
    own = pictures.update().where(pictures.c.collection_id == collection_id)
    database.execute(own.values(embedding=None, fingerprint=None))


def recognize(database: Database, collection_id: int, image_ids: list[int]) -> list[int]:
    """Find the pictures of images whose content is new. Returns those that have or had one."""
    found = database.rows(
        f"""WITH new AS MATERIALIZED ({_CONTENTS}),
            known AS NOT MATERIALIZED (
                SELECT * FROM cl_store.pictures WHERE collection_id = %(collection)s),
            candidates (image_id, picture_id, distance) AS (
                SELECT image_id, picture_id, -1::float8 FROM new JOIN known USING (fingerprint)
                UNION ALL
                SELECT image_id, picture_id, -1 FROM new JOIN known USING (digest)
                UNION ALL
                SELECT image_id, picture_id, n.appearance <-> k.appearance
                FROM (SELECT * FROM new WHERE appearance IS NOT NULL) n, known k
                WHERE CASE WHEN n.appearance <-> k.appearance < {_SAME_APPEARANCE}
                           THEN (-(n.embedding <#> k.embedding) > {_LIKE_EMBEDDING}) IS NOT FALSE
                            AND n.appearance <-> k.appearance < {_SAME_AT_ITS_CONTRAST}
                            AND NOT {_STILL_SHOWN}
                      END
                UNION ALL
                SELECT image_id, picture_id, 'infinity'
                FROM new n JOIN cl_store.picture_images USING (image_id)
                JOIN known k USING (picture_id)
                WHERE (n.appearance IS NULL OR k.appearance IS NULL)
                  AND (-(n.embedding <#> k.embedding) > {_SAME_EMBEDDING}) IS NOT FALSE
                  AND picture_id NOT IN (SELECT picture_id FROM new JOIN known USING (fingerprint)))
            SELECT DISTINCT ON (image_id) image_id, c.picture_id
            FROM candidates c LEFT JOIN cl_store.picture_images was USING (image_id)
            ORDER BY image_id, distance, c.picture_id IS DISTINCT FROM was.picture_id, 2""",
        {"collection": collection_id, "images": image_ids},
    )
    had = database.values(
        """DELETE FROM cl_store.picture_images
           WHERE image_id IN (SELECT unnest(%s::bigint[])) RETURNING image_id""",
        [image_ids],
    )
    have = [row.image_id for row in found]
    database.execute(
        f"""WITH linked AS (
                INSERT INTO cl_store.picture_images
                SELECT * FROM unnest(%(images)s::bigint[], %(pictures)s::bigint[]) RETURNING *)
            UPDATE cl_store.pictures p
            SET fingerprint = c.fingerprint, digest = coalesce(c.digest, p.digest),
                embedding = coalesce(p.embedding, c.embedding),
                appearance = coalesce(p.appearance, c.appearance)
            FROM linked JOIN ({_CONTENTS}) c USING (image_id)
            WHERE p.picture_id = linked.picture_id""",
        {"images": have, "pictures": [row.picture_id for row in found]},
    )
    return sorted({*had, *have})
