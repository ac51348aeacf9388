"""`cl.concept_quality` against the truth, on Corel-5k and COCO."""

import numpy as np

from tests.benchmarks.learning.protocols import coco, corel, ingested
from tests.benchmarks.report import print_table, scratch_service
from tests.data import ENCODERS


def errors(protocol, photos):
    """(classes with matches, 2) estimate less truth, of precision and of recall, in points."""
    keys = set(protocol.keys("train"))
    estimates = {row.concept: row for row in photos.quality()}
    found = []
    for name in protocol.classes:
        nearest = photos.find_concepts(name, 1)[0]
        if nearest.similarity == 1 and (matches := photos.match(name, k=None)):
            shown = {key for key in keys if name in protocol.truth[key]}
            right = len(shown & {row.key for row in matches})
            _, precision, recall, *_ = estimates[nearest.concept]
            found.append((precision - right / len(matches), recall - right / len(shown)))
    return 100 * np.array(found)


def main():
    rows = []
    with scratch_service() as service:
        for protocol in corel(), coco():
            for encoder in ENCODERS:
                photos = ingested(service, f"{protocol.folder}/train", encoder)
                photos.train(min_images=5)
                wrong = errors(protocol, photos)
                rows.append((photos.name, len(wrong), *np.abs(wrong).mean(0), *wrong.mean(0)))
    header = ["", "Concepts", "Precision", "Recall", "Precision's bias", "Recall's bias"]
    print_table("Mean absolute error of the estimates, in points", header, rows)


if __name__ == "__main__":
    main()
