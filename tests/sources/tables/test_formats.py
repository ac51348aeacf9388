"""Every kind of manifest gives the same rows as a clean CSV."""

import csv
import io
import json
from datetime import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cl_service.errors import UserError
from cl_service.sources.tables import text_files
from cl_service.sources.tables.formats import open_table
from tests.sources.reading import column, read, write

HEADER = ["sku", "image", "title", "tags", "price"]
CELLS = [
    ["00123", "images/a b.jpg", 'Café crème, "large"', "Red;New York;2006", "12.5"],
    ["a-2", "images/été.jpg", "Blue Shirt", "blue", "1299"],
    ["A-2", "c.jpg", "", "", ""],
]
RECORDS = [
    {"sku": key, "image": image, "title": title, "tags": tags.split(";")}
    | {"price": float(price) if price else None}
    for key, image, title, tags, price in CELLS
]


def delimited(rows, separator=",", end="\n", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end, **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def clean(tmp_path):
    return read(write(tmp_path, delimited([HEADER, *CELLS]), "clean.csv"))[1]


def test_clean_csv(clean, tmp_path):
    assert clean[0] == {
        "row": 0,
        "key": "00123",
        "name": "images/a b.jpg",
        "path": str(tmp_path / "images/a b.jpg"),
        "tags": ["red", "new york", "2006"],
        "caption": 'Café crème, "large"',
        "taken_at": None,
        "refused": False,
        "attributes": {"price": 12.5},
    }
    assert [row["key"] for row in clean] == ["00123", "a-2", "A-2"]
    assert (clean[2]["tags"], clean[2]["caption"], clean[2]["attributes"]) == ([], None, {})


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    ("encoding", "end"),
    [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-le", "\n"), ("cp1252", "\r")],
)
def test_separators_encodings_and_line_ends(clean, tmp_path, separator, encoding, end):
    path = write(tmp_path, delimited([HEADER, *CELLS], separator, end), encoding=encoding)
    assert read(path)[1] == clean


@pytest.mark.parametrize(
    "rows",
    [
        [["Images"], ["Exported on", "1 March"], [], HEADER, *CELLS],
        [HEADER, [], CELLS[0], [""] * 5, *CELLS[1:], [], []],
        [[" SKU", "Image ", "TITLE", " Tags ", "price"], *CELLS],
        [HEADER, *([f" {cell} " for cell in row] for row in CELLS)],
        [[*row, "", ""] for row in (HEADER, *CELLS)],
        [["", *row] for row in (HEADER, *CELLS)],
        [HEADER, *CELLS[:2], CELLS[2][:2]],
    ],
    ids=["title", "blank rows", "case", "spaces", "empty columns", "indented", "short row"],
)
def test_untidy_layouts(clean, tmp_path, rows):
    source, found = read(write(tmp_path, delimited(rows)))
    assert (found, source.rows, source.problems.count) == (clean, 3, 0)

    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on this export"])
    sheet = workbook.create_sheet("Products")
    for row in rows:
        sheet.append(row)
    workbook.save(tmp_path / "manifest.xlsx")
    assert read(tmp_path / "manifest.xlsx")[1] == clean


@pytest.mark.parametrize(
    ("encoding", "plain_rows", "caption"),
    [
        ("cp1251", 100, "красный цветок в поле"),
        ("cp932", 6_000, "東京の公園に咲く赤い花"),
        ("cp1252", 30_000, "Café crème"),
        ("utf-8", 30_000, "Café crème"),
    ],
)
def test_encodings_are_found_from_a_late_accent(tmp_path, encoding, plain_rows, caption):
    text = "image,caption\n" + "a.jpg,plain\n" * plain_rows + f"b.jpg,{caption}\n" * 20
    assert column(write(tmp_path, text, encoding=encoding), "caption")[-1] == caption


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", json.dumps(RECORDS, indent=2)),
        ("a.json", json.dumps({"version": [1], "products": RECORDS})),
        ("a.json", "\n".join(map(json.dumps, RECORDS))),
        ("a.jsonl", "\r\n\r\n".join(map(json.dumps, RECORDS))),
        ("a.jsonl", json.dumps(RECORDS)),
    ],
    ids=["array", "wrapped", "lines as .json", "lines", "array as .jsonl"],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json(clean, tmp_path, name, text, encoding):
    assert read(write(tmp_path, text, name, encoding))[1] == clean


def test_json_records_may_differ(tmp_path):
    records = [
        {"id": 7, "file_name": "a.jpg", "tags": ["Paris, France", 2006]},
        {"id": "007", "file_name": "b.jpg", "tags": "x, y", "size": {"w": float("nan")}},
        {"id": 8, "file_name": "c.jpg", "text": "nul\0 \ud800", "note": "a\0\n\\"},
    ]
    write(tmp_path, "\n".join(map(json.dumps, records)) + "\n{oops\n[1]", "metadata.jsonl")
    source, rows = read(tmp_path)
    assert [(row["key"], row["tags"], row["caption"], row["attributes"]) for row in rows] == [
        ("7", ["paris, france", "2006"], None, {}),
        ("007", ["x", "y"], None, {"size": {"w": None}}),
        ("8", [], "nul ?", {"note": "a\n\\"}),
    ]
    assert [place for place, _ in source.problems.first] == ["line 4", "line 5"]


def test_json_by_file_name(tmp_path):
    labels = {"a.jpg": ["dog", "park"], "b.jpg": "A cat", "c.jpg": {"tags": ["x"]}}
    rows = read(write(tmp_path, json.dumps(labels), "a.json"))[1]
    assert [(row["name"], row["tags"], row["caption"]) for row in rows] == [
        ("a.jpg", ["dog", "park"], None),
        ("b.jpg", [], "A cat"),
        ("c.jpg", ["x"], None),
    ]


def test_coco(tmp_path):
    coco = {
        "licenses": [{"id": 1}],
        "annotations": [
            {"image_id": 9, "caption": "A dog. "},
            {"image_id": 9, "caption": "A pet."},
            {"image_id": 9, "category_id": 3},
        ],
        "images": [
            {"id": 9, "file_name": "9.jpg", "coco_url": "https://example.org/9.jpg"},
            {"id": 10, "file_name": "10.jpg"},
        ],
        "categories": [{"id": 3, "name": "dog"}],
    }
    rows = read(write(tmp_path, json.dumps(coco), "captions.json"))[1]
    assert [(row["key"], row["name"], row["caption"], row["tags"]) for row in rows] == [
        ("9", "9.jpg", "A dog.\nA pet.", ["dog"]),
        ("10", "10.jpg", None, []),
    ]


def test_flickr_tokens(tmp_path):
    text = 'a.jpg#0\t"Stop , says a sign .\na.jpg#1\tA sign .\nb.jpg#0\tA cat\n'
    source, rows = read(write(tmp_path, text, "Flickr8k.token.txt"))
    assert [(row["key"], row["caption"]) for row in rows] == [
        ("a.jpg", '"Stop , says a sign .'),
        ("a.jpg", "A sign ."),
        ("b.jpg", "A cat"),
    ]
    assert (source.keyed, source.has_tags, source.has_captions) == (False, False, True)


def test_parquet(clean, tmp_path):
    table = pa.Table.from_pylist(RECORDS)
    table = table.set_column(0, "sku", table["sku"].dictionary_encode())
    table = table.set_column(3, "tags", table["tags"].cast(pa.large_list(pa.large_string())))
    pq.write_table(table, tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet")[1] == clean


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl", "a.csv"])
def test_embedding_column(tmp_path, name):
    vectors = [[1.0, 0.5], [1.0], None, [0.0, 2.0]]
    records = [{"id": 1e10 + n, "embedding": vector} for n, vector in enumerate(vectors)]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
    write(tmp_path, "\n".join(map(json.dumps, records)), "a.jsonl")
    cells = [(int(record["id"]), record["embedding"]) for record in records]
    write(tmp_path, delimited([("id", "embedding"), *cells]), "a.csv")
    source, rows = read(tmp_path / name)
    assert [(row["row"], row["key"], row["path"], row["embedding"]) for row in rows] == [
        (0, "10000000000", None, [1.0, 0.5]),
        (3, "10000000003", None, [0.0, 2.0]),
    ]
    assert source.problems.count == 2
    assert next(source.batches())["embedding"].type == pa.list_(pa.float32(), 2)


def test_workbook_cells_read_as_excel_shows_them(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["sku", "image", "tags", "taken at", "price"])
    workbook.active.append([123, "a.jpg", 2006, datetime(2024, 2, 1, 9, 30), 0.1 + 0.2])
    workbook.active["A2"].number_format = "00000"
    workbook.copy_worksheet(workbook.active).title = "Old"
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(UserError, match="--sheet: Sheet, Old"):
        read(tmp_path / "a.xlsx")
    [row] = read(tmp_path / "a.xlsx", sheet="sheet")[1]
    assert (row["key"], row["tags"], row["attributes"]) == ("00123", ["2006"], {"price": 0.3})
    assert row["taken_at"] == datetime(2024, 2, 1, 9, 30)


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.jsonl", "a.parquet", "a.xlsx", "a.ods"])
@pytest.mark.parametrize("content", [b"", b'[{"image": "a.j', bytes(range(256)) * 9])
def test_damaged_files_get_a_message(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError):
        read(tmp_path / name)


def test_a_table_of_unknown_columns(tmp_path):
    text = "Sales, March\n\nartikel;preis;preis\n007;1,50;x\n008;2,00;\n009;1;2;3\n"
    table = open_table(write(tmp_path, text))
    assert table.columns == ["artikel", "preis", "preis_3"]
    with pytest.raises(UserError, match="Line 6: the row has 4 cells"):
        list(table.batches())


def test_an_unnamed_index_column_does_not_hide_the_header(tmp_path):
    assert open_table(write(tmp_path, ",a,b\n0,x,y\n1,x,y")).columns == ["column_1", "a", "b"]


CELL = st.text(
    st.characters(codec="utf-8", exclude_categories=["Cc"]) | st.sampled_from(',;|\t"\n')
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    captions=st.lists(CELL, min_size=1, max_size=12),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block=st.integers(200, 400),
)
def test_any_text_survives(tmp_path_factory, captions, separator, encoding, end, quoting, block):
    cells = [[f"{n:03}", caption, f"{n}.jpg", caption] for n, caption in enumerate(captions * 4)]
    text = delimited([["key", "caption", "image", "note"], *cells], separator, end, quoting=quoting)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_files, "_BLOCK_CHARACTERS", block)
        source, rows = read(write(tmp_path_factory.getbasetemp(), text, encoding=encoding))
    assert source.problems.count == 0
    assert [(row["key"], row["caption"] or "") for row in rows] == [
        (key, caption.strip()) for key, caption, _, _ in cells
    ]
    assert all(str(row["attributes"].get("note", "")) == (row["caption"] or "") for row in rows)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(junk=st.text(' ,"\\\t\0#[]{}.:/é', max_size=12), position=st.integers(0, 3))
def test_a_garbled_line_costs_no_good_row(tmp_path_factory, junk, position):
    lines = [f'k{n},{n}.jpg,"red,blue"' for n in range(3)]
    lines.insert(position, junk)
    path = write(tmp_path_factory.getbasetemp(), "\n".join(["key,image,tags", *lines]))
    source, rows = read(path)
    assert len(rows) + source.problems.count == source.rows
    assert {row["key"] for row in rows} >= {"k0", "k1", "k2"}


@pytest.mark.parametrize("header", ["filename,kind,content", "Datei,Art,Inhalt"])
@pytest.mark.parametrize("ending", [".jpg", ""])
def test_a_data_row_never_becomes_the_header(tmp_path, header, ending):
    text = f"{header}\na{ending},scan,map\nb{ending},scan,plan\nc{ending},photo,caption\n"
    table = open_table(write(tmp_path, text), expected={"filename", "photo", "caption"})
    assert (table.columns, len(table.head)) == (header.split(","), 3)


def test_a_file_without_a_header_loses_no_row(tmp_path):
    path = write(tmp_path, "a.jpg,photo\nb.jpg,map")
    with pytest.raises(UserError, match="has no header"):
        read(path)
    assert column(path, "tags", image="column_1", tags=("column_2",)) == [["photo"], ["map"]]


def test_unnamed_columns_are_kept_only_if_some_row_uses_them(tmp_path):
    rows = [["", "id", "name", "", "", ""], *[["", "1", "Tee", "", "", ""]] * 200]
    rows.append(["", "2", "Cap", "red", "wool", ""])
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append([cell or None for cell in row])
    workbook.save(tmp_path / "a.xlsx")
    for path in (write(tmp_path, delimited(rows)), tmp_path / "a.xlsx"):
        found = pa.Table.from_batches(open_table(path).batches()).to_pylist()
        assert found[-1] == {"id": "2", "name": "Cap", "column_4": "red", "column_5": "wool"}
