"""Finding concepts inside images: a collection's, whose boxes are stored, and other files."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING

from cl_service.errors import UserError
from cl_service.progress import Advance, Progress
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Rows
from cl_service.store.jobs.jobs import JobRequest
from cl_service.store.training import concepts, detections
from cl_service.store.training.concepts import Detectors
from cl_service.store.training.detections import WaitingImage
from cl_service.vision.files import FileReader
from cl_service.vision.unreadable import UnreadableImage
from cl_service.workflows import encoders
from cl_service.workflows.jobs import crashes, running
from cl_service.workflows.jobs.steps import Job, Payload, Step

if TYPE_CHECKING:
    from cl_service.arrays import Floats
    from cl_service.vision.decoding import Picture
    from cl_service.vision.detection import Box

# A concept less likely than this is not looked for, which spares most images the encoder.
MIN_PROBABILITY = 0.05
# Pictures need no more pixels than this on their shorter side.
_SIDE = 448
_IMAGES_PER_TASK = {"patches": 16, "paper": 1}


def prepare(
    database: Database,
    collection: CollectionRecord,
    names: Sequence[str],
    route: str,
    files: FileReader,
    progress: Progress,
) -> "Search":
    """A search for the named concepts, or else for all visual ones."""
    if route not in _IMAGES_PER_TASK:
        raise UserError(f"There is no route {route!r}. Choose {' or '.join(_IMAGES_PER_TASK)}.")
    ids = [concepts.named(database, collection.collection_id, name).concept_id for name in names]
    if not (ids := ids or detections.visual_concepts(database, collection.collection_id)):
        raise UserError(
            f"The collection {collection.name!r} has no visual concepts to look for.",
            "Train it, or apply another collection's concepts.",
        )
    options = {"search": {"concept_ids": sorted(set(ids)), "route": route}, **asdict(files)}
    return Search(Job(database, collection.collection_id, options, progress))


class Search:
    """A search of one collection's concepts, as described by a job's options."""

    def __init__(self, job: Job) -> None:
        self.job, self.database, self.collection = job, job.database, job.collection
        self.concept_ids: list[int] = job.options["search"]["concept_ids"]
        self.route: str = job.options["search"]["route"]
        # Whether the whole image's score decides where to look. The paper has only its crops.
        self._gated = self.route != "paper"

    def start_job(self, image_ids: list[int] | None, detach: bool = False) -> int:
        options = self.job.options | {"image_ids": image_ids}
        request = JobRequest(self.job.collection_id, "detect", ["detect"], options)
        return running.carry_out(self.database, request, self.job.progress, detach)

    def in_collection(self, image_ids: list[int] | None, floor: float, k: int | None) -> Rows:
        """The stored boxes of these images or of all, after searching those that need it."""
        if image_ids is None or len(image_ids) > _IMAGES_PER_TASK[self.route]:
            self.start_job(image_ids)
        else:  # A few images are done here, so that they wait for no worker and no other job.
            with self.job.progress.bar(DETECT.title, len(image_ids), DETECT.unit) as advance:
                self.store_boxes(image_ids, advance)
        if left := self.waiting(image_ids):
            self._explain_skipped(left, fatal=len(left) == len(image_ids or ()))
        name = self.collection.name
        return detections.found(
            self.database, name, image_ids, self.concept_ids, self.route, floor, k
        )

    def in_file(self, key: str, data: bytes) -> Rows:
        """The boxes in a file from outside the collection, reported under `key`, the best first."""
        from scipy.special import expit

        from cl_service.vision.decoding import decode

        picture, wanted = decode(data, _SIDE), self._detectors(self.concept_ids)
        chances = [1.0] * len(wanted)
        if self._gated:
            embedding = encoders.embed_file(self.collection, data)
            chances = expit(_responses(wanted, embedding[None])[0]).tolist()
        likely = [n for n, chance in enumerate(chances) if chance >= MIN_PROBABILITY]
        found = self._find(picture, [wanted[n] for n in likely])
        rows = [
            (key, wanted[n].name, chances[n] * box.score, *box[1:], None)
            for n, boxes in zip(likely, found, strict=True)
            for box in boxes
        ]
        return Rows(detections.COLUMNS, sorted(rows, key=lambda row: -row[2]))

    def waiting(self, image_ids: list[int] | None) -> list[WaitingImage]:
        floor = MIN_PROBABILITY if self._gated else 0
        return detections.waiting(
            self.database, self.job.collection_id, image_ids, self.concept_ids, self.route, floor
        )

    def store_boxes(self, image_ids: list[int], advance: Advance) -> None:
        """Search those of the images that need it. Unreadable files are skipped."""
        waiting = self.waiting(image_ids)
        advance(len(image_ids) - len(waiting))
        # Read after the versions: if a concept is learnt again in between, its boxes are dropped.
        needed = sorted({concept_id for image in waiting for concept_id in image.concept_ids})
        known = {concept.concept_id: concept for concept in self._detectors(needed)}
        with crashes.guard(self.job, {i.image_id: i.path for i in waiting}, _SIDE) as crashing:
            for image in waiting:
                if image.image_id not in crashing:
                    with suppress(UnreadableImage):
                        self._store(image, known)
                advance(1)

    def _store(self, image: WaitingImage, known: dict[int, Detectors]) -> None:
        picture = read_picture(image.path, self.job.files)
        chances = image.probabilities if self._gated else [1.0] * len(image.concept_ids)
        listed = zip(image.concept_ids, image.versions, chances, strict=True)
        wanted = [entry for entry in listed if entry[0] in known]
        found = self._find(picture, [known[entry[0]] for entry in wanted])
        searches = [
            {"concept_id": concept_id, "version": version, "probability": chance}
            | {"boxes": [box._asdict() for box in boxes]}
            for (concept_id, version, chance), boxes in zip(wanted, found, strict=True)
        ]
        with collections.writing(self.database, self.job.collection_id):
            detections.put(self.database, image, self.route, searches)
            detections.record_size(self.database, image.image_id, picture.width, picture.height)

    def _explain_skipped(self, left: list[WaitingImage], fatal: bool) -> None:
        """Read the first skipped file again, since its error may have arisen on a worker."""
        first = left[0]
        try:
            with crashes.guard(self.job, {first.image_id: first.path}, _SIDE) as crashing:
                if crashing:
                    raise UnreadableImage(crashes.REASON)
                read_picture(first.path, self.job.files)
        except UnreadableImage as error:
            named = error.about(f"The file of {first.key!r} cannot be read.")
            if fatal:
                raise named from None
            self.job.progress.note(f"{len(left):,} of the images were not searched. {named}")

    def _find(self, picture: "Picture", wanted: list[Detectors]) -> list[list["Box"]]:
        from cl_service.vision.detection import find_by_crops, find_by_patches

        if not wanted:
            return []
        find = find_by_patches if self._gated else find_by_crops
        found = find(encoders.load(self.collection), picture, functools.partial(_responses, wanted))
        return [[box for box in boxes if box.score >= MIN_PROBABILITY] for boxes in found]

    def _detectors(self, concept_ids: list[int]) -> list[Detectors]:
        return [
            concept
            for source in collections.sources_of(self.database, self.job.collection_id)
            for concept in concepts.detectors(self.database, source.collection_id, concept_ids)
        ]


def read_picture(location: str | None, files: FileReader) -> "Picture":
    from cl_service.vision.decoding import decode

    if not location:
        raise UnreadableImage("The image has an embedding but no file.")
    return decode(files.read(location), _SIDE)


def _responses(wanted: list[Detectors], embeddings: "Floats") -> "Floats":
    from cl_service.learning.scoring import responses

    return responses(embeddings, [c.weights for c in wanted], [c.biases for c in wanted])


def _plan(job: Job) -> Iterator[tuple[Payload, int]]:
    search = Search(job)
    ids = [image.image_id for image in search.waiting(job.options["image_ids"])]
    length = _IMAGES_PER_TASK[search.route]
    for start in range(0, len(ids), length):
        task = ids[start : start + length]
        yield {"image_ids": task}, len(task)


def _run(job: Job, payload: Payload, advance: Advance) -> None:
    Search(job).store_boxes(payload["image_ids"], advance)


DETECT = Step("detect", "Finding boxes", "images", "gpu", _plan, _run)
