"""Renaming, merging and hiding labels. The rules are stored, and outlast later ingests."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from cl_service.errors import NotFoundError, UserError
from cl_service.sources.limits import LABEL_BYTES
from cl_service.sources.text.labels import normalise, spellings, stem
from cl_service.store import collections
from cl_service.store.database import Database, Record
from cl_service.store.ingest import images, labels
from cl_service.store.training import concepts, matches


def clean_name(name: str) -> str:
    """A name that a person gave a concept, written as labels are."""
    cleaned = normalise(name)
    if not cleaned or len(cleaned.encode()) > LABEL_BYTES:
        raise UserError(f"A concept's name is 1 to {LABEL_BYTES} bytes of text.")
    return cleaned


def judge(
    database: Database, collection_id: int, concept: str, verdicts: Mapping[int, bool | None]
) -> None:
    said = {int(id_): None if value is None else bool(value) for id_, value in verdicts.items()}
    images.require_in(database, collection_id, list(said))
    concept_id = concepts.named(database, collection_id, concept).concept_id
    matches.judge(database, collection_id, concept_id, said)


def rename(database: Database, collection_id: int, old: str, new: str) -> None:
    new = clean_name(new)
    with _curating(database, collection_id) as curator:
        key = curator.find(old)
        if stem(new) != key and curator.exists(new):
            raise UserError(f"There is a label {new!r} already. To join the two, use merge.")
        curator.redirect(key, new)
        if concept := curator.concepts.get(key):
            concepts.rename(database, concept.concept_id, stem(new), new, spellings(new))


def merge(database: Database, collection_id: int, names: Sequence[str], into: str) -> None:
    """Count several labels as one. Its detector follows at the next training."""
    into = clean_name(into)
    with _curating(database, collection_id) as curator:
        keys = list(dict.fromkeys(curator.find(name) for name in names))
        into = curator.current_name(into)
        merged = [curator.concepts[k] for k in (stem(into), *keys) if k in curator.concepts]
        if taught := [c.name for c in merged if c.kind not in concepts.LABEL_KINDS]:
            raise UserError(f"{taught[0]!r} was not learnt from labels, so it cannot be merged.")
        for key in keys:
            curator.redirect(key, into)
        if merged:
            heir = merged[0]
            for concept in merged[1:]:
                if concept.concept_id != heir.concept_id:
                    concepts.absorb(database, heir.concept_id, concept)
                    concepts.delete(database, collection_id, [concept.concept_id])
            aliases = {spelling for key in (into, *keys) for spelling in spellings(key)}
            concepts.rename(database, heir.concept_id, stem(into), into, aliases)
            matches.obey_judgements(database, concept_ids=[heir.concept_id])


def hide(database: Database, collection_id: int, names: Sequence[str]) -> None:
    """Leave labels out of `cl.labels` and of training, and retire their concepts."""
    with _curating(database, collection_id) as curator:
        for key in [curator.find(name) for name in names]:
            concept = curator.concepts.get(key)
            if concept and concept.kind not in concepts.LABEL_KINDS:
                raise UserError(
                    f"{concept.name!r} is not a label. Delete it with `remove --concept`."
                )
            curator.redirect(key, None)
            concepts.retire(database, collection_id, [concept.concept_id] if concept else [])


def restore(database: Database, collection_id: int, names: Sequence[str]) -> None:
    """Let hidden or merged labels count as themselves again."""
    with _curating(database, collection_id) as curator:
        for name in names:
            ruled = [label for label in curator.rules if stem(label) == stem(name)]
            if not ruled:
                raise NotFoundError(f"The label {name!r} is not hidden, merged or renamed.")
            for label in ruled:
                del curator.rules[label]
            concepts.release_names(database, collection_id, ruled)


def remove_concept(database: Database, collection_id: int, name: str) -> None:
    """Delete a concept that a person made, with its judgements."""
    with _curating(database, collection_id) as curator:
        concept = curator.concepts.get(curator.find(name))
        if not concept or concept.kind in concepts.LABEL_KINDS:
            raise UserError(f"{name!r} comes from labels, and would come back. Use `labels hide`.")
        concepts.delete(database, collection_id, [concept.concept_id])


class _Curator:
    def __init__(self, database: Database, collection_id: int) -> None:
        self._database, self._collection_id = database, collection_id
        self.rules = labels.rules(database, collection_id)
        self.concepts: dict[str, Record] = concepts.states(database, collection_id)

    def current_name(self, name: str) -> str:
        """The name after the renames and merges so far."""
        targets = {stem(label): target for label, target in self.rules.items()}
        name = targets.get(stem(name)) or name
        return self.concepts[stem(name)].name if stem(name) in self.concepts else name

    def exists(self, name: str) -> bool:
        if stem(name) in self.concepts or stem(name) in map(
            stem, filter(None, self.rules.values())
        ):
            return True
        own = spellings(name) - set(self.rules)
        return labels.in_use(self._database, self._collection_id, own)

    def find(self, name: str) -> str:
        """The stem that a name stands for. An unknown name gets the nearest ones as a hint."""
        current = self.current_name(name)
        if self.exists(current) or normalise(name) in self.rules:
            return stem(current)
        found = concepts.named(self._database, self._collection_id, name)
        for key, concept in self.concepts.items():
            if concept.concept_id == found.concept_id:
                return key
        raise UserError(f"{name!r} belongs to another collection. Name that with --collection.")

    def redirect(self, key: str, target: str | None) -> None:
        """From now on, all that counts as this stem counts as the target."""
        led_here = {label for label, old in self.rules.items() if old and stem(old) == key}
        seen = self.concepts[key].labels if key in self.concepts else []
        self.rules |= dict.fromkeys({*led_here, *spellings(key), *seen}, target)
        if target:
            self.rules |= dict.fromkeys(spellings(target) & set(self.rules), target)


@contextmanager
def _curating(database: Database, collection_id: int) -> Iterator[_Curator]:
    with collections.writing(database, *collections.targets_of(database, collection_id)):
        curator = _Curator(database, collection_id)
        yield curator
        labels.set_rules(database, collection_id, curator.rules)
