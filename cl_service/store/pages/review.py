"""The open label issues of `cl.label_issues`, read a few at a time from each concept's own list."""

from typing import Literal

from cl_service.store.database import Database, Rows
from cl_service.store.pages.gallery import NAMED_LIKE
from cl_service.store.training.concepts import LABEL_KINDS

Issue = Literal["missing", "doubtful"]


def labels(database: Database, collection_id: int, text: str, start: int, count: int) -> Rows:
    """The visual labels whose names contain a text: tags before captions' words, common first."""
    containing = f"AND concept_id IN ({NAMED_LIKE})" if text else ""
    return database.rows(
        f"""SELECT concept_id, name FROM cl_store.concepts
            WHERE collection_id = %(collection)s AND weights IS NOT NULL AND visual
              AND kind = ANY (%(label_kinds)s) {containing}
            ORDER BY kind <> 'tag', positives DESC, concept_id OFFSET %(start)s LIMIT %(count)s""",
        {
            "collection": collection_id,
            "label_kinds": LABEL_KINDS,
            "text": text,
            "start": start,
            "count": count,
        },
    )


def open_issues(
    database: Database, concept_id: int, issue: Issue | None, after: int, count: int
) -> Rows:
    """The first open issues past a `place` in the concept's list, the most confident first."""
    # The view looks at every issue before it sorts. Unnesting in the select list, and filtering
    # by a subquery that cannot become a join, keeps the stored order and stops at the limit.
    return database.rows(
        """SELECT place, image_id, abs(confidence) AS confidence,
                  CASE WHEN confidence > 0 THEN 'missing' ELSE 'doubtful' END AS issue
           FROM (SELECT generate_series(1, cardinality(issue_confidences)) AS place, labels,
                        unnest(issue_images) AS image_id, unnest(issue_confidences) AS confidence
                 FROM cl_store.concepts WHERE concept_id = %(concept)s) found
           WHERE place > %(after)s AND coalesce((confidence > 0) = %(missing)s, true)
             AND (SELECT (confidence > 0) <> (found.labels && (i.tags || i.words || i.phrases))
                         AND NOT EXISTS (SELECT FROM cl_store.judgements j
                                         WHERE j.concept_id = %(concept)s
                                           AND j.image_id = i.image_id)
                  FROM cl_store.images i WHERE i.image_id = found.image_id)
           LIMIT %(count)s""",
        {
            "concept": concept_id,
            "missing": issue and issue == "missing",
            "after": after,
            "count": count,
        },
    )
