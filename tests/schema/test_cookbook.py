"""Every query of the cookbook, against answers worked out in Python."""

import re
import statistics
from collections import Counter
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.commands import run
from tests.shop import KINDS, write_manifest

COOKBOOK = (Path(__file__).parents[2] / "docs" / "cookbook.md").read_text()


@pytest.fixture
def business(shop, tmp_path):
    """Floral products are returned more, striped ones sell online, and blue ones sell later.

    Dresses do all three, which is no finding. One product has no photo.
    """
    rng = np.random.default_rng(0)
    truth = shop.truth | {"no-photo": set()}
    products = [
        {
            "sku": sku,
            "category": next((kind for kind in KINDS if kind in shown), "bag"),
            "price": int(rng.integers(10, 100)),
            "in_stock": bool(rng.random() < 0.7),
        }
        for sku, shown in truth.items()
    ]

    def lift(product, look):
        return len({look, "dress"} & truth[product["sku"]])

    sales = [
        {
            "sku": product["sku"],
            "sold_on": date(2026, rng.integers(1 + 4 * lift(product, "blue"), 13), 5),
            "channel": "online" if rng.random() < 0.2 + 0.3 * lift(product, "striped") else "shop",
            "amount": product["price"],
            "returned": bool(rng.random() < 0.1 + 0.3 * lift(product, "floral")),
        }
        for product in products
        for _ in range(rng.integers(1, 5))
    ]
    for name, table in (("products", products), ("sales", sales)):
        run("db", "import", write_manifest(tmp_path, table, name=name)[0])
    return products, sales


def test_every_query_gives_the_right_answer(shop, business, tmp_path):
    products, sales = business
    colours = [
        {"sku": sku, "colour": "Blue" if "blue" in s else "Other"} for sku, s in shop.truth.items()
    ]
    wrong = next(row for row in colours if row["colour"] == "Blue")
    wrong["colour"] = "Other"
    shop.service.import_table(write_manifest(tmp_path, colours, name="colours")[0])
    shop.photos.fill("colour", table="colours", picture_only=True)
    answers = [shop.service.sql(query) for query in re.findall(r"```sql\n(.*?)```", COOKBOOK, re.S)]
    returns, online, rising, versus, prices, cheap, revenue, doubtful, *rest = answers
    contradicted, untagged, blue_images, blue_products, lookalikes, shared = rest
    assert [row[:3] for row in contradicted] == [(wrong["sku"], "Other", "Blue")]

    shown = {product["sku"]: set() for product in products}
    for match in shop.service.sql("SELECT key, concept FROM cl.concept_matches"):
        shown[match.key].add(match.concept)
    floral = {}
    for image in reversed(shop.photos.top_images("floral", None)):
        floral[image.key] = image

    sold = pd.DataFrame(sales).query("sku != 'no-photo'")
    category = pd.DataFrame(products).set_index("sku").category
    for [finding], look, outcome in (
        (returns, "floral", sold.returned),
        (online, "striped", sold.channel == "online"),
        (rising, "blue", sold.sold_on.map(date.toordinal)),
    ):
        y = outcome.groupby(sold.sku).mean()
        x = pd.Series({key: float(look in shown[key]) for key in y.index})
        x -= x.groupby(category).transform("mean")
        assert (finding.concept, finding.effect) == (look, pytest.approx(x @ y / (x @ x)))
    counts = Counter(concept for sale in sales for concept in shown[sale["sku"]])
    assert {r.floral: r.sales for r in versus} == {
        True: counts["floral"],
        False: len(sales) - counts["floral"],
    }
    for row in prices:
        own = [product["price"] for product in products if row.concept in shown[product["sku"]]]
        assert (row.products, row.median_price) == (len(own), statistics.median(own))

    allowed = [
        p["sku"] for p in products if p["price"] < 50 and p["in_stock"] and p["sku"] in floral
    ]
    assert [row.sku for row in cheap] == sorted(allowed, key=lambda k: (-floral[k].score, k))[:20]

    assert revenue[0].revenue == sum(sale["amount"] for sale in sales)
    assert revenue[0].floral_revenue == pytest.approx(
        sum(
            sale["amount"] * floral[sale["sku"]].probability
            for sale in sales
            if sale["sku"] in floral
        )
    )
    assert revenue[0].revenue_without_a_photo > 0
    assert doubtful and untagged and blue_images
    assert np.mean([row.label not in shop.truth[row.key] for row in doubtful]) > 0.8
    assert np.mean(["floral" in shop.truth[row.key] for row in untagged]) > 0.8

    wanted = {k for k, c in shown.items() if {"blue", "shirt"} <= c and "striped" not in c}
    assert sorted(row.key for row in blue_products) == sorted(wanted)
    assert all({"blue", "shirt"} <= shown[row.key] for row in blue_images)
    assert len({row.key for row in lookalikes}) == 10
    assert {row.skus[1] for row in shared} == {key for key in shown if key.endswith("XL")}


def test_the_pandas_example_runs(shop, capsys):
    exec(re.search(r"```python\n(.*?)```", COOKBOOK, re.S)[1], {})
    assert "probability_floral" in capsys.readouterr().out
