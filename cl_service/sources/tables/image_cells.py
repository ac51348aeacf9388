"""Cells that name one image file or several."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cl_service.arrays import Ints
from cl_service.sources.paths import ADDRESS, EXTENSIONS
from cl_service.sources.tables.cells import as_lists, as_text, contains, holds_bytes, is_structured

_MEMBERS = ("image", "src", "url", "path", "file_name")
_WRITTEN_LIST = (
    (r"""^[\[{]\s*["']?(.*\.\w+.*?)["']?\s*[\]}]$""", r"\1"),
    (r"""["']\s*,\s*["']""", "\n"),
)
# Elsewhere a comma is part of a name, as in `Paris, France.jpg` or a resizing service's address.
_AFTER_FILE = rf"(?i)(\.(?:{'|'.join(EXTENSIONS)}))\s*[,;|]\s*"
_BEFORE_ADDRESS = r"(?i)[\s,;|]+((?:https?|s3)://|$)"


def holds_pictures(column: pa.Array) -> bool:
    """Whether the cells are image files themselves. Bare bytes may also be a name or a hash."""
    if not holds_bytes(column.type) or column.type.num_fields:
        return holds_bytes(column.type)
    return any(len(cell) > 64 and 0 in cell for cell in column.drop_null()[:5].to_pylist())


def split_files(column: pa.Array) -> pa.Array:
    """Each cell as a list of names."""
    if is_structured(column.type):
        column = as_lists(column, _MEMBERS)
    texts = as_text(column)
    if contains(texts, ",;|[{") or (contains(texts, " ") and contains(texts, ":")):
        for pattern, replacement in _WRITTEN_LIST:
            texts = pc.replace_substring_regex(texts, pattern, replacement)
        files = pc.replace_substring_regex(texts, _AFTER_FILE, "\\1\n")
        texts = pc.if_else(pc.match_substring_regex(texts, ADDRESS), texts, files)
        texts = pc.replace_substring_regex(texts, _BEFORE_ADDRESS, "\n\\1")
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
