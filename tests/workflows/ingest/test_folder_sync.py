"""Folders of real files, through a real encoder."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from cl_service import UserError
from cl_service.vision.encoder import Encoder
from tests.commands import COMMAND, rows, run
from tests.data import ENCODERS, data_path
from tests.pets import make_pets
from tests.shop import write_manifest

DINO = ENCODERS["dinov2"]


def draw(path, colour, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(seed).integers(-90, 90, (4, 4, 3))
    Image.fromarray((noise + colour).clip(0, 255).astype(np.uint8)).resize((48, 32)).save(path)


def draw_folder(folder, each):
    for number in range(each):
        draw(folder / "Red" / f"{number}.bmp", (220, 30, 30), number)
        draw(folder / "Blue" / f"{number}.bmp", (30, 30, 220), 100 + number)
    return folder


@pytest.fixture
def embedded(monkeypatch):
    """How many pictures each pass of the real model was given."""
    counts, original = [], Encoder.embed_pictures

    def counting(self, pictures):
        counts.append(len(pictures))
        return original(self, pictures)

    monkeypatch.setattr(Encoder, "embed_pictures", counting)
    return counts


@pytest.fixture
def library(service, tmp_path, embedded):
    folder = draw_folder(tmp_path / "library", 2)
    service.collection().learn(folder, encoder=DINO, min_images=2)
    embedded.clear()
    return folder


def images(service):
    return {row.key: row for row in service.sql("SELECT * FROM cl.images")}


def test_equal_files_are_embedded_once_and_a_bad_one_fails_alone(service, library, embedded):
    shutil.copy(library / "Red" / "0.bmp", library / "Red" / "copy.bmp")
    for name in ("new.bmp", "twin.bmp"):
        draw(library / "Red" / name, (200, 0, 0), 50)
    (library / "Red" / "broken.jpg").write_bytes(b"\xff\xd8 not a picture")
    status = service.collection().learn(library, min_images=2).status
    assert (status.ready, status.failed, sum(embedded)) == (7, 1, 1)
    assert rows("status", "--failed")[0]["key"] == "Red/broken.jpg"
    assert {c.concept: c.positives for c in service.collection().concepts()} == {
        "red": 3,
        "blue": 2,
    }
    assert images(service)["Red/new.bmp"].width == 48
    assert service.collection().learn(library, min_images=2).embedded == 0


def test_moves_keep_ids_keys_and_judgements_and_recompute_nothing(service, library, embedded):
    photos, before = service.collection(), images(service)
    photos.judge("red", {before["Blue/0.bmp"].image_id: True})
    moved = shutil.copytree(library, library.with_name("moved"), copy_function=shutil.copy)
    shutil.rmtree(library)
    (moved / "Blue" / "0.bmp").rename(moved / "Red" / "renamed.bmp")
    report = photos.learn(moved, min_images=2)
    after = images(service)
    assert (report.ingest.added, report.ingest.moved, embedded) == (0, 4, [])
    assert {k: row.image_id for k, row in after.items()} == {
        k: r.image_id for k, r in before.items()
    }
    assert after["Blue/0.bmp"].path == str(moved / "Red" / "renamed.bmp")
    assert service.sql("SELECT label FROM cl.labels WHERE key = 'Blue/0.bmp'") == [("red",)]
    assert "Blue/0.bmp" in [row.key for row in photos.match("red")]
    assert photos.learn(moved, min_images=2).ingest.moved == 0


def test_a_changed_file_is_embedded_again_and_a_touched_one_is_not(service, library, embedded):
    vectors = "SELECT key, embedding::text FROM cl.embeddings"
    before = dict(service.sql(vectors))
    draw(library / "Red" / "0.bmp", (0, 200, 0), 9)
    os.utime(library / "Red" / "1.bmp", (1, 1))
    service.collection().learn(library, min_images=2)
    assert [key for key, vector in service.sql(vectors) if vector != before[key]] == ["Red/0.bmp"]
    assert embedded == [1]


def rejected(service):
    query = "SELECT path FROM cl.judgements JOIN cl.images USING (image_id) WHERE NOT present"
    return [Path(path).name for path in service.database.values(query)]


def test_swapped_files_carry_their_ids_and_judgements(service, library, embedded):
    photos, before = service.collection(), images(service)
    photos.judge("red", {before["Red/0.bmp"].image_id: False})
    red = library / "Red"
    for file in red.iterdir():  # As unpacking an archive leaves them: of one size and one time.
        os.utime(file, (1, 1))
    photos.learn()
    for old, new in (("0", "2"), ("1", "0"), ("2", "1")):
        (red / f"{old}.bmp").rename(red / f"{new}.bmp")
    assert photos.learn().ingest.moved == 2
    assert (rejected(service), embedded) == (["1.bmp"], [])
    assert images(service)["Red/0.bmp"].image_id == before["Red/0.bmp"].image_id


def test_a_new_file_under_a_moved_files_name_is_an_item_of_its_own(service, library):
    service.collection().judge("red", {images(service)["Red/0.bmp"].image_id: False})
    (library / "Red" / "0.bmp").rename(library / "Red" / "7.bmp")
    draw(library / "Red" / "0.bmp", (200, 0, 0), 50)
    service.collection().learn()
    assert rejected(service) == ["7.bmp"]
    assert images(service)["Red/0.bmp (2)"].path == str(library / "Red" / "0.bmp")


def test_a_photo_saved_again_keeps_its_judgements_and_another_gets_none(service, tmp_path):
    first, second = sorted(data_path("catalogue/images").iterdir())[:2]
    photos, file = service.collection(), tmp_path / "a.jpg"
    shutil.copy(first, file)
    photos.learn(tmp_path, encoder=DINO)
    photos.define("mine", like="a.jpg")
    photos.judge("mine", {1: False})
    for source, name, size, expected in (
        (first, "a.jpg", (180, 240), ["a.jpg"]),
        (second, "a.jpg", (180, 240), []),
        (first, "b.webp", (480, 640), ["b.webp"]),
    ):
        Image.open(source).resize(size).save(tmp_path / name, quality=80)
        photos.learn()
        assert rejected(service) == expected


def test_dead_addresses_leave_the_old_encoder_in_place(service, tmp_path):
    pets = make_pets(tmp_path, each=5)
    for row in pets.rows:  # Refused as private, so nothing is fetched.
        row["image"] = f"http://127.0.0.1/{row['image']}"
    photos = service.collection()
    before = pets.learn(photos).status
    with pytest.raises(UserError, match="15 of the images got no new embedding"):
        photos.learn(pets.write()[0], encoder=DINO, change_encoder=True)
    assert photos.learn().status == before


def test_an_unplugged_drive_deletes_nothing(service, library, embedded):
    photos, before = service.collection(), images(service)
    away = library.rename(library.with_name("away"))
    library.mkdir()
    with pytest.raises(UserError, match="Nothing was changed"):
        photos.learn(library)
    other_drive = library.with_name("other")
    draw(other_drive / "Red" / "0.bmp", (0, 200, 0), 77)
    assert photos.ingest(other_drive).ingest.added == 1
    photos.remove_images(missing=True)

    shutil.copytree(away / "Red", library / "Red")
    assert photos.ingest(library).status.missing == 2
    shutil.copytree(away / "Blue", library / "Blue")
    assert photos.ingest(library).status.missing == 0
    assert set(map(str, before.values())) < set(map(str, service.sql("SELECT * FROM cl.images")))


def test_a_file_that_turns_up_later_is_embedded_then(service, tmp_path):
    manifest, _ = write_manifest(tmp_path, [{"sku": "1", "image": "late.bmp"}])
    photos = service.collection()
    assert photos.learn(manifest, encoder=DINO).status.failed == 1
    draw(tmp_path / "late.bmp", (9, 9, 9), 1)
    assert photos.learn(manifest).status.ready == 1


def test_a_file_is_known_by_its_path_and_a_stranger_is_embedded(service, library, embedded):
    inside, outside = library / "Red" / "1.bmp", library.parent / "outside.bmp"
    assert rows("recognize", inside)[0]["key"] == "Red/1.bmp"
    assert str(inside) not in [row["path"] for row in rows("similar", inside)]
    assert embedded == []
    shutil.copy(inside, outside)
    assert rows("recognize", outside)[0]["key"] == str(outside)
    assert rows("similar", outside)[0]["key"] == "Red/1.bmp"
    assert "neither a key" in run("similar", "nothing.jpg", fails=True).err


def test_the_encoder_changes_only_when_asked_and_when_the_files_are_there(service, tmp_path):
    folder = draw_folder(tmp_path, 3)
    listed = [{"image": f"{t}/{n}.bmp", "tags": t} for t in ("Red", "Blue") for n in range(3)]
    manifest, vectors = write_manifest(folder, listed, np.eye(6))
    photos = service.collection()
    photos.learn(manifest, embeddings=vectors, min_images=2)
    photos.judge("red", {1: False})
    photos.rename_label("blue", "navy")
    ids = service.sql("SELECT concept_id, concept FROM cl.concepts ORDER BY 1")

    with pytest.raises(UserError, match="--change-encoder"):
        photos.learn(manifest, encoder=DINO)
    (folder / "Red").rename(folder / "away")
    with pytest.raises(UserError, match="no file to embed"):
        photos.learn(manifest, encoder=DINO, change_encoder=True)
    assert photos.status().ready == 6

    (folder / "away").rename(folder / "Red")
    photos.learn(manifest, encoder=DINO, change_encoder=True, min_images=2)
    assert service.sql("SELECT DISTINCT vector_dims(embedding) FROM cl.embeddings") == [(384,)]
    assert service.sql("SELECT concept_id, concept FROM cl.concepts ORDER BY 1") == ids
    assert service.sql("SELECT image_id, present FROM cl.judgements") == [(1, False)]


def test_a_killed_run_resumes_and_gives_the_same_result(service, tmp_path, embedded):
    folder = draw_folder(tmp_path / "library", 12)
    with subprocess.Popen([*COMMAND, "learn", folder, "--encoder", DINO]) as doomed:
        while doomed.poll() is None and not service.sql("SELECT 1 FROM cl.embeddings LIMIT 1"):
            time.sleep(0.01)
        doomed.send_signal(signal.SIGKILL)
    service.collection().learn(folder)
    assert sum(embedded) < 24
    service.collection("calm").learn(folder, encoder=DINO)
    scores = "SELECT score FROM cl.concept_scores WHERE collection = %s ORDER BY key, concept"
    resumed, calm = (service.sql(scores, [name]) for name in ("default", "calm"))
    assert len(calm) == 48
    np.testing.assert_allclose(resumed, calm, atol=0.02)


def test_a_page_of_text_inherits_nothing_from_another(service, library):
    photos = service.collection()
    for number in range(2):
        page = Image.new("RGB", (600, 800), "white")
        words = np.random.default_rng(number).choice(["total", "amount", "due", "paid"], (30, 20))
        ImageDraw.Draw(page).text((40, 40), "\n".join(map(" ".join, words)), "black", spacing=14)
        page.save(library / f"page{number}.png")
        photos.learn()
        if not number:
            photos.judge("red", {"page0.png": True})
    assert service.sql("SELECT key FROM cl.judgements") == [("page0.png",)]
