"""Seeded checks on real embeddings. `tests.benchmarks.accuracy` measures the whole."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score, f1_score

from cl_service.learning.robust import RobustLearner
from cl_service.learning.selection import select_combinations, select_winners
from tests.benchmarks.learning.peers import shrunk_lda
from tests.benchmarks.learning.protocols import corel, scene_split, table_of
from tests.learning.worlds import learn_all, scores_of


@pytest.fixture(scope="module")
def learnt():
    protocol = corel()
    train, test = (protocol.embeddings(split, "dinov2") for split in ("train", "test"))
    names = sorted(set().union(*protocol.tags.values()))
    tags = table_of(protocol.tags, protocol.keys("train"), names)
    concepts = learn_all(RobustLearner(), train, tags, names=names)
    return protocol, train, test, dict(zip(names, concepts, strict=True))


def test_corel_from_half_wrong_tags(learnt):
    protocol, train, test, concepts = learnt
    measured = [concepts[name] for name in protocol.classes]
    truth = table_of(protocol.truth, protocol.keys("test"), protocol.classes)
    tags = table_of(protocol.tags, protocol.keys("train"), protocol.classes)
    scores = scores_of(measured, test)
    baseline = average_precision_score(truth, test @ shrunk_lda(train, tags))
    assert average_precision_score(truth, scores) > baseline
    assert f1_score(truth, scores >= [c.threshold for c in measured], average="macro") > 0.58
    assert 0.7 < truth[abs(expit(scores) - 0.8) < 0.05].mean() < 0.9


def test_detectors_from_corel_classify_scenes(learnt):
    pool = np.concatenate([concept.weights for concept in learnt[-1].values()], dtype=np.float32)
    vectors, classes, examples, tests = scene_split("dinov2", 50)
    truth = classes[examples, None] == np.unique(classes)
    winners = select_winners(pool, np.ones((14, len(pool)), bool), vectors[examples], truth)
    for selection, least in (
        (winners, 0.61),
        (select_combinations(pool, vectors[examples], truth), 0.9),
    ):
        guesses = (vectors[tests] @ selection.weights.T + selection.biases).argmax(1)
        assert (np.unique(classes)[guesses] == classes[tests]).mean() > least
