"""`search` beside the text vector alone: its accuracy on a shop and on captions, and its time."""

import argparse
import statistics
import tempfile
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from cl_service.store import lookups
from cl_service.workflows import encoders
from tests.benchmarks.drivers import learnt_fashion
from tests.benchmarks.learning.protocols import coco, ingested
from tests.benchmarks.report import print_table, scratch_service, timed
from tests.benchmarks.sql_speed import write_inputs
from tests.data import ENCODERS, read_rows

K = 50


def by_text_vector(photos, text, k):
    vector = encoders.embed_texts(photos.database, photos.record, [text])[0]
    return lookups.similar_to_vector(photos.database, vector, k, photos.name, exact=True)


def mean_precisions(photos, wanted):
    """mAP in per cent, ours and the text vector's, given the right keys for each text."""
    size = photos.record.images
    encoders.embed_texts(photos.database, photos.record, list(wanted))
    precisions = [
        [
            average_precision_score([row.key in keys for row in rows], -np.arange(size))
            for rows in (photos.search(text, size), by_text_vector(photos, text, size))
        ]
        for text, keys in wanted.items()
    ]
    return len(wanted), *(100 * np.mean(precisions, axis=0))


def measure_accuracy(shop, photos, captions):
    products = read_rows("fashion/truth.csv")
    named = {row["sku"]: f"{row['colour']} {row['type']}".lower() for row in products}
    pairs = {
        text: {key for key in named if named[key] == text}
        for text, count in Counter(named.values()).items()
        if count >= 8
    }
    but_black = {
        f"{kind.lower()} not black": {
            row["sku"] for row in products if row["type"] == kind and row["colour"] != "Black"
        }
        for kind, _ in Counter(row["type"] for row in products).most_common(20)
    }
    protocol = coco()
    tests = protocol.keys("test")
    classes = {c: {key for key in tests if c in protocol.truth[key]} for c in protocol.classes}
    both = {f"{a} and {b}": classes[a] & classes[b] for a, b in combinations(classes, 2)}
    described = {row["caption"]: {row["key"]} for row in read_rows("coco/test.csv")[:captions]}
    tasks = {
        "Shop: a colour and a type": (shop, pairs),
        "Shop: a type, `not black`": (shop, but_black),
        "COCO: a class": (photos, classes),
        "COCO: two classes": (photos, {t: keys for t, keys in both.items() if len(keys) >= 3}),
        "COCO: an unseen image by its caption": (photos, described),
    }
    rows = [(title, *mean_precisions(*task)) for title, task in tasks.items()]
    print_table("mAP", ["", "Queries", "`search`", "The text vector alone"], rows)


def learnt_mixture(service, images, concepts):
    photos = service.collection("mixture")
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder), images, concepts, "siglip2")
        photos.learn(
            Path(folder, "manifest.csv"),
            embeddings=f"{folder}/vectors.npy",
            encoder=ENCODERS["siglip2"],
        )
    service.sql("VACUUM ANALYZE")
    return photos


def measure_speed(photos, queries=20):
    rng = np.random.default_rng(0)
    names = [row.concept for row in photos.concepts() if row.visual]
    captions = [row["caption"] for row in read_rows("coco/test.csv")[:queries]]
    common = names[: len(names) // 10]
    kinds = {
        "A concept": rng.choice(names, queries),
        "Two common concepts": [" ".join(rng.choice(common, 2, False)) for _ in captions],
        "Any two concepts": [" ".join(rng.choice(names, 2, False)) for _ in captions],
        "A concept, not another": [" not ".join(rng.choice(common, 2, False)) for _ in captions],
        "A concept and another word": [
            f"{rng.choice(common)} {word}" for word in coco().classes[:queries]
        ],
        "A sentence": captions,
    }
    by_text_vector(photos, captions[0], K)
    scan = timed(lambda: by_text_vector(photos, captions[0], K), 5)
    rows = []
    for title, texts in kinds.items():
        # So many rows come from a scan, or from a proof that they are the best.
        exact = [photos.search(text, 500)[:K] for text in texts]
        found = [photos.search(text, K) for text in texts]
        recall = np.mean([len({*a} & {*b}) / K for a, b in zip(exact, found, strict=True)])
        seconds = statistics.median(timed(lambda t=text: photos.search(t, K)) for text in texts)
        rows.append((title, 1000 * seconds, 1000 * scan, seconds / scan, recall))
    header = ["", "`search`, ms", "A scan by text vector, ms", "Ratio", "Recall"]
    print_table(f"The top {K} of {photos.record.images:,} images", header, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--captions", type=int, default=950, help="0 for speed alone")
    parser.add_argument("--images", type=int, default=1_000_000, help="0 for accuracy alone")
    parser.add_argument("--concepts", type=int, default=500)
    options = parser.parse_args()
    with scratch_service() as service:
        if options.captions:
            train, test = (ingested(service, f"coco/{s}", "siglip2") for s in ("train", "test"))
            train.train(min_images=5)
            test.apply(train.name)
            measure_accuracy(learnt_fashion(service), test, options.captions)
        if options.images:
            measure_speed(learnt_mixture(service, options.images, options.concepts))


if __name__ == "__main__":
    main()
