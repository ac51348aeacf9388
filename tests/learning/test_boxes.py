import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from cl_service.learning.boxes import FoundBoxes, TrueBoxes, average_precision, correct_localisation

IMAGES = 8


def by_pycocotools(found, truth):
    def records(boxes):
        return [
            {"id": n + 1, "image_id": int(image), "category_id": 1, "bbox": [x, y, u - x, v - y]}
            for n, (image, (x, y, u, v)) in enumerate(zip(boxes.images, boxes.corners, strict=True))
        ]

    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(IMAGES)],
        "categories": [{"id": 1}],
        # pycocotools knows no difficult boxes, but ignores those whose area is out of its range.
        "annotations": [
            record | {"iscrowd": int(crowd), "area": -1 if difficult else 1}
            for record, difficult, crowd in zip(
                records(truth), truth.difficult, truth.crowd, strict=True
            )
        ],
    }
    coco.createIndex()
    scored = [r | {"score": score} for r, score in zip(records(found), found.scores, strict=True)]
    evaluation = COCOeval(coco, coco.loadRes(scored), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation.eval["precision"][0, :, 0, 0, -1].mean()


@pytest.mark.parametrize("seed", range(10))
def test_average_precision_agrees_with_pycocotools(seed):
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, 40, (30, 2))
    corners = np.hstack([starts, starts + rng.uniform(30, 70, (30, 2))])
    truth = TrueBoxes(rng.integers(0, IMAGES - 1, 30), corners, *(rng.random((2, 30)) < 0.15))
    aimed = rng.integers(0, 30, 80)
    found = FoundBoxes(
        np.where(rng.random(80) < 0.7, truth.images[aimed], rng.integers(0, IMAGES, 80)),
        corners[aimed] + rng.uniform(-12, 12, (80, 4)),
        rng.random(80).round(1),
    )
    assert average_precision(found, truth) == pytest.approx(by_pycocotools(found, truth))


def test_corloc_takes_the_best_box_of_each_image_that_has_an_object():
    here, there = [0, 0, 10, 10], [50, 50, 60, 60]
    difficult = np.array([False, False, False, True])
    truth = TrueBoxes(np.arange(4), np.array([here] * 4), difficult, np.zeros(4, bool))
    found = FoundBoxes(
        np.array([0, 0, 1, 1, 3, 9]),
        np.array([there, here, there, here, here, here]),
        np.array([0.1, 0.2, 0.9, 0.8, 0.5, 0.5]),
    )
    assert correct_localisation(found, truth) == pytest.approx(1 / 3)
    nothing = FoundBoxes(np.empty(0, int), np.empty((0, 4)), np.empty(0))
    assert average_precision(nothing, truth) == correct_localisation(nothing, truth) == 0
