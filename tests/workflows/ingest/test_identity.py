"""Which image a row is, what a collection remembers of its sources, and what stops a run."""

import shutil

import numpy as np
import psycopg
import pytest

import cl_service
from cl_service.errors import ConfirmationError, UserError
from tests.commands import run
from tests.databases import contents
from tests.pets import judge, look, make_pets, said


@pytest.fixture
def photos(service):
    return service.collection()


@pytest.fixture
def pets(photos, tmp_path):
    made = make_pets(tmp_path / "home")
    made.learn(photos)
    judge(photos, "cat", cat0=True, dog0=False)
    return made


def without(pets, *columns):
    pets.rows = [{name: row[name] for name in row if name not in columns} for row in pets.rows]
    return pets


def keys(service):
    return service.database.values("SELECT key FROM cl.images ORDER BY image_id")


def test_another_vector_inherits_nothing_and_the_first_gets_all_back(service, photos, pets):
    before, first = said(service), pets.vectors[0].copy()
    pets.vectors[0] = look("cat", 99)
    pets.vectors[1] += 0.01
    manifest, vectors = pets.write()
    told = run("learn", manifest, "--embeddings", vectors).err
    assert "2 with changed vectors" in told
    assert "Judgements of 1 picture are set aside" in told
    assert said(service) == {("cat", "dog0"): False}
    pets.vectors[0] = first
    pets.learn(photos)
    assert said(service) == before


def test_judgements_and_a_sessions_answers_return_with_a_removed_image(service, photos, pets):
    session = photos.feedback(like="lynx0")
    before = said(service)
    photos.remove_images("cat0", "lynx0")
    assert session.judged() == []
    pets.learn(photos)
    assert said(service) == before
    assert [row.key for row in session.judged()] == ["lynx0"]


@pytest.mark.parametrize("dropped", [(), ("sku",), ("image",), ("sku", "image")])
def test_a_second_source_with_the_same_names_overwrites_nothing(service, photos, tmp_path, dropped):
    first = without(make_pets(tmp_path / "a"), *dropped)
    second = without(make_pets(tmp_path / "b", seed=1), *dropped)
    first.learn(photos)
    before = service.sql("SELECT image_id, key, embedding::text FROM cl.embeddings ORDER BY 1")
    second.learn(photos)
    photos.learn()
    after = service.sql("SELECT image_id, key, embedding::text FROM cl.embeddings ORDER BY 1")
    assert (len(after), after[:36], photos.status().missing) == (72, before, 0)
    assert len(set(keys(service))) == (72 if "sku" in dropped else 36)


@pytest.mark.parametrize("name", ["pets", "again"])
def test_an_export_with_other_columns_does_not_double(service, photos, tmp_path, name):
    without(make_pets(tmp_path), "sku").learn(photos)
    report = make_pets(tmp_path).learn(photos, name)
    assert (report.ingest.added, report.ingest.rekeyed) == (0, 36)
    assert without(make_pets(tmp_path), "sku").learn(photos).status.images == 36
    assert keys(service)[:2] == ["cat0", "dog0"]
    assert {row.key for row in photos.match("cat", k=None)} == {f"cat{n}" for n in range(12)}


@pytest.mark.parametrize("ready", [True, False])
def test_renewed_signatures_neither_double_nor_show(service, photos, tmp_path, ready):
    pets = without(make_pets(tmp_path), "sku")
    for signature in ("SECRET1", "SECRET2"):
        for n, row in enumerate(pets.rows):
            row["image"] = f"https://bob:SECRET@example.invalid/photo?id={n}&sig={signature}"
        manifest, vectors = pets.write()
        first = signature == "SECRET1"
        report = photos.ingest(manifest, embeddings=vectors if ready or first else None)
    assert (report.status.images, report.status.ready, report.ingest.moved) == (36, 36, 0)
    assert keys(service)[0] == "https://example.invalid/photo?id=0"
    assert "SECRET" not in str(contents(service, "cl"))
    assert service.sql("SELECT path FROM cl_store.images")[0].path.endswith("SECRET2")


def test_rows_with_a_vector_and_no_file_are_all_kept(service, photos, tmp_path):
    pets = make_pets(tmp_path)
    for row in pets.rows:
        row |= {"sku": row["tags"], "image": ""}
    for _ in range(2):
        assert pets.learn(photos).status.ready == 36


@pytest.mark.parametrize("dropped", [(), ("sku",), ("tags",)])
@pytest.mark.parametrize("name", ["pets", "sorted"])
def test_rows_sorted_against_their_vectors_are_refused(service, photos, tmp_path, dropped, name):
    pets = without(make_pets(tmp_path), *dropped)
    pets.learn(photos)
    before = contents(service, "cl")
    order = np.argsort([row["image"] for row in pets.rows])
    pets.rows = [pets.rows[n] for n in order]
    with pytest.raises(UserError, match="different orders"):
        pets.learn(photos, name)
    assert contents(service, "cl") == before
    pets.vectors = pets.vectors[order]
    assert pets.learn(photos, name).ingest.replaced == 0


def test_a_refused_row_is_not_missing(photos, pets):
    manifest, vectors = pets.write()
    manifest.write_text(manifest.read_text().replace("cat0.jpg,cat", "cat0.jpg,cat,kitten"))
    report = photos.ingest(manifest, embeddings=vectors)
    assert (report.ingest.problems.count, report.status.missing) == (1, 0)


def test_a_delta_under_the_old_name_stops_until_told_what_it_is(service, photos, pets):
    pets.rows, pets.vectors = [{"sku": "new", "image": "new.jpg", "tags": "cat"}], [look("cat", 7)]
    with pytest.raises(UserError, match=r"36 of the 36 images .*--add.*--allow-missing"):
        pets.learn(photos)
    assert photos.status().images == 36
    assert pets.learn(photos, add=True).status[2:7] == (37, 37, 0, 0, 0)
    assert photos.learn().status.missing == 0
    assert pets.learn(photos, allow_missing=True).status.missing == 36
    for view in ("item_matches", "item_scores"):
        assert service.sql(f"SELECT DISTINCT key FROM cl.{view} WHERE NOT missing") == [("new",)]


def test_options_are_remembered_until_others_are_given(service, photos, tmp_path):
    pets = make_pets(tmp_path)
    for n, row in enumerate(pets.rows):
        row["colour"] = "teal" if n < 3 else ""
    manifest, vectors = pets.write()
    run("learn", manifest, "--embeddings", vectors, "--tags", "tags,colour", "--min-images", "3")
    pets.rows.append({"sku": "new", "image": "new.jpg", "tags": "cat", "colour": "teal"})
    pets.vectors = np.vstack([pets.vectors, look("cat", 7)])
    pets.write()
    for command in (["learn"], ["train"], ["learn", manifest]):
        run(*command)
        assert {c.concept: c.positives for c in photos.concepts()}["teal"] == 4
    (tmp_path / "moved").mkdir()
    manifest = shutil.move(manifest, tmp_path / "moved" / manifest.name)
    run("learn", manifest, "--embeddings", vectors)
    assert service.sql("SELECT count(*) FROM cl.labels WHERE label = 'teal'") == [(4,)]
    run("learn", manifest, "--tags", "")
    assert not service.sql("SELECT 1 FROM cl.labels WHERE label = 'teal'")
    manifest.unlink()
    assert "--allow-missing" in run("learn", fails=True).err


def rotated(pets):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(40, 40)))[0][:32]
    pets.vectors = pets.vectors @ rotation
    return pets


def test_the_old_encoder_answers_until_the_new_one_is_ready(service, photos, pets, tmp_path):
    other, others = service.collection("other"), make_pets(tmp_path / "other", seed=1)
    without(others, "tags").learn(other)
    other.apply("default")
    judge(other, "cat", dog1=True)
    before, judged = service.sql("TABLE cl.concept_matches ORDER BY 1, 4"), said(service)
    manifest, vectors = rotated(pets).write()
    change = {"encoder": "mine/other", "change_encoder": True}
    with pytest.raises(ConfirmationError, match="answer for 'other'"):
        photos.ingest(manifest, embeddings=vectors, **change)
    photos.ingest(manifest, embeddings=vectors, yes=True, **change)
    assert service.sql("TABLE cl.concept_matches ORDER BY 1, 4") == before
    assert photos.train().status[1:4] == ("mine/other", 36, 36)
    assert (len(photos.match("cat", k=None)), other.concepts()) == (12, [])
    rotated(others).learn(other, **change)
    assert "dog1" in {row.key for row in other.match("cat", k=None)}
    assert said(service) == judged


def test_a_change_of_encoder_that_would_lose_embeddings_is_called_off(photos, pets, tmp_path):
    make_pets(tmp_path / "more", ("bird",)).learn(photos)
    change = {"encoder": "mine/other", "change_encoder": True}
    with pytest.raises(UserError, match="keeps its encoder"):
        rotated(pets).learn(photos, **change)
    assert photos.train().status[1:] == ("unnamed", 48, 48, 0, 0, 0, 4)
    done = rotated(make_pets(tmp_path / "more", ("bird",))).learn(photos, **change)
    assert done.status[1:] == ("mine/other", 48, 48, 0, 0, 0, 4)


def test_an_integer_that_could_be_a_key_or_an_id_is_refused(service, photos, tmp_path):
    pets = make_pets(tmp_path)
    for n, row in enumerate(pets.rows):
        row["sku"] = str(n)
    pets.learn(photos)
    for call in (photos.similar_images, photos.feedback, lambda n: photos.judge("cat", {n: True})):
        with pytest.raises(UserError, match="7 could be a key or an image_id"):
            call(np.int64(7))
    assert (photos.key_of("7"), photos.key_of(cl_service.ImageId(7))) == ("7", "6")
    best = photos.top_images("cat", 1)[0]
    photos.judge("cat", {best.image_id: False})
    assert said(service) == {("cat", best.key): False}


@pytest.mark.parametrize("disguise", ["moved", "renamed", "prefixed", "rekeyed"])
def test_sorted_rows_are_refused_whatever_else_changed(photos, pets, tmp_path, disguise):
    pets.rows.sort(key=lambda row: row["sku"])
    if disguise == "moved":
        pets.folder = pets.folder.rename(tmp_path / "elsewhere")
    for row in pets.rows:
        row["image"] = f"new/{row['image']}" if disguise == "prefixed" else row["image"]
        row["sku"] += "-b" if disguise == "rekeyed" else ""
    with pytest.raises(UserError, match="different orders"):
        pets.learn(photos, "sorted" if disguise == "renamed" else "pets")


def test_a_refused_encoder_leaves_no_file_behind(service, photos, pets, tmp_path):
    make_pets(tmp_path / "other", tags=("owl",), seed=2).learn(photos)
    before = service.sql("SELECT fingerprint FROM cl_store.embeddings ORDER BY image_id")
    np.save(tmp_path / "new.npy", pets.vectors[:, ::-1])
    with pytest.raises(UserError, match="keeps its encoder"):
        photos.learn(pets.write()[0], embeddings=tmp_path / "new.npy", change_encoder=True)
    photos.learn()
    assert service.sql("SELECT fingerprint FROM cl_store.embeddings ORDER BY image_id") == before


def test_a_new_encoders_file_is_read_again(photos, pets, tmp_path):
    np.save(tmp_path / "new.npy", pets.vectors[:, ::-1])
    photos.learn(pets.write()[0], embeddings=tmp_path / "new.npy", change_encoder=True)
    np.save(tmp_path / "new.npy", [look("cat", 99), *pets.vectors[1:, ::-1]])
    assert photos.learn().ingest.replaced == 1


def test_a_file_of_new_rows_stays_one_when_all_sources_are_read(photos, pets):
    pets.rows, pets.vectors = pets.rows[:3], pets.vectors[:3]
    pets.learn(photos, add=True)
    assert photos.learn(allow_missing=True).ingest.missing == 0


def test_an_address_whose_key_chooses_the_picture_is_fetched_again(photos, tmp_path):
    pets = make_pets(tmp_path)
    for version in (1, 2):
        for n, row in enumerate(pets.rows):
            row["image"] = f"https://example.invalid/photo?key={n if n else -version}"
        manifest, vectors = pets.write()
        report = photos.ingest(manifest, embeddings=vectors if version == 1 else None)
    assert (report.ingest.changed, report.status.ready) == (1, 35)


def test_lists_of_large_and_small_ids_reach_the_database(service, photos, tmp_path):
    make_pets(tmp_path / "early", tags=("cat",)).learn(photos)
    service.sql("SELECT setval('cl_store.images_image_id_seq', 100000)")
    make_pets(tmp_path / "late", tags=("dog",), seed=1).learn(photos)
    ids = [row.image_id for row in service.sql("SELECT image_id FROM cl.images ORDER BY 1 DESC")]
    count = "SELECT count(*) FROM cl.images WHERE image_id = ANY (%s)"
    assert service.sql(count, [[*ids, 999]]) == [(24,)]
    with psycopg.connect(service.database.url) as own:
        assert own.execute(count, [ids]).fetchall() == [(24,)]
