"""Columns, tags, paths, dates, bad rows and limits."""

import json
import subprocess
import sys
import unicodedata
from datetime import datetime

import pytest

from cl_service.errors import UserError
from cl_service.sources import limits
from tests.sources.reading import column, read, write


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ("Red, New York ,2006,", ["red", "new york", "2006"]),
        ("red; blue|green", ["red", "blue", "green"]),
        ("#beach #Sun#2006", ["beach", "sun", "2006"]),
        ("summer #beach, C#, size #5", ["summer", "beach", "c#", "size #5"]),
        ("Café,café,cafe\u0301, CAFÉ", ["café"]),
        ("['red', 'Paris, France', \"men's\"]", ["red", "paris, france", "men's"]),
        ('{red,"new york"}', ["new york", "red"]),
        ("東京、桜，Цветы", ["東京", "桜", "цветы"]),
        ("#N/A", []),
        ("[]", []),
    ],
)
def test_tag_cells(tmp_path, cell, tags):
    quoted = cell.replace('"', '""')
    assert column(write(tmp_path, f'image,tags\na.jpg,"{quoted}"'), "tags") == [tags]


def test_tag_separator(tmp_path):
    path = write(tmp_path, 'image,tags\na.jpg,"Paris, France; red"')
    assert column(path, "tags", tag_separator=";") == [["paris, france", "red"]]


def test_named_columns(tmp_path):
    path = write(tmp_path, "Ref,Foto,Colour,Category,Name,Blurb,Zip\n1,a.jpg,Red,Tops,A,B,01234")
    with pytest.raises(UserError, match=r"--image.*Ref, Foto"):
        read(write(tmp_path, "Ref,Foto\n1,gone", "unclear.csv"))
    with pytest.raises(UserError, match=r"no column color\. --tags takes one of: Ref"):
        read(path, image="foto", tags=("color",))
    source, [row] = read(
        path, key="ref", image="foto", tags=("colour", "category"), caption=("name", "blurb")
    )
    assert (row["key"], row["tags"], row["caption"]) == ("1", ["red", "tops"], "A\nB")
    assert row["attributes"] == {"Colour": "Red", "Category": "Tops", "Zip": "01234"}
    assert source.columns["tags"] == ["Colour", "Category"]


def test_numbered_photos_become_a_row_each(tmp_path):
    text = "sku,Image,Image 2,Image 3,tags\n1,a.jpg,,b.jpg,red\n2,,,,blue\n3,c,d,e,f,g\n4,,h.jpg,,"
    source, rows = read(write(tmp_path, text))
    assert [(row["key"], row["name"], row["tags"], row["attributes"]) for row in rows] == [
        ("1", "a.jpg", ["red"], {}),
        ("1", "b.jpg", ["red"], {}),
        ("4", "h.jpg", [], {}),
    ]
    assert [place for place, _ in source.problems.first] == ["line 3", "line 4"]


def test_several_usual_names(tmp_path):
    text = "id,SKU,File Name,Path,URL,Tag 1,Tag 2,Title,Description\n"
    text += "1,s,a.jpg,x/a.jpg,https://example.org/a.jpg,red,blue,,Soft\n"
    [row] = read(write(tmp_path, text))[1]
    assert (row["key"], row["name"], row["caption"]) == ("s", "x/a.jpg", "Soft")
    assert row["tags"] == ["red", "blue"]
    assert row["attributes"]["id"] == 1
    with pytest.raises(UserError, match="--image: image, file"):
        read(write(tmp_path, "image,file\na.jpg,b.jpg"))


def test_paths(tmp_path):
    photos = tmp_path / "my photos"
    (photos / "sub").mkdir(parents=True)
    decomposed = unicodedata.normalize("NFD", "été.jpg")
    for name in ("sub/a b.jpg", decomposed, "50%20.jpg"):
        (photos / name).touch()
    same = [
        "sub/a b.jpg",
        r".\sub\a b.jpg",
        "sub//../sub/a b.jpg",
        str(photos / "sub/a b.jpg"),
        (photos / "sub/a b.jpg").as_uri(),
        r"C:\Users\Someone\Pictures\sub\a b.jpg",
    ]
    others = ["été.jpg", "50%20.jpg", "../gone.jpg", "https://example.org/a//b.jpg"]
    rows = read(write(tmp_path, "\n".join(["image", *same, *others])), images=photos)[1]
    assert [(row["name"], row["path"]) for row in rows] == [
        *[("sub/a b.jpg", str(photos / "sub/a b.jpg"))] * len(same),
        ("été.jpg", str(photos / decomposed)),
        ("50%20.jpg", str(photos / "50%20.jpg")),
        (str(tmp_path / "gone.jpg"),) * 2,
        ("https://example.org/a//b.jpg",) * 2,
    ]


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-02-01T09:30:00+02:00", "2024-03-15"),
        ("2024:02:01 09:30:00", "2024/03/15"),
        ("01/02/2024 09:30", "15/03/2024"),
        ("2/1/2024 9:30 AM", "3/15/2024"),
        ("1 February 2024 09:30", "15 Mar 2024"),
    ],
)
def test_dates(tmp_path, dates):
    text = "image,taken_at\n" + "".join(f"a.jpg,{date}\n" for date in (*dates, "summer 1998"))
    rows = read(write(tmp_path, text))[1]
    expected = [datetime(2024, 2, 1, 9, 30), datetime(2024, 3, 15), None]
    assert [row["taken_at"] for row in rows] == expected
    assert [row["attributes"] for row in rows] == [{}, {}, {"taken_at": "summer 1998"}]


def test_an_ambiguous_date_is_not_guessed(tmp_path):
    path = write(tmp_path, "image,taken_at\na.jpg,01/02/2024")
    with pytest.raises(UserError, match=r"01/02/2024 .*--date-format"):
        read(path)
    assert column(path, "taken_at", date_format="%m/%d/%Y") == [datetime(2024, 1, 2)]


def test_bad_rows_are_reported_by_line_and_keep_their_place(tmp_path):
    lines = [
        b"key,image,caption",
        b'1,a.jpg,"two\nlines"',
        b"",
        b"2,b.jpg,too,wide",
        b'3,c.jpg,"never closed',
        b"4,,no image",
        b",e.jpg,no key",
        b"6,f.jpg,caf\xe9",
        b'7,g.jpg,"go\0od, too"',
    ]
    (tmp_path / "a.csv").write_bytes(b"\n".join(lines))
    source, rows = read(tmp_path / "a.csv", encoding="utf-8")
    assert [(row["row"], row["caption"]) for row in rows] == [(0, "two\nlines"), (6, "good, too")]
    assert (source.rows, source.problems.count) == (7, 5)
    causes = ["4 cells", "quote", "no image", "no key", "--encoding"]
    for line, cause, (place, reason) in zip(
        range(5, 10), causes, source.problems.first, strict=True
    ):
        assert place == f"line {line}"
        assert cause in reason


@pytest.mark.parametrize(
    ("member", "limit", "make"),
    [
        ("key", limits.KEY_BYTES, lambda size: "k" * size),
        ("image", limits.PATH_BYTES, lambda size: "i" * size),
        ("caption", limits.CAPTION_CHARACTERS, lambda size: "é" * size),
        ("tags", limits.LABEL_BYTES, lambda size: "t" * size),
        ("tags", limits.TAGS_PER_IMAGE, lambda size: [f"t{n}" for n in range(size)]),
        ("extra", limits.JSON_DEPTH - 1, lambda size: json.loads("[" * size + "]" * size)),
    ],
)
def test_limits(tmp_path, member, limit, make):
    records = [{"key": "k", "image": "a.jpg", member: make(size)} for size in (limit + 1, limit)]
    source, rows = read(write(tmp_path, "\n".join(map(json.dumps, records)), "a.jsonl"))
    assert [row["row"] for row in rows] == [1]
    assert source.problems.first[0][0] == "line 1"


PEAK = """
import sys
from pathlib import Path
from cl_service.sources.options import SourceOptions
from cl_service.sources.source import open_source

for name in sys.argv[1:]:
    source = open_source(Path(name), SourceOptions())
    good = sum(len(batch) for batch in source.batches())
    peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
    print(good, source.problems.count, int(peak.split()[1]) >> 10)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_memory_is_flat(tmp_path):
    rows = "".join(f"{n},images/{n}.jpg,red;tag {n % 999}\n" for n in range(100_000))
    small = write(tmp_path, "key,image,tags\n" + rows, "small.csv")
    with (large := tmp_path / "large.csv").open("w") as file:
        file.writelines(["key,image,tags\n", '0,a.jpg,"never closed\n', *[rows] * 5])
        file.writelines([*["x" * 1_000_000] * 200, "\n1,b.jpg,red\n"])
    deep = write(tmp_path, '{"image": "a.jpg"}\n{"a": ' + "[" * 500_000, "deep.jsonl")
    output = subprocess.check_output([sys.executable, "-c", PEAK, small, large, deep], text=True)
    (*counts, before), *others = [list(map(int, line.split())) for line in output.splitlines()]
    assert [counts, *(other[:2] for other in others)] == [[100_000, 0], [500_001, 2], [1, 1]]
    assert others[-1][2] - before < 80
