"""Accuracy of `train` on Corel-5k and COCO, and of `select` on scene15, beside their peers."""

import argparse
from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import average_precision_score
from sklearn.svm import LinearSVC

from cl_service.sources.text.labels import stem
from cl_service.workflows import encoders
from cl_service.workflows.evaluation import rankings
from cl_service.workflows.evaluation.truth import read_image_truth
from tests.benchmarks.learning import peers
from tests.benchmarks.learning.protocols import coco, corel, ingested, scene_split, table_of
from tests.benchmarks.report import print_table, scratch_service
from tests.data import ENCODERS, read_rows


def measure(protocol, train, test):
    test.apply(train.name)
    shown = {key: protocol.truth[key] for key in protocol.keys("test")}
    truth = read_image_truth(test.database, test.record, shown, None, test.progress)
    return rankings.evaluate(test.database, test.record, truth, protocol.classes, test.progress)


def labels_of(service, protocol, train):
    """(N, classes) the training labels, as the product read them."""
    said = defaultdict(set)
    for row in service.sql("SELECT key, label FROM cl.labels WHERE collection = %s", [train.name]):
        said[row.key].add(stem(row.label))
    return table_of(said, protocol.keys("train"), list(map(stem, protocol.classes)))


def peer_rankings(protocol, encoder, train, tags, slow):
    """Each peer's scores of the test images."""
    known, unseen = (protocol.embeddings(split, encoder) for split in ("train", "test"))
    unseen = unseen.astype(np.float32)
    rankings = {"Shrunk LDA": unseen @ peers.shrunk_lda(known, tags)}
    if train.record.has_text:
        text = unseen @ encoders.embed_texts(train.database, train.record, protocol.classes).T
        both = (rankings["Shrunk LDA"], text)
        rankings["Shrunk LDA and text"] = sum(scores / scores.std(0) for scores in both)
    if slow:
        detectors = [peers.algorithm_1(known, np.flatnonzero(tagged)) for tagged in tags.T]
        rankings["Algorithm 1 on `LinearSVC`"] = unseen @ np.transpose(detectors)
    return rankings


def wrong_tags(service, protocol, encoder, train, slow):
    keys, classes = protocol.keys("train"), protocol.classes
    tags = table_of(protocol.tags, keys, classes)
    wrong = tags != table_of(protocol.truth, keys, classes)
    query = "SELECT key, label, confidence FROM cl.label_issues WHERE collection = %s"
    found = {(r.key, stem(r.label)): r.confidence for r in service.sql(query, [train.name])}
    stems = list(map(stem, classes))
    doubts = {"`cl.label_issues`": [[found.get((key, name), 0) for name in stems] for key in keys]}
    if slow:
        known = protocol.embeddings("train", encoder).astype(np.float32)
        by_label = [peers.self_confidence(known, tagged) for tagged in tags.T]
        doubts["Self-confidence, as in cleanlab"] = np.transpose(by_label)
    return {name: average_precision_score(wrong, doubt) for name, doubt in doubts.items()}


def scene_accuracies(scenes, source, encoder, per_class):
    vectors, classes, examples, tests = scene_split(encoder, per_class)
    keys = np.array([row["key"] for row in read_rows("scene15/scenes.csv")])
    accuracies = {}
    for title, method in ("`select`", "auto"), ("`select --method winner`", "winner"):
        scenes.select(
            dict(zip(keys[examples], classes[examples], strict=True)), source, method=method
        )
        measured = scenes.evaluate(dict(zip(keys[tests], classes[tests], strict=True)))
        accuracies[title] = measured[-1].accuracy
    supervised = LinearSVC(random_state=0).fit(vectors[examples], classes[examples])
    return accuracies | {"Supervised `LinearSVC`": supervised.score(vectors[tests], classes[tests])}


def plot_reliability(tallies, path):
    figure = Figure(figsize=(5.5, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot((0, 1), (0, 1), "--", color="0.6", linewidth=1)
    for name, (pairs, expected, true) in tallies.items():
        axes.plot(expected / pairs, true / pairs, "o-", label=name, markersize=4)
    axes.set(xlabel="Probability given", ylabel="Share truly present", xlim=(0, 1), ylim=(0, 1))
    axes.legend()
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoders", nargs="+", choices=ENCODERS, default=list(ENCODERS))
    parser.add_argument("--quick", action="store_true", help="leave out the slow methods")
    parser.add_argument("--plot", help="a file for the reliability plot")
    options = parser.parse_args()
    tables = defaultdict(lambda: defaultdict(dict))
    tallies = {}

    def record(table, column, figures):
        for row, figure in figures.items():
            tables[table][row][column] = f"{100 * figure:.1f}"

    with scratch_service() as service:
        for protocol in corel(), coco():
            truth = table_of(protocol.truth, protocol.keys("test"), protocol.classes)
            for encoder in options.encoders:
                column, slow = f"{protocol.folder}, {encoder}", not options.quick
                train = ingested(service, f"{protocol.folder}/train", encoder)
                test = ingested(service, f"{protocol.folder}/test", encoder)
                train.train(min_images=5)
                ours = measure(protocol, train, test)
                tallies[column] = pairs, _, true = ours.reliability
                tags = labels_of(service, protocol, train)
                rankings = peer_rankings(protocol, encoder, train, tags, slow)
                precisions = {n: average_precision_score(truth, s) for n, s in rankings.items()}
                record("Ranking, mAP", column, {"`train`": ours.rows[-1].ap} | precisions)
                matches = {
                    "Macro F1 of the matches": ours.rows[-1].f1,
                    "Present, of the pairs given 0.75 to 0.85": true[8] / pairs[8],
                }
                record("Matches and probabilities, %", column, matches)
                if protocol.tags:
                    found = wrong_tags(service, protocol, encoder, train, slow)
                    record("Finding wrong Corel tags, mAP", encoder, found)
                    scenes = ingested(service, "scene15/scenes", encoder)
                    for count in 50, 5:
                        right = scene_accuracies(scenes, train.name, encoder, count)
                        record("Scenes from Corel, accuracy", f"{encoder}, {count} a class", right)

    for title, rows in tables.items():
        columns = list(next(iter(rows.values())))
        lines = [[name, *(row.get(column, "") for column in columns)] for name, row in rows.items()]
        print_table(title, ["", *columns], lines)
    if options.plot:
        plot_reliability(tallies, options.plot)


if __name__ == "__main__":
    main()
