"""Detected boxes against true ones: evaluating concepts, and choosing detectors by their boxes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit

from cl_service.arrays import Floats
from cl_service.errors import UserError
from cl_service.learning.boxes import FoundBoxes, TrueBoxes, average_precision, correct_localisation
from cl_service.progress import Progress
from cl_service.sources.truth.boxes import TrueBox, read_boxes
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Record, Rows
from cl_service.store.ingest import images
from cl_service.store.training import detections
from cl_service.store.vectors import embeddings
from cl_service.vision.files import FileReader
from cl_service.vision.unreadable import UnreadableImage
from cl_service.workflows import encoders
from cl_service.workflows.detection import searching
from cl_service.workflows.evaluation.truth import (
    MEAN,
    ONLY_EXAMPLES,
    check_coverage,
    concepts_for,
    file_spellings,
    images_by_name,
    unseen_images,
)


@dataclass(frozen=True)
class Truth:
    image_ids: list[int]
    """Every annotated image of the collection, those without a box too."""
    boxes: dict[str, TrueBoxes]
    """By class, for the classes with a box that counts. Their `images` are image ids."""


def read_truth(
    database: Database,
    collection: CollectionRecord,
    path: Path,
    progress: Progress,
    files: FileReader,
    min_area: float = 0,
) -> Truth:
    """The boxes of a file. Those under `min_area`, a share of their picture, are difficult."""
    annotations = read_boxes(path)
    by_name = images_by_name(detections.embedded_images(database, collection.collection_id))
    image_ids: set[int] = set()
    by_class: dict[str, list[tuple[int, tuple[float, ...], bool, bool]]] = defaultdict(list)
    for names, boxes in annotations.items():
        spellings = [spelling for name in names for spelling in file_spellings(name)]
        if image := next(filter(None, map(by_name.get, spellings)), None):
            image_ids.add(image.image_id)
            least = min_area and min_area * _pixels(image, files)
            for box in boxes:
                difficult = box.difficult or _area(box) < least
                by_class[box.name].append((image.image_id, box.corners, difficult, box.crowd))
    check_coverage(
        len(image_ids), len(annotations) - len(image_ids), path.name, collection, progress
    )
    found = {
        name: TrueBoxes(*map(np.array, zip(*rows, strict=True))) for name, rows in by_class.items()
    }
    return Truth(sorted(image_ids), {n: b for n, b in sorted(found.items()) if b.counted.any()})


def evaluate(
    database: Database,
    collection: CollectionRecord,
    truth: Truth,
    names: Sequence[str],
    route: str,
    files: FileReader,
    progress: Progress,
) -> Rows:
    """AP50 and CorLoc of the classes in `names`, or of all that have a concept, and their mean.

    A class that is named but has no concept scores 0.
    """
    scorers = concepts_for(database, collection, truth.boxes, names, progress)
    truth = _within(truth, unseen_images(database, truth.image_ids, scorers, progress))
    concept_ids = {name: concept.concept_id for name, concept in scorers.items() if concept}
    classes = [name for name in scorers if name in truth.boxes]
    if not (known := [name for name in classes if name in concept_ids]):
        raise UserError(ONLY_EXAMPLES)
    search = searching.prepare(database, collection, known, route, files, progress)
    found: dict[int | None, list[tuple[float, ...]]] = defaultdict(list)
    for row in search.in_collection(truth.image_ids, 0, None):
        found[row.concept_id].append((row.image_id, row.score, row.x1, row.y1, row.x2, row.y2))
    rows = []
    for name in classes:
        boxes, true = _found_boxes(found[concept_ids.get(name)]), truth.boxes[name]
        figures = average_precision(boxes, true), correct_localisation(boxes, true)
        rows.append((name, int(true.counted.sum()), *figures))
    means = np.mean([row[2:] for row in rows], axis=0).tolist()
    total = (MEAN, sum(row[1] for row in rows), *means)
    return Rows(("concept", "boxes", "ap50", "corloc"), [*rows, total])


def candidate_precisions(
    database: Database,
    collection: CollectionRecord,
    truth: Truth,
    weights: Sequence[Floats],
    biases: Sequence[Floats],
    progress: Progress,
    files: FileReader,
) -> Floats:
    """AP50 (classes, candidates) of each candidate's (M, d) weights and (M,) biases.

    Each image takes one pass of the encoder, however many candidates there are.
    """
    from cl_service.learning.scoring import responses
    from cl_service.vision.detection import find_by_patches

    def score(vectors: Floats) -> Floats:
        return responses(vectors, weights, biases)

    found: list[list[tuple[float, ...]]] = [[] for _ in weights]
    with progress.bar("Trying detectors", len(truth.image_ids), "images") as advance:
        for image_id, vector in embeddings.of_images(database, truth.image_ids).items():
            picture = searching.read_picture(images.location(database, image_id), files)
            boxes = find_by_patches(encoders.load(collection), picture, score)
            for rows, own, chance in zip(found, boxes, expit(score(vector[None])[0]), strict=True):
                rows += [(image_id, chance * box.score, *box[1:]) for box in own]
            advance(1)
    candidates = list(map(_found_boxes, found))
    return np.array(
        [[average_precision(boxes, true) for boxes in candidates] for true in truth.boxes.values()]
    )


def _found_boxes(rows: list[tuple[float, ...]]) -> FoundBoxes:
    """From rows of image id, score and corners."""
    table = np.array(rows, float).reshape(-1, 6)
    return FoundBoxes(table[:, 0].astype(int), table[:, 2:], table[:, 1])


def _within(truth: Truth, image_ids: list[int]) -> Truth:
    boxes = {
        name: TrueBoxes(*(field[np.isin(own.images, image_ids)] for field in vars(own).values()))
        for name, own in truth.boxes.items()
    }
    return Truth(image_ids, {name: own for name, own in boxes.items() if own.counted.any()})


def _area(box: TrueBox) -> float:
    x1, y1, x2, y2 = box.corners
    return (x2 - x1) * (y2 - y1)


def _pixels(image: Record, files: FileReader) -> int:
    try:
        sized = image if image.width else searching.read_picture(image.path, files)
    except UnreadableImage as error:
        raise error.about(f"The file of {image.key!r} cannot be read.") from None
    return int(sized.width * sized.height)
