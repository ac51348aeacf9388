"""Our SQL beside what a pgvector user would write: a `vector` column ordered by inner product."""

import argparse
import csv
import statistics
import tempfile
from pathlib import Path

import numpy as np
from pgvector import HalfVector, Vector

from cl_service.store import bulk
from tests.benchmarks.report import print_table, scratch_service, timed
from tests.benchmarks.synthetic import mixed_collection


def write_inputs(folder, images, labels, encoder):
    vectors, carried, names = mixed_collection(images, labels, encoder)
    by_image = carried.tocsr()
    with (folder / "manifest.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["sku", "image", "tags"])
        for row, columns in enumerate(np.split(by_image.indices, by_image.indptr[1:-1])):
            writer.writerow(
                [f"P{row:07}", f"images/{row}.jpg", ";".join(names[c] for c in columns)]
            )
    np.save(folder / "vectors.npy", vectors)
    return vectors


def time_ingest(service, folder, vectors):
    """Against a bare binary COPY, both as psycopg's documentation has it and as fast as can be."""
    ids = np.arange(1, len(vectors) + 1)

    def row_by_row():
        copy_in = "COPY bare FROM STDIN (FORMAT binary)"
        with service.database.cursor() as cursor, cursor.copy(copy_in) as copy:
            copy.set_types(["bigint", "halfvec"])
            for number, vector in zip(ids.tolist(), vectors, strict=True):
                copy.write_row((number, HalfVector(vector)))

    def by_columns():
        bulk.write_binary(service.database, "bare", {"id": ids, "embedding": vectors})

    peers = []
    for action in (row_by_row, by_columns):
        service.sql("DROP TABLE IF EXISTS bare; CREATE TABLE bare (id bigint, embedding halfvec)")
        service.sql("CHECKPOINT")
        peers.append(timed(action))
    service.sql("CHECKPOINT")
    ours = timed(
        lambda: service.collection().ingest(
            folder / "manifest.csv", embeddings=folder / "vectors.npy", index=False
        )
    )
    return [
        ("`ingest --embeddings`; bare COPY, row by row", ours, peers[0]),
        ("`ingest --embeddings`; bare COPY, prepared in NumPy", ours, peers[1]),
    ]


def make_peer_tables(service, width):
    service.sql(f"""
        CREATE TABLE items AS
        SELECT id, 'P' || to_char(id - 1, 'FM0000000') AS sku, embedding::vector({width}) FROM bare;
        DROP TABLE bare;
        ALTER TABLE items ADD PRIMARY KEY (id);
        CREATE INDEX ON items (sku);
        CREATE TABLE detectors AS
        SELECT concept, weights, bias FROM cl.detectors;
        CREATE TABLE products AS
        SELECT sku, id % 12 AS month, id * 7919 % 1000 AS price, id % 3 > 0 AS in_stock FROM items;
        ALTER TABLE products ADD PRIMARY KEY (sku)""")
    service.sql("VACUUM ANALYZE")
    service.sql("CHECKPOINT")


def median_seconds(service, query, arguments):
    service.sql(query, arguments[0])
    return statistics.median(timed(lambda one=one: service.sql(query, one)) for one in arguments)


def time_queries(service, vectors, concepts, image_ids):
    """Rows of a title, our seconds and the peer's. The peer has its vectors as parameters."""
    named = [{"concept": concept} for concept in concepts]
    detector = "SELECT weights::vector FROM detectors WHERE concept = %(concept)s"
    weights = [{"w": service.sql(detector, one)[0][0]} for one in named[:5]]

    def versus(title, ours, peer, our_arguments=named[:5], peer_arguments=weights):
        return (
            title,
            median_seconds(service, ours, our_arguments),
            median_seconds(service, peer, peer_arguments),
        )

    yield versus(
        "`top_images(c, 100)`",
        "SELECT * FROM cl.top_images(%(concept)s, 100)",
        "SELECT id, sku FROM items ORDER BY embedding <#> %(w)s LIMIT 100",
        named,
    )
    for view in ("concept_scores", "item_scores"):
        joined = f"""FROM cl.{view} s JOIN products p ON p.sku = s.key
                     WHERE s.collection = 'default' AND s.concept = %(concept)s"""
        yield versus(
            f"One concept of `{view}`, joined and aggregated",
            f"SELECT month, avg(score) {joined} GROUP BY month",
            "SELECT month, avg(-(embedding <#> %(w)s)) FROM items JOIN products USING (sku) "
            "GROUP BY month",
        )
    yield versus(
        "The best 20 of `item_scores` under a 3% filter",
        f"SELECT sku {joined} AND price < 50 AND in_stock ORDER BY score DESC LIMIT 20",
        "SELECT sku FROM items JOIN products USING (sku) WHERE price < 50 AND in_stock "
        "ORDER BY embedding <#> %(w)s LIMIT 20",
    )
    yield versus(
        "`top_concepts(id, 10)`; bare scan of the detectors",
        "SELECT * FROM cl.top_concepts(%(id)s, 10)",
        "SELECT concept FROM detectors ORDER BY (weights <#> %(v)b) - bias LIMIT 10",
        image_ids,
        [{"v": HalfVector(vectors[one["id"] - 1])} for one in image_ids],
    )


def time_similarity(service, vectors, image_ids):
    building = timed(service.collection().extract)
    ours = "SELECT image_id FROM cl.similar_images(%(id)s, 10)"
    peer = "SELECT id FROM items ORDER BY embedding <#> %(v)b LIMIT 11"
    examples = [{"v": Vector(vectors[one["id"] - 1])} for one in image_ids[:5]]
    row = (
        "`similar_images(id, 10)`; exact scan",
        median_seconds(service, ours, image_ids),
        median_seconds(service, peer, examples),
    )
    rows = np.array([one["id"] for one in image_ids]) - 1
    queries = vectors[rows].astype(np.float32)
    cosines = np.hstack(
        [queries @ part.astype(np.float32).T for part in np.array_split(vectors, 50)]
    )
    cosines[np.arange(len(rows)), rows] = -1
    nearest = np.argpartition(-cosines, 10)[:, :10] + 1
    found = [{record.image_id for record in service.sql(ours, one)} for one in image_ids]
    recall = np.mean([len(own & set(true)) / 10 for own, true in zip(found, nearest, strict=True)])
    return row, f"Similarity: recall {recall:.3f}, with an index built in {building:.0f} s."


def count_exact(service, concepts):
    exact = """SELECT image_id FROM cl.concept_scores WHERE concept = %s
               ORDER BY score DESC, image_id LIMIT 100"""
    ours = "SELECT image_id FROM cl.top_images(%s, 100)"
    return sum(service.sql(ours, [c]) == service.sql(exact, [c]) for c in concepts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1_000_000)
    parser.add_argument("--concepts", type=int, default=1_000)
    parser.add_argument("--encoder", default="siglip2", choices=["dinov2", "siglip2"])
    parser.add_argument("--no-index", action="store_true", help="skip the similarity search")
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    with scratch_service() as service, tempfile.TemporaryDirectory() as folder:
        vectors = write_inputs(Path(folder), options.images, options.concepts, options.encoder)
        results = time_ingest(service, Path(folder), vectors)
        training = timed(lambda: service.collection().train(min_images=5))
        make_peer_tables(service, vectors.shape[1])
        learnt = [row.concept for row in service.collection().concepts()]
        concepts = rng.choice(learnt, 30, replace=False).tolist()
        image_ids = [{"id": int(n)} for n in rng.integers(1, options.images, 100)]
        results += time_queries(service, vectors, concepts, image_ids)
        notes = [
            f"`top_images` equals the exact ranking for {count_exact(service, concepts[:8])} of 8."
        ]
        if not options.no_index:
            row, note = time_similarity(service, vectors, image_ids)
            results.append(row)
            notes.append(note)
        print_table(
            f"SQL: {options.images:,} images of {vectors.shape[1]} dimensions, "
            f"{len(learnt):,} concepts (trained in {training:.0f} s)",
            ["Query; peer", "Ours, ms", "Peer, ms", "Times as fast"],
            [(title, 1000 * ours, 1000 * peer, peer / ours) for title, ours, peer in results],
        )
        print("\n" + " ".join(notes))


if __name__ == "__main__":
    main()
