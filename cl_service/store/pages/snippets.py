"""Queries for people to copy, with names quoted as SQL literals."""

from psycopg import sql


def ranking(concept: str, k: int, collection: str) -> str:
    return _filled(["SELECT * FROM cl.top_images(", "  {}, {}, {});"], concept, k, collection)


def matches(concept: str, collection: str) -> str:
    lines = ["SELECT key, probability", "FROM cl.item_matches", "WHERE concept = {}"]
    return _filled([*lines, "  AND collection = {};"], concept, collection)


def similar(image_id: int, k: int) -> str:
    return _filled(["SELECT *", "FROM cl.similar_images({}, {});"], image_id, k)


def concepts_of(image_id: int) -> str:
    lines = ["SELECT concept, probability", "FROM cl.concept_matches", "WHERE image_id = {}"]
    return _filled([*lines, "ORDER BY score DESC;"], image_id)


def _filled(lines: list[str], *values: str | int) -> str:
    return "\n".join(lines).format(*(sql.quote(value).strip() for value in values))
