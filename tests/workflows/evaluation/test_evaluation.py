import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score, f1_score

from tests.commands import rows, run
from tests.shop import KINDS, make_shop, write_manifest


def truth_file(shop, folder, column="classes", among=None):
    listed = [
        {"SKU": key, column: ";".join(sorted(shown & set(among or shown)))}
        for key, shown in shop.truth.items()
    ]
    return write_manifest(folder, listed)[0]


def test_the_figures_are_those_of_the_scores_and_matches_in_sql(shop, tmp_path):
    *measured, mean = rows("evaluate", truth_file(shop, tmp_path), "--plot", tmp_path / "a.png")
    assert len(measured) == 7
    for row in measured:
        scored = shop.service.sql(
            """SELECT s.key, s.score, m.key IS NOT NULL AS matched
               FROM cl.concept_scores s LEFT JOIN cl.concept_matches m USING (image_id, concept)
               WHERE concept = %s""",
            [row["concept"]],
        )
        keys, scores, matched = zip(*scored, strict=True)
        true = [row["concept"] in shop.truth[key] for key in keys]
        assert row["positives"] == sum(true)
        assert row["ap"] == pytest.approx(average_precision_score(true, scores), abs=1e-4)
        assert row["f1"] == pytest.approx(f1_score(true, matched))
    assert mean["concept"] == "(mean)"
    assert mean["ap"] == pytest.approx(np.mean([row["ap"] for row in measured]))
    assert np.asarray(Image.open(tmp_path / "a.png")).std() > 0


def test_one_class_an_image_gives_an_accuracy(shop, tmp_path):
    measured = shop.photos.evaluate(truth_file(shop, tmp_path, "kind", KINDS))
    assert measured[-1].accuracy > 0.95
    assert "accuracy" not in shop.photos.evaluate(shop.truth).columns


def test_accuracy_needs_no_concept_for_every_class_and_counts_unnamed_rivals(shop):
    kinds = {key: min(shown & set(KINDS)) for key, shown in shop.truth.items()}
    some = {key: "unicorn" if kind == "bag" else kind for key, kind in kinds.items()}
    assert shop.photos.evaluate(some)[-1].accuracy > 0.95
    swapped = {key: {"bag": "shoe", "shoe": "bag"}.get(kind, kind) for key, kind in kinds.items()}
    assert shop.photos.evaluate(swapped, ["bag"])[0].accuracy < 0.05


def test_a_named_class_without_a_concept_scores_nothing(shop):
    truth = {key: {"Unicorns" if n == "bag" else n for n in s} for key, s in shop.truth.items()}
    assert "unicorns" not in [row.concept for row in shop.photos.evaluate(truth)]
    shirt, unicorn, mean = shop.photos.evaluate(truth, ["Shirts", "unicorn"])
    assert (unicorn.ap, mean.ap) == (0, shirt.ap / 2)


def test_images_are_also_matched_by_file_name(shop):
    truth = {"1-0.jpg": "dress", "2-0.jpg": "shoe", "nobody.jpg": "dress"}
    assert [(row.positives, row.ap) for row in shop.photos.evaluate(truth)][:2] == [(1, 1), (1, 1)]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("key,class\nnobody,shirt", [], "names no embedded image"),
        ("key,class\n0001,unicorn", [], "None of the classes"),
        ("key,class\n0001,", [], "None of the classes"),
        ("key,a,b\n0001,x,y", [], "--column takes one of: key, a, b"),
        ("key,class\n0001,dress", ["--column", "kind"], "no column kind"),
        ("key,class\n0001,dress", ["--plot", "a.doc"], ".png"),
        ("key,class\n0001,dress", ["--plot", "no/such/a.png"], "Cannot write"),
        ("key,class\n0001,dress", ["--min-area", "0.1"], "holds no boxes"),
    ],
)
def test_mistakes_are_explained(shop, tmp_path, text, options, message):
    (tmp_path / "truth.csv").write_text(text)
    assert message in run("evaluate", tmp_path / "truth.csv", *options, fails=True).err


@pytest.mark.parametrize(("bare", "listed"), [(10, True), (100, False)])
def test_images_without_labels_have_missing_ones_only_if_few(service, tmp_path, bare, listed):
    made = make_shop(tmp_path)
    stripped = [row | {"tags": ""} if int(row["sku"][:4]) < bare else row for row in made.rows]
    manifest, vectors = write_manifest(tmp_path, stripped, made.vectors)
    service.collection().learn(manifest, embeddings=vectors)
    issues = {(row.key, row.issue) for row in service.collection().label_issues("dress", k=None)}
    assert (("0001", "missing") in issues) == listed
