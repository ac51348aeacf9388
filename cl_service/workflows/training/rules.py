"""What a collection's renames, merges and hidden labels add up to.

A concept goes by the stem of its first name for ever. Rules refer to those stems and change
nothing else, so leaving a rule out undoes it exactly.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from cl_service.sources.text.labels import stem
from cl_service.store.database import Database
from cl_service.store.ingest import lexicons
from cl_service.store.judging import rules as stored_rules
from cl_service.store.judging.rules import Rule
from cl_service.store.training import concepts

_LONGEST_RUN = 5


class Rules:
    def __init__(
        self, log: Sequence[Rule], concepts: Mapping[str, str] = {}, compounds: Collection[str] = ()
    ) -> None:
        """`concepts` has each concept's name by stem. `compounds` are stems that stay whole."""
        self.log = list(log)
        self._concepts, self._compounds = concepts, compounds
        self.names: dict[str, str] = {}
        """The name of each stem that a rule mentions."""
        self.hidden: set[str] = set()
        self.mere_names: set[str] = set()
        """The stems that merges made up, and that no label had."""
        self._parents: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
        for rule in log:
            self._apply(rule)
        self._merged = self._find_merged()
        self._carry_into_phrases()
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

    def _find_merged(self) -> dict[str, str]:
        """The head of each stem that a merge has joined with another label."""
        heads = {key: self.head(key) for key in self._parents}
        sizes = Counter(head for key, head in heads.items() if key not in self.mere_names)
        return {k: h for k, h in heads.items() if sizes[h] > 1 or h not in self.mere_names}

    def _carry_into_phrases(self) -> None:
        """Once `tee` is merged into `t-shirt`, `blue tee` is merged into `blue t-shirt`."""
        phrases = [
            (k, n) for k, n in self._concepts.items() if self._merged and k not in self.names
        ]
        for key, name in phrases:
            if " " not in name or stem(name) != key:  # The name may be that of an undone rule.
                continue
            parent, spelling = self._reworded(name)
            if parent != key and self.head(parent) != key:
                self._parents[key], self.names[key] = parent, name
                self.names.setdefault(parent, self._concepts.get(parent, spelling))
                if any(word in parent for word in self.mere_names):
                    self.mere_names.add(parent)

    def _reworded(self, label: str) -> tuple[str, str]:
        """A phrase's stem and spelling, with its merged words replaced."""
        words, keys, spelt = label.split(), [], []
        while words:
            # The longest run that is merged, or is a compound: `hot dog` has no dog.
            for length in range(min(len(words), _LONGEST_RUN), 0, -1):
                run = " ".join(words[:length])
                if stem(run) in self._merged or stem(run) in self._compounds:
                    break
            head = self._merged.get(stem(run))
            keys.append(head or run)
            spelt.append(self.names[head] if head else run)
            del words[:length]
        return stem(" ".join(keys)), " ".join(spelt)

    def spelling(self, label: str) -> str:
        """The label with its merged words replaced."""
        return self._reworded(label)[1] if self._merged else label

    def with_log(self, log: Sequence[Rule]) -> "Rules":
        return Rules(log, self._concepts, self._compounds)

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
        if key in self.names or key in self._aliases:
            return self.head(key if key in self.names else self._aliases[key])
        # Whoever hid `peter` and `england` does not want `peter england`.
        words = [self.head(stem(word)) for word in label.split()] if key in self._compounds else []
        if words and self.hidden.issuperset(words):
            return words[0]
        return self.head(self._reworded(label)[0]) if self._merged else key

    def concept_named(self, name: str) -> str:
        """The stem of the concept that a person means. Today's names come before former ones."""
        return self._named.get(stem(name)) or self.concept_of(name)

    def mentioned(self) -> set[str]:
        """Every name that the rules have a bearing on."""
        return {
            *self.names.values(),
            *(n for rule in self.log for n in (rule.label, rule.target) if n),
        }

    def without(self, name: str) -> "Rules":
        """The rules less the latest that this name, old or new, takes part in."""
        key, concept = stem(name), self.concept_named(name)
        for place, rule in reversed(list(enumerate(self.log))):
            subject = stem(rule.subject)
            if rule.target is None and subject == concept:
                return self.with_log(
                    [r for r in self.log if r.target or stem(r.subject) != concept]
                )
            if rule.target is None or key not in (subject, stem(rule.label), stem(rule.target)):
                continue
            if rule.parent is None:  # Later renames built on this one.
                later = (_unrenamed(r, subject, rule.label) for r in self.log[place:])
                return self.with_log([*self.log[:place], *filter(None, later)])
            if key in (subject, stem(rule.label)):
                undone = [r for r in self.log if r.parent and stem(r.subject) == subject]
            else:
                undone = [r for r in self.log if r.parent == rule.parent]
            return self.with_log([r for r in self.log if r not in undone])
        return self


def _unrenamed(rule: Rule, key: str, name: str) -> Rule | None:
    """The rule as it would be, had the concept with this stem kept its name."""
    if stem(rule.subject) == key:
        return None if rule.action == "rename" else replace(rule, label=name)
    return replace(rule, target=name) if rule.parent and stem(rule.parent) == key else rule


def load(database: Database, collection_id: int) -> Rules:
    log = stored_rules.of_collection(database, collection_id)
    return with_phrases(database, collection_id, log) if log else Rules(log)


def with_phrases(database: Database, collection_id: int, log: Sequence[Rule]) -> Rules:
    """Rules that know the collection's phrases, which merges and hidden labels carry into."""
    lexicon = lexicons.get(database, collection_id)
    names = concepts.learnt_names(database, collection_id)
    return Rules(log, names, lexicon.compounds if lexicon else ())
