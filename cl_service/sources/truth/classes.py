"""What images truly show, from a table of keys and classes."""

from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from cl_service.errors import UserError
from cl_service.sources.options import SourceOptions
from cl_service.sources.roles import expected_names, find_roles
from cl_service.sources.tables.cells import as_text, is_structured
from cl_service.sources.tables.formats import open_table
from cl_service.sources.tables.frames import with_class_names
from cl_service.sources.tables.grid import plain_name
from cl_service.sources.text.tags import one_hot_tags, read_tags

# In order of preference. A manifest's own columns of tags come between the two.
_CLASS_COLUMNS = ("truth", "classes", "class", "concepts", "concept")
_VAGUE_COLUMNS = ("categories", "category")


@dataclass(frozen=True)
class TrueClasses:
    column: str
    """The column that the classes come from."""
    classes: dict[str, set[str]]
    """By key, or by file name where the table has no keys. An image may show none."""
    blank: set[str] = field(default_factory=set)
    """The keys of `classes` whose cells are all blank, as opposed to `none` or an empty list."""


def read_classes(path: Path, column: str | None = None) -> TrueClasses:
    """A row may list several classes as a manifest lists tags, and a key may have several rows."""
    options = SourceOptions()
    expected = {*expected_names(options), *_CLASS_COLUMNS, *_VAGUE_COLUMNS}
    table = with_class_names(open_table(path, options, expected))
    roles = find_roles(table, options, path.name, with_embeddings=True)
    if not roles.key and not roles.image:
        raise UserError(
            f"{path.name} has no column of keys or files.", "Call one `key` or `image`."
        )

    def called(*names: str) -> list[str]:
        return [c for name in names for c in table.columns if plain_name(c) == plain_name(name)]

    sole = roles.attributes if len(roles.attributes) == 1 else []
    usual = called(*_CLASS_COLUMNS)[:1] or roles.tags or called(*_VAGUE_COLUMNS)[:1] or sole
    if not (columns := called(column)[:1] if column else usual):
        raise UserError(
            f"{path.name} has no column {column or 'of classes'}.",
            f"--column takes one of: {', '.join(table.columns[:30])}.",
        )
    classes: dict[str, set[str]] = {}
    answered: set[str] = set()
    for batch in table.batches():
        cells = [
            one_hot_tags(c, batch[c]) if c in roles.one_hot and not column else batch[c]
            for c in columns
        ]
        listed, faults = read_tags(cells, len(batch), None)
        if faults:
            raise UserError(
                f"The column {columns[0]} holds no class names.", "Name another with --column."
            )
        names = as_text(batch[(roles.key or roles.image)[0]]).to_pylist()
        filled = [_is_filled(batch[name]) for name in columns]
        answered.update(name for name, *cells in zip(names, *filled, strict=True) if any(cells))
        for name, shown in zip(names, listed.to_pylist(), strict=True):
            if name is not None:
                classes.setdefault(name, set()).update(shown)
    return TrueClasses(columns[0], classes, classes.keys() - answered)


def _is_filled(column: pa.Array) -> list[bool]:
    return list(pc.is_valid(column if is_structured(column.type) else as_text(column)).to_pylist())
