"""Classifiers that also learn from the unjudged images around the judged ones."""

import warnings

import numpy as np

from cl_service.arrays import Floats
from cl_service.learning.feedback.classifiers import solve_svm, svm
from cl_service.learning.feedback.training_set import Scorer, TrainingSet

COMPONENTS = 24
GAUSSIANS = 12
NEIGHBOURS = 10


def tsvm(training: TrainingSet) -> Scorer:
    """Joachims's transductive SVM: guessed labels gain weight, and pairs of bad guesses swap."""
    count, everything = len(training.judged), training.everything
    gram = training.kernel(everything, everything)
    labels = np.concatenate([training.relevant, svm(training)(training.unjudged) > 0])
    guesses = labels[count:]
    for weight in (0.001, 0.01, 0.1):
        costs = np.where(np.arange(len(labels)) < count, 1.0, weight)
        for _ in range(3):
            coefficients, bias = solve_svm(gram, labels, costs)
            slack = 1 - np.where(guesses, 1, -1) * (gram[count:] @ coefficients + bias)
            worst = np.argsort(-slack)
            pairs = zip(worst[guesses[worst]], worst[~guesses[worst]], strict=False)
            swaps = [[a, b] for a, b in pairs if min(slack[[a, b]]) > 0 and sum(slack[[a, b]]) > 2]
            if not swaps:
                break
            guesses[np.ravel(swaps)] ^= True
    return lambda points: training.kernel(points, everything) @ coefficients + bias


def mixture(training: TrainingSet) -> Scorer:
    """Gaussians fitted to all the points, each as relevant as the judged images that it explains.

    A mixture takes no kernel, so it works on the leading components of kernel PCA.
    """
    from sklearn.decomposition import KernelPCA
    from sklearn.mixture import GaussianMixture

    everything = training.everything
    components = KernelPCA(min(COMPONENTS, len(everything)), kernel="precomputed", random_state=0)
    gram = training.kernel(everything, everything).astype(np.float64)
    # The sigmoid kernel is not positive definite, and kernel PCA refuses negative eigenvalues.
    gram += np.eye(len(gram)) * max(0.0, -np.linalg.eigvalsh(gram)[0])
    projected = components.fit_transform(gram)
    gaussians = GaussianMixture(
        min(GAUSSIANS, len(everything)), covariance_type="tied", reg_covar=0.01, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):  # an unconverged mixture still ranks
        shares = gaussians.fit(projected).predict_proba(projected[: len(training.judged)])
    relevance = (shares[training.relevant].sum(0) + 0.01) / (shares.sum(0) + 0.1)

    def score(points: Floats) -> Floats:
        projected = components.transform(training.kernel(points, everything))
        return np.asarray(2 * gaussians.predict_proba(projected) @ relevance - 1)

    return _breaking_ties(training, score)


def fields(training: TrainingSet) -> Scorer:
    """Zhu's Gaussian fields: the harmonic function on the nearest-neighbour graph."""
    from scipy import sparse
    from sklearn.semi_supervised import LabelPropagation

    def graph(nodes: Floats, points: Floats) -> sparse.csr_matrix:
        """(nodes, points), joining each point to its nearest nodes."""
        closeness = training.kernel(nodes, points)
        bar = np.sort(closeness, axis=0)[-min(NEIGHBOURS, len(nodes))]
        edges = (closeness >= bar).astype(float)
        return sparse.csr_matrix(edges + edges.T if nodes is points else edges)

    labels = np.concatenate([training.relevant, np.full(len(training.unjudged), -1)])
    field = LabelPropagation(kernel=graph, tol=0.01)
    with warnings.catch_warnings(action="ignore"):  # a field short of convergence still ranks
        relevance = field.fit(training.everything, labels).label_distributions_[:, 1]

    def score(points: Floats) -> Floats:
        edges = graph(training.everything, points)
        return np.asarray(2 * (edges.T @ relevance) / edges.sum(0).A1 - 1)

    return _breaking_ties(training, score)


def _breaking_ties(training: TrainingSet, score: Scorer) -> Scorer:
    """Both methods give whole regions one score. Likeness to the relevant images orders those."""
    examples = training.judged[training.relevant]
    return lambda points: score(points) + 0.1 * training.kernel(points, examples).mean(1)
