"""What teaching needs to know of concepts."""

from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import Select, func, or_, select, update

from cl_schema.tables.concepts import concept_names, concepts, matches
from cl_schema.tables.feedback import feedback_sessions
from cl_service.errors import NotFoundError
from cl_service.store.database import Database, Record
from cl_service.store.training import discoveries
from cl_service.store.training.concepts import LABEL_KINDS


@dataclass(frozen=True)
class Concept:
    """`cl_schema.tables.concepts` explains the fields."""

    concept_id: int
    collection_id: int
    stem: str
    name: str
    kind: str
    positives: int
    labels: list[str]
    visualness: float | None
    issue_images: list[int]
    issue_confidences: list[float]
    recipe: dict[str, Any] | None

    @property
    def session_id(self) -> int | None:
        """The session that made it, if one did."""
        return (self.recipe or {}).get("session")


def _select(*conditions: Any) -> Select[Any]:
    return select(*(concepts.c[field.name] for field in fields(Concept))).where(*conditions)


def get(database: Database, concept_id: int) -> Concept:
    if found := database.first(Concept, _select(concepts.c.concept_id == concept_id)):
        return found
    raise NotFoundError("The concept has been removed.")


def named(database: Database, collection_id: int, name: str) -> Concept | None:
    """The whole concept that answers to a name here, or None for a sub-concept's name."""
    query = "SELECT concept_id FROM cl_store.named_concept(%s, %s) WHERE detector IS NULL"
    concept_id = database.value(query, [name, collection_id])
    return None if concept_id is None else get(database, concept_id)


def holder(database: Database, collection_id: int, stem: str, name: str) -> Concept | None:
    """The collection's own concept, retired or not, that has this name, or else this stem."""
    by_name = concepts.c.concept_id.in_(
        select(concept_names.c.concept_id).where(
            concept_names.c.collection_id == collection_id,
            concept_names.c.name == func.cl_store.fold(name),
        )
    )
    query = _select(
        concepts.c.collection_id == collection_id, or_(by_name, concepts.c.stem == stem)
    )
    return database.first(Concept, query.order_by(by_name.desc()))


def made_by(database: Database, collection_id: int, session_id: int) -> list[str]:
    recipe = func.coalesce(concepts.c.before_labels["recipe"], concepts.c.recipe)
    made = recipe["session"].as_integer() == session_id
    return database.values(
        select(concepts.c.name).where(concepts.c.collection_id == collection_id, made)
    )


def retired(database: Database, collection_id: int) -> list[Concept]:
    """The concepts that people made and that have no detectors, oldest first."""
    query = _select(
        concepts.c.collection_id == collection_id,
        concepts.c.weights.is_(None),
        concepts.c.kind.not_in([*LABEL_KINDS, discoveries.KIND]),
    )
    return database.all(Concept, query.order_by(concepts.c.concept_id))


def release_sessions(database: Database, concept_id: int) -> None:
    """Stop sessions from speaking for a concept whose name is getting a new meaning."""
    sessions = update(feedback_sessions).where(feedback_sessions.c.concept_id == concept_id)
    database.execute(sessions.values(concept_id=None, labels=None))


def summary(database: Database, concept_id: int) -> Record:
    """Its `concept_id`, `concept`, `kind` and `positives`, and its `matches` in its collection."""
    count = select(func.count()).where(
        matches.c.concept_id == concepts.c.concept_id,
        matches.c.collection_id == concepts.c.collection_id,
        matches.c.present,
    )
    query = select(
        concepts.c.concept_id,
        concepts.c.name.label("concept"),
        concepts.c.kind,
        concepts.c.positives,
        count.scalar_subquery().label("matches"),
    )
    return database.row(query.where(concepts.c.concept_id == concept_id))
