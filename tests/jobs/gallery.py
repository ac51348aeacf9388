"""Two dozen tiny pictures with tags and captions, and what learning them comes to."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from tests.data import ENCODERS
from tests.jobs.faulty import MARK
from tests.shop import write_manifest

PICTURES = 24
OPTIONS = {"encoder": ENCODERS["dinov2"], "images_per_task": 4}
FLAGS = ["--encoder", OPTIONS["encoder"], "--images-per-task", OPTIONS["images_per_task"]]


def make_gallery(folder, prefix=""):
    """The manifest. Each picture's key is its number, and its file ends with that too."""
    rng = np.random.default_rng(0)
    rows = []
    for number in range(PICTURES):
        tag, colour = [("ball", "red"), ("fence", "blue"), ("tent", "green")][number % 3]
        picture = Image.fromarray(rng.integers(180, 256, (64, 64, 3), np.uint8))
        pen, (x, y, size) = ImageDraw.Draw(picture), rng.integers(4, 24, 3).tolist()
        if tag == "ball":
            pen.ellipse((x, y, x + size + 16, y + size + 16), colour)
        elif tag == "tent":
            pen.polygon([(x, 60), (x + 16, y), (x + size + 24, 60)], colour)
        else:
            for left in range(x // 4, 64, 6 + size // 3):
                pen.line((left, y, left, 60), colour, 3)
        picture.save(content := io.BytesIO(), "PNG")
        (folder / f"{number}.png").write_bytes(content.getvalue() + MARK + b"%d" % number)
        row = {"key": number, "image": f"{prefix}{number}.png", "tags": tag}
        rows.append(row | {"caption": f"A {colour} {tag} on the sand."})
    return write_manifest(folder, rows)[0]


@dataclass(frozen=True)
class Result:
    embeddings: dict
    labels: list
    concepts: list
    matches: list
    probabilities: list

    @classmethod
    def of(cls, photos):
        def read(columns, view, order="1, 2"):
            query = f"SELECT {columns} FROM cl.{view} WHERE collection = %s ORDER BY {order}"
            return photos.database.rows(query, [photos.name])

        vectors = read("key, embedding", "embeddings", "1")
        assert len(dict(vectors)) == len(vectors)
        return cls(
            {key: vector.to_numpy() for key, vector in vectors},
            read("key, label, kind", "labels", "1, 2, 3"),
            read("concept, positives, version", "concepts"),
            read("key, concept", "concept_matches"),
            [row.probability for row in read("key, concept, probability", "concept_scores")],
        )

    def assert_embeddings_of(self, expected, but=()):
        """The size of a batch may change a half-precision number's last bit."""
        assert set(self.embeddings) == set(expected.embeddings) - set(but)
        for key, vector in self.embeddings.items():
            np.testing.assert_allclose(vector, expected.embeddings[key], atol=1e-3)

    def assert_same_as(self, expected):
        self.assert_embeddings_of(expected)
        assert self.labels == expected.labels
        assert self.concepts == expected.concepts
        assert self.matches == expected.matches
        np.testing.assert_allclose(self.probabilities, expected.probabilities, atol=0.02)
