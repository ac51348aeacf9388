"""A small made-up shop with known truth, whose vectors need neither a model nor shared data."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

KINDS = ("shirt", "dress", "shoe", "bag")
LOOKS = ("floral", "striped", "blue")
DIMENSIONS = 48


@dataclass(frozen=True)
class Shop:
    manifest: Path
    embeddings: Path
    rows: list[dict]
    """The manifest's: sku, image, tags, listed."""
    vectors: np.ndarray
    truth: dict[str, set[str]]
    """What each key really shows."""
    service: Any = None
    photos: Any = None


def make_shop(folder, products=300, seed=0, prefix=""):
    """Every fifth product has three photos, and every seventh shares its photo with a variant.

    Tags miss a fifth of the looks and invent a few, and `sale` is put on at random.
    """
    names = (*KINDS, *LOOKS)
    directions = dict(
        zip(names, np.random.default_rng(0).standard_normal((len(names), DIMENSIONS)), strict=True)
    )
    rng = np.random.default_rng(seed + 1)
    rows, vectors, truth = [], [], {}
    for number in range(products):
        shown = {KINDS[number % len(KINDS)], *(look for look in LOOKS if rng.random() < 0.25)}
        chances = {name: 0.8 if name in shown else 0.02 for name in LOOKS} | {"sale": 0.2}
        tags = [KINDS[number % len(KINDS)], *(t for t, p in chances.items() if rng.random() < p)]
        keys = [f"{prefix}{number:04}", *([f"{prefix}{number:04}-XL"] if number % 7 == 0 else [])]
        for photo in range(3 if number % 5 == 0 else 1):
            vector = sum(directions[name] for name in sorted(shown))
            vector = vector + 0.9 * rng.standard_normal(DIMENSIONS)
            for key in keys:
                row = {"sku": key, "image": f"images/{prefix}{number}-{photo}.jpg"}
                rows.append(
                    row | {"tags": ";".join(tags), "listed": f"2026-{number % 12 + 1:02}-15"}
                )
                vectors.append(vector / np.linalg.norm(vector))
                truth[key] = shown
    matrix = np.array(vectors, np.float16)
    return Shop(*write_manifest(folder, rows, matrix, f"{prefix}listings"), rows, matrix, truth)


def write_manifest(folder, rows, vectors=None, name="manifest"):
    """The paths of a CSV file of these rows and of a `.npy` file of these vectors."""
    manifest, embeddings = folder / f"{name}.csv", folder / f"{name}.npy"
    with manifest.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    if vectors is not None:
        np.save(embeddings, vectors)
    return manifest, embeddings
