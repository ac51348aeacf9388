"""`fill --output` gives back the user's own rows."""

import csv
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.commands import run
from tests.shop import write_manifest
from tests.wardrobe import WRONG, colour_of, learn, products, vectors_of

DETAILS = [f"colour_{name}" for name in ("source", "probability", "predicted", "doubt")]
KEYS = [row["sku"] for row in products()]
FILLED = [row["colour"] or colour_of(row["sku"]) for row in products()]


def read(file, **options):
    with file.open(newline="", encoding="utf-8") as text:
        return list(csv.DictReader(text, **options))


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("cp1252", "\n")])
def test_a_text_file_keeps_every_other_byte(service, tmp_path, encoding, end):
    def line(row, colour):
        return f'{row["sku"]}; 007 ;"Café; ""a""{end}b";{colour};=1+1'

    head = f"Spring export{end}{end}sku; code ;note;colour;formula"
    bad = f"{end}p999;a;b;;c;one too many{end}{end}"
    source, output = tmp_path / "shop.csv", tmp_path / "filled.csv"
    text = head + bad + end.join(line(row, row["colour"]) for row in products())
    source.write_bytes(text.encode(encoding))
    photos = service.collection()
    photos.ingest(source, embeddings=vectors_of(["p999", *KEYS]), encoding=encoding)
    assert photos.fill("colour", output=output).written == {"colour": 30}

    written = output.read_bytes()
    start = (head + "".join(f";{name}" for name in DETAILS) + bad).encode(encoding)
    assert written.startswith(start)
    pieces = written[len(start) :].decode(encoding).split(f"{end}p")
    for piece, row, colour in zip(pieces, products(), FILLED, strict=True):
        own, origin, probability, predicted, _ = f"p{piece.lstrip('p')}".rsplit(";", 4)
        assert own == line(row, colour) and predicted == colour_of(row["sku"])
        assert origin == ("given" if row["colour"] else "predicted")
        assert (float(probability) > 0.8) == (row["sku"] != WRONG)


def test_unlikely_values_stay_blank_and_answers_are_written_safely(service, tmp_path):
    photos, output = service.collection(), tmp_path / "filled.csv"
    learn(photos, tmp_path, products())
    photos.fill("colour")
    photos.answer("colour", {WRONG: '=HYPERLINK("x", 1)', "p000": "Pink"})
    said = run("fill", "--output", output, "--min-probability", 1).err
    assert "2 of colour" in said
    rows = {row["sku"]: row for row in read(output)}
    assert list(rows) == KEYS
    assert [rows[key]["colour"] for key in (WRONG, "p000")] == ['\'=HYPERLINK("x", 1)', "Pink"]
    assert [rows["p004"][name] for name in ("colour", "colour_source")] == ["", ""]
    assert rows["p004"]["colour_predicted"] == "Navy Blue"

    run("fill", "--rows", output, "--output", output, "--replace")
    assert list(read(output)[4]) == ["sku", "image", "colour", *DETAILS]
    assert [read(output)[4][name] for name in ("colour", DETAILS[0])] == ["Navy Blue", "predicted"]


def test_a_shopify_product_is_filled_on_its_first_row_only(service, tmp_path):
    rows = [
        {
            "Handle": row["sku"],
            "Title": "Shirt" * first,
            "Type": row["colour"] * first,
            "Image Src": f"{row['sku']}-{first}.jpg",
        }
        for row in products()
        for first in (True, False)
    ]
    manifest, embeddings = write_manifest(tmp_path, rows, vectors_of([r["Handle"] for r in rows]))
    service.collection().ingest(manifest, embeddings=embeddings)
    service.collection().fill("type", output=tmp_path / "filled.csv")
    written = read(tmp_path / "filled.csv")
    assert [row["Type"] for row in written[::2]] == FILLED
    assert {row["Type"] + row["Type_source"] for row in written[1::2]} == {""}


def test_a_workbook_keeps_its_other_sheets_and_formats(service, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet("Products")
    sheet.append(["sku", "colour", "price", "double"])
    for number, row in enumerate(products(), 2):
        sheet.append([row["sku"], row["colour"] or None, 9.5, f"=2*C{number}"])
    sheet["C2"].number_format = "0.00 €"
    workbook.save(tmp_path / "shop.xlsx")
    photos = service.collection()
    photos.ingest(tmp_path / "shop.xlsx", embeddings=vectors_of(KEYS))
    photos.fill("colour")
    photos.answer("colour", {"p000": "=A1"})
    photos.fill(output=tmp_path / "filled.xlsx")

    written = openpyxl.load_workbook(tmp_path / "filled.xlsx")
    sheet = written["Products"]
    assert written.sheetnames == ["Sheet", "Products"]
    assert [cell.value for cell in sheet[1]][4:] == DETAILS
    assert [cell.value for cell in sheet["B"]][1:] == ["=A1", *FILLED[1:]]
    assert (sheet["B2"].data_type, sheet["D2"].data_type) == ("s", "f")
    assert (sheet["C2"].value, sheet["C2"].number_format, sheet["F2"].value) == (9.5, "0.00 €", 1)


def test_typed_columns_keep_their_types(service, tmp_path):
    codes = {"Black": 1, "Navy Blue": 2, "Pink": 3}
    stated = [codes.get(row["colour"]) for row in products()]
    table = pa.table({"sku": KEYS, "colour": stated, "sizes": [[38, 40]] * len(KEYS)})
    pq.write_table(table, tmp_path / "shop.parquet")
    photos = service.collection()
    photos.ingest(tmp_path / "shop.parquet", embeddings=vectors_of(KEYS))
    for suffix in ("parquet", "jsonl", "json", "csv"):
        photos.fill("colour", output=tmp_path / f"filled.{suffix}")
    written = pq.read_table(tmp_path / "filled.parquet")
    assert written.select([0, 2]) == table.select([0, 2])
    assert written["colour"].to_pylist() == [codes[colour] for colour in FILLED]
    lines = (tmp_path / "filled.jsonl").read_text().splitlines()
    assert list(map(json.loads, lines)) == written.to_pylist()
    assert json.loads((tmp_path / "filled.json").read_text()) == written.to_pylist()
    assert read(tmp_path / "filled.csv")[4]["colour"] == "2"


def test_an_imported_table_gives_its_own_rows(service, tmp_path):
    learn(service.collection(), tmp_path, [{"sku": key} for key in KEYS])
    stock = [{"code": row["sku"], "colour": row["colour"], "price": "9.50"} for row in products()]
    service.import_table(write_manifest(tmp_path, stock, name="stock")[0])
    service.collection().fill("colour", output=tmp_path / "filled.csv")
    written = [list(row.values())[:3] for row in read(tmp_path / "filled.csv")]
    assert written == [[key, colour, "9.50"] for key, colour in zip(KEYS, FILLED, strict=True)]


def test_a_query_gives_its_own_rows(service, tmp_path):
    service.import_table(write_manifest(tmp_path, products(), name="stock")[0])
    query = "SELECT sku, colour, 9.50 AS price, ARRAY[38, 40] AS sizes FROM stock ORDER BY sku"
    service.collection().ingest(query=query, embeddings=vectors_of(KEYS))
    service.collection().fill("colour", output=tmp_path / "filled.csv")
    written = [list(row.values())[1:4] for row in read(tmp_path / "filled.csv")]
    assert written == [[colour, "9.50", "[38,40]"] for colour in FILLED]
