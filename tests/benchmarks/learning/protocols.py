"""The splits, labels and classes on which accuracy is measured."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from tests.data import ENCODERS, data_path, read_rows

COCO_CLASSES = (
    "banana bear bed bench bicycle boat bowl bus cake car cat chair clock dog elephant frisbee "
    "giraffe horse kite laptop motorcycle orange pizza remote sheep skateboard snowboard suitcase "
    "surfboard tie toilet train truck tv umbrella"
)


@dataclass(frozen=True)
class Protocol:
    folder: str
    classes: list[str]
    truth: dict[str, set[str]]
    tags: dict[str, set[str]] | None

    def keys(self, split):
        return [row["key"] for row in read_rows(f"{self.folder}/{split}.csv")]

    def embeddings(self, split, encoder):
        return np.load(data_path(f"{self.folder}/{split}.{encoder}.npy"))


def corel():
    truth = _sets("corel5k/truth.csv", "keywords")
    sizes = Counter(name for names in truth.values() for name in names)
    classes = sorted(name for name, size in sizes.items() if size >= 50)
    return Protocol("corel5k", classes, truth, _sets("corel5k/train.csv", "tags"))


def coco():
    return Protocol("coco", COCO_CLASSES.split(), _sets("coco/truth.csv", "classes"), None)


def scene_split(encoder, per_class):
    """Embeddings and classes of the scenes, and masks of the examples and of the test images."""
    classes = np.array([row["scene"] for row in read_rows("scene15/scenes.csv")])
    places = np.array([(classes[:row] == name).sum() for row, name in enumerate(classes)])
    vectors = np.load(data_path(f"scene15/scenes.{encoder}.npy")).astype(np.float32)
    return vectors, classes, places < per_class, places >= 50


def ingested(service, name, encoder):
    """The collection of the manifest `name`.csv, with its ready embeddings."""
    collection = service.collection(f"{name.replace('/', '-')}-{encoder}")
    vectors = data_path(f"{name}.{encoder}.npy")
    collection.ingest(data_path(f"{name}.csv"), embeddings=vectors, encoder=ENCODERS[encoder])
    return collection


def table_of(sets, keys, names):
    """(keys, names) bool."""
    return np.array([[name in sets.get(key, ()) for name in names] for key in keys])


def _sets(file, column):
    return {row["key"]: set(row[column].split(";")) - {""} for row in read_rows(file)}
