"""A made-up shop whose products have one colour each, with some blanks and one wrong value."""

import numpy as np

from tests.shop import write_manifest

COLOURS = ("Black", "Navy Blue", "Pink")
WRONG = "p003"


def colour_of(key):
    return COLOURS[int(key[1:]) % 3]


def vectors_of(keys, dimensions=24):
    centres = np.random.default_rng(0).standard_normal((3, dimensions))
    noise = [np.random.default_rng([1, n]).standard_normal(dimensions) for n in range(len(keys))]
    return centres[[COLOURS.index(colour_of(key)) for key in keys]] + 0.5 * np.array(noise)


def products(count=120):
    """Every fourth is blank, and `WRONG` is a black one that is said to be pink."""
    keys = [f"p{number:03}" for number in range(count)]
    stated = {key: "" if number % 4 == 0 else colour_of(key) for number, key in enumerate(keys)}
    stated[WRONG] = "Pink"
    return [{"sku": key, "image": f"{key}.jpg", "colour": stated[key]} for key in keys]


def learn(photos, folder, rows, dimensions=24, **options):
    vectors = vectors_of([row["sku"] for row in rows], dimensions)
    manifest, embeddings = write_manifest(folder, rows, vectors)
    return photos.learn(manifest, embeddings=embeddings, **options)
