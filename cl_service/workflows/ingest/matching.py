"""Working out which stored image each of a source's staged rows is."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cl_service.errors import UserError
from cl_service.store.database import Database
from cl_service.store.ingest.pairing import FileFacts, Pairing, Reading, Trades
from cl_service.store.ingest.sources import SourceRecord


def match(
    database: Database, reading: Reading, known: Sequence[SourceRecord], old_matrix: bool | None
) -> list[int]:
    """Fill `paired`. Returns the sources that this one takes the place of, itself included.

    `old_matrix` says whether the ready vectors, in their order, are ones that were given before.
    With None, they are not checked against the rows.
    """
    pairing = Pairing(database, reading, [s.source_id for s in known if is_gone(s.origin)])
    if (left := pairing.pair_unchanged()) and old_matrix is not None:
        _require_aligned(pairing.trades(), pairing.count() + left, old_matrix)
    if reading.with_embeddings:
        pairing.pair_by_vector()
    else:
        pairing.pair_moved(_find_moves(*pairing.possible_moves(), reading.keyed))
    is_folder = {s.source_id: Path(s.origin).is_dir() for s in known}
    exports = [] if is_folder[reading.source_id] else [i for i in is_folder if not is_folder[i]]
    pairing.pair_by_name(exports)
    return pairing.sources


def is_gone(origin: str) -> bool:
    return origin.startswith("/") and not status(origin)


def status(path: str | None) -> os.stat_result | None:
    try:
        return os.stat(path or "")  # noqa: PTH116 (a Path for each of a million files is slow)
    except OSError:
        return None


def _require_aligned(trades: Trades, rows: int, old_matrix: bool) -> None:
    """Refuse rows that have been sorted, added or deleted while their vectors stayed in place.

    Files that changed names look much the same, but there the labels go with the vectors.
    """
    suspect = old_matrix or (trades.reordered and trades.rows > rows / 2)
    labels_stayed = trades.with_image > trades.with_vector
    if suspect and (labels_stayed or (trades.reordered and not trades.with_vector)):
        raise UserError(
            f"{trades.rows:,} of the rows would give their images another image's vector, so the "
            "rows and the embeddings seem to be in different orders. Nothing was changed.",
            "Put both in one order. If they are right as they are, add --replace-embeddings.",
        )


def _find_moves(rows: list[FileFacts], strays: list[FileFacts], keyed: bool) -> dict[int, int]:
    """Which image each row's file is, judged by content.

    In a keyed source the keys must agree. Otherwise the name must, or the image's own file must
    have gone or changed: a copy beside its original is an image of its own.
    """
    if not rows:
        return {}
    from cl_service.vision.files import digest, read_file

    candidates, listed = defaultdict(list), {row.path for row in rows}
    for image in strays:
        file = None if image.path in listed else status(image.path)
        left = not file or (file.st_size, file.st_mtime_ns) != (image.size, image.modified_ns)
        # A file that was never read has no digest, and its time has to do.
        content = image.digest or (image.size, image.modified_ns)
        candidates[image.key if keyed else None if left else image.name, content].append(image)
    groups, places = {group for group, _ in candidates}, {image.path for image in strays}
    moves = {}
    # Rows at an image's own path come first, so that a copy does not take its original's place.
    for row in sorted(rows, key=lambda row: row.path not in places):
        with suppress(UserError):
            if not groups & {row.key, None}:
                continue
            contents = digest(read_file(row.path or "")), (row.size, row.modified_ns)
            pools = [candidates.get((g, c), []) for g in (row.key, None) for c in contents]
            if pool := next(filter(None, pools), None):
                image = max(pool, key=lambda i: (i.path == row.path, _file(i) == _file(row)))
                pool.remove(image)
                moves[row.id] = image.id
    return moves


def _file(facts: FileFacts) -> str:
    return facts.name.rpartition("/")[2]
