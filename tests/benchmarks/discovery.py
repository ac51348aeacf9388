"""Concepts without labels: `discover` beside k-means, and texts for things that are not there."""

import argparse
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from sklearn.cluster import KMeans

from cl_service.workflows import encoders
from tests.benchmarks.report import print_table, scratch_service
from tests.data import DATA, ENCODERS, read_rows
from tests.shop import write_manifest

# The parts of each set, its file of truth, the columns there, and the fewest images of a class.
SETS = {
    "corel5k": (["train", "test"], "truth", ["keywords"], 50),
    "coco": (["train", "test"], "truth", ["classes"], 25),
    "fashion": (["listings"], "truth", ["type", "colour"], 25),
    "catalogue": (["listings"], "products", ["category", "colour"], 25),
}
NOT_IN_SHOPS = """giraffe, pizza, fire truck, snowy mountain, laptop, violin, sailing boat,
    kitchen sink, golden retriever, birthday cake, tractor, bicycle, sofa, coffee mug, waterfall,
    wedding gown, ski goggles, motorcycle helmet, fur coat, wetsuit, space suit, cowboy boots,
    top hat, suit of armour, ballet tutu, kimono, ice skates, boxing gloves, graduation gown,
    baby stroller"""
NOT_IN_PHOTOS = """circuit board, x-ray of a hand, spreadsheet, astronaut on the moon, sushi,
    dentist chair, microscope, bowling alley, sewing machine, chess board, saxophone, barcode,
    washing machine, 3d printer, roulette wheel, octopus, forklift, submarine, kangaroo, lipstick,
    tornado, igloo, ice hockey match, wind turbine, armadillo, drone, typewriter, hot air balloon,
    stethoscope, volcano eruption"""
# Settings were chosen on every second class and text. The others are held out.
HELD_OUT = slice(1, None, 2)


class Unlabelled:
    """A set as a collection without labels, whose keys are row numbers."""

    def __init__(self, service, name, encoder="siglip2", purpose="discover"):
        parts, truth_file, columns, fewest = SETS[name]
        rows = [row for part in parts for row in read_rows(f"{name}/{part}.csv")]
        self.files = [DATA / name / row["image"] for row in rows]
        self.vectors = np.vstack([np.load(DATA / name / f"{p}.{encoder}.npy") for p in parts])
        self.photos = service.collection(f"{name} {encoder} {purpose}")
        with tempfile.TemporaryDirectory() as folder:
            listed = [{"key": n, "image": file} for n, file in enumerate(self.files)]
            manifest, _ = write_manifest(Path(folder), listed)
            self.photos.ingest(manifest, embeddings=self.vectors, encoder=ENCODERS[encoder])

        key = next(iter(rows[0]))
        truth = {row[key]: row for row in read_rows(f"{name}/{truth_file}.csv")}
        members = defaultdict(lambda: np.zeros(len(rows), bool))
        for n, row in enumerate(rows):
            for label in ";".join(truth[row[key]][column] for column in columns).split(";"):
                members[label.lower()][n] = True
        self.classes = sorted(c for c in members if c and members[c].sum() >= fewest)
        self.truth = np.column_stack([members[c] for c in self.classes])

    def ranked(self, concept):
        """The rows that match, the best first."""
        query = """SELECT key::integer FROM cl.concept_matches
                   WHERE collection = %s AND concept = %s ORDER BY score DESC"""
        return self.photos.database.values(query, [self.photos.name, concept])

    def matches(self, concepts):
        rows = np.arange(len(self.vectors))
        return np.column_stack([np.isin(rows, self.ranked(concept)) for concept in concepts])


def f1(truth, matches):
    """(classes, concepts)."""
    both = truth.T.astype(np.float32) @ matches.astype(np.float32)
    return 2 * both / (truth.sum(0)[:, None] + matches.sum(0))


def discovered(data):
    names = [row.concept for row in data.photos.discover()]
    best = f1(data.truth, data.matches(names)).max(1)
    clusters = KMeans(100, random_state=0).fit_predict(data.vectors.astype(np.float32))
    peer = f1(data.truth, clusters[:, None] == np.arange(100)).max(1)
    return [len(names), best.mean(), best[HELD_OUT].mean(), peer.mean()]


def defined(data, absent):
    """Rows for `define`, and for matching whatever stands out from the rest of the collection."""
    absent = [text.strip() for text in absent.split(",")]
    texts = [*data.classes, *absent]
    names = [f"text {n}" for n in range(len(texts))]
    data.photos.define_many(f"{name}: {text}" for name, text in zip(names, texts, strict=True))
    cosines = data.vectors @ encoders.embed_texts(data.photos.database, data.photos.record, texts).T
    standing_out = cosines >= cosines.mean(0) + 2.16 * cosines.std(0)
    for rule, matches in {"`define`": data.matches(names), "Standing out": standing_out}.items():
        present = f1(data.truth, matches).diagonal()
        shares = 100 * matches[:, len(data.classes) :].mean(0)
        figures = [present.mean(), present[HELD_OUT].mean(), shares.mean(), shares[HELD_OUT].mean()]
        yield [rule, *map(float, figures), shares.max(), absent[shares.argmax()]]


def first_run(data, pictures=100):
    """Processor seconds of a first `discover`, of a later one, and of embedding a fifth."""
    encoder = encoders.load(data.photos.record)

    def embed(files):
        encoder.embed_pictures([Image.open(file).convert("RGB") for file in files])

    def seconds(action, *arguments):
        start = time.process_time()
        action(*arguments)
        return time.process_time() - start

    first, later = seconds(data.photos.discover), seconds(data.photos.discover)
    embed(data.files[:4])
    fifth = seconds(embed, data.files[:pictures]) * len(data.files) / 5 / pictures
    return [first, later, fifth, first / fifth]


def draw_montages(data, stem, seed, side=110, across=7):
    """For 50 random concepts, matches from the best to the last: 26 concepts a file."""
    names = sorted(row.concept for row in data.photos.concepts())
    drawn = np.random.default_rng(seed).permutation(names)[:50].tolist()
    for page, start in enumerate(range(0, len(drawn), 26)):
        sheet = Image.new("RGB", (2 * (across * side + 20), 13 * (side + 20)), "white")
        for place, name in enumerate(drawn[start : start + 26]):
            x, y = place // 13 * (across * side + 20), place % 13 * (side + 20)
            rows = data.ranked(name)
            title = f"{name} ({len(rows)})"
            ImageDraw.Draw(sheet).text((x, y), title, "black", ImageFont.load_default(16))
            for n, rank in enumerate(np.unique(np.arange(across) * len(rows) // across)):
                picture = Image.open(data.files[rows[rank]])
                picture.thumbnail((side, side))
                sheet.paste(picture, (x + n * side, y + 19))
        sheet.save(f"{stem}-{page}.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--montages", type=Path, metavar="FOLDER", help="to judge the names by eye")
    parser.add_argument("--seed", type=int, default=0, help="for the montages' concepts")
    arguments = parser.parse_args()
    with scratch_service() as service:
        sets = {name: Unlabelled(service, name) for name in SETS}
        header = ["First run", "Later runs", "Embedding a fifth", "First run's share of that"]
        print_table("Processor seconds on Corel", header, [first_run(sets["corel5k"])])

        sets["corel5k, DINOv2"] = Unlabelled(service, "corel5k", "dinov2")
        header = ["Set", "Concepts", "`discover`", "On held-out classes", "k-means, 100 clusters"]
        rows = [[name, *discovered(data)] for name, data in sets.items()]
        print_table("Each class's best F1 among the concepts", header, rows)
        for name in ("corel5k", "catalogue") if arguments.montages else ():
            draw_montages(sets[name], arguments.montages / name, arguments.seed)

        absent = dict(zip(SETS, [NOT_IN_PHOTOS] * 2 + [NOT_IN_SHOPS] * 2, strict=True))
        rows = [
            [name, *row]
            for name, texts in absent.items()
            for row in defined(Unlabelled(service, name, purpose="define"), texts)
        ]
        header = ["Set", "Rule", "F1, present", "Held out", "% matched, absent", "Held out"]
        print_table("Concepts from words", [*header, "Worst text's %", "That text"], rows)


if __name__ == "__main__":
    main()
