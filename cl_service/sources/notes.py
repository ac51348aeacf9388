"""What was understood of a source, and what was not, as lines for the user."""

from collections.abc import Iterator

from cl_schema.addresses import without_secrets
from cl_service.sources.manifests import Manifest
from cl_service.sources.source import Source

_NAMES_SHOWN = 12
_WITHOUT_LABELS = "Without labels, concepts are discovered or taught."


def before_reading(source: Source) -> Iterator[str]:
    tables = [each for each in source.manifests if each.prefix or not source.is_folder]
    if not tables:
        yield "Tags come from sub-folders and keywords, and captions from titles and descriptions."
        return
    lines = dict.fromkeys(line for manifest in tables for line in _columns(manifest))
    if layout := tables[0].roles.layout.name:
        yield f"The source is read as {layout}."
    yield from lines
    if not any(manifest.roles.tags or manifest.roles.caption for manifest in tables):
        yield f"There are no labels. Name their columns with --tags or --caption. {_WITHOUT_LABELS}"


def _columns(manifest: Manifest) -> Iterator[str]:
    roles = manifest.roles
    tags = "tags from the names of" if roles.one_hot == roles.tags else "tags from"
    parts = {
        "key from": ", else ".join(roles.key) or ("the file's name" if roles.image else ""),
        "image from": _listed(roles.image),
        tags: _listed(roles.tags),
        "caption from": _listed(roles.caption),
        "date from": _listed(roles.taken_at),
        "embedding from": _listed(roles.embedding),
    }
    yield f"Columns: {'; '.join(f'{role} {names}' for role, names in parts.items() if names)}."
    if unused := [name for name in roles.attributes if name not in roles.tags + roles.key]:
        yield f"Not used for learning, but kept as attributes: {_listed(unused)}."
    yield from manifest.notes


def after_reading(source: Source, absent: int, first_absent: str) -> Iterator[str]:
    """`absent` of the local files do not exist."""
    if source.rows and not source.labelled and (source.has_tags or source.has_captions):
        yield f"There are no labels: no image has a tag or a caption. {_WITHOUT_LABELS}"
    if absent:
        yield (
            f"{absent:,} of the {source.rows:,} files {'does' if absent == 1 else 'do'} not exist, "
            f"such as {first_absent}. If they are elsewhere, name their folder with --images."
        )
    if source.without_photo:
        yield f"Rows without a photo, which are skipped: {source.without_photo:,}."
    sidecars = {kind: count for kind, count in source.skipped.items() if kind.endswith(" sidecar")}
    files = {kind: count for kind, count in source.skipped.items() if kind not in sidecars}
    for start, counts in (
        ("Sidecars not read, being of no known form", sidecars),
        ("Skipped files", files),
    ):
        if counts:
            kinds = (f"{count:,} {kind.removesuffix(' sidecar')}" for kind, count in counts.items())
            yield f"{start}: {', '.join(kinds)}."


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(without_secrets(name)[:60] for name in names[:_NAMES_SHOWN]) + more
