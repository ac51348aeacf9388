"""What holds for every command: output formats, errors and start-up."""

import csv
import io
import subprocess
import sys

import pytest

from tests.commands import rows, run

HEAVY = {"torch", "spacy", "sklearn", "numpy", "pyarrow", "sqlalchemy", "celery", "fastapi"}


def test_help_and_look_ups_import_nothing_heavy(shop):
    script = """
import sys
from cl_cli.main import program
for line in ("--help", "status", "concepts", "rank shirt", "recognize 0001", "similar 0001",
             "search blue shirts", "labels issues", "db url"):
    program(line.split(), standalone_mode=False)
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1]
    assert not HEAVY & set(loaded.split())


@pytest.mark.parametrize("package", ["learning", "vision"])
def test_array_code_needs_no_database_package(package):
    script = f"""
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys(["psycopg", "sqlalchemy", "alembic", "pgvector"]))
root = importlib.import_module("cl_service.{package}")
print(len([importlib.import_module(m.name) for m in pkgutil.walk_packages(root.__path__, root.__name__ + ".")]))
"""  # noqa: E501
    assert int(subprocess.check_output([sys.executable, "-c", script])) > 5


def test_the_three_formats_hold_the_same_rows(shop):
    found = rows("rank", "floral", "-k", 3)
    as_csv = csv.DictReader(io.StringIO(run("rank", "floral", "-k", 3, "--format", "csv").out))
    assert [row["key"] for row in as_csv] == [row["key"] for row in found]
    table = run("rank", "floral", "-k", 3).out.splitlines()
    assert table[0].split() == list(found[0])
    assert [line.split()[1] for line in table[2:]] == [row["key"] for row in found]


def test_json_takes_every_type_and_repeated_names(database_url):
    query = """SELECT 1.50 AS a, 2::numeric AS a, 'NaN'::real AS b, date '2026-01-02' AS c,
                      '[1,2]'::halfvec AS d, '100%' AS e, NULL AS f"""
    expected = {"a": 1.5, "a_2": 2, "b": None, "c": "2026-01-02", "d": [1, 2], "e": "100%"}
    assert rows("sql", query) == [expected | {"f": None}]
    assert rows("sql", "SELECT 1 WHERE false") == []


def test_text_stays_text_in_the_terminal_and_in_spreadsheets(database_url):
    query = "SELECT e'\\x1b[31m[bold]red' AS a, '=1+1' AS b, -5 AS c, '-5' AS d, '@x' AS e"
    table = run("sql", query).out
    assert "\\x1b[31m[bold]red" in table
    assert "\x1b" not in table
    assert run("sql", query, "--format", "csv").out.endswith(",'=1+1,-5,-5,'@x\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rank", "flroal"], "floral"),
        (["rank", "floral", "--collection", "nope"], "The collections are: default"),
        (["learn", "nowhere.csv"], "nowhere.csv"),
        (["sql", "SELEC 1"], "syntax error"),
        (["train", "--min-images", "1"], "--min-images"),
        (["search", "zzzz"], "no text side"),
        (["remove", "no-such-key"], "no-such-key"),
        (["db", "stop"], "CL_DATABASE_URL"),
    ],
)
def test_a_mistake_gets_a_line_or_two(shop, arguments, message):
    outcome = run(*arguments, fails=True)
    assert message in outcome.err
    assert len(outcome.err.splitlines()) <= 2
    assert outcome.out == ""


def test_search_without_a_text_side_goes_through_names_and_says_so(shop):
    outcome = run("search", "blue", "shirts", "-k", 5, "--format", "csv")
    assert "concept names: blue, shirt" in outcome.err
    found = list(csv.DictReader(io.StringIO(outcome.out)))
    assert len(found) == 5
    assert all({"blue", "shirt"} <= shop.truth[row["key"]] for row in found)
