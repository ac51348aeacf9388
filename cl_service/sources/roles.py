"""Which column of a manifest plays which part."""

import re
from dataclasses import dataclass

from cl_schema.addresses import without_secrets
from cl_service.errors import UserError
from cl_service.sources.options import SourceOptions
from cl_service.sources.tables.cells import as_text
from cl_service.sources.tables.chunks import Table
from cl_service.sources.tables.grid import plain_name

# In order of preference, as plain names.
_USUAL = {
    role: names.split()
    for role, names in {
        "image": "image path file filename filepath imagepath imagefile imagefilename imagename "
        "img imgpath photo picture sourcefile imageurl imagelink imagesrc images url",
        "key": "key sku id imageid productid itemid assetid photoid",
        "tags": "tags keywords tag keyword labels label hashtags",
        "caption": "caption captions title description alttext text sentences comment",
        "taken_at": "takenat datetaken datetimeoriginal capturedate capturedat",
        "embedding": "embedding embeddings",
    }.items()
}
_REPEATABLE = ("image", "tags", "caption")
# They are the caption only where no column is called by a plainer name.
_VAGUE_CAPTIONS = ("text", "comment")
_FILE = re.compile(r"(?!https?://).*\.[a-z]{3,4}", re.IGNORECASE)


@dataclass(frozen=True)
class Roles:
    """Column names by role. Only image, tags, caption and attributes can have several."""

    key: list[str]
    image: list[str]
    tags: list[str]
    caption: list[str]
    taken_at: list[str]
    embedding: list[str]
    attributes: list[str]


def expected_names(options: SourceOptions) -> set[str]:
    named = (options.key, options.image, *options.tags, *options.caption)
    return {plain_name(name) for name in named if name}.union(*_USUAL.values())


def find_roles(
    table: Table, options: SourceOptions, file_name: str, with_embeddings: bool = False
) -> Roles:
    schema = table.schema
    listing = ", ".join(without_secrets(name)[:40] for name in schema.names[:30])

    def find(option: str, name: str) -> str:
        alike = [column for column in schema.names if plain_name(column) == plain_name(name)]
        if not alike:
            raise UserError(
                f"{file_name} has no column {name}. --{option} takes one of: {listing}."
            )
        return name if name in alike else alike[0]

    named = {
        "key": [options.key],
        "image": [options.image],
        "tags": options.tags,
        "caption": options.caption,
    }
    found = {role: [find(role, name) for name in names if name] for role, names in named.items()}
    free = [field for field in schema if not any(field.name in names for names in found.values())]
    for role, usual in _USUAL.items():
        if found.get(role) or (role == "key" and options.key == ""):
            continue
        columns = [
            field.name for name in usual for field in free if name in _base_names(field.name)
        ]
        if role == "image" and len(columns) > 1 and not _are_numbered_photos(columns, schema.names):
            columns = [_likeliest_image(table, columns, file_name)]
        if role == "caption":
            columns = [c for c in columns if plain_name(c) not in _VAGUE_CAPTIONS] or columns
        found[role] = (
            sorted(columns, key=schema.names.index) if role in _REPEATABLE else columns[:1]
        )
    if not found["image"] and options.key and plain_name(options.key) in _USUAL["image"]:
        found["image"] = found["key"]
    if not found["image"] and not found["key"] and not (with_embeddings or found["embedding"]):
        raise UserError(
            f"{file_name} has no column of image files. Name it with --image, or add a header. "
            f"Its columns are: {listing}."
        )
    # A column that an option makes a source of tags, such as `colour`, is worth querying too.
    used = {name for names in found.values() for name in names}
    used -= {
        name for name in found["tags"] if options.tags and plain_name(name) not in _USUAL["tags"]
    }
    return Roles(**found, attributes=[name for name in schema.names if name not in used])


def _are_numbered_photos(columns: list[str], header: list[str]) -> bool:
    """Whether they are `image`, `image 2` and so on, in rows that have no one photo's embedding."""
    embedded = any(plain_name(column) in _USUAL["embedding"] for column in header)
    return len({_base_names(column)[1] for column in columns}) == 1 and not embedded


def _likeliest_image(table: Table, columns: list[str], file_name: str) -> str:
    """Of columns such as `file`, `path` and `url`, the one that says best where the files are."""
    first = next((chunk.cells for chunk in table.chunks()), None)
    samples = {
        column: names[0].as_py()
        for column in columns
        if first and (names := as_text(first[column][:100]).drop_null())
    }
    files = {column: name for column, name in samples.items() if _FILE.fullmatch(name)}
    longest = max(files, key=lambda column: len(files[column]), default=columns[0])
    if not all(files[longest].endswith(name) for name in files.values()):
        raise UserError(
            f"{file_name} has several columns of image files. "
            f"Choose one with --image: {', '.join(files)}."
        )
    return longest


def _base_names(column: str) -> tuple[str, ...]:
    """A column's plain name, also without the number of `tag 2` or of a repeated `tags`."""
    name = plain_name(column)
    return name, name.rstrip("0123456789")
