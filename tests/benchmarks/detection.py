"""Boxes on COCO from detectors learnt on its captions, and the paper's route on a sample.

The settings were chosen on 400 of the 950 test images. The others are held out.
All of them take a few minutes: `--images 950`. The paper's route takes half a minute an image.
"""

import argparse
import csv
import itertools
import tempfile
import time
from pathlib import Path

import numpy as np

from cl_service.vision.decoding import decode
from cl_service.workflows import encoders
from tests.benchmarks.learning.protocols import COCO_CLASSES
from tests.benchmarks.report import print_table, scratch_service
from tests.data import ENCODERS, data_path, read_rows

CLASSES = COCO_CLASSES.split()
DEVELOPMENT_IMAGES = 400
MIN_AREA = 0.02


def learn(service, encoder):
    """The test images, without their captions' help, under the training images' concepts."""
    for name in ("train", "test"):
        service.collection(name).ingest(
            data_path(f"coco/{name}.csv"),
            embeddings=data_path(f"coco/{name}.{encoder}.npy"),
            encoder=ENCODERS[encoder],
        )
    service.collection("train").train(min_images=5)
    photos = service.collection("test")
    photos.apply("train")
    return photos


def evaluate(photos, keys, route="patches"):
    """The rows of `evaluate_boxes` on these images, and the CPU seconds that it took an image."""
    boxes = [row for row in read_rows("coco/boxes.csv") if row["key"] in set(keys)]
    with tempfile.TemporaryDirectory() as folder:
        truth = Path(folder, "boxes.csv")
        with truth.open("w", newline="") as file:
            writer = csv.DictWriter(file, list(boxes[0]))
            writer.writeheader()
            writer.writerows([*({"key": key} for key in keys), *boxes])
        start = time.process_time()
        rows = photos.evaluate_boxes(truth, CLASSES, min_area=MIN_AREA, route=route)
    return rows, (time.process_time() - start) / len(keys)


def picture_of(key):
    return decode(data_path(f"coco/images/{key}.jpg").read_bytes())


def seconds_per_pass(photos, key):
    encoder, pictures = encoders.load(photos.record), [picture_of(key).image] * 8
    encoder.embed_pictures(pictures[:1])
    start = time.process_time()
    encoder.embed_pictures(pictures)
    return (time.process_time() - start) / len(pictures)


def with_objects(keys):
    """Those of the images that have a box that counts."""
    boxes = [row for row in read_rows("coco/boxes.csv") if row["class"] in CLASSES]
    for key in keys:
        picture = picture_of(key)
        if any(
            (float(box["x2"]) - float(box["x1"])) * (float(box["y2"]) - float(box["y1"]))
            >= MIN_AREA * picture.width * picture.height
            for box in boxes
            if box["key"] == key
        ):
            yield key


def figures(rows):
    mean = rows[-1]
    return len(rows) - 1, mean.boxes, 100 * mean.ap50, 100 * mean.corloc


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", choices=ENCODERS, default="siglip2")
    parser.add_argument("--images", type=int, default=200, help="held-out ones come first")
    parser.add_argument("--paper-images", type=int, default=2)
    options = parser.parse_args()

    keys = np.random.default_rng(0).permutation([row["key"] for row in read_rows("coco/test.csv")])
    development, held_out = keys[:DEVELOPMENT_IMAGES].tolist(), keys[DEVELOPMENT_IMAGES:].tolist()
    sets = {"held out": held_out[: options.images]}
    if options.images > len(held_out):
        sets["all"] = (held_out + development)[: options.images]
    columns = ["Classes", "Boxes", "AP50", "CorLoc"]
    with scratch_service() as service:
        photos = learn(service, options.encoder)
        one_pass = seconds_per_pass(photos, held_out[0])
        results = {name: evaluate(photos, chosen) for name, chosen in sets.items()}
        rows, seconds = results["held out"]
        print_table(
            f"Detection on COCO, {ENCODERS[options.encoder]}",
            ["Images", *columns],
            [(f"{len(sets[name])}, {name}", *figures(results[name][0])) for name in sets],
        )
        print(f"\nCPU time an image: that of {seconds / one_pass:.1f} passes of the encoder.")
        by_class = (f"{row.concept} {100 * row.ap50:.0f}" for row in rows[:-1])
        print(f"\nAP50 by class, held out: {', '.join(by_class)}.", flush=True)

        if sample := list(itertools.islice(with_objects(held_out), options.paper_images)):
            ours, _ = evaluate(photos, sample)
            paper, paper_seconds = evaluate(photos, sample, "paper")
            print_table(
                f"Both routes on the first {len(sample)} held-out images with an object",
                ["Route", *columns, "Cost an image, in passes"],
                [
                    ("patches", *figures(ours), seconds / one_pass),
                    ("paper, 200 proposals", *figures(paper), paper_seconds / one_pass),
                ],
            )


if __name__ == "__main__":
    main()
