"""Writing accepted tags as XMP sidecars, which photo managers read."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

from cl_schema.addresses import without_secrets
from cl_service.errors import ConflictError
from cl_service.files import written_whole
from cl_service.progress import Progress
from cl_service.sources.photos.xmp_export import is_ours, keywords_packet
from cl_service.sources.text.labels import stem
from cl_service.store import collections
from cl_service.store.database import Database
from cl_service.store.exchange import exports

_NAMED = 5


def export_sidecars(
    database: Database,
    collection_id: int,
    folder: Path,
    min_probability: float | None,
    replace: bool,
    progress: Progress,
) -> int:
    """Write `FOLDER/photo.jpg.xmp` for each file with tags or judgements, and count them.

    An earlier export's other sidecars are emptied, so that a photo manager drops their keywords.
    """
    collection = collections.get(database, collection_id).name

    def subject(path: Path) -> str:
        return f"{collection}\0{path.relative_to(folder)}\0"

    def write(path: Path, keywords: list[str]) -> bool:
        packet = keywords_packet(keywords, subject(path))
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
        elif (content := path.read_bytes()) == packet:
            return True
        # A sidecar from before there were checksums is safe to replace if it says the same.
        elif not is_ours(path, subject(path)) and content != packet.rpartition(b"<!--")[0]:
            return False
        with written_whole(path, replace=True) as partial:
            partial.write_bytes(packet)
        return True

    earlier = {p for p in folder.rglob("*.xmp") if p.is_file() and is_ours(p, subject(p))}
    if not replace and folder.exists():
        wanted = (path for path, _ in _sidecars(database, collection_id, min_probability, folder))
        if taken := min(earlier, default=None) or next(filter(Path.exists, wanted), None):
            raise ConflictError(f"{taken} exists.", "Add --replace, or name another folder.")
    count, kept = 0, []
    with progress.bar("Exporting", unit="sidecars") as advance:
        for path, keywords in _sidecars(database, collection_id, min_probability, folder):
            earlier.discard(path)
            if write(path, keywords):
                count += 1
            else:
                kept.append(str(path))
            advance(1)
    for path in earlier:
        write(path, [])
    if kept:
        names = ", ".join(kept[:_NAMED]) + f" and {len(kept) - _NAMED:,} more" * (
            len(kept) > _NAMED
        )
        raise ConflictError(
            f"Wrote {count:,} of {count + len(kept):,} sidecars, and left those that were edited "
            f"or come from another program or export: {names}.",
            "Delete them, or name another folder.",
        )
    return count


def _sidecars(
    database: Database, collection_id: int, min_probability: float | None, folder: Path
) -> Iterator[tuple[Path, list[str]]]:
    hidden = set(map(stem, exports.hidden_labels(database, collection_id)))
    with exports.stream(database, exports.tags_query(collection_id, min_probability)) as result:
        for batch in result.batches:
            for name, present, absent in zip(*batch.to_pydict().values(), strict=True):
                rejected = set(map(stem, json.loads(absent or "[]")))
                tags = {stem(tag): tag for tag in sorted(json.loads(present or "[]"), reverse=True)}
                accepted = (tags[root] for root in tags.keys() - rejected if root not in hidden)
                if name:
                    yield _inside(folder, name), sorted(map(without_secrets, accepted))


def _inside(folder: Path, name: str) -> Path:
    """A sidecar's path, which no absolute path, address or `..` can lead out of the folder."""
    if address := re.match(r"\w+://([^?#]*)(\?[^#]+)?", without_secrets(name)):
        # The query may be all that tells two pictures apart, but it does not belong in a name.
        name, query = address.groups()
        name += f"-{hashlib.sha256(query.encode()).hexdigest()[:12]}" if query else ""
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".", "..")]
    return folder / ("/".join(parts) + ".xmp")
