"""`cl.drivers` on planted effects, and its time beside a plain GROUP BY."""

import argparse
import re
import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.report import print_table, scratch_service, timed
from tests.benchmarks.sql_speed import write_inputs
from tests.data import ENCODERS, data_path, read_rows

COLOURS = ("black", "white", "blue", "red", "green", "grey")
PATTERNS = ("stripe", "check", "print")
PLANTED = 0.1
SALES = "SELECT sku AS key, returned AS outcome, category AS stratum FROM sales"
DRIVERS = "SELECT * FROM cl.drivers(%s, %s)"
PLAIN = """SELECT m.concept, avg(s.returned::int) AS rate
           FROM cl.item_matches m JOIN sales s ON s.sku = m.key
           WHERE m.collection = %s GROUP BY 1 ORDER BY 2 DESC"""


def learnt_fashion(service):
    photos = service.collection("fashion")
    embeddings = data_path("fashion/listings.siglip2.npy")
    photos.learn(
        data_path("fashion/listings.csv"), embeddings=embeddings, encoder=ENCODERS["siglip2"]
    )
    return photos


class Shop:
    """Real products with made-up sales, whose return rates differ by category and by product."""

    def __init__(self, photos):
        self.photos, self.database = photos, photos.database
        truth = read_rows("fashion/truth.csv")
        titles = {row["sku"]: row["title"].lower() for row in read_rows("fashion/listings.csv")}
        self.keys = np.array([row["sku"] for row in truth])
        self.categories = np.unique([row["category"] for row in truth], return_inverse=True)[1]
        self.looks = {c: np.array([row["colour"].lower() == c for row in truth]) for c in COLOURS}
        self.looks |= {p: np.array([p in titles[key] for key in self.keys]) for p in PATTERNS}
        self.database.execute(
            """DROP TABLE IF EXISTS sales;
               CREATE UNLOGGED TABLE sales (sku text, category integer, returned boolean)"""
        )

    def sell(self, rng, look=0):
        rates = rng.uniform(0.05, 0.4, self.categories.max() + 1)[self.categories]
        rates = rates + rng.normal(0, 0.04, len(rates)) + PLANTED * look
        sold = np.arange(len(rates)).repeat(rng.poisson(10, len(rates)))
        returned = rng.random(len(sold)) < rates[sold]
        self.database.execute("TRUNCATE sales")
        self.database.execute(
            "INSERT INTO sales SELECT * FROM unnest(%b::text[], %b::integer[], %b::boolean[])",
            [self.keys[sold].tolist(), self.categories[sold].tolist(), returned.tolist()],
        )
        self.database.execute("ANALYZE sales")
        return self.database.rows(DRIVERS, [SALES, self.photos.name])


def place_of(look, rows):
    """From 1: where the first concept that has the look in its name comes."""
    named = (re.search(rf"\b{look}", row.concept) for row in rows)
    return next((place for place, found in enumerate(named, 1) if found), len(rows))


def measure_findings(shop, draws, null_runs):
    rng = np.random.default_rng(0)
    rows = []
    for look, shown in shop.looks.items():
        runs = []
        for _ in range(draws):
            ours = shop.sell(rng, shown)
            plain = shop.database.rows(PLAIN, [shop.photos.name])
            findings = sum(bool(row.significant and not row.repeats) for row in ours)
            runs.append((place_of(look, ours), findings, place_of(look, plain)))
        places, findings, plain_places = np.transpose(runs)
        rows.append((look, 100 * np.mean(places == 1), findings.mean(), np.median(plain_places)))
    rows.append(("mean", *np.mean([row[1:] for row in rows], axis=0)))
    header = ["Look", "First, % of runs", "Findings a run", "Median place by plain average"]
    print_table("A planted look", header, rows)

    alarms, covered = [], []
    for _ in range(null_runs):
        tested = [row for row in shop.sell(rng) if row.q_value is not None]
        alarms.append(any(row.significant for row in tested))
        covered += [row.low <= 0 <= row.high for row in tested]
    planted_covered = []
    matches = "SELECT key FROM cl.item_matches WHERE collection = %s AND concept = %s"
    for concept in rng.choice([row.concept for row in tested], null_runs):
        own = np.isin(shop.keys, shop.database.values(matches, [shop.photos.name, concept]))
        row = next(row for row in shop.sell(rng, own) if row.concept == concept)
        if row.q_value is not None:
            planted_covered.append(row.low <= PLANTED <= row.high)
    figures = {
        "Runs with a finding, when nothing is planted": alarms,
        "Intervals that hold 0, when nothing is planted": covered,
        "Intervals that hold an effect planted on the concept's own matches": planted_covered,
    }
    rows = [(title, 100 * np.mean(hits), len(hits)) for title, hits in figures.items()]
    print_table("Errors", ["", "%", "Of"], rows)


def measure_speed(service, items, concepts):
    photos = service.collection("large")
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder), items, concepts, "dinov2")
        photos.learn(Path(folder, "manifest.csv"), embeddings=f"{folder}/vectors.npy", index=False)
    rows = []
    for sales in 10, 1:
        service.sql(f"""
            DROP TABLE IF EXISTS sales;
            CREATE TABLE sales AS
            SELECT i.key AS sku, i.image_id % 40 AS category,
                   random() < CASE WHEN m.key IS NULL THEN 0.2 ELSE 0.3 END AS returned
            FROM cl.images i CROSS JOIN generate_series(1, {sales})
            LEFT JOIN cl.item_matches m ON m.image_id = i.image_id AND m.concept = 'label00000'
            WHERE i.collection = 'large'
            ORDER BY random()""")
        service.sql("VACUUM ANALYZE")
        ours = timed(lambda: service.sql(DRIVERS, [SALES, "large"]), 3)
        plain = timed(lambda: service.sql(PLAIN, ["large"]), 3)
        rows.append((sales, ours, plain, ours / plain))
    header = ["Sales an item", "`cl.drivers`, s", "Plain `GROUP BY`, s", "Ratio"]
    print_table(f"{items:,} items and {concepts:,} concepts", header, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=20, help="for each look; 0 for speed alone")
    parser.add_argument("--null-runs", type=int, default=200)
    parser.add_argument("--items", type=int, default=1_000_000, help="0 for accuracy alone")
    parser.add_argument("--concepts", type=int, default=500)
    options = parser.parse_args()
    with scratch_service() as service:
        if options.draws:
            measure_findings(Shop(learnt_fashion(service)), options.draws, options.null_runs)
        if options.items:
            measure_speed(service, options.items, options.concepts)


if __name__ == "__main__":
    main()
