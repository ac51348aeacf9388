import io

import numpy as np
from PIL import Image

from cl_service.vision.drawing import draw_boxes
from cl_service.vision.regions import fit_boxes, merge_patches, suppress, vote


def rectangle(rows, columns):
    mask = np.zeros((8, 10), bool)
    mask[rows, columns] = True
    return mask.ravel()


def test_things_that_look_alike_are_regions_of_their_own_unless_they_touch():
    left, right = rectangle(slice(1, 4), slice(1, 3)), rectangle(slice(4, 7), slice(6, 9))
    looks = np.random.default_rng(0).standard_normal((82, 16))
    states = looks[(left | right).astype(int)] + 0.05 * looks[2:]
    regions = merge_patches(states, 8, 10).tolist()
    assert left.tolist() in regions
    assert right.tolist() in regions
    assert (left | right).tolist() not in regions


def test_a_box_is_a_rectangles_outline_and_mostly_ignores_a_stray_patch():
    plain = rectangle(slice(2, 8), slice(0, 5))
    exact, strayed = fit_boxes(np.stack([plain, plain | rectangle(4, 9)]), 8, 10)
    np.testing.assert_allclose(exact, [0, 0.25, 0.5, 1], atol=1e-9)
    assert strayed[2] < 0.65


def test_boxes_give_way_to_better_ones_that_they_overlap_or_lie_within():
    boxes = np.array([[1, 0, 11, 10], [0, 0, 10, 10], [2, 2, 4, 4], [9, 9, 20, 20], [30, 0, 40, 9]])
    assert suppress(boxes, np.array([0.8, 0.9, 0.7, 0.6, 0.1]), floor=0.5).tolist() == [1, 3]


def test_near_equal_boxes_are_averaged_and_weak_or_distant_ones_have_no_say():
    boxes = np.array([[0, 0, 10, 10], [2, 0, 12, 10], [0, 0, 10, 20], [30, 0, 40, 10]])
    voted = vote(boxes, np.array([0.8, 0.8, 0.1, 0.8]), winner=0)
    np.testing.assert_allclose(voted, [1, 0, 11, 10], atol=0.01)


def test_a_second_guess_at_one_instance_is_not_drawn():
    file = io.BytesIO()
    Image.new("RGB", (640, 640), "white").save(file, "PNG")
    whole, head, other = (50, 50, 400, 400), (100, 100, 200, 200), (450, 450, 600, 600)

    def drawn(*boxes):
        return draw_boxes(file.getvalue(), [("dog", 0.8, whole), *boxes]).tobytes()

    assert drawn(("dog", 0.6, head)) == drawn()
    assert drawn(("dog", 0.6, other)) != drawn()
    assert drawn(("collar", 0.6, head)) != drawn()
