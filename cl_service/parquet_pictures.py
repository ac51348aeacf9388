"""Pictures inside a Parquet file. The path of one is `FILE#COLUMN/ROW`, from row 1."""

import re
import threading
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

if TYPE_CHECKING:
    import pyarrow as pa

_PATH = re.compile(r"(?is)(/.*\.(?:parquet|pq))#([^/]+)/(\d+)")
_BATCH_ROWS = 64
_lock = threading.Lock()


def path_before_row(file: Path, column: str) -> str:
    return f"{file.as_posix()}#{quote(column, safe='')}/"


def file_of(path: str) -> str:
    """The Parquet file that a path leads into. Any other path is returned as it is."""
    return match[1] if "#" in path and (match := _PATH.fullmatch(path)) else path


def read_picture(path: str) -> bytes | None:
    """None if the row is gone or has no picture. Raises what Arrow raises on a damaged file."""
    match = _PATH.fullmatch(path)
    assert match
    with _lock:
        column = _column(match[1], unquote(match[2]), Path(match[1]).stat().st_mtime_ns)
        value = column.value(int(match[3]) - 1)
    return value.get("bytes") if isinstance(value, dict) else value


class _Column:
    """Parquet is read from the start of a row group, so this keeps its place between calls."""

    def __init__(self, file: str, name: str) -> None:
        import pyarrow.parquet as pq

        self._file = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        self._name = name
        self._batches: Iterator[pa.RecordBatch] = iter(())
        self._recent: deque[tuple[int, pa.Array]] = deque(maxlen=4)  # Threads ask out of order.
        self._next = self._end = 0

    def value(self, row: int) -> "bytes | dict[str, bytes] | None":
        if row >= self._file.metadata.num_rows or self._name not in self._file.schema_arrow.names:
            return None
        while True:
            for first, values in self._recent:
                if first <= row < first + len(values):
                    return values[row - first].as_py()  # type: ignore[no-any-return]
            if not self._next <= row < self._end:
                self._start_group_of(row)
            values = next(self._batches)[0]
            self._recent.append((self._next, values))
            self._next += len(values)

    def _start_group_of(self, row: int) -> None:
        self._end, group = 0, -1
        while self._end <= row:
            group += 1
            self._next = self._end
            self._end += self._file.metadata.row_group(group).num_rows
        self._batches = self._file.iter_batches(_BATCH_ROWS, [group], [self._name])


@lru_cache(maxsize=2)
def _column(file: str, name: str, modified_ns: int) -> _Column:
    return _Column(file, name)
