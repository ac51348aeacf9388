"""Renaming, merging and hiding labels, and undoing that. It outlasts later ingests."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from cl_service.errors import ConfirmationError, ConflictError, NotFoundError, UserError
from cl_service.sources.limits import LABEL_BYTES
from cl_service.sources.text.labels import normalise, spellings, stem
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Rows
from cl_service.store.ingest import labels
from cl_service.store.judging import judgements
from cl_service.store.judging import rules as stored_rules
from cl_service.store.judging.rules import Rule
from cl_service.store.training import concepts
from cl_service.workflows.training import categorising, judging, rules
from cl_service.workflows.training.rules import Rules


def clean_name(name: str) -> str:
    """A name that a person gave a concept, written as labels are."""
    cleaned = normalise(name)
    if not cleaned or len(cleaned.encode()) > LABEL_BYTES:
        raise UserError(f"A concept's name is 1 to {LABEL_BYTES} bytes of text.")
    return cleaned


def listed(database: Database, collection_id: int) -> Rows:
    """The rules, oldest first."""
    distinct = {
        (rule.action, stem(rule.label), rule.target): rule
        for rule in reversed(stored_rules.of_collection(database, collection_id))
        if rule.label != rule.target
    }
    columns = ("action", "label", "target", "author", "made_at")
    return Rows(columns, ([vars(r)[c] for c in columns] for r in reversed(distinct.values())))


def rename(database: Database, collection_id: int, old: str, new: str) -> None:
    new = clean_name(new)
    with _curating(database, collection_id) as curator:
        key = curator.find(old)
        curator.require_visible(key)
        holder = curator.rules.concept_named(new)
        known = curator.exists(holder)
        if known and holder != key and stem(curator.name_of(holder)) == stem(new):
            raise ConflictError(
                f"There is a label {new!r} already.", "To join the two, use `labels merge`."
            )
        if new != curator.name_of(key):
            curator.add(Rule("rename", key, curator.name_of(key), new, new_name=not known))


def merge(database: Database, collection_id: int, names: Sequence[str], into: str) -> None:
    """Count several labels as one. Its detector follows at the next training."""
    into = clean_name(into)
    with _curating(database, collection_id) as curator:
        keys = list(dict.fromkeys(curator.find(name) for name in names))
        heir = curator.rules.concept_named(into)
        known = curator.exists(heir)
        into = curator.name_of(heir) if known else into
        for key in (heir, *keys):
            if curator.is_taught(key):
                name = curator.name_of(key)
                raise UserError(f"{name!r} was not learnt from labels, so it cannot be merged.")
            curator.require_visible(key)
        new_name = not known or heir in curator.rules.mere_names
        for key in keys:
            if key != heir:
                curator.add(Rule("merge", key, curator.name_of(key), into, heir, new_name))


def hide(database: Database, collection_id: int, names: Sequence[str]) -> None:
    """Leave labels out of `cl.labels` and of training, and retire their concepts."""
    with _curating(database, collection_id) as curator:
        for key in [curator.find(name) for name in names]:
            name = curator.name_of(key)
            if curator.is_taught(key):
                raise UserError(f"{name!r} is not a label.", "Delete it with `remove --concept`.")
            if key not in curator.rules.hidden:
                curator.add(Rule("hide", key, name))
            if concept := curator.concepts.get(key):
                concepts.retire(database, collection_id, [concept.concept_id])


def restore(database: Database, collection_id: int, names: Sequence[str]) -> None:
    """Undo the latest rename, merge or hiding that each name takes part in."""
    with _curating(database, collection_id) as curator:
        before = curator.rules
        for name in names:
            if before.without(name) is before:
                raise NotFoundError(
                    f"The label {name!r} is not hidden, merged or renamed.",
                    "`labels list` shows those that are.",
                )
            curator.rules = curator.rules.without(name)


def reapply(database: Database, collection_id: int) -> None:
    """Bring names, labels and judgements in line with the rules as they are."""
    with _curating(database, collection_id):
        pass


def remove_concept(
    database: Database, collection: CollectionRecord, name: str, yes: bool | None
) -> None:
    """Delete a concept that a person made, with its judgements."""
    with _curating(database, collection.collection_id) as curator:
        key = curator.find(name)
        if not curator.is_taught(key):
            raise UserError(
                f"{name!r} comes from labels, and would come back.", "Use `labels hide`."
            )
        confirm_loss(database, collection.collection_id, key, curator.name_of(key), yes)
        judgements.erase(database, collection.collection_id, key)
        concepts.delete(database, collection.collection_id, [curator.concepts.pop(key).concept_id])
        log = [rule for rule in curator.rules.log if stem(rule.subject) != key]
        curator.rules = curator.rules.with_log(log)
        curator.deleted = key


def confirm_loss(
    database: Database, collection_id: int, key: str, name: str, yes: bool | None
) -> None:
    """Unless `yes`, raise an error that names the judgements which would go with a concept.

    With `yes` None, only another collection's judgements are a reason to stop.
    """
    counts = {} if yes else judgements.counts(database, collection_id, key)
    spared = {collections.get(database, collection_id).name} if yes is None else set()
    if counts.keys() - spared:
        raise ConfirmationError(f"This deletes the judgements of {name!r}: {described(counts)}.")


def described(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} made in {name!r}" for name, count in counts.items())


def spell_out(database: Database, collection_id: int, current: Rules, in_use: list[str]) -> None:
    """Store what the rules make of each spelling, for the views."""
    heads = {label: current.concept_of(label) for label in {*in_use, *_spellings(current)}}
    targets = {
        label: None if head in current.hidden else current.names[head]
        for label, head in heads.items()
        if head in current.names
    }
    stored_rules.set_targets(database, collection_id, targets)


class _Curator:
    def __init__(self, database: Database, collection_id: int) -> None:
        self._database, self._collection_id = database, collection_id
        log = stored_rules.of_collection(database, collection_id)
        self.rules = self._before = rules.with_phrases(database, collection_id, log)
        self.concepts = concepts.states(database, collection_id)
        self.deleted: str | None = None

    @cached_property
    def _in_use(self) -> list[str]:
        return labels.in_use(self._database, self._collection_id)

    @cached_property
    def _stems_in_use(self) -> dict[str, str]:
        """A spelling of each."""
        asked = judgements.labels_asked_about(self._database, self._collection_id)
        return {stem(label): label for label in asked + sorted(self._in_use, reverse=True)}

    def exists(self, key: str) -> bool:
        return key in self.rules.names or self.is_taught(key) or key in self._stems_in_use

    def is_taught(self, key: str) -> bool:
        return key in self.concepts and self.concepts[key].kind not in concepts.LABEL_KINDS

    def name_of(self, key: str) -> str:
        return self.rules.names.get(key) or (
            self.concepts[key].name if key in self.concepts else self._stems_in_use.get(key, key)
        )

    def require_visible(self, key: str) -> None:
        if key in self.rules.hidden:
            raise ConflictError(
                f"The label {self.name_of(key)!r} is hidden.", "`labels restore` brings it back."
            )

    def find(self, name: str) -> str:
        """The stem that a name stands for. An unknown name gets the nearest ones as a hint."""
        if self.exists(key := self.rules.concept_named(name)):
            return key
        found = concepts.named(self._database, self._collection_id, name)
        for key, concept in self.concepts.items():
            if concept.concept_id == found.concept_id:
                return self.rules.head(key)
        raise UserError(f"{name!r} belongs to another collection.", "Name that with --collection.")

    def add(self, rule: Rule) -> None:
        self.rules = self.rules.with_log([*self.rules.log, rule])

    def save(self) -> None:
        """Store the rules, and bring names, labels and judgements in line with them."""
        database, collection_id, now = self._database, self._collection_id, self.rules
        # A stem that no rule mentions any more goes back to the name that it had before the first.
        first_names = {stem(rule.subject): rule.label for rule in reversed(self._before.log)}
        names = first_names | now.names
        names.pop(self.deleted or "", None)
        heads = {key: name for key, name in names.items() if now.head(key) == key}
        spelt = {stem(name): name for name in heads.values()}
        for name, count in Counter(map(stem, heads.values())).items():
            if count > 1:
                raise ConflictError(
                    f"Two concepts would be called {spelt[name]!r}.",
                    "Rename or restore the other first.",
                )
        stored_rules.replace(database, collection_id, now.log)
        spell_out(database, collection_id, now, self._in_use if now.log else [])
        concepts.reserve(database, collection_id, names)
        aliases = {a: now.concept_named(a) for a in _spellings(self._before) | _spellings(now)}
        ids = concepts.ids_of(database, collection_id, {*names, *aliases.values()})
        concepts.set_names(
            database,
            collection_id,
            {ids[key]: name for key, name in heads.items()},
            {alias: ids.get(key) for alias, key in aliases.items()},
        )
        categorising.assign(database, collection_id)
        judging.refresh(database, judgements.images_asked_about(database, collection_id))
        judging.follow_concepts(database, collection_id)
        collections.restamp(database, collection_id, "labels")


def _spellings(current: Rules) -> set[str]:
    return {spelling for name in current.mentioned() for spelling in spellings(name)}


@contextmanager
def _curating(database: Database, collection_id: int) -> Iterator[_Curator]:
    with collections.writing(database, *collections.targets_of(database, collection_id)):
        curator = _Curator(database, collection_id)
        yield curator
        curator.save()
