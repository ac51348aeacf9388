import csv
import json
import shutil
import subprocess
from datetime import UTC, date, datetime

import numpy as np
import pyarrow.parquet as pq
import pytest

from cl_service.sources.photos.xmp import read_xmp
from cl_service.store.exchange import exports
from tests.commands import run
from tests.data import require
from tests.shop import write_manifest

QUERY = """SELECT '007' AS key, '=1+1' AS formula, E'a,"b"\\n' AS words, '' AS empty,
                  NULL AS nothing, -1.5 AS n, true AS yes, date '2024-02-01' AS day,
                  ARRAY['a b', 'c'] AS list,
                  timestamptz '2024-02-01 09:00Z' AS at, '100%' AS words -- a comment;"""


def read_csv(file):
    with file.open(newline="", encoding="utf-8") as text:
        return list(csv.reader(text))


def test_csv_runs_no_formula(service, tmp_path):
    run("export", tmp_path / "out.csv", "--query", QUERY)
    header, row = read_csv(tmp_path / "out.csv")
    assert header[:2] == ["key", "formula"]
    assert row[:9] == [
        "007",
        "'=1+1",
        'a,"b"\n',
        "",
        "",
        "-1.5",
        "true",
        "2024-02-01",
        '["a b","c"]',
    ]


def test_parquet_has_types(service, tmp_path):
    service.export(tmp_path / "out.parquet", QUERY)
    [row] = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert list(row.values()) == [
        *("007", "=1+1", 'a,"b"\n', "", None, -1.5, True, date(2024, 2, 1), ["a b", "c"]),
        *(datetime(2024, 2, 1, 9, tzinfo=UTC), "100%"),
    ]


def test_every_view_comes_out_whole(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "_BATCH_BYTES", 50_000)
    views = "SELECT table_name FROM information_schema.columns WHERE table_schema = 'cl'"
    for view in shop.service.database.values(f"{views} AND column_name = 'collection'"):
        [[count]] = shop.service.sql(f"SELECT count(*) FROM cl.{view}")
        for name in (f"{view}.csv", f"{view}.parquet"):
            assert f"Wrote {count:,} row" in run("export", tmp_path / name, "--view", view).err
        assert len(read_csv(tmp_path / f"{view}.csv")) == count + 1
        assert len(pq.read_table(tmp_path / f"{view}.parquet")) == count
    vectors = pq.read_table(tmp_path / "embeddings.parquet").sort_by("image_id")["embedding"]
    np.testing.assert_allclose(vectors.to_pylist(), shop.vectors, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("old.csv", [], "--replace"),
        ("new.xlsx", [], ".parquet"),
        ("new.csv", ["--view", "matches"], "item_matches"),
        ("new.csv", ["--collection", "other"], "other"),
        (
            "old.csv",
            ["--replace", "--query", "SELECT 1 / (9999 - n) FROM generate_series(1, 9999) n"],
            "zero",
        ),
        ("new.parquet", ["--query", "SELECT 'infinity'::date AS day"], "day"),
    ],
)
def test_a_failed_export_leaves_nothing(shop, tmp_path, name, options, cause):
    (tmp_path / "old.csv").write_text("old")
    assert cause in run("export", tmp_path / name, *options, fails=True).err
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("old.csv", "old")]


def test_sidecars_hold_accepted_tags(shop, tmp_path):
    row = next(row for row in shop.rows if row["tags"] == "dress;floral;sale")
    [[image_id]] = shop.service.sql(
        "SELECT min(image_id) FROM cl.images WHERE key = %s", [row["sku"]]
    )
    shop.photos.judge("floral", {image_id: False})
    shop.photos.judge("blue", {image_id: True})
    shop.photos.rename_label("dress", "frock & <gown>")
    shop.photos.hide_labels("sale")
    files = {row["image"] for row in shop.rows}
    assert f"{len(files)} sidecars" in run("export", tmp_path, "--xmp").err

    require(shutil.which("exiftool"), "exiftool")
    sidecar = tmp_path / f"{row['image']}.xmp"
    [found] = json.loads(subprocess.check_output(["exiftool", "-json", "-Subject", sidecar]))
    assert found["Subject"] == ["blue", "frock & <gown>"]


def test_sidecars_can_add_matches_and_never_replace_another_programs(shop, tmp_path):
    def floral():
        return sum(
            "floral" in read_xmp(file.read_bytes()).keywords for file in tmp_path.rglob("*.xmp")
        )

    run("export", tmp_path, "--xmp")
    tagged = floral()
    assert "--replace" in run("export", tmp_path, "--xmp", fails=True).err
    run("export", tmp_path, "--xmp", "--replace", "--min-probability", "0.5")
    assert floral() > tagged
    (edited := next(tmp_path.rglob("*.xmp"))).write_text("<edits/>")
    assert "another program" in run("export", tmp_path, "--xmp", "--replace", fails=True).err
    assert edited.read_text() == "<edits/>"


def test_sidecars_stay_in_their_folder(service, tmp_path):
    names = ["/photos/a.jpg", "https://me:secret@example.org/../../b.jpg?token=secret"]
    rows = [{"image": name, "tags": "red"} for name in names]
    manifest, embeddings = write_manifest(tmp_path, rows, np.eye(2, 8, dtype=np.float32))
    service.collection().ingest(manifest, embeddings=embeddings)
    service.collection().export_sidecars(tmp_path / "out")
    assert {file.relative_to(tmp_path).as_posix() for file in tmp_path.rglob("*.xmp")} == {
        "out/photos/a.jpg.xmp",
        "out/example.org/b.jpg.xmp",
    }


def keywords(folder):
    return {file: read_xmp(file.read_bytes()).keywords for file in sorted(folder.rglob("*.xmp"))}


def test_an_edit_is_never_overwritten_and_nothing_else_goes_stale(shop, tmp_path):
    shop.photos.judge("sale", {1: True})
    shop.photos.export_sidecars(tmp_path)
    removed = tmp_path / f"{shop.rows[-1]['image']}.xmp"
    added, deleted, *_ = (file for file, found in keywords(tmp_path).items() if "sale" in found)
    added.write_text(added.read_text().replace("</rdf:Bag>", "<rdf:li>mine</rdf:li></rdf:Bag>"))
    deleted.write_text(deleted.read_text().replace("     <rdf:li>sale</rdf:li>\n", ""))
    edits = {file: file.read_bytes() for file in (added, deleted)}
    shop.photos.hide_labels("sale")
    shop.photos.remove_images(shop.rows[-1]["sku"])
    assert added.name in run("export", tmp_path, "--xmp", "--replace", fails=True).err
    assert {file: file.read_bytes() for file in edits} == edits
    assert [file for file, found in keywords(tmp_path).items() if "sale" in found] == [added]
    assert "<rdf:li>" not in removed.read_text()


def test_no_export_holds_a_secret(service, tmp_path):
    signed = "https://me:hunter2@example.org/get?id={}&X-Amz-Signature=hunter2"
    rows = [{"image": signed.format(n), "tags": "red", "page": signed.format(n)} for n in (1, 2)]
    manifest, embeddings = write_manifest(tmp_path, rows, np.eye(2, 8, dtype=np.float32))
    service.collection().ingest(manifest, embeddings=embeddings)
    service.collection().export_sidecars(tmp_path / "out")
    assert list(keywords(tmp_path / "out").values()) == [["red"], ["red"]]
    assert "hunter2" not in str(keywords(tmp_path / "out"))
    query = f"SELECT *, ARRAY['{signed.format(3)}'] AS list FROM cl_store.images"
    service.export(tmp_path / "a.csv", query)
    service.export(tmp_path / "a.parquet", query)
    for read in (read_csv(tmp_path / "a.csv"), pq.read_table(tmp_path / "a.parquet").to_pylist()):
        assert "https://example.org/get?id=3" in str(read)
        assert "hunter2" not in str(read)
