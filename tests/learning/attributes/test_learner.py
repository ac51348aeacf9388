"""The attribute learner, on arrays."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from cl_service.learning.attributes.examples import UNKNOWN, Labels
from cl_service.learning.attributes.learner import estimate
from cl_service.learning.attributes.pictures import Pictures
from cl_service.workflows.attributes.wording import Wording
from tests.data import data_path, read_rows


def world(items=900, values=6, spread=2.2, seed=0):
    """Unit vectors, their true values, and each value's centre."""
    rng = np.random.default_rng(seed)
    centres, truth = rng.standard_normal((values, 32)), rng.integers(values, size=items)
    vectors = centres[truth] + spread * rng.standard_normal((items, 32))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors.astype(np.float16), truth, centres.astype(np.float32)


def first(labels, count):
    return np.where(np.arange(len(labels)) < count, labels, UNKNOWN)


def wording(titles, tags=None):
    lists = pa.array(tags or [[]] * len(titles), pa.list_(pa.string()))
    return Wording(len(titles), np.arange(len(titles)), pa.array(titles, pa.string()), lists)


@pytest.mark.parametrize("wrong", [0, 0.2])
def test_probabilities_and_the_announced_accuracy_are_honest(wrong):
    vectors, truth, _ = world(3000)
    rng = np.random.default_rng(1)
    stated = np.where(rng.random(len(truth)) < wrong, rng.permutation(truth), truth)
    found = estimate(Pictures.one_each(vectors), Labels(6, first(stated, 1500)))
    right, sure = (found.predicted == truth)[1500:], found.probability[1500:]
    assert 0.8 < right.mean() < 0.95
    assert sure.mean() == pytest.approx(right.mean(), abs=0.04)
    assert found.assessment.accuracy == pytest.approx(right.mean(), abs=0.04)
    assert right[sure >= found.assessment.threshold].mean() == pytest.approx(0.95, abs=0.03)


def test_a_column_of_chance_is_no_better_than_its_baseline():
    vectors, _, _ = world()
    chance = np.random.default_rng(1).choice(3, len(vectors), p=[0.6, 0.3, 0.1])
    found = estimate(Pictures.one_each(vectors), Labels(3, first(chance, 600)))
    assert found.assessment.accuracy < found.assessment.baseline + 0.04
    assert found.assessment.coverage == 0
    assert found.probability[600:].mean() < 0.66
    assert np.nanmax(found.doubt) < 0.5


def test_copies_of_a_picture_do_not_vouch_for_one_another():
    vectors, truth, _ = world(300, spread=0.8)
    rows = np.append(np.arange(300), [0] * 30)
    stated = np.where(rows == 0, (truth[0] + 1) % 6, truth[rows])
    found = estimate(Pictures.one_each(vectors[rows]), Labels(6, stated, groups=rows))
    assert (found.doubt[rows == 0] > 0.5).all() and (found.doubt[rows != 0] < 0.5).all()
    assert (found.predicted[rows == 0] == truth[0]).all()


def test_a_value_without_examples_is_found_by_its_name():
    vectors, truth, centres = world(spread=1)
    stated = np.where(truth == 5, UNKNOWN, first(truth, 40))
    found = estimate(Pictures.one_each(vectors), Labels(6, stated), centres[None])
    assert (found.predicted[truth == 5] == 5).mean() > 0.5


def test_all_of_an_items_pictures_count_and_one_without_any_gets_nothing():
    vectors, truth, _ = world(1800, spread=3)
    rows = np.argsort(truth, kind="stable")
    order = np.random.default_rng(0).permutation(600)
    rows, truth = rows.reshape(-1, 3)[order].ravel(), truth[rows[1::3]][order]
    labels = Labels(6, np.append(first(truth, 300), 0))
    three = estimate(Pictures(vectors, rows, np.append(np.arange(601) * 3, 1800)), labels)
    one = estimate(Pictures(vectors, rows[1::3], np.append(np.arange(601), 600)), labels)
    assert (three.predicted[:-1] == truth).mean() > (one.predicted[:-1] == truth).mean() + 0.1
    assert three.predicted[-1] == UNKNOWN and np.isnan(three.doubt[-1])


@pytest.mark.parametrize(
    ("title", "named"),
    [
        ("Men's NAVY-BLUE shirt", ["Navy Blue", "Shirts"]),
        ("Blue/White polo T-Shirt", ["Blue", "Tshirts"]),
        ("flipflops, watch", ["Flip Flops", "Watches"]),
        ("新款红色连衣裙", ["红色"]),
        (None, []),
    ],
)
def test_a_title_names_values_in_any_spelling(title, named):
    values = ["Blue", "Navy Blue", "Shirts", "Tshirts", "Flip Flops", "Watches", "红色", "?"]
    words = wording(["navy", title, "blue"]).words(values, np.zeros(3, bool))
    assert [values[k] for k in words.mentions[0][[1]].indices] == named


def test_tags_that_copy_the_column_are_no_evidence_but_others_are():
    values, given = ["Red", "Bags > Totes"], np.arange(40) < 20
    tags = [["sale", "colour red"], ["sale", "bags", "totes"]] * 20
    copies = wording([None] * 40, tags[:20] + [["sale"]] * 20).words(values, given)
    assert copies.terms.shape[1] == 1 and not copies.mentions[0].nnz
    everywhere = wording([None] * 40, tags).words(values, given)
    assert everywhere.terms.shape[1] == 4 and everywhere.mentions[0].nnz == 20


def test_real_colours_without_a_text_side():
    listings = read_rows("catalogue/listings.csv")
    colours = {row["sku"]: row["colour"] for row in read_rows("catalogue/products.csv")}
    values, truth = np.unique([colours[row["sku"]] for row in listings], return_inverse=True)
    vectors = np.load(data_path("catalogue/listings.siglip2.npy"))
    rng = np.random.default_rng(0)
    given = rng.random(len(truth)) < 0.3
    labels, pictures = (
        Labels(len(values), np.where(given, truth, UNKNOWN)),
        Pictures.one_each(vectors),
    )
    words = wording([row["title"] for row in listings]).words(values.tolist(), given)
    peer = LogisticRegression(C=100, max_iter=300).fit(vectors[given], truth[given])
    right = [
        (estimate(pictures, labels, None, w).predicted == truth)[~given] for w in (None, words)
    ]
    assert right[0].mean() > peer.score(vectors[~given], truth[~given]) - 0.01
    assert right[1].mean() > 0.95

    stated = np.where(rng.random(len(truth)) < 0.05, rng.permutation(truth), truth)
    doubt = estimate(pictures, Labels(len(values), stated)).doubt
    assert average_precision_score(stated != truth, doubt) > 0.7


def test_the_learner_needs_no_database_package():
    code = """import sys, cl_service.learning.attributes.learner
assert not {"psycopg", "sqlalchemy", "torch"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)
