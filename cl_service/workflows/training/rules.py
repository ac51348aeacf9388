"""What a collection's renames, merges and hidden labels add up to.

A concept goes by the stem of its first name for ever. Rules refer to those stems and change
nothing else, so leaving a rule out undoes it exactly.
"""

from collections import defaultdict
from collections.abc import Sequence

from cl_service.sources.text.labels import stem
from cl_service.store.database import Database
from cl_service.store.judging import rules as stored_rules
from cl_service.store.judging.rules import Rule


class Rules:
    def __init__(self, log: Sequence[Rule]) -> None:
        self.log = list(log)
        self.names: dict[str, str] = {}
        """The name of each stem that a rule mentions."""
        self.hidden: set[str] = set()
        self.mere_names: set[str] = set()
        """The stems that merges made up, and that no label had."""
        self._parents: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
        for rule in log:
            self._apply(rule)
        self._members: dict[str, set[str]] = defaultdict(set)
        for key in self.names.keys() - self.mere_names:
            self._members[self.head(key)].add(key)
        self._named = {stem(name): k for k, name in self.names.items() if self.head(k) == k}

    def _apply(self, rule: Rule) -> None:
        subject = stem(rule.subject)
        self.names.setdefault(subject, rule.label)
        if rule.target is None:
            self.hidden.add(subject)
        elif rule.parent is None or (parent := stem(rule.parent)) == subject:
            self.names[subject] = rule.target
            if rule.new_name:
                self._aliases[stem(rule.target)] = subject
        elif self.head(parent) != subject:
            self._parents[subject] = parent
            self.names.setdefault(parent, rule.target)
            if rule.new_name:
                self.mere_names.add(parent)

    def head(self, key: str) -> str:
        """The concept that this stem has been merged into, or else itself."""
        while key in self._parents:
            key = self._parents[key]
        return key

    def members(self, head: str) -> set[str]:
        """The stems that a concept stands for."""
        return self._members.get(head) or {head}

    def concept_of(self, label: str) -> str:
        """The stem of the concept that an image's label counts for."""
        key = stem(label)
        return self.head(key if key in self.names else self._aliases.get(key, key))

    def concept_named(self, name: str) -> str:
        """The stem of the concept that a person means. Today's names come before former ones."""
        return self._named.get(stem(name)) or self.concept_of(name)

    def mentioned(self) -> set[str]:
        """Every name that the rules have a bearing on."""
        return {*self.names, *(n for rule in self.log for n in (rule.label, rule.target) if n)}

    def without(self, name: str) -> "Rules":
        """The rules less the latest that this name, old or new, takes part in."""
        key, concept = stem(name), self.concept_named(name)
        for place, rule in reversed(list(enumerate(self.log))):
            subject = stem(rule.subject)
            if rule.target is None and subject == concept:
                return Rules([r for r in self.log if r.target or stem(r.subject) != concept])
            if rule.target is None or key not in (subject, stem(rule.label), stem(rule.target)):
                continue
            if rule.parent is None:  # Later renames built on this one.
                renames = (r for r in self.log[place:] if r.action == "rename")
                undone = [r for r in renames if stem(r.subject) == subject]
            elif key in (subject, stem(rule.label)):
                undone = [r for r in self.log if r.parent and stem(r.subject) == subject]
            else:
                undone = [r for r in self.log if r.parent == rule.parent]
            return Rules([r for r in self.log if r not in undone])
        return self


def load(database: Database, collection_id: int) -> Rules:
    return Rules(stored_rules.of_collection(database, collection_id))
