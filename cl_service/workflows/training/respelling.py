"""Bringing a collection from an earlier release to today's stems, which join more spellings."""

from collections import defaultdict

from cl_service.sources.text.labels import stem
from cl_service.store import collections
from cl_service.store.database import Database
from cl_service.store.judging import judgements
from cl_service.store.judging import rules as stored_rules
from cl_service.store.training import concepts, stems
from cl_service.workflows.training import curation


def respell(database: Database, collection_id: int) -> None:
    """Concepts that now share a stem become one, with all their names and judgements."""
    with collections.writing(database, *collections.targets_of(database, collection_id)):
        if not stems.take_outdated(database, collection_id):
            return
        states = concepts.states(database, collection_id)
        groups: dict[str, list[concepts.State]] = defaultdict(list)
        for state in sorted(states.values(), key=_precedence):
            groups[stem(state.stem)].append(state)
        for heir, *others in groups.values():
            for other in others:
                stems.hand_over(database, other.concept_id, heir.concept_id)
            if others:
                concepts.delete(database, collection_id, [other.concept_id for other in others])
        old = {*states, *judgements.labels_asked_about(database, collection_id)}
        stems.replace(database, collection_id, {key: stem(key) for key in old if stem(key) != key})

        # Whoever hid `tshirt` and kept `t-shirt` did not mean to lose both.
        active = {key for key, (heir, *_) in groups.items() if heir.active}
        log = stored_rules.of_collection(database, collection_id)
        kept = [rule for rule in log if rule.target or stem(rule.subject) not in active]
        stored_rules.replace(database, collection_id, kept)
        curation.reapply(database, collection_id)


def _precedence(state: concepts.State) -> tuple[bool, bool, int, int]:
    """A concept in use comes first, then one that a person made, then the larger."""
    return not state.active, state.kind in concepts.LABEL_KINDS, -state.positives, state.concept_id
