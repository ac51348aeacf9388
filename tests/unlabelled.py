"""A real shop's photos as a collection, with only the labels that a test gives it."""

import numpy as np

from tests.data import ENCODERS, data_path, read_rows
from tests.shop import write_manifest


class Catalogue:
    def __init__(self, service, folder, name="default"):
        self.service, self.photos, self._folder = service, service.collection(name), folder
        self._rows = read_rows("catalogue/listings.csv")
        self._order = np.random.default_rng(0).permutation(len(self._rows))

    def learn(self, count=500, encoder="siglip2", tags=lambda title: "", **options):
        rows = [
            {
                "sku": row["sku"],
                "image": data_path("catalogue") / row["image"],
                "tags": tags(row["title"].lower()),
            }
            for row in (self._rows[n] for n in self._order[:count])
        ]
        vectors = np.load(data_path(f"catalogue/listings.{encoder}.npy"))[self._order[:count]]
        manifest, _ = write_manifest(self._folder, rows)
        return self.photos.learn(manifest, embeddings=vectors, encoder=ENCODERS[encoder], **options)

    def concepts(self):
        query = "SELECT * FROM cl.concepts WHERE collection = %s"
        return {row.concept: row for row in self.service.sql(query, [self.photos.name])}

    def matches(self, concept):
        """The image id of each matching key, the best first."""
        query = """SELECT key, image_id FROM cl.concept_matches
                   WHERE collection = %s AND concept = %s ORDER BY score DESC"""
        return dict(self.service.sql(query, [self.photos.name, concept]))

    def f1(self, concept, word):
        """Of the concept's matches, against the products that have this word in their title."""
        keys = {row.key for row in self.service.sql("SELECT key FROM cl.images")}
        true = {row["sku"] for row in self._rows if word in row["title"].lower()} & keys
        found = self.matches(concept).keys()
        return 2 * len(true & found) / (len(true) + len(found))
