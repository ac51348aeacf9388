"""What a learner learns from."""

from dataclasses import dataclass

from scipy.sparse import csc_array

from cl_service.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Evidence:
    """N distinct images and what is said of them under L labels."""

    embeddings: Floats
    """(N, d) float16 unit rows; possibly a read-only memory map, so never converted whole."""
    labels: csc_array
    """(N, L) bool: the image carries the label."""
    names: list[str]
    groups: Ints
    """(N,) shared by the photos of one item and by near-duplicates, which are held out together."""
    judgements: csc_array
    """(N, L) int8: +1 or -1 where a person has judged the image. They outrank `labels`."""
    text: Floats | None
    """(L, d): the encoder's text vector for each name, if it has a text side."""
    from_captions: Bools
    """(L,): the label is a word or phrase of captions rather than a tag."""
    proper_names: Bools | None = None
    """(L,): the label is a brand, a place or the like, which describes no look."""
