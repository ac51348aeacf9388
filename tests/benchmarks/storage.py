"""Bytes per image in the database, for the sizing in docs/deployment.md."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from cl_service.workflows.ingest import indexing
from tests.benchmarks.report import print_table, scratch_service
from tests.data import ENCODERS, data_path, read_rows
from tests.shop import write_manifest

# Enough that copies of a photo are not taken for near-duplicates.
_NOISE = 0.35


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=20, help="of the 1,000 listings")
    parser.add_argument("--encoder", choices=ENCODERS, default="siglip2")
    options = parser.parse_args()
    listings = read_rows("catalogue/listings.csv") * options.copies
    key, image = list(listings[0])[:2]
    rows = [
        row | {key: f"{number:08}", image: f"images/{number:08}.jpg"}
        for number, row in enumerate(listings)
    ]
    vectors = np.load(data_path(f"catalogue/listings.{options.encoder}.npy"))
    vectors = np.tile(vectors, (options.copies, 1))
    noise = np.random.default_rng(0).standard_normal(vectors.shape)
    vectors = vectors + _NOISE * noise / np.sqrt(vectors.shape[1])

    with scratch_service() as service, tempfile.TemporaryDirectory() as folder:
        photos = service.collection()
        manifest, file = write_manifest(Path(folder), rows, vectors.astype(np.float16))
        status = photos.learn(manifest, embeddings=file, min_images=10 * options.copies).status

        def size(table):
            query = "SELECT pg_total_relation_size(%s)"
            return service.database.value(query, [f"cl_store.{table}"]) / len(rows)

        service.sql("VACUUM FULL")
        sizes = {table: size(table) for table in ("images", "embeddings", "matches")}
        indexing.build(service.database, photos.record)
        sizes["similarity index"] = size("embeddings") - sizes["embeddings"]
        matches = service.database.value("SELECT count(*) FROM cl_store.matches") / len(rows)

    print_table(
        f"Storage: {len(rows):,} listings, {vectors.shape[1]} dimensions, {status.concepts} "
        f"concepts, {matches:.1f} stored matches an image",
        ["With its indexes", "Bytes an image"],
        [(name, round(value)) for name, value in (sizes | {"all": sum(sizes.values())}).items()],
    )


if __name__ == "__main__":
    main()
