from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cl_service.errors import UserError
from tests.commands import rows, run
from tests.sources.reading import write


def test_sales_join_with_concepts(shop, tmp_path):
    lines = [f"{key},{'floral' in shown}" for key, shown in shop.truth.items()]
    outcome = run("db", "import", write(tmp_path, "\n".join(["SKU,Returned", *lines]), "Sales.csv"))
    assert f"{len(lines)} rows into the table sales (sku text, returned boolean)" in outcome.err
    query = """SELECT m.concept, avg(s.returned::int) AS return_rate
               FROM cl.item_matches m JOIN sales s ON s.sku::text = m.key
               WHERE m.collection = 'default' GROUP BY 1 ORDER BY 2 DESC LIMIT 1"""
    assert rows("sql", query)[0]["concept"] == "floral"
    assert shop.service.database.value("SELECT has_table_privilege('cl_reader', 'sales', 'SELECT')")


def test_types_lose_nothing(service, tmp_path):
    cases = {
        "zip": (["01234", "98765"], "text", ["01234", "98765"]),
        "phone": (["+4412", "12E3"], "text", ["+4412", "12E3"]),
        "count": (["-3", "N/A"], "integer", [-3, None]),
        "ean": (["4006381333931", ""], "bigint", [4006381333931, None]),
        "price": (["1,299.50", "7"], "numeric", [Decimal("1299.50"), 7]),
        "units": (["1,299", "5"], "numeric", [1299, 5]),
        "paid": (["Yes", "no"], "boolean", [True, False]),
        "country": (["NA", "NO"], "text", ["NA", "NO"]),
        "iso": (["2024-02-01", "NULL"], "date", [date(2024, 2, 1), None]),
        "impossible": (["2024-02-30", "2024-02-01"], "text", ["2024-02-30", "2024-02-01"]),
        "british": (["01/02/2024", "15/03/2024"], "date", [date(2024, 2, 1), date(2024, 3, 15)]),
        "at": (["2/13/2024 9:30 PM", ""], "timestamp", [datetime(2024, 2, 13, 21, 30), None]),
        "zoned": (
            ["2024-02-01T10:00+01:00", ""],
            "timestamptz",
            [datetime(2024, 2, 1, 9, tzinfo=UTC), None],
        ),
        "words": (["\\.", "null"], "text", ["\\.", "null"]),
    }
    lines = [cases, *zip(*(cells for cells, _, _ in cases.values()), strict=True)]
    table = service.import_table(write(tmp_path, "\n".join(map("\t".join, lines)), "t.tsv"))
    assert table.columns == {name: kind for name, (_, kind, _) in cases.items()}
    found = zip(*service.sql("SELECT * FROM t"), strict=True)
    assert list(map(list, found)) == [values for _, _, values in cases.values()]


def test_a_late_value_decides_the_type(service, tmp_path):
    service.import_table(
        write(tmp_path, "code,n\n" + "12345678,1\n" * 150_000 + "007,1.5", "t.csv")
    )
    assert service.sql("SELECT min(code), sum(n) FROM t") == [("007", Decimal("150001.5"))]


def test_decimal_commas(service, tmp_path):
    service.import_table(write(tmp_path, "Preis;Stück\n12,5;1.299\n1 000,25;3", "t.csv", "cp1252"))
    assert service.sql("SELECT sum(preis), sum(stück) FROM t") == [(Decimal("1012.75"), 1302)]


def test_what_is_ambiguous_stays_text_until_settled(service, tmp_path):
    file = write(tmp_path, "day;price;n\n01/02/2024;1,299;1\n03/04/2024;5;2\n;;lots", "t.csv")
    said = run("db", "import", file).err
    for part in ("--date-format", "--decimal", "lots is not", "(day text, price text, n text)"):
        assert part in said
    run("db", "import", file, "--replace", "--decimal", ",", "--date-format", "%m/%d/%Y")
    assert service.sql("SELECT day, price FROM t")[0] == (date(2024, 1, 2), Decimal("1.299"))


def test_what_may_mislead_is_noted(service, tmp_path):
    file = write(tmp_path, "item;n;price\nhat;1.299;$5\ncap;−2;$7.50\nTotal;1.297;$12.50", "t.csv")
    said = run("db", "import", file).err
    for part in ("begins with Total", "1.299 may be whole", "$5 is not a number", "n numeric"):
        assert part in said


def test_names_need_no_quotes_and_stay_text(service, tmp_path):
    header = ["", "Unit Price (€)", "xmin", "a", "A", '%s"; DROP SCHEMA cl; --', "é" * 50]
    file = write(tmp_path, "\t".join(header) + "\n" + "\t".join("1234567"), "2024 Q1-sales.csv")
    table = service.import_table(file)
    assert table.name == '"2024_q1_sales"'
    assert service.sql(f"SELECT * FROM {table.name}").columns == (
        *("column_1", "unit_price_€", "xmin_", "a", "a_5", "s_drop_schema_cl", "é" * 27),
    )


def test_parquet_keeps_its_types(service, tmp_path):
    record = {
        "sku": "007",
        "n": 5,
        "share": 0.25,
        "price": Decimal("1.50"),
        "paid": True,
        "day": date(2024, 2, 1),
        "at": datetime(2024, 2, 1, 9, tzinfo=UTC),
        "took": timedelta(minutes=3),
        "blob": b"\0\xff",
        "sizes": ["S", "M"],
        "nothing": None,
    }
    pq.write_table(pa.Table.from_pylist([record, {}]), tmp_path / "t.parquet")
    service.import_table(tmp_path / "t.parquet")
    assert [row._asdict() for row in service.sql("SELECT * FROM t")] == [
        record,
        dict.fromkeys(record),
    ]


def test_a_table_is_overwritten_only_when_asked(service, tmp_path):
    run("db", "import", write(tmp_path, "a,b\n1,x", "t.csv"))
    service.sql("CREATE VIEW mine AS SELECT a FROM t")
    assert "--replace" in run("db", "import", write(tmp_path, "a,b\n2,y", "t.csv"), fails=True).err
    assert service.sql("SELECT * FROM mine") == [(1,)]
    run("db", "import", tmp_path / "t.csv", "--replace")
    assert service.sql("SELECT * FROM mine") == [(2,)]


@pytest.mark.parametrize(
    ("text", "cause"), [("a,b\n2,y\n3,z,z\n4,w", "Line 3"), ("a,c\n2,y", "a view")]
)
def test_a_failed_import_changes_nothing(service, tmp_path, text, cause):
    run("db", "import", write(tmp_path, "a,b\n1,x", "t.csv"))
    service.sql("CREATE VIEW mine AS SELECT * FROM t")
    assert cause in run("db", "import", write(tmp_path, text, "t.csv"), "--replace", fails=True).err
    assert service.sql("SELECT * FROM mine") == [(1, "x")]


@pytest.mark.parametrize("library", [pa, pd, pl])
def test_dataframes(service, library):
    columns = {"sku": ["007", "8"], "n": [1, 2], "sizes": [["S"], []], "kind": ["a", "b"]}
    frame = pa.table(columns) if library is pa else library.DataFrame(columns)
    with pytest.raises(UserError, match="no name"):
        service.import_table(frame)
    service.import_table(frame, "t")
    assert service.sql("SELECT * FROM t") == list(zip(*columns.values(), strict=True))
