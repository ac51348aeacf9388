"""How far concepts' matches can be trusted."""

from dataclasses import dataclass

from cl_service.store.database import Database


@dataclass(frozen=True)
class Quality:
    """A row of `cl.concept_quality`."""

    concept: str
    estimated_precision: float | None
    estimated_recall: float | None
    checked: int
    checked_precision: float | None
    checked_low: float | None
    checked_high: float | None


def of_concepts(database: Database, collection: str, concept_ids: list[int]) -> dict[str, Quality]:
    """By name."""
    query = f"""SELECT {", ".join(Quality.__annotations__)} FROM cl.concept_quality
                WHERE collection = %s AND concept_id = ANY (%s::integer[])"""
    return {row.concept: row for row in database.all(Quality, query, [collection, concept_ids])}
