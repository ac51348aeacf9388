"""Cells that name one image file or several."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cl_service.arrays import Ints
from cl_service.sources.paths import EXTENSIONS
from cl_service.sources.tables.cells import as_lists, as_text, contains, is_structured

_MEMBERS = ("image", "src", "url", "path", "file_name")
# A comma, as in `Paris, France.jpg` or in a resizing service's address, may be part of a name.
_BETWEEN_FILES = (
    (r"""^[\[{]\s*["']?(.*\.\w+.*?)["']?\s*[\]}]$""", r"\1"),
    (r"""["']\s*,\s*["']""", "\n"),
    (rf"(?i)(\.(?:{'|'.join(EXTENSIONS)}))\s*[,;|]\s*", "\\1\n"),
    (r"(?i)[\s,;|]+((?:https?|s3)://)", "\n\\1"),
)


def split_files(column: pa.Array) -> pa.Array:
    """Each cell as a list of names."""
    if is_structured(column.type):
        column = as_lists(column, _MEMBERS)
    texts = as_text(column)
    if contains(texts, ",;|[{") or (contains(texts, " ") and contains(texts, ":")):
        for pattern, replacement in _BETWEEN_FILES:
            texts = pc.replace_substring_regex(texts, pattern, replacement)
        texts = pc.utf8_trim(texts, "\n")
    return pc.split_pattern(texts, "\n")


def files_by_row(columns: list[pa.Array], first_only: bool) -> tuple[pa.Array, Ints]:
    """Every name in the columns, and the row of each. A row that has none gives one null."""
    lists = [
        pc.list_slice(each, 0, 1) if first_only else each for each in map(split_files, columns)
    ]
    names = as_text(pa.concat_arrays([each.flatten() for each in lists]))
    rows = np.concatenate([pc.list_parent_indices(each) for each in lists])
    if names.null_count:
        names, rows = names.drop_null(), rows[np.array(names.is_valid())]
    without = np.flatnonzero(np.bincount(rows, minlength=len(columns[0])) == 0)
    rows = np.concatenate([rows, without])
    order = np.argsort(rows, kind="stable")
    return pa.concat_arrays([names, pa.nulls(len(without), pa.string())]).take(order), rows[order]
