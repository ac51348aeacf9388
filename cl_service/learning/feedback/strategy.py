"""A strategy names its parts, joined by plus signs: `svm+uncertainty+diversity`."""

from dataclasses import dataclass

from cl_service.errors import UserError
from cl_service.learning.feedback import classifiers, semisupervised
from cl_service.learning.feedback.kernels import KERNELS, Kernel
from cl_service.learning.feedback.selection import CRITERIA, Criterion
from cl_service.learning.feedback.training_set import Classifier

DEFAULT_STRATEGY = "gp+lookahead"
CLASSIFIERS: dict[str, Classifier | None] = {
    "gp": None,
    "svm": classifiers.svm,
    "bayes": classifiers.bayes,
    "knn": classifiers.knn,
    "tsvm": semisupervised.tsvm,
    "mixture": semisupervised.mixture,
    "fields": semisupervised.fields,
}
PARTS = {
    "classifier": list(CLASSIFIERS),
    "kernel": list(KERNELS),
    "selection": list(CRITERIA),
    "extra": ["diversity", "correction"],
}


@dataclass(frozen=True)
class Strategy:
    classifier: Classifier | None
    """None for the Gaussian process, which every round fits anyway."""
    kernel: Kernel
    criterion: Criterion
    diversity: bool
    correction: bool

    @classmethod
    def parse(cls, name: str) -> "Strategy":
        words = [word.strip() for word in name.lower().split("+")]
        for word in words:
            if not any(word in names for names in PARTS.values()):
                known = "; ".join(f"{part}: {', '.join(names)}" for part, names in PARTS.items())
                raise UserError(f"A strategy has no part {word!r}. Join these with +: {known}.")

        def one(part: str, default: str) -> str:
            named = [word for word in words if word in PARTS[part]]
            if len(named) > 1:
                raise UserError(f"A strategy has one {part}. Choose from {', '.join(named)}.")
            return named[0] if named else default

        has_kernel = any(word in KERNELS for word in words)
        diversity, correction = (extra in words for extra in PARTS["extra"])
        classifier = one("classifier", "svm" if has_kernel else "gp")
        plain = classifier == "gp" and not (diversity or correction)
        criterion = one("selection", "lookahead" if plain else "uncertainty")
        if classifier == "gp" and has_kernel:
            raise UserError("The gp classifier takes no kernel. Leave it out, or use svm.")
        if criterion == "lookahead" and not plain:
            raise UserError("lookahead works with gp alone, and no extra. Use uncertainty instead.")
        kernel = KERNELS[one("kernel", "gaussian")]
        return cls(CLASSIFIERS[classifier], kernel, CRITERIA[criterion], diversity, correction)
