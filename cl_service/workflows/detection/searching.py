"""Finding concepts inside images: a collection's, whose boxes are stored, and other files."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from cl_service.errors import UserError
from cl_service.progress import Advance, Progress
from cl_service.store import collections
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database, Rows
from cl_service.store.jobs.jobs import JobRequest
from cl_service.store.training import concepts, detections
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

_IMAGES_PER_TASK = {"patches": 16, "paper": 1}


@dataclass(frozen=True)
class Search:
    """What to look for, and how."""

    concept_ids: list[int]
    route: str
    files: FileReader

    @property
    def gated(self) -> bool:
        """Whether the whole image's score decides where to look. The paper has only its crops."""
        return self.route != "paper"


def prepare(
    database: Database,
    collection: CollectionRecord,
    names: Sequence[str],
    route: str,
    files: FileReader,
) -> Search:
    """A search for the named concepts, or else for all visual ones."""
    if route not in _IMAGES_PER_TASK:
        raise UserError(f"There is no route {route!r}. Choose {' or '.join(_IMAGES_PER_TASK)}.")
    ids = [concepts.named(database, collection.collection_id, name).concept_id for name in names]
    if not (ids := ids or detections.visual_concepts(database, collection.collection_id)):
        raise UserError(
            f"The collection {collection.name!r} has no visual concepts to look for.",
            "Train it, or apply another collection's concepts.",
        )
    return Search(sorted(set(ids)), route, files)


def search_collection(
    database: Database,
    collection: CollectionRecord,
    search: Search,
    image_ids: list[int] | None,
    progress: Progress,
) -> None:
    """Store the boxes that these images, or all, still lack. Unreadable files are skipped."""
    request = _request(collection, search, image_ids)
    job = Job(database, collection.collection_id, request.options, progress)
    if image_ids is None or len(image_ids) > _IMAGES_PER_TASK[search.route]:
        running.carry_out(database, request, progress)
    else:
        # A few images are done here, so that they wait neither for a worker nor for another job.
        with progress.bar(DETECT.title, len(image_ids), DETECT.unit) as advance:
            _run(job, {"image_ids": image_ids}, advance)
    if left := _waiting(job, image_ids):
        try:
            with _guard(job, left[:1]) as crashing:
                if crashing:
                    raise UnreadableImage(crashes.REASON)
                read_picture(left[0].path, search.files)
        except UnreadableImage as error:
            reason = f"The file of {left[0].key!r} cannot be read. {error.cause}"
            if image_ids and len(left) == len(image_ids):
                raise type(error)(reason, error.remedy) from None
            progress.note(
                f"{len(left):,} of the images were not searched. {reason} {error.remedy}".strip()
            )


def leave_to_workers(
    database: Database, collection: CollectionRecord, search: Search, progress: Progress
) -> int:
    """Have the workers search the whole collection. Returns the job's id at once."""
    return running.carry_out(database, _request(collection, search, None), progress, detach=True)


def search_file(
    database: Database, collection: CollectionRecord, search: Search, key: str, data: bytes
) -> Rows:
    """The boxes in a file from outside the collection, reported under `key`, the best first."""
    from scipy.special import expit

    from cl_service.vision.decoding import decode
    from cl_service.vision.detection import MIN_SIDE

    picture = decode(data, MIN_SIDE)
    wanted = _detectors(database, collection, search.concept_ids)
    probabilities = [1.0] * len(wanted)
    if search.gated:
        embedding = encoders.embed_file(collection, data)
        probabilities = expit(_responses(wanted, embedding[None])[0]).tolist()
    likely = [
        pair for pair in zip(wanted, probabilities, strict=True) if pair[1] >= MIN_PROBABILITY
    ]
    found = _find(collection, search, picture, [concept for concept, _ in likely])
    rows = [
        (key, concept.name, probability * box.score, *box[1:], None)
        for (concept, probability), boxes in zip(likely, found, strict=True)
        for box in boxes
    ]
    return Rows(detections.COLUMNS, sorted(rows, key=lambda row: -row[2]))


def read_picture(location: str | None, files: FileReader) -> "Picture":
    from cl_service.vision.decoding import decode
    from cl_service.vision.detection import MIN_SIDE

    if not location:
        raise UnreadableImage("The image has an embedding but no file.")
    return decode(files.read(location), MIN_SIDE)


def _request(
    collection: CollectionRecord, search: Search, image_ids: list[int] | None
) -> JobRequest:
    wanted = {"concept_ids": search.concept_ids, "route": search.route}
    options = {"search": wanted, "image_ids": image_ids, **asdict(search.files)}
    return JobRequest(collection.collection_id, "detect", ["detect"], options)


def _waiting(job: Job, image_ids: list[int] | None) -> list[WaitingImage]:
    search = Search(**job.options["search"], files=job.files)
    floor = MIN_PROBABILITY if search.gated else 0
    return detections.waiting(
        job.database, job.collection_id, image_ids, search.concept_ids, search.route, floor
    )


def _plan(job: Job) -> Iterator[tuple[Payload, int]]:
    ids = [image.image_id for image in _waiting(job, job.options["image_ids"])]
    length = _IMAGES_PER_TASK[job.options["search"]["route"]]
    for start in range(0, len(ids), length):
        task = ids[start : start + length]
        yield {"image_ids": task}, len(task)


def _run(job: Job, payload: Payload, advance: Advance) -> None:
    search, collection = Search(**job.options["search"], files=job.files), job.collection
    waiting = _waiting(job, payload["image_ids"])
    advance(len(payload["image_ids"]) - len(waiting))
    # Read after the versions: if a concept is learnt again in between, its boxes are not stored.
    needed = sorted({concept_id for image in waiting for concept_id in image.concept_ids})
    known = {c.concept_id: c for c in _detectors(job.database, collection, needed)}
    with _guard(job, waiting) as crashing:
        for image in waiting:
            if image.image_id not in crashing:
                with suppress(UnreadableImage):
                    _search_image(job, search, image, known)
            advance(1)


def _guard(job: Job, waiting: Sequence[WaitingImage]) -> AbstractContextManager[set[int]]:
    from cl_service.vision.detection import MIN_SIDE

    return crashes.guard(job, {image.image_id: image.path for image in waiting}, MIN_SIDE)


def _search_image(
    job: Job, search: Search, image: WaitingImage, known: dict[int, concepts.Detectors]
) -> None:
    picture = read_picture(image.path, search.files)
    pairs = zip(image.concept_ids, image.versions, image.probabilities, strict=True)
    wanted = [pair for pair in pairs if pair[0] in known]
    found = _find(job.collection, search, picture, [known[pair[0]] for pair in wanted])
    searches = [
        {
            "concept_id": concept_id,
            "version": version,
            "probability": probability if search.gated else 1,
            "boxes": [box._asdict() for box in boxes],
        }
        for (concept_id, version, probability), boxes in zip(wanted, found, strict=True)
    ]
    with collections.writing(job.database, job.collection_id):
        detections.put(job.database, image, search.route, searches)
        detections.record_size(job.database, image.image_id, picture.width, picture.height)


def _find(
    collection: CollectionRecord,
    search: Search,
    picture: "Picture",
    wanted: list[concepts.Detectors],
) -> list[list["Box"]]:
    from cl_service.vision.detection import find_by_crops, find_by_patches

    if not wanted:
        return []
    find = find_by_patches if search.gated else find_by_crops
    found = find(encoders.load(collection), picture, functools.partial(_responses, wanted))
    return [[box for box in boxes if box.score >= MIN_PROBABILITY] for boxes in found]


def _responses(wanted: list[concepts.Detectors], embeddings: "Floats") -> "Floats":
    from cl_service.learning.scoring import responses

    return responses(embeddings, [c.weights for c in wanted], [c.biases for c in wanted])


def _detectors(
    database: Database, collection: CollectionRecord, concept_ids: list[int]
) -> list[concepts.Detectors]:
    return [
        concept
        for source in collections.sources_of(database, collection.collection_id)
        for concept in concepts.detectors(database, source.collection_id, concept_ids)
    ]


DETECT = Step("detect", "Finding boxes", "images", "gpu", _plan, _run)
