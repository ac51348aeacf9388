"""Boxes from whole-image detectors, on drawn balls and crates."""

import json
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw

import cl_service
from cl_service.errors import UserError
from cl_service.progress import Progress
from cl_service.store.training import concepts
from cl_service.vision import detection, selective_search
from cl_service.vision.files import FileReader
from cl_service.workflows.evaluation.boxes import candidate_precisions, read_truth
from cl_service.workflows.training import scoring
from tests.commands import rows, run
from tests.data import ENCODERS
from tests.shop import write_manifest

SIZE = (480, 320)
KINDS = ("ball", "crate", "lawn")


def scene(things, seed):
    """A lawn with each thing in its box."""
    grass = np.random.default_rng(seed).normal([90, 140, 80], 12, (SIZE[1] // 4, SIZE[0] // 4, 3))
    image = Image.fromarray(grass.astype(np.uint8)).resize(SIZE)
    canvas = ImageDraw.Draw(image)
    for kind, (x1, y1, x2, y2) in things.items():
        if kind == "ball":
            for slice_ in range(6):
                colour = ("red", "white")[slice_ % 2]
                canvas.pieslice((x1, y1, x2, y2), 60 * slice_, 60 * slice_ + 60, colour)
        elif kind == "crate":
            for y in np.linspace(y1, y2, 5, endpoint=False):
                canvas.rectangle((x1, y, x2, y + (y2 - y1) / 5), "burlywood", "saddlebrown", 3)
    return image


def overlap(row, box):
    corners = np.array([[row["x1"], row["y1"], row["x2"], row["y2"]], box])
    shared = (corners[:, 2:].min(axis=0) - corners[:, :2].max(axis=0)).clip(min=0).prod()
    return shared / ((corners[:, 2:] - corners[:, :2]).prod(axis=1).sum() - shared)


@dataclass(frozen=True)
class Garden:
    folder: Path
    boxes: dict[str, tuple]
    """Where the thing is in each key's picture. Keys are `ball0`, `crate0`, `lawn0` and so on."""
    photos: Any = None

    def sql(self, query):
        return self.photos.database.values(query)


def publish_detectors(photos):
    """Differences of means, as so few and so alike pictures are too little for `train`."""
    stored = photos.database.rows("SELECT key, embedding::real[] FROM cl.embeddings")
    vectors, drafts = np.array([row.embedding for row in stored]), []
    for kind in KINDS:
        shown = np.array([row.key.startswith(kind) for row in stored])
        present, absent = vectors[shown].mean(axis=0), vectors[~shown].mean(axis=0)
        weights = 12 * (present - absent) / np.square(present - absent).sum()
        bias = np.array([-weights @ (present + absent) / 2])
        drafts.append(concepts.Draft(kind, kind, "tag", weights[None], bias, 0, 4, [f"{kind}s"]))
    scoring.publish(photos.database, photos.record.collection_id, drafts)


@pytest.fixture(scope="module")
def template(server, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("garden"), np.random.default_rng(0)
    boxes, listing = {}, []
    for number in range(12):
        kind, (x, y) = KINDS[number % 3], rng.integers(10, [320, 160]).tolist()
        key = f"{kind}{number // 3}"
        boxes[key] = (x, y, x + 150, y + 150)
        scene({kind: boxes[key]}, number).save(folder / f"{key}.png")
        listing.append({"key": key, "image": f"{key}.png"})
    with server.database() as url:
        with cl_service.connect(url, progress=Progress()) as service:
            photos = service.collection()
            photos.ingest(write_manifest(folder, listing)[0], encoder=ENCODERS["dinov2"])
            photos.extract()
            publish_detectors(photos)
        yield Garden(folder, boxes), url


@pytest.fixture
def garden(server, template, monkeypatch):
    made, learnt = template
    with server.database(like=learnt) as url:
        monkeypatch.setenv("CL_DATABASE_URL", url)
        with cl_service.connect(progress=Progress()) as service:
            yield replace(made, photos=service.collection())


@pytest.fixture
def passes(monkeypatch):
    """One entry for each picture that the default route has been run on."""
    seen, find = [], detection.find_by_patches
    monkeypatch.setattr(detection, "find_by_patches", lambda *given: seen.append(1) or find(*given))
    return seen


def test_boxes_in_a_turned_file_from_outside_are_upright_and_full_size(garden, tmp_path):
    things = {"ball": (20, 30, 170, 180), "crate": (300, 150, 450, 300)}
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    file = tmp_path / "both.jpg"
    scene(things, 99).resize((2400, 1600)).rotate(90, expand=True).save(file, exif=exif)
    original = file.read_bytes()

    found = rows("detect", file, "--draw", tmp_path)
    assert list(found[0])[:7] == ["key", "concept", "score", "x1", "y1", "x2", "y2"]
    for kind, box in things.items():
        best = next(row for row in found if row["concept"] == kind)
        assert best["key"] == str(file)
        assert overlap(best, np.multiply(box, 5)) > 0.5
    assert garden.sql("SELECT count(*) FROM cl.detections") == [0]
    assert Image.open(tmp_path / "both.boxes.jpg").size == (1280, 853)
    assert file.read_bytes() == original


def test_an_interrupted_run_resumes_and_a_finished_one_does_nothing(garden, passes, monkeypatch):
    find = detection.find_by_patches

    def interrupted(*given):
        if len(passes) == 3:
            raise KeyboardInterrupt
        return find(*given)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(detection, "find_by_patches", interrupted)
        garden.photos.detect(concepts=["ball"])
    assert garden.sql("SELECT count(DISTINCT key) FROM cl.detections") == [3]
    found = rows("detect", "--concept", "Balls")
    searched = garden.sql("SELECT count(*) FROM cl_store.detections")[0]
    assert len(passes) == searched < len(garden.boxes)
    assert rows("detect", "--concept", "ball") == found
    assert len(passes) == searched
    for key in (key for key in garden.boxes if key.startswith("ball")):
        assert overlap(next(row for row in found if row["key"] == key), garden.boxes[key]) > 0.5


def test_boxes_follow_judgements_retraining_and_removal(garden, passes):
    photos = garden.photos
    image_id = photos.detect("ball0", "ball")[0].image_id
    for present in (False, True):
        photos.judge("ball", {image_id: present})
        assert bool(garden.sql("SELECT key FROM cl.detections")) == present
    publish_detectors(photos)
    assert garden.sql("SELECT key FROM cl.detections") == []
    assert photos.detect(garden.folder / "ball0.png", "ball")[0].key == "ball0"
    assert len(passes) == 2
    run("remove", "ball0", "--yes")
    assert garden.sql("SELECT image_id FROM cl_store.detections") == []


def test_applied_concepts_ready_embeddings_odd_keys_and_missing_files(garden, tmp_path):
    [vector] = garden.sql("SELECT embedding::real[] FROM cl.embeddings WHERE key = 'ball0'")
    shutil.copy(garden.folder / "ball0.png", tmp_path)
    keys = {"../../up": "ball0.png", "UP": "ball0.png", "lost": "lost.png"}
    listing = [{"key": key, "image": image} for key, image in keys.items()]
    manifest, vectors = write_manifest(tmp_path, listing, np.array([vector] * 3))
    other = ("--collection", "other")
    run("ingest", manifest, "--embeddings", vectors, "--encoder", ENCODERS["dinov2"], *other)
    assert "no visual concepts" in run("detect", *other, fails=True).err
    run("apply", "--from", "default", *other)

    outcome = run("detect", "--concept", "ball", "--draw", tmp_path / "drawn", *other)
    assert "'lost' cannot be read" in outcome.err
    assert {p.name for p in (tmp_path / "drawn").iterdir()} == {"up.boxes.jpg", "UP-2.boxes.jpg"}
    assert garden.sql("SELECT width FROM cl.images WHERE key = 'UP'") == [SIZE[0]]
    assert garden.sql("SELECT status FROM cl.images WHERE key = 'lost'") == ["ready"]
    assert "No such file" in run("detect", "lost", *other, fails=True).err
    assert "Nearest names: ball" in run("detect", "--concept", "bal", fails=True).err
    assert "known format" in run("detect", manifest, fails=True).err


def test_the_papers_route(garden, monkeypatch):
    proposals = selective_search.propose(Image.open(garden.folder / "crate0.png")) * (SIZE * 2)
    corners = [dict(zip(("x1", "y1", "x2", "y2"), box, strict=True)) for box in proposals]
    assert max(overlap(box, garden.boxes["crate0"]) for box in corners) > 0.8
    monkeypatch.setattr(selective_search, "PROPOSALS", 12)
    best = rows("detect", "crate0", "--concept", "crate", "--route", "paper")[0]
    assert best["score"] > 0.5
    assert overlap(best, garden.boxes["crate0"]) > 0
    assert set(garden.sql("SELECT route FROM cl.detections")) == {"paper"}


def write_truths(folder, things):
    """The same (key, class, box) rows as a table, as COCO JSON and as VOC XML."""
    table = [
        {"Image": key, "Class": name} | dict(zip(("x1", "y1", "x2", "y2"), box, strict=True))
        for key, name, box in things
    ]
    keys, names = sorted({row[0] for row in things}), sorted({row[1] for row in things})
    coco = {
        "images": [{"id": n, "file_name": f"val/{key}.png"} for n, key in enumerate(keys)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(names)],
        "annotations": [
            {"image_id": keys.index(key), "category_id": names.index(name)}
            | {"bbox": [x1, y1, x2 - x1, y2 - y1]}
            for key, name, (x1, y1, x2, y2) in things
        ],
    }
    (folder / "coco.json").write_text(json.dumps(coco))
    (folder / "voc").mkdir()
    for key in keys:
        objects = "".join(
            f"<object><name>{name}</name><bndbox><xmin>{x1 + 1}</xmin><ymin>{y1 + 1}</ymin>"
            f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
            for own, name, (x1, y1, x2, y2) in things
            if own == key
        )
        (folder / "voc" / f"{key}.xml").write_text(f"<annotation>{objects}</annotation>")
    return write_manifest(folder, table)[0], folder / "coco.json", folder / "voc"


def test_evaluation_reads_each_kind_of_truth(garden, tmp_path):
    things = [(key, key[:-1], garden.boxes[key]) for key in ("ball0", "ball1", "crate0")]
    things += [("crate0", "crate", (0, 0, 9, 9)), ("crate0", "gnome", (0, 0, 99, 99))]
    for truth in write_truths(tmp_path, things):
        assert [tuple(row) for row in garden.photos.evaluate_boxes(truth, min_area=0.02)] == [
            ("ball", 2, 1, 1),
            ("crate", 1, 1, 1),
            ("(mean)", 3, 1, 1),
        ]
        scores = {
            r.concept: r.ap50 for r in garden.photos.evaluate_boxes(truth, ["crates", "gnome"])
        }
        assert scores == pytest.approx({"crate": 0.5, "gnome": 0, "(mean)": 0.25}, abs=0.01)


def test_candidates_are_told_apart_by_their_boxes(garden, tmp_path):
    photos = garden.photos
    things = [("ball0", "toy", garden.boxes["ball0"]), ("crate0", "wood", garden.boxes["crate0"])]
    truth = read_truth(
        photos.database, photos.record, write_truths(tmp_path, things)[0], Progress(), FileReader()
    )
    pool = [concepts.named(photos.database, photos.record.collection_id, kind) for kind in KINDS]
    detectors = [c.weights for c in pool], [c.biases for c in pool]
    precisions = candidate_precisions(
        photos.database, photos.record, truth, *detectors, Progress(), FileReader()
    )
    assert precisions.argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.json", '{"images": []}', "'categories' is missing"),
        ("a.xml", "<annotation><object>", "cannot be read as boxes"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "e">]><a>&e;</a>', "cannot be read as boxes"),
        ("a.csv", "key,class,x1,y1,x2,y2\nball0,ball,9,9,1,1", "x1 ≤ x2"),
        ("a.csv", "key,x1,y1,x2,y2\nball0,1,1,9,9", "needs a column"),
        ("a.csv", "key,class,x1,y1,x2,y2\nstranger,ball,1,1,9,9", "names no embedded image"),
    ],
)
def test_bad_truth_is_explained(garden, tmp_path, name, content, reason):
    (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=reason):
        garden.photos.evaluate_boxes(tmp_path / name)


def test_selection_by_boxes_detects_under_the_class_names(garden, tmp_path):
    names = {"ball": "toy", "crate": "freight"}
    boxes = [
        {"key": key, "class": names[key[:-1]], "x1": x1, "y1": y1, "x2": x2, "y2": y2}
        for key, (x1, y1, x2, y2) in garden.boxes.items()
        if key[:-1] in names
    ]
    chosen = rows("select", write_manifest(tmp_path, boxes[:2], name="examples")[0])
    assert {row["detector"]: row["concept"] for row in chosen} == names
    *_, mean = rows("evaluate", write_manifest(tmp_path, boxes[:4], name="truth")[0])
    assert (mean["boxes"], mean["ap50"] > 0.4) == (2, True)


def test_finding_no_boxes_is_said_once(garden):
    command = ("detect", "ball0", "--min-score", 1)
    said = run(*command).err
    assert "No boxes" in said
    assert "No rows" not in said
    assert run(*command, "--format", "json").out == "[]\n"
