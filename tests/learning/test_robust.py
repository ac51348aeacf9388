import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import average_precision_score, f1_score

from cl_service.learning import background
from cl_service.learning.background import Background
from cl_service.learning.paper import PaperLearner
from cl_service.learning.robust import RobustLearner
from tests.learning.worlds import corrupt, evidence_of, learn_all, make_world, scores_of, unit

WORLD, UNSEEN = make_world(), make_world(4000, seed=1)
TAGS = corrupt(WORLD.truth, precision=0.5, recall=0.5)


@pytest.fixture(scope="module")
def concepts():
    return learn_all(RobustLearner(), WORLD.embeddings, TAGS)


def test_half_wrong_tags_give_matches_far_better_than_the_tags(concepts):
    scores = scores_of(concepts, UNSEEN.embeddings)
    assert average_precision_score(UNSEEN.truth, scores) > 0.9
    assert f1_score(UNSEEN.truth, scores >= [c.threshold for c in concepts], average="macro") > 0.8


@pytest.mark.parametrize(("precision", "recall"), [(0.5, 0.5), (0.95, 0.3), (0.98, 0.95)])
def test_probability_means_present_rather_than_tagged(precision, recall):
    learnt = learn_all(RobustLearner(), WORLD.embeddings, corrupt(WORLD.truth, precision, recall))
    chances = expit(scores_of(learnt, UNSEEN.embeddings))
    assert chances.sum() == pytest.approx(UNSEEN.truth.sum(), rel=0.25)
    assert chances[UNSEEN.truth].mean() > 0.7


def test_issues_are_the_wrong_tags(concepts):
    for column, concept in enumerate(concepts):
        issues = concept.issues
        assert (issues.missing != TAGS[issues.rows, column]).all()
        confidence = np.zeros(len(TAGS))
        confidence[issues.rows] = issues.confidence
        assert average_precision_score((WORLD.truth != TAGS)[:, column], confidence) > 0.85


def test_random_tags_are_not_visual_but_keep_a_ranking():
    tags = np.random.default_rng(0).random((len(TAGS), 30)) < np.repeat([0.006, 0.03, 0.3], 10)
    learnt = learn_all(RobustLearner(), WORLD.embeddings, tags)
    assert sum(concept.visual for concept in learnt) <= 1
    hidden = [concept for concept in learnt if not concept.visual]
    assert all(c.visualness == 0 and not len(c.issues.rows) and not c.subconcepts for c in hidden)
    assert (scores_of(hidden, UNSEEN.embeddings).std(0) > 0).all()


def test_a_rare_real_label_is_visual():
    world = make_world(rate=0.005, strength=1)
    assert world.truth.sum(0).max() < 15
    learnt = learn_all(RobustLearner(), world.embeddings, world.truth)
    assert all(c.visual for c, size in zip(learnt, world.truth.sum(0), strict=True) if size >= 5)


def test_a_tag_on_photo_shoots_is_not_visual():
    rng = np.random.default_rng(0)
    groups = np.arange(1000) // 5
    photos = unit(rng.standard_normal((200, 64))[groups] + 0.3 * rng.standard_normal((1000, 64)))
    tags = (rng.random((200, 5)) < 0.1)[groups]
    assert all(concept.visual for concept in learn_all(RobustLearner(), photos, tags))
    assert not any(c.visual for c in learn_all(RobustLearner(), photos, tags, groups=groups))


def test_a_word_with_two_looks_splits_and_noise_gets_no_look():
    world = make_world(strength=1.3, rate=0.05)
    jaguar = corrupt(world.truth[:, :2].any(1, keepdims=True), precision=0.6, recall=0.7)
    tags = np.column_stack([jaguar, corrupt(world.truth[:, :3], precision=0.6, recall=0.7, seed=1)])
    names = ["jaguar", "cat", "car", "tree"]
    split, *plain = learn_all(RobustLearner(), world.embeddings, tags, names=names)
    assert sorted(look.context[0] for look in split.subconcepts) == ["car", "cat"]
    assert not any(concept.subconcepts for concept in plain)
    for look in split.subconcepts:
        scores = world.embeddings @ split.weights[look.detector].astype(np.float32)
        truth = world.truth[:, names.index(look.context[0]) - 1]
        assert average_precision_score(truth, scores) > 0.9


def test_text_helps_where_it_is_right_and_is_ignored_where_it_misleads():
    world = make_world(400)
    tags = corrupt(world.truth, precision=0.7, recall=0.3)

    def precision(text):
        learnt = learn_all(RobustLearner(), world.embeddings, tags, text=text)
        return average_precision_score(UNSEEN.truth, scores_of(learnt, UNSEEN.embeddings))

    without = precision(None)
    assert precision(world.directions) > without + 0.1
    assert precision(np.roll(world.directions, 1, axis=0)) > without - 0.05


def test_judgements_outrank_tags():
    tags = WORLD.truth[:, :2].any(1, keepdims=True)
    judgements = np.where(tags[:, 0], np.where(WORLD.truth[:, 0], 1, -1), 0).astype(np.int8)
    learnt = learn_all(RobustLearner(), WORLD.embeddings, tags, judgements=judgements[:, None])
    assert average_precision_score(UNSEEN.truth[:, 0], scores_of(learnt, UNSEEN.embeddings)) > 0.95


@pytest.mark.parametrize("learner", [RobustLearner, PaperLearner])
def test_a_concept_depends_on_neither_the_run_nor_its_batch(learner):
    evidence = evidence_of(WORLD.embeddings[:400], TAGS[:400, :4])
    together, again = (learner().fit(evidence).learn(range(4))[2] for _ in range(2))
    assert np.array_equal(together.weights, again.weights)
    scores = scores_of([together, *learner().fit(evidence).learn([2])], UNSEEN.embeddings)
    assert np.corrcoef(scores.T)[0, 1] > 0.99


def test_a_sample_stands_in_for_a_large_collection(concepts, monkeypatch):
    monkeypatch.setattr(background, "SAMPLE_ROWS", 300)
    whole = scores_of(concepts, UNSEEN.embeddings)
    sampled = scores_of(learn_all(RobustLearner(), WORLD.embeddings, TAGS), UNSEEN.embeddings)
    assert np.abs(expit(whole) - expit(sampled)).mean() < 0.01


def test_subtracting_the_leak_holds_a_group_out(monkeypatch):
    monkeypatch.setattr(background, "CHUNK_ROWS", 7)
    groups = np.random.default_rng(0).integers(20, size=60)
    shared = Background(WORLD.embeddings[:60], groups, seed=0)
    rows, coefficients = np.arange(60), np.random.default_rng(1).random(20)[groups]
    centred = shared.centred(rows).cpu().numpy()
    kernel = centred @ shared.metric.cpu().numpy() @ centred.T
    held_out = (kernel * (groups[:, None] != groups)) @ coefficients
    shared.leak(rows[::9], coefficients[::9])  # Measures some groups ahead of the others.
    assert kernel @ coefficients - shared.leak(rows, coefficients) == pytest.approx(
        held_out, abs=1e-3
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("learner", [RobustLearner(), PaperLearner(clusters=3)], ids=type)
@pytest.mark.parametrize(("images", "dimensions"), [(2, 8), (6, 8), (40, 1024)])
@pytest.mark.parametrize("oddity", [None, "one group", "one picture"])
def test_degenerate_evidence_gives_finite_concepts(learner, images, dimensions, oddity):
    embeddings = unit(np.random.default_rng(0).standard_normal((images, dimensions)))
    if oddity == "one picture":
        embeddings[:] = embeddings[0]
    rows = np.arange(images)
    tags = np.column_stack([rows >= 0, rows > 0, rows < 1, rows % 2 == 0, rows < 2, rows < 0])
    judgements = np.zeros(tags.shape, np.int8)
    judgements[:2, -2:] = -1, 1
    learnt = learn_all(
        learner,
        embeddings,
        tags,
        groups=rows * (oddity != "one group"),
        judgements=judgements,
        text=unit(np.random.default_rng(1).standard_normal((6, dimensions))).astype(np.float32),
    )
    assert np.isfinite(scores_of(learnt, embeddings)).all()
    assert all(np.isfinite(c.threshold) and not c.visual for c in learnt)
    assert all(c.weights.dtype == np.float16 and c.biases.dtype == np.float32 for c in learnt)
