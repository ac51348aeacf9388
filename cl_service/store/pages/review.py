"""The open label issues of `cl.label_issues`, read a few at a time from each concept's own list."""

from typing import Literal, NamedTuple

from cl_service.store.database import Database
from cl_service.store.pages.gallery import NAMED_LIKE
from cl_service.store.training.concepts import LABEL_KINDS

Issue = Literal["missing", "doubtful"]


class OpenIssue(NamedTuple):
    place: int
    image_id: int
    issue: Issue
    confidence: float


def labels(
    database: Database, collection_id: int, text: str, start: int, count: int
) -> dict[int, str]:
    """The names, by id, of the visual labels that contain a text: tags first, names last."""
    containing = f"AND concept_id IN ({NAMED_LIKE})" if text else ""
    rows = database.rows(
        f"""SELECT concept_id, name FROM cl_store.concepts
            WHERE collection_id = %(collection)s AND weights IS NOT NULL AND visual
              AND kind = ANY (%(label_kinds)s) {containing}
            ORDER BY category = 'name', kind <> 'tag', positives DESC, concept_id
            OFFSET %(start)s LIMIT %(count)s""",
        {
            "collection": collection_id,
            "label_kinds": LABEL_KINDS,
            "text": text,
            "start": start,
            "count": count,
        },
    )
    return dict(rows)


def open_issues(
    database: Database, concept_id: int, issue: Issue | None, after: int, count: int
) -> list[OpenIssue]:
    """The first open issues past a `place` in the concept's list, the most confident first.

    An answer holds for every image of a picture, so only the first of those is listed.
    """
    # `cl.label_issues` sorts the whole list first. Unnesting in the select list, and filtering by
    # a subquery that cannot become a join, keeps the stored order and stops at the limit.
    query = """
        SELECT place, image_id, cl_store.issue_confidence(confidence, category) AS confidence,
               CASE WHEN confidence > 0 THEN 'missing' ELSE 'doubtful' END AS issue
        FROM (SELECT generate_series(1, cardinality(issue_confidences)) AS place, labels, category,
                     issue_images,
                     unnest(issue_images) AS image_id, unnest(issue_confidences) AS confidence
              FROM cl_store.concepts WHERE concept_id = %(concept)s) found
        WHERE place > %(after)s AND coalesce((confidence > 0) = (%(issue)s = 'missing'), true)
          AND (SELECT cl_store.issue_is_open(
                          confidence > 0, found.labels, i.tags || i.words || i.phrases, j.present)
               FROM cl_store.images i
               LEFT JOIN cl_store.judgements j
                 ON (j.concept_id, j.image_id) = (%(concept)s, i.image_id)
               WHERE i.image_id = found.image_id)
          AND (SELECT true FROM cl_store.embeddings own
               JOIN cl_store.embeddings twin USING (collection_id, fingerprint)
               WHERE own.image_id = found.image_id AND twin.image_id <> own.image_id
                 AND array_position(found.issue_images, twin.image_id) < place LIMIT 1) IS NULL
        LIMIT %(count)s"""
    given = {"concept": concept_id, "issue": issue, "after": after, "count": count}
    return database.all(OpenIssue, query, given)
