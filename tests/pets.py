"""A manifest with one picture a key and one tag a picture, for tests that follow single images."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.shop import write_manifest


def look(tag, seed, width=32):
    """A vector of its own, like the others of its tag."""
    shared = np.random.default_rng(zlib.crc32(tag.encode())).normal(size=width)
    return shared + 0.6 * np.random.default_rng(seed).normal(size=width)


@dataclass
class Pets:
    folder: Path
    rows: list[dict]
    vectors: np.ndarray

    def write(self, name="pets"):
        self.folder.mkdir(exist_ok=True)
        return write_manifest(self.folder, self.rows, self.vectors, name)

    def learn(self, photos, name="pets", **options):
        manifest, embeddings = self.write(name)
        return photos.learn(manifest, embeddings=embeddings, **options)


def make_pets(folder, tags=("cat", "dog", "lynx"), each=12, seed=0):
    """The keys are `cat0`, `dog0` and so on."""
    rows = [
        {"sku": f"{tag}{n}", "image": f"{tag}{n}.jpg", "tags": tag}
        for n in range(each)
        for tag in tags
    ]
    vectors = np.array([look(row["tags"], [seed, n]) for n, row in enumerate(rows)])
    return Pets(folder, rows, vectors)


def judge(photos, concept, **verdicts):
    photos.judge(concept, verdicts)


def said(service):
    rows = service.sql("SELECT concept, key, present FROM cl.judgements")
    return {(row.concept, row.key): row.present for row in rows}
