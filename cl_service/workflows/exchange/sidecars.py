"""Writing accepted tags as XMP sidecars, which photo managers read."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from cl_service.errors import UserError
from cl_service.progress import Progress
from cl_service.sources.photos.xmp_export import is_ours, keywords_packet
from cl_service.sources.text.labels import stem
from cl_service.store.database import Database
from cl_service.store.exchange import exports


def export_sidecars(
    database: Database,
    collection_id: int,
    folder: Path,
    min_probability: float | None,
    replace: bool,
    progress: Progress,
) -> int:
    """Write `FOLDER/photo.jpg.xmp` for each file with tags or judgements, and count them."""
    query = exports.tags_query(collection_id, min_probability)
    # Another program's sidecar may hold years of edits, so all are checked before any is written.
    for path, _ in _sidecars(database, query, folder) if folder.exists() else ():
        if path.exists() and not (replace and is_ours(path)):
            remedy = "Add --replace" if is_ours(path) else "It is another program's: leave it"
            raise UserError(f"{path} exists. {remedy}, or name another folder.")
    count = 0
    with progress.bar("Exporting", unit="sidecars") as advance:
        for path, tags in _sidecars(database, query, folder):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(keywords_packet(tags))
            count += 1
            advance(1)
    return count


def _sidecars(database: Database, query: str, folder: Path) -> Iterator[tuple[Path, list[str]]]:
    with exports.stream(database, query) as result:
        for batch in result.batches:
            for name, present, absent in zip(*batch.to_pydict().values(), strict=True):
                rejected = set(map(stem, json.loads(absent or "[]")))
                tags = {stem(tag): tag for tag in sorted(json.loads(present or "[]"), reverse=True)}
                accepted = sorted(tag for root, tag in tags.items() if root not in rejected)
                yield _inside(folder, name), accepted


def _inside(folder: Path, name: str) -> Path:
    """A sidecar's place, which no absolute path, address or `..` can lead out of the folder."""
    # An address may carry a password or a token.
    name = re.sub(r"^\w+://(?:[^/]*@)?([^?#]*).*", r"\1", name)
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".", "..")]
    return folder / ("/".join(parts) + ".xmp")
