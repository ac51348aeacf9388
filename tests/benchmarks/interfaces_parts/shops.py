"""Shops of any size, unlike the collections that the other benchmarks use.

They are mixed mostly from product photos, the sizes of their labels are log-normal, a third of
their items have two photos, and they come with sales.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tests.benchmarks.synthetic import mixed_collection
from tests.data import ENCODERS, data_path, read_rows

SOURCES = ("catalogue/listings", "scene15/scenes", "coco/test")
ARRIVALS = 100
EXAMPLES = 200


@dataclass(frozen=True)
class Shape:
    images: int
    labels: int
    dimensions: int | None = None
    """Without a width of its own, the shop has the default encoder and its text side."""
    collections: int = 1


@dataclass(frozen=True)
class Shop:
    folder: Path
    shape: Shape

    def source(self, name):
        """The arguments that give `ingest` the manifest of that name."""
        encoder = [] if self.shape.dimensions else ["--encoder", ENCODERS["siglip2"]]
        return [self.folder / f"{name}.csv", "--embeddings", self.folder / f"{name}.npy", *encoder]


def write_shop(folder, shape, seed=7):
    """`listings` and a few `arrivals` with their vectors, `sales.csv` and `examples.csv`."""
    rng = np.random.default_rng(seed)
    count = shape.images + ARRIVALS
    frequencies = np.sort(rng.lognormal(0, 1.2, shape.labels))[::-1]
    vectors, tags, names = mixed_collection(
        count, shape.labels, "siglip2", seed, shape.dimensions, SOURCES, frequencies
    )
    by_image, rows = tags.tocsr(), np.arange(count)
    lists = pa.ListArray.from_arrays(by_image.indptr, pa.array(names).take(by_image.indices))
    photos = [
        str(data_path(f"catalogue/{r['image']}")) for r in read_rows("catalogue/listings.csv")
    ]
    keys = pc.binary_join_element_wise("S", pa.array(rows * 3 // 4).cast(pa.string()), "")
    listings = pa.table(
        {
            "sku": keys,
            "image": pa.array(photos).take(rows % len(photos)),
            "tags": pc.binary_join(lists, ";"),
            "season": rows % 4,
        }
    )
    for name, part in (("listings", rows[:-ARRIVALS]), ("arrivals", rows[-ARRIVALS:])):
        pyarrow.csv.write_csv(listings.take(part), folder / f"{name}.csv")
        np.save(folder / f"{name}.npy", vectors[part[0] : part[-1] + 1])
    sales = {
        "sku": keys.take(rng.integers(shape.images, size=shape.images)),
        "price": rng.lognormal(4, 0.7, shape.images).round(2),
        "returned": rng.random(shape.images) < 0.2,
    }
    pyarrow.csv.write_csv(pa.table(sales), folder / "sales.csv")
    firsts = by_image.indices[by_image.indptr[: 4 * EXAMPLES : 4]]
    examples = {"sku": keys[: 4 * EXAMPLES : 4], "class": [f"class{n % 4}" for n in firsts]}
    pyarrow.csv.write_csv(pa.table(examples), folder / "examples.csv")
    pyarrow.csv.write_csv(listings.select(["sku", "tags"])[: shape.images], folder / "truth.csv")
    return Shop(folder, shape)
