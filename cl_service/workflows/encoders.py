"""A collection's encoder: choosing it, and embedding texts and single files with it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from cl_service.arrays import Floats
from cl_service.errors import UserError
from cl_service.learning.logits import LogitScale
from cl_service.progress import Progress
from cl_service.store.collections import CollectionRecord
from cl_service.store.database import Database
from cl_service.store.vectors import text_vectors

if TYPE_CHECKING:
    from cl_service.vision.encoder import Encoder

# The name for ready embeddings of unstated origin. Guessing a model from their width would give
# nonsense, silently, for every text and new file compared with them.
UNNAMED = "unnamed"


def choose(name: str | None, width: int | None, progress: Progress) -> dict[str, Any]:
    """What to record as a collection's encoder. `width` is that of ready embeddings, if any."""
    from cl_service.vision.encoder_spec import DEFAULT_ENCODER, describe

    if width is None:
        return asdict(describe(name or DEFAULT_ENCODER))
    try:
        if name:
            return asdict(describe(name))
        reason = "No --encoder says which model made these embeddings."
    except UserError as error:
        reason = str(error)
    progress.note(
        f"{reason} Training works without an encoder. Searching by text or by a new file needs one."
    )
    return {"name": name or UNNAMED, "dimensions": width}


def load(collection: CollectionRecord) -> "Encoder":
    if "revision" not in collection.encoder:
        raise UserError(
            f"The collection {collection.name!r} has ready embeddings and no model to make more.",
            "Give --embeddings, or ingest with --encoder NAME --change-encoder.",
        )
    from cl_service.vision.encoder import load_encoder
    from cl_service.vision.encoder_spec import EncoderSpec

    return load_encoder(EncoderSpec(**collection.encoder))


def embed_file(collection: CollectionRecord, data: bytes) -> Floats:
    """The unit vector (d,) of an image file's content."""
    from cl_service.vision.decoding import decode

    encoder = load(collection)
    vector: Floats = encoder.embed_pictures([decode(data, encoder.spec.decoding_side).image])[0]
    return vector


def embed_texts(database: Database, collection: CollectionRecord, texts: Sequence[str]) -> Floats:
    """Unit vectors (n, d) for photos of these things."""
    return _embed(database, collection, [_as_subject(text) for text in texts])


def embed_labels(database: Database, collection: CollectionRecord, names: Sequence[str]) -> Floats:
    """Vectors (n, d) for pictures that show these things, as their subject or anywhere."""
    vectors = _embed(database, collection, [text for name in names for text in _prompts(name)])
    means: Floats = vectors.reshape(len(names), -1, collection.dimensions).mean(axis=1)
    return means


def unembedded(database: Database, collection: CollectionRecord, names: Sequence[str]) -> set[str]:
    """The names for which `embed_labels` would have to run the model."""
    prompts = [text for name in names for text in _prompts(name)]
    known = text_vectors.find(database, _identity(collection), prompts)
    return {name for name in names if not all(text in known for text in _prompts(name))}


def unembedded_texts(
    database: Database, collection: CollectionRecord, texts: Sequence[str]
) -> list[str]:
    """The texts for which `embed_texts` would have to run the model."""
    known = text_vectors.find(database, _identity(collection), list(map(_as_subject, texts)))
    return [text for text in texts if _as_subject(text) not in known]


def logit_scale(collection: CollectionRecord) -> LogitScale:
    return LogitScale(*load(collection).scale_and_bias)


def _embed(database: Database, collection: CollectionRecord, prompts: list[str]) -> Floats:
    """Each prompt's vector is computed once, and then stored."""
    known = text_vectors.find(database, _identity(collection), prompts)
    if new := sorted(set(prompts) - set(known)):
        vectors = load(collection).embed_texts(new).astype(np.float16)
        text_vectors.add(database, _identity(collection), new, vectors)
        known |= dict(zip(new, vectors, strict=True))
    return np.array([known[prompt] for prompt in prompts], np.float32)


def _prompts(name: str) -> tuple[str, str]:
    return _as_subject(name), f"a scene with {_with_article(name)} in it."


def _as_subject(text: str) -> str:
    text = " ".join(text.lower().split()).rstrip(".")
    return f"{text}." if text.startswith("a photo of ") else f"a photo of {_with_article(text)}."


def _with_article(text: str) -> str:
    return text if text.startswith(("a ", "an ", "the ")) else f"a {text}"


def _identity(collection: CollectionRecord) -> str:
    return f"{collection.encoder['name']}@{collection.encoder.get('revision')}"
