import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score
from sklearn.svm import LinearSVC

from cl_service.learning.paper import PaperLearner
from cl_service.learning.scoring import as_tensor
from cl_service.learning.svm import Solver, SvmProblem
from tests.benchmarks.learning.peers import algorithm_1
from tests.learning.worlds import corrupt, learn_all, make_world, scores_of

WORLD, UNSEEN = make_world(), make_world(seed=1)


@pytest.mark.parametrize("cost", [0.01, 1, 30])
def test_the_solver_reaches_the_optimum_of_liblinear(cost):
    tags = corrupt(WORLD.truth, precision=0.7, recall=0.7)
    problems = [
        SvmProblem(
            np.arange(size),
            cost * np.stack([tags[:size, column], ~tags[:size, column]]).astype(np.float32),
            as_tensor(np.zeros(65)),
        )
        for column, size in enumerate([1500, 40, 400])
    ]
    machines = Solver(lambda rows: as_tensor(WORLD.embeddings[rows])).solve(problems)
    for column, (problem, machine) in enumerate(zip(problems, machines, strict=True)):
        instances, positive = (
            WORLD.embeddings[problem.rows].astype(float),
            tags[problem.rows, column],
        )
        reference = LinearSVC(C=cost, tol=1e-9, dual=False).fit(instances, positive)
        lines = np.array(
            [
                [*machine.weights.tolist(), machine.bias],
                [*reference.coef_[0], *reference.intercept_],
            ]
        )
        margins = (lines[:, :-1] @ instances.T + lines[:, -1:]) * np.where(positive, 1, -1)
        ours, theirs = (lines**2).sum(1) / 2 + cost * (np.maximum(1 - margins, 0) ** 2).sum(1)
        assert ours == pytest.approx(theirs, rel=1e-3)
        assert torch.isfinite(machine.weights).all()


def test_it_ranks_as_algorithm_1_over_liblinear_does():
    tags = corrupt(WORLD.truth, precision=0.7, recall=0.7)[:, :4]
    ours = scores_of(learn_all(PaperLearner(), WORLD.embeddings, tags), UNSEEN.embeddings)
    for scores, tagged in zip(ours.T, tags.T, strict=True):
        theirs = UNSEEN.embeddings @ algorithm_1(WORLD.embeddings, np.flatnonzero(tagged))
        assert np.corrcoef(scores, theirs)[0, 1] > 0.95


def test_mining_beats_keeping_the_first_random_negatives():
    def precision(eta):
        learnt = learn_all(PaperLearner(alpha=1, eta=eta), WORLD.embeddings, WORLD.truth)
        scores = scores_of(learnt, UNSEEN.embeddings)
        return average_precision_score(UNSEEN.truth, scores)

    # No negative is ever easy under an enormous margin.
    assert precision(eta=1) > precision(eta=1e9)


def test_clusters_are_named_by_tf_idf():
    world = make_world(strength=1.3, rate=0.05)
    tags = np.column_stack([world.truth[:, :2].any(1), world.truth[:, :3]])
    names = ["jaguar", "cat", "car", "tree"]
    jaguar = learn_all(PaperLearner(clusters=2, names=2), world.embeddings, tags, names=names)[0]
    assert sorted(look.context for look in jaguar.subconcepts) == [["car"], ["cat"]]
    assert sum(look.positives for look in jaguar.subconcepts) == tags[:, 0].sum()
    assert jaguar.weights.shape == (2, 64)
