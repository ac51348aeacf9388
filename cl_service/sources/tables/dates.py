"""Dates as people write them. Which number is the day is read from the column, never guessed."""

import re
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from cl_service.errors import UserError

_DAYS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%Y/%m/%d", "%Y-%m-%d"),
    *("%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y"),
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
# What a spreadsheet shows of a date that has lost its format, from 1927 to 2064.
_DAY_NUMBER = re.compile(r"[1-5]\d{4}(\.\d+)?")
_WITH_FULL_YEAR = r"^\d{4}\D|^\w+[-/. ]\w+(, |[-/. ])\d{4}( |$)"


def parse_time(text: str | None) -> datetime | None:
    """An ISO 8601 or EXIF time as the clock showed it; None for anything else."""
    text = (text or "").strip("\0 ")
    try:
        return datetime.fromisoformat(text[:10].replace(":", "-") + text[10:]).replace(tzinfo=None)
    except ValueError:
        return None


def _any_time(text: str | None) -> datetime | None:
    if text and _DAY_NUMBER.fullmatch(text):
        return datetime(1899, 12, 30) + timedelta(seconds=round(float(text) * 86_400))
    return parse_time(text)


def read_as(texts: pa.Array, day: str) -> pa.Array:
    """Times of texts that write the day in the given form, with or without a clock; else null."""
    if "%Y" in day:  # Else 1/2/24 would be in the year 24.
        texts = pc.if_else(pc.match_substring_regex(texts, _WITH_FULL_YEAR), texts, None)
    return pc.coalesce(
        *(pc.strptime(texts, day + clock, "us", error_is_null=True) for clock in _CLOCKS)
    )


class DateForms:
    """The forms in which a column's dates may be written, narrowed as its batches are seen."""

    def __init__(self, named: str | None) -> None:
        self.forms = [named] if named else list(_DAYS)
        self._disputed = pa.array([], pa.string())

    def narrow(self, texts: pa.Array) -> int:
        """Keep the forms that read the most texts, and say how many those leave unread."""
        distinct = texts.drop_null().unique()
        unread = {form: read_as(distinct, form).null_count for form in self.forms}
        fewest = min(unread.values())
        self.forms = [form for form in self.forms if unread[form] == fewest]
        first, *others = (read_as(distinct, form) for form in self.forms)
        for other in others:
            self._disputed = self._disputed or distinct.filter(pc.not_equal(first, other))[:1]
        return int(fewest)

    @property
    def doubt(self) -> str | None:
        """A text that the remaining forms read differently, with the remedy."""
        if len({str(read_as(self._disputed, form).to_pylist()) for form in self.forms}) == 1:
            return None
        return (
            f"{self._disputed[0].as_py()} may have the day or the month first. "
            "Say which with --date-format, as in '%d/%m/%Y'."
        )

    def read(self, name: str, texts: pa.Array) -> pa.Array:
        """Capture dates, null where a text is none."""
        times = pa.array(map(_any_time, texts.to_pylist()), pa.timestamp("us"))
        others = pc.if_else(pc.is_null(times), texts, None)
        if others.null_count == len(others):
            return times
        self.narrow(others)
        if doubt := self.doubt:
            raise UserError(f"In the column {name}, {doubt}")
        return pc.coalesce(times, read_as(others, self.forms[0]))
