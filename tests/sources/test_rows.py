"""What identifies a row: refused rows, rows without a file, and signed addresses."""

import pyarrow as pa

from cl_service.sources.options import SourceOptions
from cl_service.sources.source import open_source
from cl_service.sources.truth.classes import read_classes
from tests.sources.reading import column, read, write


def fields(source, *names, **how):
    table = pa.Table.from_batches(source.batches(**how))
    return [tuple(row.values()) for row in table.select(names).to_pylist()]


def test_refused_rows_keep_what_identifies_them(tmp_path):
    text = f"key,image,tags\n1,a.jpg,red\n2,b.jpg,{'x' * 300}\n3,c.jpg,too,wide\n4,,blue\n"
    source = open_source(write(tmp_path, text), SourceOptions())
    assert fields(source, "key", "name", "tags", "refused", keep_refused=True) == [
        ("1", "a.jpg", ["red"], False),
        ("2", "b.jpg", [], True),
        ("3", "c.jpg", [], True),
        ("4", None, [], True),
    ]
    assert not source.incomplete


def test_a_row_that_cannot_be_identified_makes_the_source_incomplete(tmp_path):
    shifted = write(tmp_path, "title,image\nHat,a.jpg\nBoot, red,b.jpg")
    undecodable = write(tmp_path, "image\na.jpg\né.jpg", "latin.csv", "cp1252")
    assert read(shifted)[0].incomplete
    assert read(undecodable, encoding="utf-8")[0].incomplete


def test_a_row_with_an_embedding_needs_no_file(tmp_path):
    path = write(tmp_path, "key,image,tags\nk,,red\n,,blue\nm,a.jpg,red")
    assert fields(open_source(path, SourceOptions(), True), "key", "name", "path") == [
        ("k", "k", None),
        ("row 2", "row 2", None),
        ("m", "a.jpg", str(tmp_path / "a.jpg")),
    ]


def test_an_empty_key_option_makes_the_file_the_key(tmp_path):
    assert column(write(tmp_path, "sku,image\n1,a.jpg"), "key", key="") == ["a.jpg"]


def test_only_the_path_keeps_secrets(tmp_path):
    signed = "https://me:hunter2@shop.example/a.jpg?w=9&X-Amz-Signature=hunter2"
    plain = "https://shop.example/a.jpg?w=9"
    [row] = read(write(tmp_path, f"image,caption,tags,page\n{','.join([signed] * 4)}"))[1]
    assert row.pop("path") == signed
    assert (row["key"], row["caption"], row["attributes"]) == (plain, plain, {"page": plain})
    assert "hunter2" not in str(row)


def test_a_blank_class_differs_from_none(tmp_path):
    truth = read_classes(write(tmp_path, "key,class\na,cat\na,\nb,\nc,none"))
    assert (truth.classes, truth.blank) == ({"a": {"cat"}, "b": set(), "c": set()}, {"b"})
