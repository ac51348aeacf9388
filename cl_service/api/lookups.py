"""Questions about a collection."""

from collections.abc import Sequence

from cl_service.api.base import CollectionPart, listed
from cl_service.errors import UserError
from cl_service.store import collections, lookups
from cl_service.store.database import Record, Rows
from cl_service.store.ingest import images
from cl_service.workflows.lookups import ImageLike, identify, resolve


class Lookups(CollectionPart):
    """Look-ups. They return lists of named tuples, best first.

    An image is given by its id, its key (a `str`), a file, or a file's content as `bytes`. Where
    keys are numbers, a plain `int` that could be either is refused: give a result's `image_id`, or
    `cl_service.ImageId(7)`.
    """

    def status(self) -> Record:
        """The encoder, and the counts of images by state and of concepts."""
        return collections.overview(self.database, self.record.name)[0]

    def key_of(self, image: ImageLike) -> str:
        """An image's key, or for a file outside the collection its path as given."""
        found = identify(self.database, self.record, image)
        if not isinstance(found, int):
            return "" if isinstance(image, bytes) else str(image)
        images.require_in(self.database, self.record.collection_id, [found])
        return str(images.get(self.database, found).key)

    def concepts(self, k: int | None = None) -> Rows:
        """The concepts: visual ones first, and then by their number of positives."""
        return lookups.concepts(self.database, self.name, k)

    def subconcepts(self, concept: str | None = None) -> Rows:
        """The looks of a concept, or of all. `top_images` takes each one's `name`."""
        return lookups.subconcepts(self.database, self.record.name, concept)

    def find_concepts(self, text: str, k: int | None = 10) -> Rows:
        """The concepts whose names are most like a text."""
        return lookups.find_concepts(self.database, text, k, self.name)

    def related_concepts(self, concept: str, k: int | None = 10) -> Rows:
        """The concepts that respond to the same images as this one."""
        return lookups.related_concepts(self.database, concept, k, self.name)

    def top_images(self, concept: str, k: int | None = 20) -> Rows:
        """The images that score highest for a concept."""
        return lookups.top_images(self.database, concept, k, self.name)

    def match(self, all_of: Sequence[str], none_of: Sequence[str] = (), k: int | None = 20) -> Rows:
        """The images that match all of some concepts and none of others."""
        return lookups.match(self.database, listed(all_of), listed(none_of), k, self.name)

    def top_concepts(self, image: ImageLike, k: int = 10) -> Rows:
        """The concepts most likely present in an image."""
        found = resolve(self.database, self.record, image)
        return lookups.top_concepts(self.database, found, k, self.name)

    def similar_images(self, image: ImageLike, k: int = 10, *, learned: bool = False) -> Rows:
        """The images that look most like this one; with `learned`, as `consolidate` has them."""
        found = resolve(self.database, self.record, image)
        if isinstance(found, int):
            return lookups.similar_to_image(self.database, found, k, learned)
        if learned:
            raise UserError("Only the collection's own images have learned similarities.")
        return lookups.similar_to_vector(self.database, found, k, self.name)
