"""Which column of a manifest plays which part: by an option, by its name, or by its values."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pyarrow.compute as pc

from cl_schema.addresses import without_secrets
from cl_service.errors import UserError
from cl_service.sources.layouts import LAYOUTS, USUAL, VAGUE, Layout
from cl_service.sources.options import SourceOptions
from cl_service.sources.paths import ADDRESS, PICTURE
from cl_service.sources.tables.cells import as_text
from cl_service.sources.tables.chunks import Table
from cl_service.sources.tables.grid import plain_name
from cl_service.sources.tables.image_cells import holds_pictures, split_files
from cl_service.sources.text.tags import is_one_hot

ROLES = ("key", "image", "tags", "caption", "taken_at", "embedding")
_ABOUT_PICTURES = re.compile("image|img|photo|picture|thumb")
_PAGE = r"(?i)^https?://.*(\.(s?html?|php|aspx?)|/|/(p|dp|products?|items?|listings?)/[^.]*)$"


@dataclass(frozen=True)
class Roles:
    """Column names by role. A row's key is in the first column of `key` that is not blank."""

    key: list[str]
    image: list[str]
    tags: list[str]
    caption: list[str]
    taken_at: list[str]
    embedding: list[str]
    attributes: list[str]
    one_hot: list[str]
    """The columns of `tags` whose name is the tag, and whose cells say yes or no."""
    layout: Layout


def expected_names(options: SourceOptions) -> set[str]:
    """The plain names that a header is likely to have."""
    named = (options.key, options.image, *options.tags, *options.caption)
    known = (getattr(layout, role).split() for layout in (USUAL, *LAYOUTS) for role in ROLES)
    return {plain_name(name) for name in named if name}.union(*known)


def called(names: str, columns: Iterable[str]) -> list[str]:
    """The columns that have one of the plain names, perhaps with a number, in the names' order."""
    plain = {column: (plain_name(column), _stem(column)) for column in columns}
    return list(dict.fromkeys(c for name in names.split() for c in plain if name in plain[c]))


def find_roles(
    table: Table,
    options: SourceOptions,
    title: str,
    with_embeddings: bool = False,
    are_files: Callable[[list[str]], bool] = lambda names: False,
) -> Roles:
    """`title` names the table in messages. `are_files` looks for files with such names on disk."""
    listing = ", ".join(without_secrets(name)[:40] for name in table.columns[:30])

    def find(option: str, name: str) -> str:
        alike = [column for column in table.columns if plain_name(column) == plain_name(name)]
        if not alike:
            raise UserError(
                f"{title} has no column {name}.", f"--{option} takes one of: {listing}."
            )
        return name if name in alike else alike[0]

    given = {
        "key": [options.key],
        "image": [options.image],
        "tags": options.tags,
        "caption": options.caption,
    }
    named = {role: [find(role, name) for name in names if name] for role, names in given.items()}
    taken = {column for columns in named.values() for column in columns}
    free = [column for column in table.columns if column not in taken]
    layout = _layout(table.columns)

    def by_name(role: str) -> list[str]:
        own, usual, vague = (called(getattr(each, role), free) for each in (layout, USUAL, VAGUE))
        if role in ("tags", "caption"):
            usual = sorted(usual or ([] if own else vague), key=free.index)
        return usual + own if role == "tags" else own or usual

    key = named["key"] or by_name("key")[:1]
    if options.key is None:
        key += [column for column in called(layout.spare_key, table.columns) if column not in key]
    embedding = by_name("embedding")[:1]
    embedded = with_embeddings or bool(embedding)
    image = named["image"] or called(layout.image, free)
    if image and embedded:  # A row has one vector.
        image = image[:1]
    image = image or _ImageColumns(table, title).find(free, key[:1], embedded, are_files)
    if not options.image and len(table.columns) > 1 and _has_no_header(table):
        raise UserError(
            f"{title} has no header.",
            f"Add one, or name the columns with --image and --tags: {listing}.",
        )
    if not image and not key and not embedded:
        raise UserError(
            f"{title} has no column of image files.",
            f"Name it with --image, or add a header. Its columns are: {listing}.",
        )
    found = {
        "key": [] if options.key == "" else key,
        "image": image[:1] if embedding else image,
        "tags": named["tags"] or by_name("tags"),
        "caption": named["caption"] or by_name("caption"),
        "taken_at": by_name("taken_at")[:1],
        "embedding": embedding,
    }
    unused = [column for column in free if not any(column in cs for cs in found.values())]
    one_hot = _one_hot(table, found, unused)
    found["tags"] = found["tags"] or one_hot
    if not found["tags"] and not found["caption"]:
        found["caption"] = [c for c in called("name", unused) if _mostly(_sample(table, c), " ")]
    # These are worth querying too: a source of tags such as `colour`, and a variant's own SKU.
    used = {c for role, columns in found.items() if role not in ("tags", "key") for c in columns}
    used.update(called(USUAL.tags, found["tags"]), found["key"] if len(found["key"]) == 1 else ())
    attributes = [column for column in table.columns if column not in used]
    return Roles(**found, attributes=attributes, one_hot=one_hot, layout=layout)


def _layout(columns: list[str]) -> Layout:
    names = set(map(plain_name, columns))
    fitting = (
        layout
        for layout in LAYOUTS
        if all(names.intersection(sign.split("|")) for sign in layout.signs.split())
    )
    return next(fitting, Layout())


def _has_no_header(table: Table) -> bool:
    return not table.typed and all(re.fullmatch(r"column_\d+", name) for name in table.columns)


def _one_hot(table: Table, found: dict[str, list[str]], unused: list[str]) -> list[str]:
    """Of the named columns of tags, or else of all columns if nothing else gives labels."""
    if not found["tags"] and found["caption"]:
        return []
    usual = called(f"{USUAL.tags} {VAGUE.tags}", found["tags"])
    columns = [c for c in found["tags"] or unused if c not in usual and is_one_hot(table.head[c])]
    answers = [as_text(table.head[column]) for column in columns]
    if found["tags"]:
        return columns if any(each.drop_null() for each in answers) else []
    return columns if columns[1:] and any(len(each.unique()) > 1 for each in answers) else []


@dataclass(frozen=True)
class _ImageColumns:
    table: Table
    title: str

    def find(
        self,
        free: list[str],
        key: list[str],
        optional: bool,
        are_files: Callable[[list[str]], bool],
    ) -> list[str]:
        """One column of images, or several that are numbered."""
        every = list(dict.fromkeys(free + key))
        named = called(USUAL.image, free) or called(USUAL.image, key)
        if shown := self._showing_pictures(named):
            return self._likeliest(shown, first_address=True)
        for column in named + key + every[:1]:  # Names without an extension.
            if are_files(_sample(self.table, column)):
                return [c for c in every if _stem(c) == _stem(column) and c in (column, *named)]
        if shown := self._showing_pictures(every):
            try:
                return self._likeliest(shown, first_address=False)
            except UserError:
                if not optional:
                    raise
        named = [
            column
            for column in named
            if _ABOUT_PICTURES.search(plain_name(column))
            or not _mostly(_sample(self.table, column), _PAGE)
        ]
        return [column for column in every if column in named and _stem(column) == _stem(named[0])]

    def _showing_pictures(self, columns: list[str]) -> list[list[str]]:
        """Those whose values are pictures, each with the columns that differ only in a number."""
        numbered = defaultdict(list)
        for column in columns:
            numbered[_stem(column)].append(column)
        return [
            sorted(group, key=self.table.columns.index)
            for group in numbered.values()
            if any(map(self._shows_pictures, group))
        ]

    def _shows_pictures(self, column: str) -> bool:
        about_pictures = bool(_ABOUT_PICTURES.search(plain_name(column)))
        if holds_pictures(cells := self.table.head[column]):
            return about_pictures or bool(cells.type.num_fields)
        values = _sample(self.table, column)
        return _mostly(values, PICTURE) or (
            about_pictures and _mostly(values, ADDRESS) and not _mostly(values, _PAGE)
        )

    def _likeliest(self, groups: list[list[str]], first_address: bool) -> list[str]:
        """Of columns such as `file`, `path` and `url`, the one that says best where files are."""
        firsts = {group[0]: "".join(_sample(self.table, group[0])[:1]) for group in groups}
        files = {c: name for c, name in firsts.items() if name and not re.search(ADDRESS, name)}
        rivals = files or ({} if first_address else firsts)
        best = max(rivals, key=lambda column: len(rivals[column]), default=groups[0][0])
        if not all(rivals[best].endswith(name) for name in rivals.values()):
            raise UserError(
                f"{self.title} has several columns of image files.",
                f"Choose one with --image: {', '.join(rivals)}.",
            )
        return next(group for group in groups if group[0] == best)


def _sample(table: Table, column: str) -> list[str]:
    """A column's first values, as names of files."""
    if holds_pictures(table.head[column]):
        return []
    return list(pc.list_flatten(split_files(table.head[column].drop_null()[:20])).to_pylist())


def _mostly(values: list[str], pattern: str) -> bool:
    return 2 * sum(bool(re.search(pattern, value)) for value in values) > len(values)


def _stem(column: str) -> str:
    """A column's plain name without the number of `tag 2`, or of a repeated `tags`."""
    name = plain_name(column)
    return name if re.fullmatch(r"column\d+", name) else name.rstrip("0123456789")
