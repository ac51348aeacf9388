"""Collections of any size, made by mixing the real embeddings."""

import numpy as np
import torch
from scipy.sparse import csc_array

from tests.data import data_path

SOURCES = ("corel5k/train", "corel5k/test", "coco/train", "coco/test", "scene15/scenes")
LABELS_PER_IMAGE = 3
LOOKS_PER_LABEL = 12
TAG_PRECISION = 0.6
CHUNK_ROWS = 16_384


def mixed_collection(
    images, labels, encoder="dinov2", seed=0, dimensions=None, sources=SOURCES, frequencies=None
):
    """(N, d) float16 unit embeddings, (N, L) bool tags and L names.

    An image is the sum of three real embeddings, each drawn from the looks of one label: a real
    photo and its nearest neighbours. Labels are drawn by their `frequencies`, or else by Zipf's
    law, and 40% of the tags are then replaced by wrong ones. `dimensions` projects the embeddings
    at random to another width.
    """
    rng = np.random.default_rng(seed)
    real = np.concatenate([np.load(data_path(f"{name}.{encoder}.npy")) for name in sources])
    real = torch.from_numpy(real).float()
    anchors = rng.permutation(max(labels, len(real)))[:labels] % len(real)
    looks = (real[anchors] @ real.T).topk(LOOKS_PER_LABEL).indices.numpy()
    if dimensions:
        real = real @ torch.from_numpy(rng.standard_normal((real.shape[1], dimensions))).float()

    if frequencies is None:
        # The offset flattens the head, so that the commonest label is not on most images.
        frequencies = 1 / (np.arange(labels) + 10)
    shape = (images, LABELS_PER_IMAGE)
    shown, wrong = rng.choice(labels, (2, *shape), p=frequencies / frequencies.sum())
    parts = looks[shown, rng.integers(LOOKS_PER_LABEL, size=shape)]
    parts = torch.from_numpy(np.column_stack([parts, rng.integers(len(real), size=images)]))
    shares = torch.from_numpy(rng.uniform(0.5, 1, parts.shape)).float()
    shares[:, -1] /= 2  # An unrelated photo, so that no two images are alike.

    embeddings = np.empty((images, real.shape[1]), np.float16)
    for start in range(0, images, CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        mixed = torch.nn.functional.embedding_bag(
            parts[rows], real, mode="sum", per_sample_weights=shares[rows]
        )
        embeddings[rows] = torch.nn.functional.normalize(mixed).half().numpy()

    tagged = np.where(rng.random(shape) < TAG_PRECISION, shown, wrong)
    entries = (np.arange(images).repeat(LABELS_PER_IMAGE), tagged.ravel())
    tags = csc_array((np.ones(tagged.size, bool), entries), shape=(images, labels))
    return embeddings, tags, [f"label{column:05d}" for column in range(labels)]
