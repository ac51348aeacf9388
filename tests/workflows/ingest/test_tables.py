"""Rows from queries, DataFrames and Parquet, and what a run says that it understood."""

import numpy as np
import pandas as pd
import polars as pl
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from psycopg.conninfo import make_conninfo

from cl_service.errors import UserError
from tests.commands import run
from tests.data import ENCODERS
from tests.sources.reading import write
from tests.sources.test_layouts import picture_table

PRODUCTS = """
    CREATE TABLE products AS
    SELECT lpad(n::text, 3, '0') AS sku, ARRAY['red', 'Paris, France'] AS tags,
           n * 1.50 AS price, n = 1 AS sale, ARRAY[n, 1, 2]::real[] AS embedding,
           timestamp '2024-02-01 09:30' AS taken_at
    FROM generate_series(1, 4) n"""


def keys(service):
    return [
        row.key for row in service.sql("SELECT key FROM cl.images WHERE NOT missing ORDER BY 1")
    ]


def test_a_query_is_remembered_and_keeps_the_collection_in_step(service):
    service.sql(PRODUCTS)
    run("learn", "--query", "SELECT * FROM products WHERE sku LIKE '0%' ORDER BY random();")
    image = service.sql("SELECT * FROM cl_store.images WHERE key = '001'")[0]
    assert (image.tags, image.attributes) == (
        ["red", "paris, france"],
        {"price": 1.5, "sale": True},
    )
    assert str(image.taken_at) == "2024-02-01 09:30:00"

    service.sql("UPDATE products SET sku = '009', embedding = '{9,0,1}' WHERE sku = '002'")
    assert "1 new, 1 missing" in run("learn").err
    assert keys(service) == ["001", "003", "004", "009"]


def test_a_new_query_replaces_the_old_unless_it_adds(service):
    service.sql(PRODUCTS)
    run("ingest", "--query", "SELECT * FROM products")
    run("ingest", "--query", "SELECT * FROM products WHERE sku > '001'")
    run("ingest", "--add", "--query", "SELECT 'x' AS sku, '[1,0,0]'::vector AS embedding")
    service.sql("DELETE FROM products WHERE sku = '002'")
    run("ingest")
    assert keys(service) == ["003", "004", "x"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT nextval('numbers') AS sku", "read-only"),
        ("SELECT 1) q; DELETE FROM products; SELECT (1", "multiple commands"),
        ("SELECT * FROM nowhere", "nowhere"),
        (
            "SELECT sku, decode(repeat('ff00', 40), 'hex') AS image FROM products",
            "only a Parquet file",
        ),
    ],
)
def test_a_query_changes_nothing(service, query, cause):
    service.sql(f"{PRODUCTS}; CREATE SEQUENCE numbers")
    assert cause in run("ingest", "--query", query, fails=True).err
    assert (service.collections(), len(service.sql("TABLE products"))) == ([], 4)


def test_another_database_and_its_password(service, server):
    with server.database() as url, psycopg.connect(url, autocommit=True) as other:
        other.execute(PRODUCTS)
        secret = make_conninfo(url, password=other.info.password or "hunter2")
        said = run("ingest", "--query", "TABLE products", "--source-url", secret).err
        other.execute("DELETE FROM products WHERE sku = '004'")
        said += run("ingest", "--source-url", secret).err
        assert keys(service) == ["001", "002", "003"]
    stored = str(service.sql("SELECT * FROM cl_store.sources"))
    assert "password" not in stored
    assert "hunter2" not in stored + said
    assert "--source-url" in run("ingest", fails=True).err


@pytest.mark.parametrize(
    "frame",
    [
        lambda columns: pd.DataFrame(columns).astype({"category": "category"}).set_index("sku"),
        lambda columns: pl.DataFrame(columns, schema_overrides={"category": pl.Categorical}),
        pa.table,
    ],
    ids=["pandas", "polars", "arrow"],
)
def test_dataframes(service, frame):
    columns = {"sku": ["007", "8"], "category": ["Hat", None], "sizes": [["S"], []]}
    photos = service.collection()
    photos.learn(frame(columns), embeddings=np.eye(2))
    assert service.sql("SELECT key, tags, attributes FROM cl_store.images ORDER BY 1") == [
        ("007", ["hat"], {"category": "Hat", "sizes": ["S"]}),
        ("8", [], {"sizes": []}),
    ]
    assert photos.learn().status.missing == 0


def test_what_is_no_table_is_explained(service):
    with pytest.raises(UserError, match="column sku"):
        service.collection().ingest(pd.DataFrame({"sku": [1, "a"]}))
    with pytest.raises(UserError, match="The list cannot be read as a table"):
        service.collection().ingest(["a.jpg"])


def test_pictures_inside_parquet_are_embedded_and_followed(service, tmp_path):
    table, file = picture_table(["a.png", "b.png", "c.png"]), tmp_path / "train.parquet"
    pq.write_table(table, file)
    photos = service.collection()
    assert photos.learn(file, encoder=ENCODERS["dinov2"]).status.ready == 3
    pq.write_table(table.take([2, 0, 1]), file)
    assert photos.learn().embedded == 0
    paths = service.sql("SELECT key, right(path, 1) FROM cl_store.images ORDER BY 1")
    assert paths == [("a.png", "2"), ("b.png", "3"), ("c.png", "1")]


def test_a_run_says_what_it_understood(service, tmp_path):
    path = write(tmp_path, "sku,image,colour,price\n1,a.jpg,red,5\n2,b.jpg,blue,7")
    shown = run("ingest", path, "--dry-run").out
    for part in (
        "key from sku; image from image.",
        "kept as attributes: colour, price.",
        "There are no labels",
        f"2 of the 2 files do not exist, such as {tmp_path}/a.jpg",
    ):
        assert part in shown
    np.save(tmp_path / "e.npy", np.eye(2))
    said = run("learn", path, "--embeddings", tmp_path / "e.npy").err
    assert "have no labels" in said
    assert "--min-images" not in said


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,label\n1,hat", []),
        ("sku,image\n,a.jpg", []),
        ("sku,tags\n1,hat", ["--embeddings", "e.npy"]),
        ("sku,tags\n1,hat", ["--embeddings", "one.npy"]),
        ("sku,image\n1,a.jpg", ["--encoder", "/nowhere"]),
        ("sku,image\n1,a.jpg", ["--min-images", "-1"]),
    ],
)
def test_a_dry_run_fails_as_the_real_run_does(service, tmp_path, monkeypatch, text, options):
    monkeypatch.chdir(tmp_path)
    np.save("e.npy", np.eye(4))
    np.save("one.npy", np.eye(4)[:1])
    run("ingest", write(tmp_path, "sku\n1\n2\n3\n4"), "--embeddings", "e.npy")
    command = ["learn", write(tmp_path, text), *options]
    dry, real = run(*command, "--dry-run", fails=True), run(*command, fails=True)
    assert dry.err[dry.err.index("Error") :] == real.err[real.err.index("Error") :]


def test_a_dry_run_shows_no_signature_and_changes_nothing(service, tmp_path):
    path = write(tmp_path, "sku,image\n1,https://shop.example/a.jpg?token=hunter2")
    service.collection().ingest(path, embeddings=np.eye(1))
    write(tmp_path, "sku,image\n2,https://shop.example/b.jpg?token=hunter2")
    outcome = run("ingest", "--dry-run")
    assert "1 new, 1 missing" in outcome.err
    assert "hunter2" not in outcome.out + outcome.err
    assert keys(service) == ["1"]
