"""People's answers on items' attributes."""

from collections.abc import Mapping

from cl_service.errors import NotFoundError, UserError
from cl_service.progress import Progress
from cl_service.sources.text.labels import normalise
from cl_service.store import collections
from cl_service.store.attributes import answers, results
from cl_service.store.database import Database
from cl_service.workflows.attributes.defining import named


def answer(
    database: Database,
    collection_id: int,
    name: str,
    values: Mapping[str, str | None],
    progress: Progress,
) -> None:
    """Record all the answers or none. A known value takes the spelling that it has."""
    with collections.writing(database, collection_id):
        attribute = named(database, collection_id, name)
        if unknown := answers.unknown_keys(database, collection_id, list(map(str, values))):
            raise NotFoundError(f"No item has the key {', '.join(map(repr, unknown[:5]))}.")
        known = {normalise(value): value for value in attribute.known_values}

        def spelt(value: str) -> str:
            if not (identity := normalise(value)):
                raise UserError("An answer cannot be blank.", "--withdraw takes one back.")
            if identity not in known:
                known[identity] = value.strip()
                progress.note(f"{known[identity]} is a new value of {attribute.name}.")
            return known[identity]

        said = {str(key): None if v is None else spelt(str(v)) for key, v in values.items()}
        answers.add(database, attribute, said)
        results.add_answered(database, attribute)
