"""`fill` beside scikit-learn: accuracy and wrong values on two shops, and speed on a large one."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold
from sklearn.svm import LinearSVC

from tests.benchmarks.report import measured, print_table, scratch_service, timed
from tests.data import ENCODERS, data_path, read_rows

SHOPS = {"fashion": ("truth", "colour type"), "catalogue": ("products", "colour category")}
# Whether titles count, the share of values that is given, and the share of those that is replaced.
SETTINGS = [
    (titles, given, wrong)
    for titles in (True, False)
    for given in (0.05, 0.3)
    for wrong in (0, 0.2)
]
VALUES = 100


class Shop:
    """A shop's photos and titles, without its tags. The given values are in a table."""

    def __init__(self, service, name):
        self.service, self.photos = service, service.collection(name)
        listings = read_rows(f"{name}/listings.csv")
        self.keys = [row["sku"] for row in listings]
        self.vectors = np.load(data_path(f"{name}/listings.siglip2.npy")).astype(np.float32)
        titles = [row["title"] for row in listings]
        self.with_titles = hstack([self.vectors, TfidfVectorizer().fit_transform(titles)], "csr")
        self.products = {row["sku"]: row for row in read_rows(f"{name}/{SHOPS[name][0]}.csv")}
        with tempfile.TemporaryDirectory() as folder:
            pq.write_table(pa.table({"sku": self.keys, "title": titles}), f"{folder}/shop.parquet")
            self.photos.ingest(
                f"{folder}/shop.parquet", embeddings=self.vectors, encoder=ENCODERS["siglip2"]
            )

    def draw(self, column, share, wrong, seed):
        """The true values, the stated ones, and which of those are given."""
        rng = np.random.default_rng(seed)
        truth = np.array([self.products[key][column] for key in self.keys])
        given = rng.random(len(truth)) < share
        return truth, np.where(rng.random(len(truth)) < wrong, rng.permutation(truth), truth), given

    def fill(self, column, stated, given, titles, values):
        """The attribute's summary, and its `value`, `probability` and `doubt` for each product."""
        self.service.sql(
            f"DROP TABLE IF EXISTS stated; CREATE TABLE stated (sku text, {column} text)"
        )
        self.service.sql(
            "INSERT INTO stated SELECT * FROM unnest(%s::text[], %s::text[])",
            [self.keys, np.where(given, stated, "").tolist()],
        )
        done = self.photos.fill(column, table="stated", picture_only=not titles, values=values)
        rows = self.service.sql(
            """SELECT value, probability, doubt FROM unnest(%s::text[]) WITH ORDINALITY k (key, n)
               JOIN cl.item_attributes USING (key)
               WHERE collection = %s AND attribute = %s ORDER BY n""",
            [self.keys, self.photos.name, column],
        )
        return done.attributes[0], *map(np.array, zip(*rows, strict=True))


def accuracies(shop, column, titles, share, wrong, seed):
    truth, stated, given = shop.draw(column, share, wrong, seed)
    features = shop.with_titles if titles else shop.vectors
    peers = LogisticRegression(C=100, max_iter=300), LinearSVC(C=3)
    guesses = [peer.fit(features[given], stated[given]).predict(features[~given]) for peer in peers]
    figures = [np.mean(guess == truth[~given]) for guess in guesses]
    for values in [], sorted(set(truth)):
        summary, value, probability, _ = shop.fill(column, stated, given, titles, values)
        figures += [np.mean((value == truth)[~given]), probability[~given].mean(), summary.accuracy]
    return figures


def precisions(shop, column, seed):
    """AP of finding the replaced values, by cleanlab's self-confidence and margin, and by doubt."""
    truth, stated, given = shop.draw(column, 1, 0.05, seed)
    values, labels = np.unique(stated, return_inverse=True)
    shares = np.zeros((len(labels), len(values)))
    for known, held in KFold(5, shuffle=True, random_state=seed).split(labels):
        peer = LogisticRegression(C=100, max_iter=300).fit(shop.vectors[known], labels[known])
        shares[np.ix_(held, peer.classes_)] = peer.predict_proba(shop.vectors[held])
    own = shares[np.arange(len(labels)), labels]
    shares[np.arange(len(labels)), labels] = 0
    scores = -own, shares.max(1) - own, shop.fill(column, stated, given, False, [])[3]
    return [average_precision_score(stated != truth, score) for score in scores]


def measure_accuracy(service, name, draws):
    shop, rows, found = Shop(service, name), [], []
    for column in SHOPS[name][1].split():
        for titles, share, wrong in SETTINGS:
            runs = [accuracies(shop, column, titles, share, wrong, seed) for seed in range(draws)]
            means = 100 * np.mean(runs, 0)
            setting = "Picture and title" if titles else "Picture", f"{share:.0%}", f"{wrong:.0%}"
            rows.append((column, *setting, means[:2].max(), *means[2:]))
        found.append(
            (column, *100 * np.mean([precisions(shop, column, n) for n in range(draws)], 0))
        )
    ours = [
        f"{how}{what}"
        for how in ("`fill`", "With `--values`")
        for what in ("", ": probability", ": announced")
    ]
    print_table(
        f"{name}: accuracy, %", ["", "Evidence", "Given", "Wrong", "scikit-learn", *ours], rows
    )
    print_table(
        f"{name}: finding wrong values, AP", ["", "Self-confidence", "Margin", "`doubt`"], found
    )


def large_shop(folder, items, share):
    """Write a manifest and its embeddings, and return the true values and which are given.

    A product mixes two real photos. Its value is the first one's nearest of 100 others, and its
    title a real one that names the value half of the time.
    """
    rng = np.random.default_rng(0)
    real = np.load(data_path("fashion/listings.siglip2.npy")).astype(np.float32)
    centred = real - real.mean(0)
    nearest = (centred @ centred[rng.permutation(len(real))[:VALUES]].T).argmax(1)
    first, second, titled = rng.integers(len(real), size=(3, items))
    vectors = np.lib.format.open_memmap(folder / "shop.npy", "w+", "f2", (items, real.shape[1]))
    for rows in np.array_split(np.arange(items), 1 + items // 8192):
        mixed = real[first[rows]] + rng.uniform(0.3, 0.9, (len(rows), 1)) * real[second[rows]]
        vectors[rows] = mixed / np.linalg.norm(mixed, axis=1, keepdims=True)
    truth, given = np.char.add("style", nearest[first].astype(str)), rng.random(items) < share
    titles = np.array([f"{row['title']} " for row in read_rows("fashion/listings.csv")], object)
    columns = {
        "sku": np.arange(items).astype(str),
        "title": titles[titled] + np.where(rng.random(items) < 0.5, truth, "").astype(object),
        "tags": np.where(rng.random(items) < 0.5, "sale", ""),
        "style": np.where(given, truth, ""),
    }
    pq.write_table(pa.table(columns), folder / "shop.parquet")
    return truth, given


def measure_speed(service, items, share):
    photos = service.collection("large")
    with tempfile.TemporaryDirectory() as name:
        truth, given = large_shop(folder := Path(name), items, share)
        photos.ingest(folder / "shop.parquet", embeddings=folder / "shop.npy", index=False)
        vectors = np.load(folder / "shop.npy").astype(np.float32)
    # Training leaves the cache of embeddings that `fill` finds after any `learn`.
    photos.train(min_images=items // 5)
    peer, guesses = LogisticRegression(C=10), []
    slow = timed(lambda: guesses.append(peer.fit(vectors[given], truth[given]).predict(vectors)))
    rows = [("`LogisticRegression`", slow, 1.0, "", 100 * np.mean((guesses[0] == truth)[~given]))]
    for options in ["--picture-only"], []:
        command = sys.executable, "-m", "cl_cli", "fill", "style", "--collection", "large"
        seconds, peak = measured(*command, *options)
        query = "SELECT value FROM cl.item_attributes WHERE collection = 'large' ORDER BY key::int"
        right = np.array([row.value for row in service.sql(query)]) == truth
        title = f"`{' '.join(['fill', *options])}`"
        rows.append((title, seconds, slow / seconds, peak, 100 * right[~given].mean()))
    title = f"{items:,} products, {VALUES} values, {share:.0%} given"
    print_table(title, ["", "Seconds", "Times as fast", "Peak MB", "Accuracy, %"], rows)
    measure_join(service)


def measure_join(service):
    """Against a concept that matches every product."""
    service.sql("""
        CREATE TABLE sales AS SELECT key AS sku, random() AS price FROM cl.images
        WHERE collection = 'large' ORDER BY random();
        DELETE FROM cl_store.matches;
        INSERT INTO cl_store.matches (image_id, concept_id, collection_id, score, present, leads)
        SELECT image_id, concept_id, collection_id, random(), true, true FROM cl_store.images
        JOIN cl_store.concepts USING (collection_id) WHERE concepts.name = 'sale'""")
    service.sql("VACUUM ANALYZE")
    query = """SELECT count(*), avg(price * probability) FROM sales JOIN cl.{} ON key = sku
               WHERE collection = 'large' AND {}"""
    views = {"item_attributes": "attribute = 'style'", "item_matches": "concept = 'sale'"}
    rows = []
    for view, condition in views.items():
        joined = query.format(view, condition)
        rows.append(
            (f"`{view}`", service.sql(joined)[0][0], timed(lambda q=joined: service.sql(q), 5))
        )
    print_table("A join with one sale a product", ["", "Rows", "Seconds"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=3, help="0 for speed alone")
    parser.add_argument("--items", type=int, default=1_000_000, help="0 for accuracy alone")
    parser.add_argument("--given", type=float, default=0.3, help="the large shop's share")
    options = parser.parse_args()
    with scratch_service() as service:
        for name in SHOPS if options.draws else ():
            measure_accuracy(service, name, options.draws)
        if options.items:
            measure_speed(service, options.items, options.given)


if __name__ == "__main__":
    main()
