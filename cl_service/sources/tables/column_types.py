"""The types of a table's text columns: the narrowest that every value fits, so nothing is lost."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from cl_schema.addresses import without_secrets
from cl_service.sources.tables.cells import contains
from cl_service.sources.tables.chunks import Table
from cl_service.sources.tables.dates import DateForms, read_as
from cl_service.sources.tables.grid import plain_name

# What exporters and spreadsheets write for no value. In a column of text it stays as it is.
_NO_VALUE = r"(?i)^(-|na|n/a|nan|null|none|\\n|#(n/a|div/0!|value!|ref!|num!|name\?))$"
_AMOUNT = r"^-?\p{Sc}?-?[\d.,]+ ?[\p{Sc}%]?$"
_ISO_DAY = r"\d{4}-\d\d-\d\d"
_ISO_TIME = r"[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"


def _number(point: str, group: str) -> str:
    # A leading zero, a plus sign or a bare exponent (12E3) marks an identifier.
    whole = rf"(0|[1-9]\d{{0,17}}|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    return rf"-?{whole}({point}\d+)?([eE][-+]\d\d?)?"


# In order of preference. The names are those of SQL, but for the two ways to write a number.
_PATTERNS = {
    "boolean": "(?i:true|false|yes|no|[tfyn])",
    "integer": r"0|-?[1-9]\d{0,8}",
    "bigint": r"0|-?[1-9]\d{0,17}",
    ".": _number(r"\.", "[, \xa0\u202f']"),
    ",": _number(",", "[. \xa0\u202f']"),
    "date": _ISO_DAY,
    "timestamp": f"{_ISO_DAY}({_ISO_TIME})?",
    "timestamptz": rf"{_ISO_DAY}{_ISO_TIME}(Z|[-+]\d\d(:?\d\d)?)",
}
_NUMBERS = ("integer", "bigint", ".", ",")
_CALENDAR = {
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
}
# A lone `F` or `NO` is as likely a grade or a country.
_BOOLEANS = ({"true"}, {"false"}, {"true", "false"}, {"yes"}, {"yes", "no"}, {"y", "n"}, {"t", "f"})
# These join with `key`, which is text.
_KEYS = ("key", "sku")


@dataclass
class _Evidence:
    """What the values of a column, seen so far, allow it to be."""

    dates: DateForms | None
    fits: list[str] = field(default_factory=lambda: list(_PATTERNS))
    values: int = 0
    amounts: int = 0
    """How many of the values are numbers, perhaps with a currency or a percent sign."""
    stray: str | None = None
    """The first value that is not a number."""
    marked: str | None = None
    """The first value with a point or a comma."""
    has_clock: bool = False
    answers: set[str] = field(default_factory=set)
    """The values, as long as they may be booleans."""

    def see(self, texts: pa.Array) -> None:
        distinct = _values(texts.unique()).drop_null()
        # Whole numbers, the commonest case, fit the wider kinds of number too.
        whole = "integer" in self.fits and _all_fit(distinct, "integer")
        if whole and distinct:
            self.fits = [kind for kind in self.fits if kind in _NUMBERS]
            self.values += len(distinct)
            self.amounts += len(distinct)
            self.dates = self.dates if self.dates and not self.dates.narrow(distinct[:1]) else None
            return
        self.fits = [kind for kind in self.fits if _all_fit(distinct, kind)]
        if "boolean" in self.fits:
            self.answers.update(pc.utf8_lower(distinct).to_pylist())
        self.values += len(distinct)
        self.amounts += pc.match_substring_regex(distinct, _AMOUNT).true_count
        self.stray = self.stray or _first(distinct, r"[^-\d.,]|.-")
        self.marked = self.marked or _first(distinct, "[.,]")
        self.has_clock |= bool(pc.match_substring(distinct, ":").true_count)
        # One value is tried first, since most columns are not dates and trying all forms is slow.
        if self.dates and (self.dates.narrow(distinct[:1]) or self.dates.narrow(distinct)):
            self.dates = None


class TypedColumns:
    """Reads columns of text once to find `types`, the SQL type of each.

    `notes` tells of columns that are ambiguous or nearly numeric.
    """

    def __init__(
        self,
        columns: list[str],
        batches: Iterable[pa.RecordBatch],
        decimal: str | None,
        date_format: str | None = None,
    ) -> None:
        self._evidence = {name: _Evidence(DateForms(date_format)) for name in columns}
        for batch in batches if columns else ():
            for name, column in self._evidence.items():
                column.see(batch[name])
        self.notes: list[str] = []
        # One column that can be read in only one way settles the others.
        marks = {
            mark
            for column in self._evidence.values()
            for mark, other in (".,", ",.")
            if mark in column.fits and other not in column.fits
        }
        self._decimal = decimal or (marks.pop() if len(marks) == 1 else None)
        self._kinds = {name: self._choose(name, column) for name, column in self._evidence.items()}
        self.types = {
            name: "numeric" if kind in ".," else kind for name, kind in self._kinds.items()
        }

    def _choose(self, name: str, column: _Evidence) -> str:
        doubt = None
        if plain_name(name) in _KEYS or not column.values:
            return "text"
        if column.fits == ["boolean"] and column.answers not in _BOOLEANS:
            return "text"
        if column.fits == [".", ","]:
            if self._decimal or not column.marked:
                return self._decimal or "."
            doubt = f"{column.marked} may be whole or have decimals. Say which with --decimal"
            if "." in column.marked:
                self.notes.append(f"The column {name} is read with a decimal point, but {doubt}.")
                return "."
            doubt += "."
        elif column.fits:
            return column.fits[0]
        elif column.dates and not (doubt := column.dates.doubt):
            return "timestamp" if column.has_clock else "date"
        elif column.stray and column.amounts > column.values / 2:
            doubt = f"{without_secrets(column.stray)[:40]} is not a number."
        if doubt:
            self.notes.append(f"The column {name} stays text: {doubt}")
        return "text"

    def convert(self, name: str, texts: pa.Array) -> pa.Array:
        """A column's values, written as SQL reads them."""
        kind, column = self._kinds[name], self._evidence[name]
        if kind == "text":
            return texts
        values = _values(texts)
        if kind in ".,":
            if (
                kind == "."
                and not contains(values, ", '")
                and pc.all(pc.string_is_ascii(values)).as_py()
            ):
                return values
            ungrouped = pc.replace_substring_regex(values, rf"[^-+\deE{kind}]", "")
            return pc.replace_substring(ungrouped, ",", ".")
        return (
            read_as(values, column.dates.forms[0]) if column.dates and not column.fits else values
        )


def number_columns(table: Table, columns: list[str], decimal: str | None) -> TypedColumns:
    """The types of those columns of text that begin with numbers. Only they need a full pass."""
    heads = {} if table.typed else {c: _values(table.head[c].unique()) for c in columns}
    numeric = [
        column
        for column, texts in heads.items()
        if _all_fit(texts, ".") or _all_fit(texts, ",") or _mostly_amounts(texts)
    ]
    return TypedColumns(numeric, table.good_batches(), decimal)


def _mostly_amounts(texts: pa.Array) -> bool:
    amounts = pc.match_substring_regex(texts, _AMOUNT)
    return bool(amounts.true_count > amounts.false_count)


def _values(texts: pa.Array) -> pa.Array:
    if not pc.ascii_is_decimal(pc.replace_substring(texts, ".", "0")).false_count:
        return texts
    texts = pc.replace_substring(texts, "\N{MINUS SIGN}", "-")
    return pc.if_else(pc.match_substring_regex(texts, _NO_VALUE), None, texts)


def _all_fit(texts: pa.Array, kind: str) -> bool:
    if pc.match_substring_regex(texts, f"^({_PATTERNS[kind]})$").false_count:
        return False
    try:
        texts.cast(_CALENDAR.get(kind, pa.string()))  # Refuses the 30th of February.
    except pa.ArrowInvalid:
        return False
    return True


def _first(texts: pa.Array, pattern: str) -> str | None:
    found = texts.filter(pc.match_substring_regex(texts, pattern))
    return found[0].as_py() if found else None
