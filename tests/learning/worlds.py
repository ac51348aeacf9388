"""Small made-up collections with known truth."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from cl_service.learning.evidence import Evidence
from cl_service.learning.scoring import responses


@dataclass(frozen=True)
class World:
    embeddings: np.ndarray
    truth: np.ndarray
    directions: np.ndarray


def make_world(images=1500, things=8, dimensions=64, rate=0.08, strength=0.6, seed=0):
    """Each thing moves an embedding in a direction of its own, the same under every seed."""
    directions = np.random.default_rng(0).standard_normal((things, dimensions))
    rng = np.random.default_rng(seed + 1)
    truth = rng.random((images, things)) < rate
    vectors = strength * truth @ directions + rng.standard_normal((images, dimensions))
    return World(unit(vectors), truth, unit(directions).astype(np.float32))


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)


def corrupt(truth, precision, recall, seed=0):
    present = truth.sum(0)
    stray = present * recall * (1 - precision) / precision / (len(truth) - present)
    return np.random.default_rng(seed).random(truth.shape) < np.where(truth, recall, stray)


def evidence_of(embeddings, tags, *, names=None, groups=None, judgements=None, text=None):
    return Evidence(
        embeddings,
        csc_array(tags),
        names or [f"label{column}" for column in range(tags.shape[1])],
        np.arange(len(embeddings)) if groups is None else groups,
        csc_array(tags.shape if judgements is None else judgements, dtype=np.int8),
        text,
        np.zeros(tags.shape[1], bool),
    )


def learn_all(learner, embeddings, tags, **more):
    return learner.fit(evidence_of(embeddings, tags, **more)).learn(range(tags.shape[1]))


def scores_of(concepts, embeddings):
    return responses(embeddings, [c.weights for c in concepts], [c.biases for c in concepts])
