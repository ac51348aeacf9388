"""Teaching from one example or from text: the default strategy beside scikit-learn's SVC."""

import argparse

import numpy as np

from cl_service.learning.feedback.distillation import THRESHOLD, distil
from cl_service.learning.feedback.lesson import Lesson
from cl_service.learning.feedback.space import Space
from cl_service.learning.feedback.vectors import best, widen
from tests.benchmarks.feedback_parts import baseline, user
from tests.benchmarks.report import print_table
from tests.data import ENCODERS

SETS = {"Corel": ("corel5k", "category"), "COCO": ("coco", "classes")}


def learning_curves(space, tasks, rounds, batch, shown):
    """Two rows of MAP after the `shown` rounds: the baseline's, and ours."""
    vectors, curves = widen(space.embeddings), []
    for members, lesson in tasks:
        theirs = list(baseline.teach(vectors, lesson.rows, members, rounds, batch))
        ours = list(user.teach(space, lesson, members, rounds, batch))
        curves.append(
            [
                [user.average_precision(theirs[number], members) for number in shown],
                [user.quality(ours[number], members) for number in shown],
            ]
        )
    return np.mean(curves, 0)


def saved(space, tasks):
    """How a concept saved after 25 judgements compares with its session."""
    vectors, figures = widen(space.embeddings), []
    for members, lesson in tasks:
        current = user.finish(space, lesson, members, 5, 5)
        weights, biases = distil(current)
        scores = (vectors @ widen(weights).T + biases).max(1)
        matched = scores >= THRESHOLD
        figures.append(
            [
                np.isin(current.ranking(100)[0], best(scores, 100)).sum(),
                user.quality(current, members),
                user.average_precision(np.argsort(-scores), members),
                200 * (matched & members).sum() / (matched.sum() + members.sum()),
                len(weights),
            ]
        )
    return np.mean(figures, 0).tolist()


def from_text(folder, column):
    from cl_service.vision.encoder import load_encoder
    from cl_service.vision.encoder_spec import describe

    embeddings, categories = user.load(folder, "siglip2", column)
    prompts = [f"a photo of a {name}." for name in categories]
    texts = load_encoder(describe(ENCODERS["siglip2"])).embed_texts(prompts)
    space = Space(embeddings)
    curves = [
        [
            user.quality(each, members)
            for each in user.teach(space, Lesson(text=text), members, 5, 5)
        ]
        for text, members in zip(texts, categories.values(), strict=True)
    ]
    return np.mean(curves, 0).tolist()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=3, help="for each category")
    parser.add_argument("--categories", type=int, help="only the first so many")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    curves, concepts = [], []
    for name, (folder, column) in SETS.items():
        for encoder in ENCODERS:
            embeddings, categories = user.load(folder, encoder, column)
            rare = [members for members in categories.values() if members.mean() < 0.3]
            each = options.sessions if name == "Corel" else 1
            tasks = user.sessions(rare[: options.categories], each, options.seed)
            space = Space(embeddings)
            short = learning_curves(space, tasks, 10, 5, (0, 5, 10))
            long = learning_curves(space, tasks, 20, 10, (20,))
            for method, row in zip(("SVC", "ours"), np.hstack([short, long]), strict=True):
                curves.append([name, encoder, method, *row.tolist()])
            concepts.append([name, encoder, *saved(space, tasks[:: 2 * each])])
    header = ["Data", "Encoder", "Method", "no judgement", "25", "50", "200"]
    print_table("Teaching from one example (MAP)", header, curves)
    header = ["Data", "Encoder", "Top 100 shared", "Session MAP", "Concept MAP", "F1", "Detectors"]
    print_table("A concept saved after 25 judgements", header, concepts)
    rows = [
        ["Corel keywords", *from_text("corel5k", "keywords")],
        ["COCO", *from_text(*SETS["COCO"])],
    ]
    print_table(
        "Teaching from text (MAP, SigLIP2)", ["Data", "text alone", 5, 10, 15, 20, 25], rows
    )


if __name__ == "__main__":
    main()
