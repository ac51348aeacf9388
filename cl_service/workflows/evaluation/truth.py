"""Known truth about a collection's images, matched to them by key or by file name."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from scipy.sparse import csc_array

from cl_service.arrays import Ints
from cl_service.errors import NotFoundError, UserError
from cl_service.progress import Progress
from cl_service.sources.text.labels import stem
from cl_service.sources.truth.classes import TrueClasses, read_classes
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Record, Rows
from cl_service.store.training import concepts, detections, selections
from cl_service.store.training.concepts import Detectors
from cl_service.workflows.training.curation import clean_name

MEAN = "(mean)"
ONLY_EXAMPLES = "Only the examples given to `select` show these classes. Evaluate on other images."
# A table, or each key's class or classes.
ClassesLike: TypeAlias = str | os.PathLike[str] | Mapping[str, str | Iterable[str]]


@dataclass(frozen=True)
class ImageTruth:
    title: str
    """What the classes are classes of: the name of their column."""
    image_ids: Ints
    """(n,) ascending."""
    classes: list[str]
    shown: csc_array
    """(n, K) bool."""


def read_image_truth(
    database: Database,
    collection: CollectionRecord,
    source: ClassesLike,
    column: str | None,
    progress: Progress,
    skip_blank: bool = False,
) -> ImageTruth:
    """A key stands for all its images. Classes that differ only in case or number are one.

    A blank cell means no class at all, or with `skip_blank` that nothing is known.
    """
    if isinstance(source, Mapping):
        blank = {str(key) for key, value in source.items() if value is None or value == ""}
        listed = {str(k): [v] if isinstance(v, str) else v for k, v in source.items()}
        named = {k: set() if k in blank else {*map(clean_name, v)} for k, v in listed.items()}
        given = TrueClasses(column or "class", named, blank)
    else:
        given = read_classes(Path(source), column)
    for key in given.blank if skip_blank else ():
        del given.classes[key]
    by_key, by_name = defaultdict(list), {}
    for record in detections.embedded_images(database, collection.collection_id, [*given.classes]):
        by_key[record.key].append(record)
    if len(by_key) < len(given.classes):
        by_name = images_by_name(detections.embedded_images(database, collection.collection_id))

    found: dict[int, set[str]] = defaultdict(set)
    strangers = 0
    for name, classes in given.classes.items():
        images = by_key.get(name) or [*filter(None, map(by_name.get, file_spellings(name)))][:1]
        strangers += not images
        for image in images:
            found[image.image_id] |= classes
    check_coverage(len(found), strangers, "The truth", collection, progress)

    stems = {name: stem(name) for name in sorted(set().union(*found.values()))}
    names = {key: name for name, key in reversed(stems.items())}
    column_of = {key: number for number, key in enumerate(sorted(names))}
    image_ids = sorted(found)
    pairs = [(row, column_of[stems[n]]) for row, id_ in enumerate(image_ids) for n in found[id_]]
    entries = tuple(np.array(pairs, int).reshape(-1, 2).T)
    shown = csc_array((np.ones(len(pairs), bool), entries), shape=(len(found), len(names)))
    return ImageTruth(given.column, np.array(image_ids), [names[key] for key in column_of], shown)


def check_coverage(
    found: int, strangers: int, what: str, collection: CollectionRecord, progress: Progress
) -> None:
    if not found:
        raise UserError(
            f"{what} names no embedded image of the collection {collection.name!r}. "
            "Images are matched by key or by file name; ingest them first."
        )
    if strangers:
        progress.note(f"{strangers:,} of the annotated images are not in the collection.")


def file_spellings(name: str) -> list[str]:
    file = name.replace("\\", "/").rpartition("/")[2]
    return [name, file, file.rpartition(".")[0] or file]


def images_by_name(records: Rows) -> dict[str, Record | None]:
    """By key, and else by path, file name or stem. A file name that several share leads to none."""
    by_name: dict[str, Record | None] = {}
    for image in records:
        for name in set(file_spellings(image.path)) if image.path else ():
            by_name[name] = None if name in by_name else image
    return by_name | {image.key: image for image in reversed(records)}


def concepts_for(
    database: Database,
    collection: CollectionRecord,
    classes: Iterable[str],
    names: Sequence[str],
    progress: Progress,
) -> dict[str, Detectors | None]:
    """The classes to evaluate, with their concepts: those in `names`, else all that have one."""
    classes = list(classes)
    found: dict[str, Detectors] = {}
    for name in {*classes, *names}:
        with suppress(NotFoundError):
            found[name] = concepts.named(database, collection.collection_id, name)

    def identity(name: str) -> int | str:  # A class may be asked for by any spelling.
        return found[name].concept_id if name in found else stem(name)

    asked = set(map(identity, names or found))
    chosen = {name: found.get(name) for name in classes if identity(name) in asked}
    if not any(chosen.values()):
        raise UserError(
            f"None of the classes to evaluate is both in the truth and a concept in "
            f"{collection.name!r}. Check the names, and train or apply concepts first."
        )
    if not names and (unknown := len(classes) - len(chosen)):
        progress.note(f"{unknown:,} of the classes have no concept, and are left out.")
    true = set(map(identity, chosen))
    if absent := [name for name in names if identity(name) not in true]:
        progress.note(f"Left out, since the truth has none: {', '.join(absent)}.")
    return chosen


def unseen_images(
    database: Database,
    image_ids: Iterable[int],
    scorers: Mapping[str, Detectors | None],
    progress: Progress,
) -> list[int]:
    """The images on which none of these concepts was selected."""
    used = selections.examples(database, [c.concept_id for c in scorers.values() if c])
    listed = list(map(int, image_ids))
    fresh = [image_id for image_id in listed if image_id not in used]
    if not fresh:
        raise UserError(ONLY_EXAMPLES)
    if left_out := len(listed) - len(fresh):
        progress.note(f"{left_out:,} images were examples for `select`, and are left out.")
    return fresh
