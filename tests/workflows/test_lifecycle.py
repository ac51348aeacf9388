"""Random sequences of ordinary days, against a plain model of who said what about which picture."""

import itertools
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import cl_service
from cl_service.progress import Progress
from tests.pets import look
from tests.shop import write_manifest

TAGS = ("cat", "dog", "lynx", "bird")
NAMES = (*TAGS, "pet", "beast", "big cat")
picks = st.integers(0, 999)


def pick(choices, number):
    return sorted(choices)[number % len(choices)]


def verdict_on(group, answers):
    """What a picture's answers, each (labels, verdict), say of a group of labels."""
    standing = [a for n, a in enumerate(answers) if a[0] not in [b[0] for b in answers[n + 1 :]]]
    # A yes to more than the group says nothing of it.
    bearing = [(labels, said) for labels, said in standing if labels <= group or not said]
    for n, (labels, said) in enumerate(bearing):
        if said and labels.difference(*(b for b, later in bearing[n + 1 :] if not later)):
            return True
    last = {label: said for labels, said in bearing for label in labels}
    return False if all(last.get(label) is False for label in group) else None


class Days(RuleBasedStateMachine):
    """A picture is a number, whose tag and vector never change. Files and names do."""

    def __init__(self, server, keyed):
        super().__init__()
        self.cleanup, self.keyed = ExitStack(), keyed
        self.root = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        url = self.cleanup.enter_context(server.database())
        self.service = self.cleanup.enter_context(cl_service.connect(url, progress=Progress()))
        self.numbers = itertools.count(1000)
        self.files = {f"{n}.jpg": n for n in range(32)}
        self.away = set()
        self.answers = []
        self.groups, self.hidden, self.undo = {tag: frozenset([tag]) for tag in TAGS}, set(), []
        self.folder = self.root / "first"
        self.photos, self.other = self.service.collection(), self.service.collection("other")
        self.ingest()
        self.photos.train(min_images=2)
        untagged = [{"sku": n} for n in range(500, 508)]
        manifest, vectors = write_manifest(self.root, untagged, self.vectors(range(500, 508)))
        self.other.ingest(manifest, embeddings=vectors)
        self.applied = False

    def teardown(self):
        self.cleanup.close()

    def vectors(self, pictures):
        return np.array([look(TAGS[picture % len(TAGS)], picture) for picture in pictures])

    def ingest(self):
        self.folder.mkdir(exist_ok=True)
        rows = [
            {"sku" if self.keyed else "note": name[:-4], "image": name, "tags": TAGS[n % len(TAGS)]}
            for name, n in self.files.items()
        ]
        manifest, vectors = write_manifest(self.folder, rows, self.vectors(self.files.values()))
        self.photos.ingest(manifest, embeddings=vectors)

    def shown(self):
        """Each image's collection and picture, by its stored vector alone."""
        known = [*self.files.values(), *self.away, *range(500, 508)]
        vectors = self.vectors(known)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        stored = self.service.sql(
            "SELECT image_id, collection, embedding::real[] FROM cl.embeddings"
        )
        return {i: (collection, known[(vectors @ v).argmax()]) for i, collection, v in stored}

    def visible(self):
        return set(self.groups) - self.hidden

    def curate(self, undo_name, groups, hidden=()):
        self.undo.append((undo_name, self.groups, self.hidden))
        self.groups, self.hidden = groups, self.hidden.union(hidden)

    @rule()
    def add(self):
        number = next(self.numbers)
        self.files[f"{number}.jpg"] = number
        self.ingest()

    @rule()
    def move_the_source(self):
        self.folder = Path(shutil.move(self.folder, self.root / str(next(self.numbers))))
        self.ingest()

    @rule(one=picks)
    def move_a_file(self, one):
        self.files[f"{next(self.numbers)}.jpg"] = self.files.pop(pick(self.files, one % 6))
        self.ingest()

    @rule(one=picks, other=picks)
    def swap(self, one, other):
        a, b = pick(self.files, one % 6), pick(self.files, other)
        self.files[a], self.files[b] = self.files[b], self.files[a]
        self.ingest()

    @rule(one=picks, returning=st.booleans())
    def replace(self, one, returning):
        name = pick(self.files, one % 6)
        new = pick(self.away, one) if returning and self.away else next(self.numbers)
        self.away = (self.away | {self.files[name]}) - {new}
        self.files[name] = new
        self.ingest()

    @precondition(lambda self: len(self.files) > 28)
    @rule(one=picks, forget=st.booleans())
    def remove(self, one, forget):
        self.away.add(self.files.pop(pick(self.files, one % 6)))
        self.ingest()
        self.photos.remove_images(missing=forget)

    @rule(
        said=st.lists(
            st.tuples(picks, picks, st.sampled_from([True, False, None])), min_size=3, max_size=8
        )
    )
    def judge(self, said):
        shown = self.shown()
        # Few pictures get all the attention, so that events meet.
        busy = {self.files[name] for name in sorted(self.files)[:6]} | (
            {500} if self.applied else set()
        )
        for one, which, verdict in said:
            image_id = pick([i for i in shown if shown[i][1] in busy], one)
            name = pick(self.visible(), which)
            self.service.collection(shown[image_id][0]).judge(name, {image_id: verdict})
            self.answers.append((shown[image_id][1], self.groups[name], verdict))

    @rule(which=picks, new=picks)
    def rename(self, which, new):
        old, new = pick(self.visible(), which), pick(set(NAMES) - set(self.groups), new)
        self.photos.rename_label(old, new)
        self.curate(new, {new if name == old else name: g for name, g in self.groups.items()})

    @precondition(lambda self: len(self.visible()) > 1)
    @rule(which=picks, into=picks)
    def merge(self, which, into):
        part = pick(self.visible(), which)
        into = pick(self.visible() - {part}, into)
        self.photos.merge_labels(part, into=into)
        rest = {name: group for name, group in self.groups.items() if name != part}
        self.curate(part, rest | {into: self.groups[into] | self.groups[part]})

    @precondition(lambda self: len(self.visible()) > 1)
    @rule(which=picks)
    def hide(self, which):
        name = pick(self.visible(), which)
        self.photos.hide_labels(name)
        self.curate(name, self.groups, [name])

    @precondition(lambda self: self.undo)
    @rule()
    def restore(self):
        name, self.groups, self.hidden = self.undo.pop()
        self.photos.restore_labels(name)

    @rule()
    def apply(self):
        (self.other.unapply if self.applied else self.other.apply)("default")
        self.applied = not self.applied

    @rule(force=st.booleans())
    def train(self, force):
        self.photos.train(force=force)

    @invariant()
    def the_database_agrees(self):
        shown, sql = self.shown(), self.service.sql
        expected = {
            (image_id, name): verdict
            for image_id, (_, picture) in shown.items()
            for name, group in self.groups.items()
            if (verdict := verdict_on(group, [a[1:] for a in self.answers if a[0] == picture]))
            is not None
        }
        assert {
            (i, c): p for i, c, p in sql("SELECT image_id, concept, present FROM cl.judgements")
        } == expected
        history = sql("SELECT labels, present FROM cl.judgement_history ORDER BY judgement_id")
        assert [(set(labels), said) for labels, said in history] == [a[1:] for a in self.answers]
        assert {row.concept for row in self.photos.concepts()} == self.visible()

        matches = set(sql("SELECT image_id, concept FROM cl.concept_matches"))
        for (image_id, name), verdict in expected.items():
            answers = name in self.visible() and (self.applied or shown[image_id][0] == "default")
            assert ((image_id, name) in matches) == (verdict and answers)

        there = sql(
            "SELECT image_id, path FROM cl.images WHERE collection = 'default' AND NOT missing"
        )
        assert sorted((path, shown[i][1]) for i, path in there) == sorted(
            (str(self.folder / name), picture) for name, picture in self.files.items()
        )
        labels = dict(sql("SELECT image_id, label FROM cl.labels"))
        names = {tag: name for name in self.visible() for tag in self.groups[name]}
        assert [labels.get(i) for i, _ in there] == [
            names.get(TAGS[shown[i][1] % len(TAGS)]) for i, _ in there
        ]


@pytest.mark.parametrize("keyed", [True, False], ids=["keys", "file names"])
def test_judgements_stay_with_their_pictures_and_meanings(server, keyed):
    run_state_machine_as_test(
        lambda: Days(server, keyed),
        settings=settings(
            max_examples=3,
            stateful_step_count=40,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
