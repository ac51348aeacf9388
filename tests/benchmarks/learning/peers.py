"""The methods that ours is compared with."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.svm import LinearSVC


def algorithm_1(embeddings, positives, alpha=10, eta=1.0, rounds=10, seed=0):
    """(d,) the paper's detector for one label, by scikit-learn's liblinear."""
    rng = np.random.default_rng(seed)
    untagged = np.ones(len(embeddings), bool)
    untagged[positives] = False
    quota = alpha * len(positives)
    negatives = rng.permutation(np.flatnonzero(untagged))[:quota]
    for _ in range(rounds):
        instances = embeddings[np.concatenate([positives, negatives])].astype(np.float64)
        machine = LinearSVC(random_state=seed)
        machine.fit(instances, np.arange(len(instances)) < len(positives))
        hard = negatives[-machine.decision_function(instances[len(positives) :]) < eta]
        unused = untagged.copy()
        unused[negatives] = False
        wanted = min(quota - len(hard), np.count_nonzero(unused))
        if not wanted:
            break
        negatives = np.concatenate([hard, rng.choice(np.flatnonzero(unused), wanted, False)])
    return machine.coef_[0]


def shrunk_lda(embeddings, tags):
    """(d, L) (Σ + 2·mean(diag Σ)·I)⁻¹ (mean of the tagged − mean of all)."""
    centred = embeddings - embeddings.mean(0, dtype=np.float64)
    covariance = np.cov(centred.T)
    covariance += 2 * covariance.diagonal().mean() * np.eye(len(covariance))
    return np.linalg.solve(covariance, centred.T @ tags / np.maximum(tags.sum(0), 1))


def self_confidence(embeddings, tagged):
    """(N,) cleanlab's default doubt in each label, on three-fold logistic regression."""
    model = LogisticRegression(C=10, max_iter=1000)
    chances = cross_val_predict(model, embeddings, tagged, cv=3, method="predict_proba")[:, 1]
    return np.where(tagged, 1 - chances, chances)
